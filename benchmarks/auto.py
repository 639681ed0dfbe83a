"""Measure AutoClusterer on five tasks, beside single estimators in the same time.

The single estimators' scores on the other tasks are from layouts.py and points.py.
"""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import real_data
import table_data
from common import (
    Data,
    Row,
    mean_score,
    run_parts,
    seeds,
    summarize,
    timed,
    train_and_test,
)
from scipy import sparse

import sksupclust
from sksupclust import AutoClusterer
from sksupclust.datasets import make_circles_sets

MAX_TIME = 120
TASKS = "newspapers", "receipts", "molecules", "circles", "authors"
SINGLES = {"circles": ["Graph", "Pair", "ABC"], "authors": ["Record", "Graph", "Pair"]}


def _load(name: str, args: Namespace) -> tuple[Data, Data]:
    if name == "circles":
        return train_and_test(make_circles_sets, 2000)
    if name in table_data.SCORES:
        return table_data.train_and_test(table_data.read(args.data, name))
    return getattr(real_data, name)(args.data)


def _calibration(est: Any, test: Data) -> tuple[float, float]:
    """Return the expected calibration error, and the truth of pairs rated near 0.9."""
    rated, same = [], []
    for matrix, y in zip(est.predict_affinity(test[0]), test[1], strict=True):
        pairs = sparse.triu(matrix, 1)
        rated.append(pairs.data)
        same.append(y[pairs.row] == y[pairs.col])
    rated, same = np.concatenate(rated), np.concatenate(same)
    bins = np.minimum(10 * rated, 9).astype(int)
    error = abs(np.bincount(bins, rated - same)).sum() / len(rated)
    return error, same[abs(rated - 0.9) < 0.05].mean()


def data_set(name: str, args: Namespace) -> Iterator[Row]:
    """Train on the training part, and score the test part."""
    (train, test), results = _load(name, args), []
    for seed in seeds(args):
        est = AutoClusterer(max_time=MAX_TIME, device=args.device)
        _, seconds = timed(table_data.fit, est, train, seed)
        found = est.predict(test[0])
        ari = est.score(*test)
        score = (
            table_data.SCORES[name](test[1], found)
            if name in table_data.SCORES
            else ari
        )
        excess = est.validation_score_ - ari
        calibrated = name == "receipts"
        calibration = _calibration(est, test) if calibrated else (np.nan, np.nan)
        results.append((score, excess, seconds, *calibration))
    scores, excesses, seconds, errors, shares = np.array(results).T
    mix = ", ".join(
        "{name} {weight:.2f} x {n_fits}".format(**row) for row in est.leaderboard_
    )
    yield (
        name,
        f"{summarize(scores)}; validation less test ARI {excesses.mean():+.3f}; "
        f"at most {seconds.max():.0f} s; last mix {mix}",
    )
    if calibrated:
        found = f"{errors.mean():.4f}; rated 0.85 to 0.95, {shares.mean():.2f} together"
        yield f"{name}, calibration", found


def singles(args: Namespace) -> Iterator[Row]:
    """Score each candidate alone."""
    for name, kinds in SINGLES.items():
        train, test = _load(name, args)
        score = table_data.SCORES.get(name, mean_score)
        for kind in kinds:
            est = getattr(sksupclust, f"{kind}Clusterer")()
            est.set_params(**{"max_time": MAX_TIME} if kind != "Record" else {})
            fits = (table_data.fit(est, train, seed) for seed in seeds(args))
            found = [score(test[1], one.predict(test[0])) for one in fits]
            yield f"{name}, {kind}", summarize(found)


if __name__ == "__main__":
    parts = {name: partial(data_set, name) for name in TASKS}
    run_parts(__doc__, {**parts, "singles": singles})
