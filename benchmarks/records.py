"""Measure RecordClusterer on tables of records, beside Splink (about an hour).

The huge tables need 16 GB of memory, and Splink fills 60 GB of disk before it fails.
Both libraries use every core.
"""

import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import (
    Row,
    by_name,
    in_new_process,
    peak_memory,
    run_parts,
    seeds,
    summarize,
    timed,
)
from table_data import as_sets, grown_people, read

import sksupclust
from sksupclust import RecordClusterer
from sksupclust._input.read_set import Example
from sksupclust._input.targets import ClusterLabels
from sksupclust._model.result import Result
from sksupclust._records.candidates import Search
from sksupclust._records.fit_model import fit_record_model
from sksupclust.datasets import make_people
from sksupclust.metrics import pairwise_f1_score

Labelled = tuple[pd.DataFrame, np.ndarray]

SPLIT_AT_RANDOM = [
    *("foreigners", "musicbrainz_116k", "imdb_tmdb_tvdb", "shopee", "amazon_google"),
    *("census", "restaurants", "dblp_acm", "febrl3", "musicbrainz_20k"),
]
COPIES_OF_PEOPLE = {"large": 1, "tripled": 3, "grown": 10, "huge": 220}
PEOPLE_OF_COUNTRY = {"country": 152_667, "huge_country": 3_333_333}
ROWS_FOR_CEILING = 20_000  # as many labelled ones as a fit reads
TABLES = ["large", "grown", *SPLIT_AT_RANDOM, "citations", "products", "people"]
MOST_LABELLED_ROWS = 3000
START = """
import time, pandas, sksupclust.datasets
X, y = sksupclust.datasets.make_people(100, random_state=0)
start = time.perf_counter()
sksupclust.RecordClusterer().fit(X, y).predict(X)
middle = time.perf_counter()
sksupclust.RecordClusterer().fit(X, y).predict(X)
print(2 * middle - start - time.perf_counter())
"""


def read_whole(folder: Path, name: str) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Return a table, its labels, and which of its rows are to be trained on."""
    path = folder / "records" / f"{name}.csv.gz"
    X = pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])
    y = X.pop("label").astype(int).to_numpy()
    share = min(0.5, MOST_LABELLED_ROWS / len(y))
    return X, y, np.random.default_rng(0).random(y.max() + 1)[y] < share


def train_and_test(folder: Path, name: str) -> tuple[Labelled, Labelled]:
    """Return the labelled rows of a table, and the rest."""
    if name in PEOPLE_OF_COUNTRY:
        return make_people(1000, 1), make_people(PEOPLE_OF_COUNTRY[name], 0)
    if name in SPLIT_AT_RANDOM:
        X, y, is_train = read_whole(folder, name)
        return (X[is_train], y[is_train]), (X[~is_train], y[~is_train])
    table = read(folder, "people" if name in COPIES_OF_PEOPLE else name)
    train, test = (table[table.split == part] for part in ("train", "test"))
    if name in COPIES_OF_PEOPLE:
        test = grown_people(folder, COPIES_OF_PEOPLE[name])
    ((X,), (y,)), ((new,), (truth,)) = as_sets(train), as_sets(test)
    return (X, y), (new, truth)


def accuracy(args: Namespace) -> Iterator[Row]:
    """Train on the labelled rows alone, and cluster the rest."""
    for name in TABLES:
        train, (X, y) = train_and_test(args.data, name)
        fits = [RecordClusterer(random_state=s).fit(*train) for s in seeds(args)]
        yield name, summarize([pairwise_f1_score(y, est.predict(X)) for est in fits])
        if name == "large":
            X = X[~pd.Series(y).duplicated().to_numpy()]
            alone = [(np.bincount(est.predict(X)) == 1).sum() / len(X) for est in fits]
            yield (
                "one row for each person of large: the share that stay alone",
                summarize(alone),
            )


def partly_labelled(args: Namespace) -> Iterator[Row]:
    """Cluster a whole table in which the training rows have labels; score the rest."""
    for name in SPLIT_AT_RANDOM[:4]:
        X, y, is_train = read_whole(args.data, name)
        some = np.where(is_train, y, np.nan)
        found = [
            RecordClusterer(random_state=s).fit_predict(X, some) for s in seeds(args)
        ]
        scores = [pairwise_f1_score(y[~is_train], ids[~is_train]) for ids in found]
        yield f"{name}, fit_predict", summarize(scores)


def ceiling(name: str, args: Namespace) -> Iterator[Row]:
    """Train on some clusters of the table itself, among all of its other rows.

    The steps of ``fit`` and ``predict`` are taken here, so that both share one search.
    """
    train, (X, y) = train_and_test(args.data, name)
    est, y = RecordClusterer(random_state=0).fit(*train), pd.factorize(y)[0]
    (read,) = (result := Result.of(est, X)).sets
    draws = np.random.default_rng(0).random(y.max() + 1)
    is_known = draws[y] < ROWS_FOR_CEILING / len(y)
    target = ClusterLabels(np.where(is_known, y, -1)[read.rows])
    model = fit_record_model([Example(read, target)], 0, Search())
    est._model.scorer.model = model
    score = pairwise_f1_score(y[~is_known], result.labels()[~is_known])
    yield f"{name}, the ceiling", f"{score:.3f}"


def other_estimators(args: Namespace) -> Iterator[Row]:
    """Give the scores and times of Graph and Pair, which start from the same model."""
    for name in ("large", "foreigners", "imdb_tmdb_tvdb"):
        train, (X, y) = train_and_test(args.data, name)
        for kind in ("Record", "Graph", "Pair"):
            make = getattr(sksupclust, f"{kind}Clusterer")
            runs = [
                timed(make(random_state=s).fit(*train).predict, X) for s in seeds(args)
            ]
            scores = summarize([pairwise_f1_score(y, found) for found, _ in runs])
            yield f"{name}, {kind}", f"{scores}; {min(time for _, time in runs):.1f} s"


class Cost(NamedTuple):
    """The score and the cost of clustering one table."""

    n_rows: int
    score: float
    seconds: float
    peak: float  # GB

    def __str__(self) -> str:
        return f"{self.score:.3f}; {self.seconds:.1f} s, {self.peak:.1f} GB"


def _best_time(n_rows: int, function: Any, *arguments: Any) -> tuple[Any, float]:
    """Time a call; on a small table, take the best of three."""
    runs = [timed(function, *arguments) for _ in range(3 if n_rows < 120_000 else 1)]
    return runs[0][0], min(seconds for _, seconds in runs)


def _run_ours(folder: Path, name: str, *, with_labels: bool = True) -> Cost:
    train, (X, y) = train_and_test(folder, name)
    est = RecordClusterer(random_state=0)
    cluster = est.fit(*train).predict if with_labels else est.fit_predict
    cluster(X[:5000])  # loading the kernels is no part of the table's cost
    found, seconds = _best_time(len(X), cluster, X)
    return Cost(len(X), pairwise_f1_score(y, found), seconds, peak_memory())


def _run_splink(folder: Path, name: str) -> Cost:
    from splink_baseline import SplinkBaseline

    (known, labels), (X, y) = train_and_test(folder, name)
    baseline = SplinkBaseline(
        "people" if name in COPIES_OF_PEOPLE else name, ([known], [labels])
    )
    weights = [baseline.threshold] if name == "huge" else list(range(0, 24, 3))
    scores = [
        pairwise_f1_score(y, found) for (found,) in baseline.predict([X], weights)
    ]
    seconds = _best_time(len(X), baseline.predict, [X], [weights[np.argmax(scores)]])[1]
    return Cost(len(X), max(scores), seconds, peak_memory())


TOOLS = {
    "sksupclust": _run_ours,
    "sksupclust with no labels": partial(_run_ours, with_labels=False),
    "Splink at its best threshold": _run_splink,
}


def speed(name: str, tools: list[str], args: Namespace) -> Iterator[Row]:
    """Time some tools on one table, each in a new process."""
    for tool in tools:
        yield f"{name}, {tool}", str(in_new_process(TOOLS[tool], args.data, name)[0])


def scaling(args: Namespace) -> Iterator[Row]:
    """Draw the score and the time against the rows, on ever more people."""
    from matplotlib.figure import Figure  # here, so that it adds to no peak

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    scores, times = figure.subplots(1, 2, sharex=True)
    for tool, run in TOOLS.items():
        costs = []
        for name in ("people", "large", "tripled", "grown"):
            costs.append(in_new_process(run, args.data, name)[0])
            yield f"{costs[-1].n_rows:,} people, {tool}", str(costs[-1])
        n_rows, score, seconds, _ = np.transpose(costs)
        scores.semilogx(n_rows, score, "o-", label=tool)
        times.loglog(n_rows, seconds, "o-")
    scores.set(xlabel="rows", ylabel="pairwise F1")
    times.set(xlabel="rows", ylabel="seconds on two cores")
    scores.legend()
    figure.savefig(Path(__file__).parents[1] / "docs" / "records_scaling.png")


def small_costs(args: Namespace) -> Iterator[Row]:
    """Time what should feel immediate."""
    (X, y), _ = train_and_test(args.data, "foreigners")
    est = RecordClusterer(random_state=0)
    yield (
        f"fit on {len(X):,} rows",
        f"{min(timed(est.fit, X, y)[1] for _ in range(3)):.1f} s",
    )
    (X, y), (new, _) = train_and_test(args.data, "people")
    est.fit(X, y)
    seconds = np.median([timed(est.predict, new[:50])[1] for _ in range(50)])
    yield "predict on 50 rows", f"{1000 * seconds:.0f} ms"
    rows = y.argsort(kind="stable")[:300]
    wide = pd.concat([X.iloc[rows].add_suffix(str(i)) for i in range(63)], axis=1).iloc[
        :, :500
    ]
    seconds = timed(lambda: est.fit(wide, y[rows]).predict(wide))[1]
    yield "fit and predict on 300 rows of 500 columns", f"{seconds:.1f} s"
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
        for start in ("the first start", "a later start"):
            printed = subprocess.check_output(
                [sys.executable, "-c", START], env=environment
            )
            yield f"{start}, beyond the import and the work", f"{float(printed):.1f} s"


if __name__ == "__main__":
    parts = by_name(accuracy, partly_labelled, other_estimators, scaling, small_costs)
    for name in ("foreigners", "musicbrainz_116k"):
        parts[name] = partial(speed, name, [*TOOLS][::2])
    for name in ("grown", "country", "huge", "huge_country"):
        parts[f"ceiling_{name}"] = partial(ceiling, name)
    parts["country"] = partial(speed, "country", [*TOOLS][:2])
    for name in ("huge", "huge_country"):
        parts[name] = partial(speed, name, [*TOOLS][:1])
    parts["splink_huge"] = partial(speed, "huge", [*TOOLS][2:])
    run_parts(__doc__, parts)
