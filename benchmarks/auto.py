"""Measure AutoClusterer on layouts, tables and circles (three hours).

The single estimators' scores come from layouts.py and raw_tables.py.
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

from sksupclust import AutoClusterer
from sksupclust.datasets import make_circles_sets

MAX_TIME = 300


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


def _measure(
    name: str, train: Data, test: Data, args: Namespace, title: str | None = None
) -> Iterator[Row]:
    results = []
    for seed in seeds(args):
        est = AutoClusterer(max_time=MAX_TIME, device=args.device)
        _, seconds = timed(table_data.fit, est, train, seed)
        found = est.predict(test[0])
        score = table_data.SCORES.get(name, mean_score)(test[1], found)
        excess = est.validation_score_ - mean_score(test[1], found)
        calibrated = title is None and name in ("receipts", "people", "chat")
        calibration = _calibration(est, test) if calibrated else (np.nan, np.nan)
        results.append((score, excess, seconds, *calibration))
    scores, excesses, seconds, errors, shares = np.array(results).T
    mix = ", ".join(
        "{name} {weight:.2f} x {n_fits}".format(**row) for row in est.leaderboard_
    )
    yield (
        title or name,
        f"{summarize(scores)}; validation less test ARI {excesses.mean():+.3f}; "
        f"at most {seconds.max():.0f} s; last mix {mix}",
    )
    if calibrated:
        found = f"{errors.mean():.4f}; rated 0.85 to 0.95, {shares.mean():.2f} together"
        yield f"{name}, calibration", found


def data_set(name: str, args: Namespace) -> Iterator[Row]:
    """Train on the training part, and score the test part."""
    yield from _measure(name, *_load(name, args), args)


def few(args: Namespace) -> Iterator[Row]:
    """Learn receipts from a few of them."""
    train, test = _load("receipts", args)
    for count in (3, 10, 30, 100):
        some = train[0][:count], train[1][:count]
        yield from _measure("receipts", some, test, args, f"{count} receipts")


if __name__ == "__main__":
    names = ["newspapers", "receipts", "circles", *table_data.SCORES]
    parts = {name: partial(data_set, name) for name in names}
    run_parts(__doc__, {**parts, "few": few})
