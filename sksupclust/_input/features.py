"""Apply ``features``: pick columns by name, or map sets through a transformer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from sksupclust._input.frames import (
    column_names,
    count_rows,
    is_frame,
    pool_rows,
    shared_columns,
    take_columns,
)
from sksupclust._subjects import begin_with_set, name_set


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


def transform_sets(
    transformer: Any, sets: Sequence[Any], *, refits: bool = False
) -> list[Any]:
    """Map each set through a fitted transformer, whose errors then name the set.

    If it ``refits``, a clone is first fitted to that set.
    """
    names = getattr(transformer, "feature_names_in_", None)
    results = []
    for index, data in enumerate(sets):
        if not count_rows(data):  # which most transformers refuse
            results.append(np.empty((0, 0)))
            continue
        if names is not None and is_frame(data):
            # Whether it needs a column that is missing is for the transformer to say.
            present = set(column_names(data) or ())
            kept = [name for name in names if name in present]
            if not refits or len(kept) == len(names) == len(present):
                data = take_columns(data, kept, begin_with_set(index))
        try:
            own = clone(transformer).fit_transform if refits else transformer.transform
            results.append(own(data))
        except Exception as error:
            error.add_note(f"{type(transformer).__name__} failed on {name_set(index)}.")
            raise
    return results


def fit_features(
    features: Any, sets: Sequence[Any], *, has_pair_features: bool, seed: int
) -> Any:
    """Return a fitted transformer, a list of names, or ``None`` for all columns.

    A user's ``pair_features`` may read what nothing else can: columns that some sets
    lack, or rows of text with no column names.
    """
    if hasattr(features, "fit"):
        return fit_transformer(seeded_clone(features, seed), pool_rows(sets))
    if features is not None:
        return list(features)
    if not has_pair_features:
        return None
    if all(map(is_frame, sets)):
        return shared_columns(sets)
    if column_names(sets[0]) is not None:
        return None
    row = np.asarray(next(iter(sets[0])))
    return [] if row.ndim and row.dtype.kind in "US" else None


def apply_features(features: Any, sets: Sequence[Any]) -> dict[int, Any]:
    """Return what ``fit_features`` makes of each set that has rows, by its number."""
    filled = {index: data for index, data in enumerate(sets) if count_rows(data)}
    if features is None:
        return filled
    if isinstance(features, list):
        return {
            index: take_columns(data, features, begin_with_set(index))
            if features
            else np.empty((count_rows(data), 0))
            for index, data in filled.items()
        }
    transformed = transform_sets(features, sets)
    for index, data in filled.items():
        if count_rows(transformed[index]) != count_rows(data):
            raise ValueError(
                f"features turned the {count_rows(data)} rows of {name_set(index)} "
                f"into {count_rows(transformed[index])}. Use a transformer that keeps "
                "every row."
            )
    return {index: transformed[index] for index in filled}
