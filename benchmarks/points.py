"""Measure points among background, and motions in videos (an hour)."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import real_data
from common import Data, Row, by_name, run_parts, seeds, summarize, timed
from sklearn.cluster import DBSCAN, HDBSCAN
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Normalizer

import sksupclust
from sksupclust import GraphClusterer, SetwiseClusterer
from sksupclust.metrics import make_set_scorer
from sksupclust.preprocessing import PerSet

MAX_TIME = 120
AS_CLASS = make_set_scorer(adjusted_rand_score, noise="class")
KINDS = "8", "2", "8 blinking"
FIELD_WIDTH = 2000


def _tune(clusterer: Any, train: Data, scoring: Any = None, **grid: list[Any]) -> Any:
    """Take the best setting on all of the training sets, since nothing is learned."""
    everything = np.arange(len(train[0]))
    grid = {f"clusterer__{name}": values for name, values in grid.items()}
    search = GridSearchCV(
        SetwiseClusterer(clusterer),
        grid,
        scoring=scoring,
        cv=[(everything, everything)],
    )
    return search.fit(*train).best_estimator_


def _tile(test: Data) -> tuple[np.ndarray, np.ndarray]:
    """Lay nine fields side by side."""
    sets, labels = (part[:9] for part in test)
    X = [X + FIELD_WIDTH * np.array(divmod(at, 3)) for at, X in enumerate(sets)]
    y = [np.where(y < 0, -1, y + 100 * at) for at, y in enumerate(labels)]
    return np.vstack(X), np.concatenate(y)


def _describe(fits: list[Any], kind: str, args: Namespace) -> str:
    test = real_data.molecules(args.data, kind)[1]
    scores = {"background as a class": [AS_CLASS(est, *test) for est in fits]}
    if kind == "8":
        denser = real_data.molecules(args.data, "8 blinking")[1]
        for name, data in (
            ("default", test),
            ("blinking", denser),
            ("tiled", _tile(test)),
        ):
            scores[name] = [est.score(*data) for est in fits]
    return "; ".join(f"{name} {summarize(found)}" for name, found in scores.items())


def molecules(name: str, kind: str, args: Namespace) -> Iterator[Row]:
    """Train on one kind. A model of kind 8 also meets denser and larger fields."""
    train = real_data.molecules(args.data, kind)[0]
    make = partial(getattr(sksupclust, f"{name}Clusterer"), max_time=MAX_TIME)
    fits, times = zip(
        *(timed(make(random_state=s).fit, *train) for s in seeds(args)), strict=True
    )
    yield f"{name}, {kind}", f"{_describe(fits, kind, args)}; {max(times):.0f} s"


def dbscan(args: Namespace) -> Iterator[Row]:
    """Tune DBSCAN for the score with background as a class."""
    for kind in KINDS:
        train = [part[:15] for part in real_data.molecules(args.data, kind)[0]]
        sizes = [3, 4, 5, 6, 8, 10, 14, 20, 26, 34]
        est = _tune(
            DBSCAN(), train, AS_CLASS, eps=[*range(20, 75, 5)], min_samples=sizes
        )
        yield f"{est.clusterer}, {kind}", _describe([est], kind, args)


def _whiten() -> PerSet:
    return PerSet(make_pipeline(PCA(7, whiten=True), Normalizer()), pooled=False)


def _split_by_video(args: Namespace) -> Iterator[tuple[Data, Data, np.ndarray]]:
    sets, labels, videos = real_data.hopkins(args.data)
    for sides in GroupKFold(3).split(sets, groups=videos):
        train, test = (([sets[i] for i in at], [labels[i] for i in at]) for at in sides)
        yield train, test, videos[sides[0]]


def hopkins(args: Namespace) -> Iterator[Row]:
    """Whiten each clip and cluster it, in three folds by video."""
    found = []
    for seed in seeds(args):
        for train, test, videos in _split_by_video(args):
            graph = GraphClusterer(max_time=MAX_TIME, random_state=seed)
            steps = Pipeline([("whiten", _whiten()), ("graph", graph)])
            steps.fit(*train, graph__groups=videos)
            found.append((steps.score(*test), graph.validation_score_))
    tested, validated = np.reshape(found, (-1, 3, 2)).mean(axis=1).T
    yield "hopkins, Graph", summarize(tested)
    yield "its validation_score_", summarize(validated)


def hopkins_hdbscan(args: Namespace) -> Iterator[Row]:
    """Give the same step to HDBSCAN."""
    scores = []
    for *parts, _ in _split_by_video(args):
        train, test = ((_whiten().fit_transform(X), y) for X, y in parts)
        grid = {"min_cluster_size": [10, 20, 30], "min_samples": [1, 3, 10]}
        scores.append(_tune(HDBSCAN(copy=True), train, **grid).score(*test))
    yield "hopkins, HDBSCAN", f"{np.mean(scores):.3f}"


if __name__ == "__main__":
    runs = [*(("Graph", kind) for kind in KINDS), ("ABC", "8"), ("DAC", "8")]
    parts = {"_".join([n, *k.split()]): partial(molecules, n, k) for n, k in runs}
    run_parts(__doc__, parts | by_name(dbscan, hopkins, hopkins_hdbscan))
