"""Read what the displays are given: estimators, labels and pair probabilities."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from sksupclust._arrays import Indices, group_rows
from sksupclust._input.frames import count_rows
from sksupclust._input.labels import (
    UNLABELLED,
    Codes,
    as_label_array,
    read_labels,
)
from sksupclust.assign._base import read_scores
from sksupclust.assign._scores import PairScores
from sksupclust.plot._canvas import shorten

_LARGEST_MATRIX = 5000


class Clusters(NamedTuple):
    """One set's labels, arranged for drawing."""

    codes: Codes
    members: list[Indices]  # of each cluster
    names: list[str]
    loose: Indices  # the noise and the unlabelled


def read_clusters(labels: Any, n: int, name: str) -> Clusters:
    """Group the rows of a set of ``n`` by their labels."""
    codes, noise = read_labels(labels, f"The labels in {name}")
    if len(codes) != n:
        raise ValueError(
            f"The set has {n} elements but {name} has {len(codes)} labels. "
            "Pass one set, with one label for each element."
        )
    values = as_label_array(labels).tolist()
    loose = noise | (codes == UNLABELLED)
    members = [rows for rows in group_rows(codes) if not loose[rows[0]]]
    names = [shorten(values[rows[0]]) for rows in members]
    return Clusters(codes, members, names, np.flatnonzero(loose))


def read_affinity(affinity: Any) -> PairScores:
    """Check one set's pair probabilities, as an assigner does."""
    _check_size(affinity)
    return read_scores(affinity, np.float32)


def unwrap(estimator: Any) -> tuple[Any, list[Any]]:
    """Return the clusterer inside a search or a pipeline, and the steps before it."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if not isinstance(estimator, Pipeline):
        return estimator, []
    clusterer, steps = unwrap(estimator[-1])
    return clusterer, [estimator[:-1], *steps] if len(estimator) > 1 else steps


def predict_affinity(estimator: Any, X: Any) -> Any:
    """Return the pair probabilities of one set."""
    _check_size(X)
    clusterer, steps = unwrap(estimator)
    if not hasattr(clusterer, "predict_affinity"):
        raise TypeError(
            f"{type(clusterer).__name__} gives no pair probabilities. "
            "Pass a supervised estimator, or use ClusterDisplay."
        )
    for step in steps:
        X = step.transform(X)
    return require_one_set(clusterer.predict_affinity(X))


def require_one_set(prediction: Any) -> Any:
    """Refuse the prediction for many sets, which is a list."""
    if isinstance(prediction, list):
        raise ValueError("X holds many sets. Pass the one to draw, such as X[0].")
    return prediction


def _check_size(data: Any) -> None:
    if not 0 < count_rows(data) <= _LARGEST_MATRIX:
        raise ValueError(
            f"The set has {count_rows(data)} elements, but this picture takes from 1 "
            f"to {_LARGEST_MATRIX}. Pass one set, or a sample of its rows."
        )
