"""Tables of records that have no split: each is whole, shuffled and without its ids."""

from pathlib import Path

import numpy as np
import pandas as pd
import rdata

from preparation.records import AS_TEXT, label_entities
from preparation.sources import Repository


def shuffle(table: pd.DataFrame, labels: np.ndarray | pd.Series) -> pd.DataFrame:
    """Shuffle the rows, and number the entities in that order."""
    table = table.assign(label=np.asarray(labels)).sample(frac=1, random_state=0)
    return table.assign(label=table["label"].factorize()[0])


def foreigners(sources: Path) -> pd.DataFrame:
    """Read fictional persons in transliterated spellings."""
    file = Repository("ncn-foreigners/blocking", sources).open("data/foreigners.rda")
    table = rdata.read_rda(file, default_encoding="utf8")["foreigners"]
    return shuffle(table, table.pop("true_id"))


def febrl3(sources: Path) -> pd.DataFrame:
    """Read FEBRL's generated persons."""
    source = Repository("moj-analytical-services/splink_datasets", sources)
    file = source.open("data/febrl/dataset3.csv")
    table = pd.read_csv(file, skipinitialspace=True, **AS_TEXT)
    return shuffle(table, table.pop("rec_id").str.split("-").str[1])


def _of_sparker(sources: Path, name: str) -> pd.DataFrame:
    source = Repository("Gaglia88/sparker", sources)
    table, matches = (
        pd.read_csv(source.open(f"python/datasets/dirty/{name}/{file}.csv"), **AS_TEXT)
        for file in (name, f"{name}_groundtruth")
    )
    return shuffle(table, label_entities(table.pop("id"), matches))


def census(sources: Path) -> pd.DataFrame:
    """Read Winkler's persons in households."""
    return _of_sparker(sources, "census")


def restaurants(sources: Path) -> pd.DataFrame:
    """Read the entries of Fodor's and Zagat's guides."""
    return _of_sparker(sources, "restaurant")


def _of_leipzig(
    sources: Path, folder: str, files: dict[str, str], mapping: str
) -> pd.DataFrame:
    source = Repository("matchescu/experiment-data", sources)

    def read(name: str) -> pd.DataFrame:
        file = source.open(f"{folder}/{name}.csv")
        table = pd.read_csv(file, encoding="latin1", **AS_TEXT)
        return table.rename(columns={"name": "title"})

    table = pd.concat(read(file).assign(source=name) for name, file in files.items())
    return shuffle(table, label_entities(table.pop("id"), read(mapping)))


def dblp_acm(sources: Path) -> pd.DataFrame:
    """Read the papers of two libraries."""
    files = {"dblp": "DBLP2", "acm": "ACM"}
    return _of_leipzig(sources, "DBLP-ACM", files, "DBLP-ACM_perfectMapping")


def amazon_google(sources: Path) -> pd.DataFrame:
    """Read the offers of two shops."""
    files = {"amazon": "Amazon", "google": "GoogleProducts"}
    mapping = "Amzon_GoogleProducts_perfectMapping"
    return _of_leipzig(sources, "Amazon-GoogleProducts", files, mapping)


def _of_multiem(sources: Path, folder: str, numbers: list[int]) -> pd.DataFrame:
    source = Repository("ZJU-DAILY/MultiEM", sources)
    table = pd.concat(
        pd.read_csv(source.open(f"data/{folder}/table_{at}.csv"), **AS_TEXT).assign(
            source=f"s{at}"
        )
        for at in numbers
    )
    groups = source.text(f"data/{folder}/ground_truth.txt").split()
    group_of = {one: group for group in groups for one in group.split(",")}
    ids = table.pop("tid")
    return shuffle(
        table.drop(columns="id", errors="ignore"), ids.map(group_of).fillna(ids)
    )


def musicbrainz_20k(sources: Path) -> pd.DataFrame:
    """Read the songs of five sources."""
    return _of_multiem(sources, "Music-20", list(range(5)))


def musicbrainz_116k(sources: Path) -> pd.DataFrame:
    """Read the songs of three of the larger set's five sources."""
    return _of_multiem(sources, "Music-200", [1, 2, 4])


def shopee(sources: Path) -> pd.DataFrame:
    """Read the titles of offers, whose files are no real sources."""
    return _of_multiem(sources, "Shopee", list(range(20))).drop(columns="source")


def imdb_tmdb_tvdb(sources: Path) -> pd.DataFrame:
    """Join the three pairings of three sites on films."""
    source = Repository("AI-team-UoA/pyJedAI", sources)

    def read(path: str) -> pd.DataFrame:
        table = pd.read_csv(source.open(f"data/ccer/{path}.csv"), sep="|", **AS_TEXT)
        return table.rename(columns=lambda name: name.rsplit("/")[-1])

    folders = {"imdb": "D5", "tmdb": "D5", "tvdb": "D6"}
    table = pd.concat(
        read(f"{folder}/{site}").assign(source=site) for site, folder in folders.items()
    )
    pairings = {"D5": ["imdb", "tmdb"], "D6": ["imdb", "tvdb"], "D7": ["tmdb", "tvdb"]}
    matches = pd.concat(read(f"{name}/gt") + sites for name, sites in pairings.items())
    sites = table.pop("source")
    labels = label_entities(table.pop("id") + sites, matches)
    return shuffle(table.assign(source=sites), labels)
