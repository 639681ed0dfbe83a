"""Measure RecordClusterer on tables of records, beside Splink (about an hour).

"huge" needs 16 GB of memory, and there Splink fills 60 GB of disk before it fails.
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
from typing import Any

import numpy as np
import pandas as pd
from common import Row, in_new_process, peak_memory, run_parts, seeds, summarize, timed
from table_data import as_sets, grown_people, read

import sksupclust
from sksupclust import RecordClusterer
from sksupclust.metrics import pairwise_f1_score

Labelled = tuple[pd.DataFrame, np.ndarray]

SPLIT_AT_RANDOM = [
    *("foreigners", "musicbrainz_116k", "imdb_tmdb_tvdb", "shopee", "amazon_google"),
    *("census", "restaurants", "dblp_acm", "febrl3", "musicbrainz_20k"),
]
COPIES_OF_PEOPLE = {"large": 1, "grown": 10, "huge": 220}
TABLES = ["large", "grown", *SPLIT_AT_RANDOM, "citations", "products", "people"]
MOST_LABELLED_ROWS = 3000
START = """
import time, pandas, sksupclust.datasets
start = time.perf_counter()
people = sksupclust.datasets.load_people()
X, y = people.frame[people.feature_names][:300], people.frame.label[:300]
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


def _run_ours(folder: Path, name: str, n_jobs: int, n_runs: int) -> str:
    train, (X, y) = train_and_test(folder, name)
    est = RecordClusterer(n_jobs=n_jobs, random_state=0).fit(*train)
    est.predict(X[:5000])  # loading the kernels is no part of the table's cost
    before, runs = peak_memory(), [timed(est.predict, X) for _ in range(n_runs)]
    peak, seconds = peak_memory(), min(time for _, time in runs)
    score = pairwise_f1_score(y, runs[0][0])
    return f"{score:.3f}; {seconds:.1f} s, {peak:.2f} GB ({before:.2f} GB before)"


def _run_splink(folder: Path, name: str, n_runs: int) -> str:
    from splink_baseline import SplinkBaseline

    (known, labels), (X, y) = train_and_test(folder, name)
    baseline = SplinkBaseline(
        "people" if name in COPIES_OF_PEOPLE else name, ([known], [labels])
    )
    weights = [baseline.threshold] if name == "huge" else list(range(0, 24, 3))
    scores = [
        pairwise_f1_score(y, found) for (found,) in baseline.predict([X], weights)
    ]
    best = [weights[np.argmax(scores)]]
    seconds = min(timed(baseline.predict, [X], best)[1] for _ in range(n_runs))
    return f"{max(scores):.3f} at its best threshold; {seconds:.1f} s"


def speed(names: list[str], args: Namespace) -> Iterator[Row]:
    """Time the prediction in a new process; of a small table, the best of three."""
    for name in names:
        n_runs = 1 if name in ("grown", "huge") else 3
        for n_jobs in (-1, 1) if name == "grown" else (-1,):
            found = in_new_process(_run_ours, args.data, name, n_jobs, n_runs)[0]
            yield f"{name}, RecordClusterer(n_jobs={n_jobs})", found


def splink(names: list[str], args: Namespace) -> Iterator[Row]:
    """Time Splink's prediction and clustering, at the threshold that suits the test."""
    for name in names:
        n_runs = 1 if name in ("grown", "huge") else 3
        found, peak = in_new_process(_run_splink, args.data, name, n_runs)
        yield f"{name}, Splink", f"{found}, {peak:.1f} GB"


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
    timed_tables = ["large", "foreigners", "musicbrainz_116k", "grown"]
    parts: dict[str, Any] = {
        part.__name__: part
        for part in (accuracy, partly_labelled, other_estimators, small_costs)
    }
    for suffix, names in (("", timed_tables), ("_huge", ["huge"])):
        parts |= {
            f"{run.__name__}{suffix}": partial(run, names) for run in (speed, splink)
        }
    run_parts(__doc__, parts)
