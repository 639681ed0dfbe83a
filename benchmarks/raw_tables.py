"""Measure the estimators on raw tables, beside Splink (an hour)."""

from argparse import Namespace
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from common import (
    Data,
    Row,
    run_parts,
    seeds,
    summarize,
    timed,
)
from splink_baseline import MATCH_WEIGHTS, SET_UP, SplinkBaseline
from table_data import SCORES, fit, read, train_and_test

from sksupclust import GraphClusterer, PairClusterer


@cache
def _fit(cls: type, folder: Path, name: str, seed: int) -> tuple[Any, float]:
    est = cls(column_types="meaning" if name == "events" else None)
    return timed(fit, est, train_and_test(read(folder, name))[0], seed)


def _thin(test: Data, seed: int) -> Data:
    """Remove a random 40% of the rows."""
    (X,), (y,) = test
    kept = np.random.default_rng(seed).random(len(X)) >= 0.4
    return [X[kept]], [y[kept]]


def table(name: str, args: Namespace) -> Iterator[Row]:
    """Train on the training part with the defaults, and score the test part."""
    test = train_and_test(read(args.data, name))[1]
    for cls in (GraphClusterer, PairClusterer):
        fits, seconds = zip(
            *(_fit(cls, args.data, name, seed) for seed in seeds(args)), strict=True
        )
        scores = [SCORES[name](test[1], est.predict(test[0])) for est in fits]
        found = f"{summarize(scores)}; fit in at most {max(seconds):.0f} s"
        yield f"{name}, {cls.__name__}", found
        if name == "products":
            thinned = (_thin(test, est.random_state) for est in fits)
            scores = [
                SCORES[name](y, est.predict(X))
                for est, (X, y) in zip(fits, thinned, strict=True)
            ]
            yield f"products less 40% of the rows, {cls.__name__}", summarize(scores)


@cache
def _fit_splink(folder: Path, name: str) -> SplinkBaseline:
    return SplinkBaseline(name, train_and_test(read(folder, name))[0])


def _score_splink(baseline: SplinkBaseline, test: Data) -> str:
    found = baseline.predict(test[0], MATCH_WEIGHTS)
    scores = [SCORES[baseline.name](test[1], some) for some in found]
    chosen = scores[MATCH_WEIGHTS.index(baseline.threshold)]
    return f"{chosen:.3f}; at the best threshold for the test, {max(scores):.3f}"


def splink(args: Namespace) -> Iterator[Row]:
    """Train Splink on the same labels."""
    for name in filter(SET_UP.__contains__, SCORES):
        test = train_and_test(read(args.data, name))[1]
        yield f"{name}, Splink", _score_splink(_fit_splink(args.data, name), test)


if __name__ == "__main__":
    parts = {name: partial(table, name) for name in SCORES}
    run_parts(__doc__, {**parts, "splink": splink})
