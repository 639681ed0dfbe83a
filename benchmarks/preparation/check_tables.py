"""The further tables of records that may guide a choice, but never move a weight."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from preparation.records import AS_TEXT, label_entities
from preparation.sources import Repository
from preparation.whole_tables import shuffle


def _of_brewer(sources: Path, name: str) -> pd.DataFrame:
    source = Repository("dbmodena/BrewER", sources)
    table, matches = (
        pd.read_csv(source.open(f"datasets/{name}/{file}.csv"), **AS_TEXT)
        for file in ("dataset", "matches")
    )
    return shuffle(table, label_entities(table.pop("_id"), matches))


def nyc_funding(sources: Path) -> pd.DataFrame:
    """Read applications for New York City's funds, by the organisations behind them."""
    table = _of_brewer(sources, "nyc_funding_applications")
    return table.rename(columns={"source": "fund"})


def alaska_cameras(sources: Path) -> pd.DataFrame:
    """Read offers of cameras, without the two columns that give the answer away."""
    return _of_brewer(sources, "alaska_cameras_small").drop(columns=["brand", "model"])


def japanese_firms(sources: Path) -> pd.DataFrame:
    """Read the firms of one directory, each with five candidates from another."""
    source = Repository("dell-research-harvard/linktransformer", sources)
    file = source.open("src/linktransformer/data/jp_pr_tk431.csv")
    pairs = pd.read_csv(file, **AS_TEXT).query("tk_truth != '-9'")  # those are unjudged
    columns = [
        "firm_title",
        "address",
        "product",
        "est_date",
        "capital",
        "bank",
        "shareholder",
    ]
    sides = [("pr", "source", "source"), ("tk", "tk", "tk_path_value")]
    table = pd.concat(
        pd.DataFrame(
            {column: pairs[f"{prefix}_{column}"] for column in columns}
        ).assign(source=name, id=pairs[key])
        for name, prefix, key in sides
    ).drop_duplicates("id")
    matches = pairs.loc[pairs["tk_truth"] == "1", ["source", "tk_path_value"]]
    return shuffle(table, label_entities(table.pop("id"), matches))


def poi_osm(sources: Path) -> dict[str, pd.DataFrame]:
    """Read the places in the labelled pairs of three cities."""
    source, tables = Repository("PasqualeTurin/Geo-ER", sources), {}
    columns = ["name", "latitude", "longitude", "address", "postalCode"]
    pattern = "".join(f"COL {name} VAL(?P<{name}>.*)" for name in columns)
    for other, city in [("fsq", "edi"), ("fsq", "pit"), ("yelp", "sin")]:
        pairs = pd.DataFrame(
            line.split("\t")
            for part in ("train", "valid", "test")
            for line in source.text(
                f"data/train_valid_test/osm_{other}/{city}/{part}.txt"
            ).splitlines()
        )
        ids = pairs[[0, 1]].radd(["osm", other])
        places = ids.melt()["value"].drop_duplicates()
        table = places.str.extract(pattern).map(str.strip)
        table["source"] = places.str.partition("COL")[0]
        labels = label_entities(places, ids[pairs[2] == "1"])
        tables[f"poi_osm_{other}_{city}"] = shuffle(table, labels)
    return tables


def poland_panel(sources: Path) -> pd.DataFrame:
    """Read the answers of a Polish panel survey."""
    source = Repository("resteorts/almost-all-of-er", sources)
    table = pd.read_csv(source.open("datasets/fullDataPoland.csv"), **AS_TEXT)
    return shuffle(table.drop(columns=["rec_id", "ent_id"]), table["ent_id"])


def airports(sources: Path) -> pd.DataFrame:
    """Read two lists of the airports of the United States, joined by their codes."""
    file = Repository("vega/vega-datasets", sources).open("data/airports.csv")
    faa = pd.read_csv(file, **AS_TEXT).replace("NA", "").assign(source="faa")
    file = Repository("jpatokal/openflights", sources).open("data/airports.dat")
    names = ["name", "city", "country", "iata", "icao", "latitude", "longitude"]
    flights = pd.read_csv(file, names=names, usecols=range(1, 8), **AS_TEXT)
    flights = flights[flights["country"] == "United States"]
    # In the mainland states, the ICAO's code is the FAA's after a K.
    is_listed = flights["iata"].isin(faa["iata"])
    codes = flights["iata"].where(is_listed, flights["icao"].str.removeprefix("K"))
    listed, places = (
        table.set_index(code)[["latitude", "longitude"]].astype(float)
        for table, code in [(faa, "iata"), (flights, codes)]
    )
    # Where the codes and the places disagree, the truth is unknown.
    apart = np.linalg.norm(listed.reindex(codes) - places, axis=1)
    is_alone = KDTree(listed).query(places)[0] > 0.01
    is_sure = np.where(np.isnan(apart), is_alone, apart < 0.3)
    flights = flights.assign(iata=codes, source="openflights")[is_sure]
    table = pd.concat([faa, flights])
    columns = ["name", "city", "latitude", "longitude", "source"]
    return shuffle(table[columns], table["iata"])


def journal_titles(sources: Path) -> pd.DataFrame:
    """Read the titles of journals and their abbreviations, joined by their ISSNs."""
    source = Repository("qcri/data_civilizer_system", sources)
    file = source.open("grecord_service/gr/data/title/title.csv")
    table = pd.read_csv(file, **AS_TEXT)
    table = table[table["cluster_id"].str.fullmatch(r"\d{7}[\dx]")]
    # A journal may have two ISSNs, which its titles then share.
    folded = table["title"].str.lower()
    matches = pd.concat(
        [folded, folded.groupby(table["cluster_id"]).transform("first")],
        axis=1,
        ignore_index=True,
    )
    journals = pd.Series(label_entities(folded.unique(), matches), folded.unique())
    titles = table[["title"]].drop_duplicates()
    return shuffle(titles, titles["title"].str.lower().map(journals))
