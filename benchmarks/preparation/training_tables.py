"""The further tables of records from which the shipped weights learn."""

from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import rdata

from preparation.records import AS_TEXT, label_entities
from preparation.sources import Repository
from preparation.whole_tables import shuffle

Tables = dict[str, pd.DataFrame]


def autofj(sources: Path) -> Tables:
    """Read fifty lists of Wikipedia titles, each with some of their variants."""
    source = Repository("chu-data-lab/AutomaticFuzzyJoin", sources)

    def join(folder: str) -> pd.DataFrame:
        left, right, truth = (
            pd.read_csv(source.open(f"{folder}/{name}.csv"), **AS_TEXT)
            for name in ("left", "right", "gt")
        )
        table = pd.concat([left.assign(source="left"), right.assign(source="right")])
        ids = table.pop("id") + table["source"]
        matches = truth[["id_l", "id_r"]].add(["left", "right"])
        return shuffle(table, label_entities(ids, matches))

    paths = map(Path, source.files("src/autofj/benchmark"))
    folders = [path.parent for path in paths if path.name == "gt.csv"]
    return {f"autofj/{folder.name}": join(folder.as_posix()) for folder in folders}


def affiliations(sources: Path) -> pd.DataFrame:
    """Read the affiliations of authors of database papers."""
    path = "mismo/_data/_datasets/leipzig/affiliations.csv"
    table = pd.read_csv(Repository("NickCrews/mismo", sources).open(path), **AS_TEXT)
    return shuffle(table[["affiliation"]], table["label_true"])


def ror_affiliations(sources: Path) -> pd.DataFrame:
    """Read the affiliations that name exactly one organisation of the ROR."""
    path = "data/gold_affiliation_annotations.csv"
    table = pd.read_csv(Repository("allenai/S2AFF", sources).open(path), **AS_TEXT)
    table = table[table["labels"].str.fullmatch(r"\{'https://ror\.org/\w+'\}")]
    texts = table["original_affiliation"].to_frame("affiliation")
    return shuffle(texts, table["labels"])


def bib(sources: Path) -> Tables:
    """Read the results of five literature searches."""
    source, tables = Repository("CoLRev-Environment/bib-dedupe", sources), {}
    searches = "cytology_screening digital_work haematology respiratory stroke"
    for name in searches.split():
        file = source.open(f"data/{name}/records_pre_merged.csv")
        table = pd.read_csv(file, **AS_TEXT).replace("NA", "")
        merged = pd.read_csv(source.open(f"data/{name}/merged_record_ids.csv"))
        groups = merged["merged_ids"].str.split(";")
        matches = pd.DataFrame({"first": groups.str[0], "all": groups}).explode("all")
        labels = label_entities(table.pop("ID"), matches)
        leaks = ["number"] if name == "respiratory" else table.filter(["ID_old"])
        tables[f"bib_{name}"] = shuffle(table.drop(columns=list(leaks)), labels)
    return tables


def cohen(sources: Path) -> Tables:
    """Read seven lists of names, in which a link or a number tells the entity."""
    source, tables = Repository("TeamCohen/secondstring", sources), {}
    files = {
        "birds_kunkel": "birdKunkel",
        "birds_scott": "birdScott2",
        "business": "business",
        "games": "gameExtracted",
        "parks": "parks",
        "ucd_people": "ucdPeopleMatch",
        "va_univ": "vaUniv",
    }
    for name, file in files.items():
        lines = source.open(f"data/{file}.txt").read().decode("latin1").splitlines()
        cells = [list(map(str.strip, line.split("\t", 2))) for line in lines]
        whole = [row for row in cells if len(row) == 3 and all(row)]
        table = pd.DataFrame(whole, columns=["source", "id", "name"])
        if name == "business":  # a site that hosts several firms tells nothing
            sites = table.loc[table["source"] == "hooverweb", "id"]
            table = table[~table["id"].isin(sites[sites.duplicated()])]
        kept = ["name", "source"] if table["source"].nunique() > 1 else ["name"]
        tables[f"cohen_{name}"] = shuffle(table[kept], table["id"])
    return tables


def categories_job_titles(sources: Path) -> pd.DataFrame:
    """Read the spellings of job titles."""
    source = Repository("pvn25/CategDupsRepo", sources)
    with ZipFile(source.open("Our Labeled Data/Contains_Dup/contains_d.zip")) as files:
        file = files.open("contains_d/1169 198 preparer_info_title.csv")
        table = pd.read_csv(file, **AS_TEXT)
    return shuffle(table["Category_Set"].to_frame("value"), table["Entity_Number"])


def shiw(sources: Path) -> pd.DataFrame:
    """Read two waves of the Bank of Italy's survey of households."""
    source = Repository("cleanzr/italy", sources)
    waves = (
        rdata.read_rda(source.open(f"data/{name}.rda"))[name]
        .astype("Int64")
        .assign(source=name)
        for name in ("italy08", "italy10")
    )
    table = pd.concat(waves)
    return shuffle(table, table.pop("id"))


def wdc_products(sources: Path) -> pd.DataFrame:
    """Read the offers of WDC Products' test pairs."""
    source = Repository("wbsg-uni-mannheim/SC-Block", sources)
    with ZipFile(source.open("data/deepmatcher/wdc_block_small.zip")) as files:
        folder = "wdcproducts80cc20rnd050un_block_s_train_l"
        offers, pairs = (
            pd.read_csv(files.open(f"{folder}/{name}.csv"), **AS_TEXT)
            for name in ("tableA", "test")
        )
    products = pairs.groupby("ltable_id")["cluster_id_left"].first()
    table = offers[offers["id"].isin(products.index)]
    columns = ["brand", "title", "description", "price", "pricecurrency"]
    return shuffle(table[columns], table["id"].map(products))


def uk_addresses(sources: Path) -> pd.DataFrame:
    """Read addresses of the Land Registry, and the same in AddressBase."""
    source = Repository("toshazed/address-matching-data", sources)
    pairs = pd.read_csv(source.open("ons/landregistry.csv"), **AS_TEXT)
    columns = {"land_registry": "address", "addressbase": "MATCHED_ABP_E32_ADDRESS"}
    table = pd.concat(
        pairs[column].to_frame("address").assign(source=name)
        for name, column in columns.items()
    )
    return shuffle(table, table.index)
