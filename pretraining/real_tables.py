"""Read the real tables of records, and say which of them may train the weights."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

Labelled = tuple[pd.DataFrame, np.ndarray]

#: The families on which the shipped weights are trained, in the four groups that are
#: left out in turn. Related families share a group.
TRAIN_GROUPS = (
    ("autofj", "bib", "febrl3", "wdc_products"),
    (
        "cohen_birds",
        "cohen_business",
        "cohen_games",
        "cohen_parks",
        "cohen_ucd_people",
        "cohen_va_univ",
        "imdb_tmdb_tvdb",
    ),
    ("affiliations", "ror_affiliations", "amazon_google", "products", "people", "shiw"),
    (
        "categories_job_titles",
        "uk_addresses",
        "dblp_acm",
        "citations",
        "musicbrainz_20k",
    ),
)
TRAIN = [family for group in TRAIN_GROUPS for family in group]
#: These may guide a choice, but never move a weight.
CHECK = [
    *("nyc_funding", "alaska_cameras", "japanese_firms", "poi_osm", "poland_panel"),
    *("airports", "journal_titles", "foreigners", "census", "restaurants", "shopee"),
]
_SPLIT = "people", "products", "citations"
_OF_MANY_TABLES = {
    "autofj": "autofj/*",
    **{f: f"{f}_*" for f in ("bib", "cohen_birds", "poi_osm")},
}


def list_tables(folder: Path, family: str) -> list[Path]:
    """Return the files of a family."""
    pattern = f"{_OF_MANY_TABLES.get(family, family)}.csv.gz"
    where = folder if family in _SPLIT else folder / "records"
    if not (paths := sorted(where.glob(pattern))):
        raise FileNotFoundError(f"{where} has no {pattern}. Run benchmarks/prepare.py.")
    return paths


@cache
def read_table(path: Path, split: str) -> Labelled:
    """Return a table and its labels; of one that comes split, only one part."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])
    if "split" in table:
        table = table[table.pop("split") == split].reset_index(drop=True)
    return table, table.pop("label").astype(int).to_numpy()
