"""Citations, products and authors, each split at random by entity or name."""

import html
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from preparation.sources import Repository

AS_TEXT = {"dtype": str, "keep_default_na": False}


def label_entities(ids: pd.Series, matches: pd.DataFrame) -> np.ndarray:
    """Label the groups that pairs of matching ids join."""
    ends = tuple(pd.Index(ids).get_indexer(matches[end]) for end in matches)
    links = coo_array((np.ones(len(matches)), ends), shape=(len(ids), len(ids)))
    return connected_components(links, directed=False)[1]


def _split(table: pd.DataFrame, labels: np.ndarray, units: np.ndarray) -> pd.DataFrame:
    """Tidy the spaces, deal the units into two halves, and shuffle the rows."""
    rng = np.random.default_rng(0)
    rank = rng.permutation(units.max() + 1).argsort()[units]
    split = np.where(rank < (units.max() + 1) // 2, "train", "test")
    table = table.replace("[\\s\\xa0]+", " ", regex=True).replace(
        "^ | $", "", regex=True
    )
    table = table.assign(split=split, label=labels)
    first = [name for name in ("set_id", "split", "label") if name in table]
    return table[[*first, *table.columns.drop(first)]].take(rng.permutation(len(table)))


def citations(sources: Path) -> pd.DataFrame:
    """Read Cora's citations, grouped into papers."""
    source = Repository("AI-team-UoA/pyJedAI", sources)
    table = pd.read_csv(source.open("data/der/cora/cora.csv"), sep="|", **AS_TEXT)
    matches = pd.read_csv(
        source.open("data/der/cora/cora_gt.csv"), sep="|", header=None, **AS_TEXT
    )
    labels = label_entities(table["Entity Id"], matches)
    return _split(table.iloc[:, 1:-1], labels, labels)


def products(sources: Path) -> pd.DataFrame:
    """Read the offers of Abt and Buy, grouped into products."""
    source = Repository("matchescu/experiment-data", sources)

    def read(name: str) -> pd.DataFrame:
        file = source.open(f"abt-buy/{name}.csv")
        return pd.read_csv(file, encoding="latin1", **AS_TEXT)

    table = pd.concat(read(shop).assign(source=shop) for shop in ("Abt", "Buy"))
    labels = label_entities(table.pop("id"), read("abt_buy_perfectMapping"))
    return _split(table, labels, labels)


def authors(sources: Path) -> pd.DataFrame:
    """Read AMiner's papers, grouped into authors, with a set for each name."""
    source = Repository("joe817/HGCN-name-disambiguation", sources)
    names = ["title", "year", "authors", "jconf", "organization", "label"]
    # The files hold bare ampersands, so they are not well-formed XML.
    pattern = "(?s)" + ".*?".join(
        f"<{name}>(?P<{name}>.*?)</{name}>"
        for name in (*names[:4], "label", "organization")
    )
    files = pd.Series({Path(p).stem: source.text(p) for p in source.files("raw-data")})
    table = files.str.extractall(pattern)[names].fillna("").map(html.unescape)
    table = table.replace("null", "")
    table = table.droplevel(1).rename_axis("set_id").reset_index()
    table = table.rename(columns={"jconf": "venue"})
    labels = table.groupby(["set_id", "label"], sort=False).ngroup().to_numpy()
    return _split(table, labels, table.set_id.factorize(sort=True)[0])
