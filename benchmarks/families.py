"""Measure RecordClusterer on the 33 families of real tables, with and without answers.

Run it with the repository on PYTHONPATH (ten minutes a part). With --left-out, each
training family is scored by weights that never saw its group; CONTRIBUTING.md says how
to make them.
"""

import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import Row, by_name, make_parser, print_table
from joblib import Parallel, delayed
from scipy import sparse
from sklearn.metrics import pair_confusion_matrix

from pretraining.real_tables import CHECK, TRAIN, TRAIN_GROUPS, list_tables, read_table
from sksupclust import RecordClusterer
from sksupclust._records.pretrained import load_pretrained
from sksupclust.active import ActiveLabeler
from sksupclust.metrics import pairwise_f1_score

Figures = dict[str, float]
Measure = Callable[[pd.DataFrame, np.ndarray], Figures]

ROUND, COUNTS, N_WRONG, SEEDS, SURE = 5, (10, 20, 50), 3, range(3), 0.9


def no_labels(X: pd.DataFrame, y: np.ndarray) -> Figures:
    """Score the table as it is, with numbers for headers, and with no duplicates."""
    labels = (est := RecordClusterer()).fit_predict(X)
    wrong, right = pair_confusion_matrix(y, labels)[:, 1]
    figures = {
        "F1": pairwise_f1_score(y, labels),
        "precision": right / max(right + wrong, 1),
        "stability": est.predict_stability(X),
    }
    pairs = sparse.triu(est.predict_affinity(X), k=1).tocoo()
    is_match = (y[pairs.row] == y[pairs.col])[pairs.data >= SURE]
    figures["sure pairs that match"] = is_match.mean() if len(is_match) else np.nan
    labels = est.fit_predict(X.set_axis(range(X.shape[1]), axis=1))
    figures["F1, no headers"] = pairwise_f1_score(y, labels)
    labels = est.fit_predict(X[~pd.Series(y).duplicated().to_numpy()])
    return figures | {"alone": np.mean(np.bincount(labels)[labels] == 1)}


def simulate(X: Any, y: np.ndarray, wrong: Sequence[int] = ()) -> Figures:
    """Answer the labeler's questions from the labels, but for the ``wrong`` ones."""
    labeler = ActiveLabeler(X, random_state=0)
    scores = {"0": pairwise_f1_score(y, labeler.predict())}
    for count in range(ROUND, max(COUNTS) + 1, ROUND):
        if len(pairs := labeler.query(ROUND)):
            is_wrong = np.isin(count - ROUND + np.arange(len(pairs)), wrong)
            labeler.teach(pairs, np.equal(*y[pairs.T]) ^ is_wrong)
        if count in COUNTS:
            scores[str(count)] = pairwise_f1_score(y, labeler.predict())
    return scores


def answers(X: pd.DataFrame, y: np.ndarray) -> Figures:
    """Score the table after so many answers. No seed changes the questions."""
    return simulate(X, y)


def wrong_answers(X: pd.DataFrame, y: np.ndarray) -> Figures:
    """Score it after the most answers, of which a few are wrong, for each seed."""
    draws = (np.random.default_rng(s).permutation(max(COUNTS)) for s in SEEDS)
    scores = [simulate(X, y, draw[:N_WRONG])[str(max(COUNTS))] for draw in draws]
    return {f"{N_WRONG} wrong": np.mean(scores)}


def half_labelled(X: pd.DataFrame, y: np.ndarray) -> Figures:
    """Score the whole table, given the labels of half of its entities."""
    is_labelled = np.random.default_rng(0).random(y.max() + 1)[y] < 0.5
    est = RecordClusterer(random_state=0)
    labels = est.fit_predict(X, np.where(is_labelled, y, np.nan))
    return {"half labelled": pairwise_f1_score(y, labels)}


def measure_family(measure: Measure, family: str, args: Namespace) -> pd.Series:
    """Return the mean figures of a family's tables."""
    groups = [n for n, group in enumerate(TRAIN_GROUPS) if family in group]
    path = args.left_out / f"{groups[0]}.npz" if args.left_out and groups else None
    weights = patch(
        "sksupclust._records.fit_model.load_pretrained", lambda: load_pretrained(path)
    )
    tables = (read_table(path, "test") for path in list_tables(args.data, family))
    with weights, warnings.catch_warnings(action="ignore"):
        return pd.DataFrame([measure(*table) for table in tables]).mean()


def list_rows(figures: pd.DataFrame) -> Iterator[Row]:
    """Word each family's figures, and the means of the two groups."""
    means = {
        f"{name}, mean": figures[figures.index.isin(group)].mean()
        for name, group in {"train": TRAIN, "check": CHECK}.items()
        if figures.index.isin(group).any()
    }
    for name, row in [*figures.iterrows(), *means.items()]:
        yield [name, *(f"{figure:.3f}" for figure in row)]


if __name__ == "__main__":
    parts = by_name(no_labels, answers, wrong_answers, half_labelled)
    parser = make_parser(__doc__, parts)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--families", nargs="+", default=TRAIN + CHECK)
    parser.add_argument("--left-out", type=Path, help="a folder of 0.npz to 3.npz")
    parser.add_argument("--n-jobs", type=int, default=-1)
    args = parser.parse_args()
    for part in args.only:
        jobs = (delayed(measure_family)(parts[part], f, args) for f in args.families)
        figures = pd.DataFrame(Parallel(args.n_jobs)(jobs), index=args.families)
        print_table(["family", *figures], list_rows(figures))
