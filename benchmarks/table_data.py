"""Read the raw tables that docs/benchmarks.rst describes, and score results."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Data, mean_score
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from sksupclust.metrics import (
    bcubed_score,
    clustering_accuracy_score,
    pairwise_f1_score,
)

Score = Callable[[Sequence[Any], Sequence[Any]], float]

BORROWED_TOGETHER = [
    ["full_name", "first_name", "surname", "gender"],
    ["dob"],
    ["birth_place", "postcode_fake"],
    ["occupation"],
]


def read(folder: Path, name: str) -> pd.DataFrame:
    """Read a table."""
    return pd.read_csv(folder / f"{name}.csv.gz", keep_default_na=False, na_values=[""])


def as_sets(table: pd.DataFrame) -> Data:
    """Return the input columns and the labels of each set."""
    sets = (
        [part for _, part in table.groupby("set_id")] if "set_id" in table else [table]
    )
    other = ["set_id", "split", "label"]
    return (
        [part.drop(columns=other, errors="ignore") for part in sets],
        [part["label"].to_numpy() for part in sets],
    )


def train_and_test(table: pd.DataFrame) -> tuple[Data, Data]:
    """Return the parts on which the reported figures are measured."""
    return as_sets(table[table.split == "train"]), as_sets(table[table.split == "test"])


def grown_people(folder: Path, n_copies: int) -> pd.DataFrame:
    """Multiply the large part of people, so that namesakes multiply as in a register.

    A new person takes each group of columns from another one with as many records.
    """
    people = pd.read_csv(folder / "people.csv.gz", dtype=str)
    people = people[people.split == "large"].drop(columns="split")
    people["label"] = people.label.factorize()[0]
    people = people.sort_values("label", kind="stable", ignore_index=True)
    sizes, rng, copies = np.bincount(people.label), np.random.default_rng(0), [people]
    own_rows = np.argsort(sizes[people.label], kind="stable")
    for number in range(1, n_copies):
        copy = people.assign(label=people.label + number * len(sizes))
        for columns in BORROWED_TOGETHER:
            draw = rng.random(len(sizes))
            other_rows = np.lexsort((draw[people.label], sizes[people.label]))
            copy.loc[own_rows, columns] = people.loc[other_rows, columns].to_numpy()
        copies.append(copy)
    return pd.concat(copies).sample(frac=1, random_state=0, ignore_index=True)


def fit(est: Any, train: Data, seed: int) -> Any:
    """Fit as a user would: one table is passed as it is, not in a list."""
    sets, labels = (part[0] if len(part) == 1 else part for part in train)
    return est.set_params(random_state=seed).fit(sets, labels)


def mean_pairwise_f1(labels: Sequence[Any], found: Sequence[Any]) -> float:
    """Average the pairwise F1 over the sets."""
    return mean_score(labels, found, pairwise_f1_score)


def one_to_one(labels: Sequence[Any], found: Sequence[Any]) -> float:
    """Return the share of rows in the best match of clusters, over all sets."""
    return clustering_accuracy_score(_pool(labels), _pool(found))


def conll_f1(labels: Sequence[Any], found: Sequence[Any]) -> float:
    """Average MUC, B-cubed and CEAF-e over the corpus, whose labels span its sets."""
    true, predicted = np.concatenate(labels), _pool(found)
    counts = sparse.coo_array(contingency_matrix(true, predicted, sparse=True))
    n, (n_true, n_found) = len(true), counts.shape
    muc = 2 * (n - counts.nnz) / (2 * n - n_true - n_found)
    dice = 2 * counts.toarray() / np.add.outer(counts.sum(axis=1), counts.sum(axis=0))
    ceaf = (
        2 * dice[linear_sum_assignment(dice, maximize=True)].sum() / (n_true + n_found)
    )
    return float(muc + bcubed_score(true, predicted) + ceaf) / 3


SCORES: dict[str, Score] = {
    **dict.fromkeys(["citations", "products", "people", "authors"], mean_pairwise_f1),
    "chat": one_to_one,
    "events": conll_f1,
}


def _pool(labels: Sequence[Any]) -> np.ndarray:
    sets = np.arange(len(labels)).repeat([len(some) for some in labels])
    return np.unique(np.c_[sets, np.concatenate(labels)], axis=0, return_inverse=True)[
        1
    ]


def embed(texts: pd.Series, name: str) -> np.ndarray:
    """Return sentence embeddings, which are kept under ``name`` for the next run."""
    cache = Path(".cache", f"{name}.npy")
    if not cache.exists():
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
        codes, distinct = pd.factorize(texts.fillna(""))
        cache.parent.mkdir(exist_ok=True)
        np.save(cache, model.encode(distinct.tolist())[codes])
    return np.load(cache)
