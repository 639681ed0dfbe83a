"""Fit a user's scikit-learn transformer on pooled rows, and map sets through it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from sksupclust._input.frames import column_names, count_rows, is_frame, take_columns


def seeded_clone(estimator: Any, seed: int) -> Any:
    """Clone a user's estimator, and seed whatever in it is not seeded yet."""
    estimator = clone(estimator)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    if unseeded:
        estimator.set_params(**dict.fromkeys(unseeded, seed))
    return estimator


def fit_transformer(transformer: Any, pooled: Any) -> Any:
    """Fit a transformer with no labels, unless it is frozen."""
    frozen = isinstance(transformer, FrozenEstimator)
    return transformer if frozen else transformer.fit(pooled)


def transform_sets(transformer: Any, sets: Sequence[Any]) -> list[Any]:
    """Map each set through a fitted transformer, whose errors then name the set."""
    names = getattr(transformer, "feature_names_in_", None)
    results = []
    for index, data in enumerate(sets):
        if not count_rows(data):  # which most transformers refuse
            results.append(np.empty((0, 0)))
            continue
        if names is not None and is_frame(data):
            # Whether it needs a column that is missing is for the transformer to say.
            present = set(column_names(data) or ())
            data = take_columns(
                data, [n for n in names if n in present], f"Set {index}"
            )
        try:
            results.append(transformer.transform(data))
        except Exception as error:
            error.add_note(f"{type(transformer).__name__} failed on set {index}.")
            raise
    return results
