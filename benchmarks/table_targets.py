"""Measure the estimators on raw tables, beside Splink (an hour)."""

import runpy
from argparse import Namespace
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import (
    Data,
    Row,
    in_new_process,
    outcome,
    predict_in_new_process,
    run_targets,
    seeds,
    summarize,
    timed,
)
from splink_baseline import MATCH_WEIGHTS, SET_UP, SplinkBaseline
from table_data import SCORES, as_sets, fit, read, train_and_test

from sksupclust import GraphClusterer, PairClusterer
from sksupclust.metrics import pairwise_f1_score

TARGETS = {
    "citations": 0.90,
    "products": 0.94,
    "people": 0.98,
    "authors": 0.77,
    "chat": 0.77,
    "events": 0.79,
}


@cache
def _fit(cls: type, folder: Path, name: str, seed: int) -> tuple[Any, float]:
    return timed(fit, cls(), train_and_test(read(folder, name))[0], seed)


def _thin(test: Data, seed: int) -> Data:
    """Remove a random 40% of the rows."""
    (X,), (y,) = test
    kept = np.random.default_rng(seed).random(len(X)) >= 0.4
    return [X[kept]], [y[kept]]


def table(name: str, args: Namespace) -> Iterator[Row]:
    """Train on the training part with the defaults, and score the test part."""
    train, test = train_and_test(read(args.data, name))
    for cls, slack in ((GraphClusterer, 0), (PairClusterer, 0.03)):
        fits, seconds = zip(
            *(_fit(cls, args.data, name, seed) for seed in seeds(args)), strict=True
        )
        scores = [SCORES[name](test[1], est.predict(test[0])) for est in fits]
        target = TARGETS[name] - slack
        yield (
            f"{name}, {cls.__name__}",
            f"{target:.2f}",
            f"{summarize(scores)}; fit in at most {max(seconds):.0f} s",
            outcome(np.mean(scores) >= target),
        )
        if name == "products":
            thinned = (_thin(test, est.random_state) for est in fits)
            scores = [
                SCORES[name](y, est.predict(X))
                for est, (X, y) in zip(fits, thinned, strict=True)
            ]
            yield (
                f"products less 40% of the rows, {cls.__name__}",
                f"{0.88 - slack:.2f}",
                summarize(scores),
                outcome(np.mean(scores) >= 0.88 - slack),
            )
    if name in SET_UP:
        splink = SplinkBaseline(name, train)
        yield f"{name}, Splink", "", _score_splink(splink, test), ""


def _score_splink(splink: SplinkBaseline, test: Data) -> str:
    found = splink.predict(test[0], MATCH_WEIGHTS)
    scores = [SCORES[splink.name](test[1], some) for some in found]
    chosen = scores[MATCH_WEIGHTS.index(splink.threshold)]
    return f"{chosen:.3f}; at the best threshold for the test, {max(scores):.3f}"


def _at_scale(
    args: Namespace, test: Data, n_seeds: int, target: float, most_ratio: float
) -> Iterator[Row]:
    (X,), (y,) = test
    splink = SplinkBaseline("people", train_and_test(read(args.data, "people"))[0])
    (_, usual), peak = in_new_process(timed, splink.predict, [X], [splink.threshold])
    found = f"{_score_splink(splink, test)}; {usual:.1f} s, {peak:.1f} GB"
    yield f"{len(X):,} people, Splink", "", found, ""
    for cls in (GraphClusterer, PairClusterer):
        labels, seconds, peaks = zip(
            *(
                predict_in_new_process(_fit(cls, args.data, "people", seed)[0], X)
                for seed in seeds(args)[:n_seeds]
            ),
            strict=True,
        )
        scores = [pairwise_f1_score(y, found) for found in labels]
        ratio = np.mean(seconds) / usual
        yield (
            f"{len(X):,} people, {cls.__name__}",
            f"{target}, at most {most_ratio} times Splink's time, under 6 GB",
            f"{summarize(scores)}; {np.mean(seconds):.1f} s, {max(peaks):.1f} GB",
            outcome(
                np.mean(scores) >= target and ratio <= most_ratio and max(peaks) < 6
            ),
        )


def large(args: Namespace) -> Iterator[Row]:
    """Cluster 19 times as many people as were trained on."""
    people = read(args.data, "people").query("split == 'large'")
    yield from _at_scale(args, as_sets(people), args.n_seeds, 0.92, 10)


def grown(args: Namespace) -> Iterator[Row]:
    """Cluster 190 times as many, among whom namesakes multiply."""
    people: pd.DataFrame = runpy.run_path(args.data / "grow_people.py")["grow"](10)
    yield from _at_scale(args, as_sets(people), args.n_seeds, 0.80, 3)


if __name__ == "__main__":
    parts = {name: partial(table, name) for name in TARGETS}
    run_targets(__doc__, {**parts, "large": large, "grown": grown}, reads_data=True)
