"""Measure link on twelve families of tables, beside a TF-IDF join and Splink.

The larger source is the reference, and each other row gets one of its rows or none.
Run it with the repository on PYTHONPATH (five minutes). With --left-out, each training
family is scored by weights that never saw its group; CONTRIBUTING.md says how to make
them.
"""

import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import Row, by_name, make_parser, print_table, timed
from sklearn.feature_extraction.text import TfidfVectorizer
from table_data import grown_people

from pretraining.real_tables import TRAIN_GROUPS, list_tables, read_table
from sksupclust import link
from sksupclust._records.link_model import load_link_weights
from sksupclust.active import ActiveLabeler

FAMILIES = [
    *("autofj", "uk_addresses", "cohen_business", "cohen_parks", "cohen_games"),
    *("amazon_google", "dblp_acm", "products", "japanese_firms", "poi_osm_fsq_pit"),
    *("poi_osm_yelp_sin", "airports"),
]
ROUND, N_ANSWERS = 5, 20


class Task(NamedTuple):
    """A list and its reference, with the labels of each."""

    table: pd.DataFrame
    reference: pd.DataFrame
    wanted: np.ndarray
    stored: np.ndarray

    def score(self, match: np.ndarray) -> float:
        """Return the F1 of a position in the reference for each row, or -1."""
        n_right = (self.stored[match] == self.wanted)[match >= 0].sum()
        return (
            2 * n_right / ((match >= 0).sum() + np.isin(self.wanted, self.stored).sum())
        )

    def score_at_best(self, nearest: np.ndarray, scores: np.ndarray) -> float:
        """Return the F1 of each row's nearest, at the threshold that is best here."""
        thresholds = np.quantile(scores, np.linspace(0, 1, 201))
        return max(self.score(np.where(scores >= t, nearest, -1)) for t in thresholds)

    def half_gone(self) -> "Task":
        """Return the task without the reference's entities of odd label."""
        kept = self.stored % 2 == 0
        return self._replace(reference=self.reference[kept], stored=self.stored[kept])


def read_task(path: Path) -> Task:
    """Cut a table of two sources."""
    X, y = read_table(path, "test")
    source = X.source
    larger = "left" if path.parent.name == "autofj" else source.mode()[0]
    X, is_stored = X.drop(columns="source"), (source == larger).to_numpy()
    return Task(X[~is_stored], X[is_stored], y[~is_stored], y[is_stored])


def _score(task: Task, result: pd.DataFrame) -> float:
    return task.score(result.match.fillna(-1).to_numpy(int))


def _join_by_tfidf(task: Task) -> float:
    """Take the better of the first column and the whole row, by trigrams."""
    scores = []
    for columns in (task.table.columns[:1], task.table.columns):
        asked, stored = (
            side[columns].fillna("").agg(" ".join, axis=1) for side in task[:2]
        )
        vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3))
        vectors.fit([*asked, *stored])
        cosines = (vectors.transform(asked) @ vectors.transform(stored).T).toarray()
        scores.append(task.score_at_best(cosines.argmax(axis=1), cosines.max(axis=1)))
    return max(scores)


def ours(task: Task) -> dict[str, float]:
    """Link with no labels, and after some answers from the labels."""
    labeler = ActiveLabeler(task.table, reference=task.reference)
    figures = {
        "link": _score(task, link(*task[:2])),
        "half gone": _score(half := task.half_gone(), link(*half[:2])),
        "stability": labeler.stability_,
    }
    for _ in range(N_ANSWERS // ROUND):
        pairs = labeler.query(ROUND)
        labeler.teach(pairs, task.wanted[pairs[:, 0]] == task.stored[pairs[:, 1]])
    return figures | {f"{N_ANSWERS} answers": _score(task, labeler.predict())}


def tfidf(task: Task) -> dict[str, float]:
    """Join each row to its nearest, at each table's best threshold."""
    return {
        "TF-IDF": _join_by_tfidf(task),
        "half gone": _join_by_tfidf(task.half_gone()),
    }


def measure(
    part: Callable[[Task], dict[str, float]], family: str, args: Namespace
) -> pd.Series:
    """Return the mean figures of a family's tables."""
    groups = [n for n, group in enumerate(TRAIN_GROUPS) if family in group]
    path = args.left_out / f"links{groups[0]}.npz" if args.left_out and groups else None
    weights = load_link_weights(path)
    with patch("sksupclust._records.link_model.load_link_weights", lambda: weights):
        tasks = map(read_task, list_tables(args.data, family))
        return pd.DataFrame(map(part, tasks)).mean()


def splink(args: Namespace) -> Iterator[Row]:
    """Run Splink's link job, trained by EM, on the two tables it is set up for."""
    from splink_baseline import link_by_em

    for family in ("dblp_acm", "products"):
        task = read_task(*list_tables(args.data, family))
        for name, one in {
            family: task,
            f"{family}, half gone": task.half_gone(),
        }.items():
            nearest, seconds = timed(link_by_em, family, *one[:2])
            result, our_seconds = timed(link, *one[:2])
            yield (
                name,
                f"Splink {one.score_at_best(*nearest):.3f} at best, {seconds:.1f} s; "
                f"link {_score(one, result):.3f}, {our_seconds:.1f} s",
            )


def speed(args: Namespace) -> Iterator[Row]:
    """Link 100,000 rows of grown people to 450,000 others, whose key is the person."""
    people = grown_people(args.data, 13).drop(columns="set_id", errors="ignore")
    table, reference = people[:100_000], people[100_000:550_000]
    link(table[:500], reference[:500])  # loading the kernels is no part of the cost
    result, seconds = timed(
        lambda: link(table.drop(columns="label"), reference, key="label")
    )
    n_right = (result.match == table.label).sum()
    f1 = 2 * n_right / (result.match.count() + table.label.isin(reference.label).sum())
    yield "100,000 rows to 450,000", f"{f1:.3f}; {seconds:.1f} s"


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "This list can be read in several ways")
    by_family, others = by_name(ours, tfidf), by_name(splink, speed)
    parser = make_parser(__doc__, [*by_family, *others])
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--families", nargs="+", default=FAMILIES)
    parser.add_argument("--left-out", type=Path, help="holds links0.npz to links3.npz")
    args = parser.parse_args()
    for name in args.only:
        if name in others:
            print_table(["measure", "measured"], others[name](args))
            continue
        figures = pd.DataFrame(
            {family: measure(by_family[name], family, args) for family in args.families}
        ).T
        figures.loc["mean"] = figures.mean()
        rows = ([n, *(f"{x:.3f}" for x in row)] for n, row in figures.iterrows())
        print_table(["family", *figures], rows)
