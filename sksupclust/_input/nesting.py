"""Tell one set from many, and check their number and sizes."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np
from scipy import sparse

from sksupclust._input.frames import (
    check_aligned,
    count_rows,
    is_dictionaries,
    is_frame,
    take_rows,
)
from sksupclust._input.labels import is_one_set
from sksupclust._params import is_from_torch
from sksupclust._subjects import begin_with_set, name_set


def holds_one_set(X: Any, element_ndim: int) -> bool:
    """Tell one set from many by how deeply ``X`` is nested."""
    if isinstance(X, list | tuple) and any(map(is_dictionaries, [X, *X[:1]])):
        return is_dictionaries(X)
    no_sets = isinstance(X, list | tuple) and len(X) == 0
    return not no_sets and depth(X, element_ndim) <= 1 + element_ndim


def is_one_set_of(X: Any, y: Any) -> bool:
    """Tell one set from many, where an element may be anything and ``y`` None."""
    if is_frame(X) or is_dictionaries(X) or depth(X) != 2:
        return depth(X) <= 2
    if y is not None:
        return is_one_set(y)
    if len(getattr(X, "shape", ())) == 2:
        return True
    first_row = next((row for row in X if len(row)), [""])
    return not all(isinstance(value, str | dict) for value in first_row)


def list_sets(X: Any, *, one_set: bool) -> list[Any]:
    """Return the sets in a list, each as the user holds it."""
    is_array = is_frame(X) or sparse.issparse(X) or hasattr(X, "__array__")
    if not is_array and (isinstance(X, Mapping | str) or not hasattr(X, "__len__")):
        raise TypeError(f"X is a {type(X).__name__}. Pass a set, or a list of sets.")
    if not one_set and (is_frame(X) or is_dictionaries(X) or sparse.issparse(X)):
        raise ValueError(
            "X is one table, but y holds several label vectors. Pass flat labels "
            "for one set, or a list of tables for many."
        )
    sets = [X] if one_set else list(X)
    sized = ("shape", "__len__")
    return [s if any(hasattr(s, a) for a in sized) else np.asarray(s) for s in sets]


def check_indexes(sets: Sequence[Any], given: Any, what: str, *, one_set: bool) -> None:
    """Refuse labels or ids that pandas would pair with other rows than we do."""
    vectors = [given] if one_set else given if np.iterable(given) else ()
    for index, (data, values) in enumerate(zip(sets, vectors, strict=False)):
        check_aligned(values, data, f"{what} for {name_set(index)}")


def check_sizes(sets: Sequence[Any], est: Any) -> None:
    """Refuse a set past an estimator's limit, before any work is spent on it."""
    limit, owner = est.max_set_size, type(est).__name__
    remedy = (
        "Raise that if you have the time and memory, or split the set. DACClusterer "
        "(for a few clusters) and GraphClusterer take millions of elements."
        if "max_set_size" in vars(est)
        else "That limit is fixed, so split the set."
    )
    for index, size in enumerate(map(count_rows, sets)):
        if limit is not None and size > limit:
            raise ValueError(
                f"{begin_with_set(index)} has {size} elements, more than this "
                f"{owner}'s max_set_size={limit}. {remedy}"
            )


def check_set_count(n_sets: int, n_labels: int) -> None:
    """Require one label vector per set."""
    if n_sets != n_labels:
        raise ValueError(
            f"X holds {n_sets} sets but y holds {n_labels} label vectors. "
            "Give one label vector for each set."
        )


def check_lengths(sets: Sequence[Any], targets: Sequence[Sized]) -> None:
    """Require one label vector per set, and one label per element."""
    check_set_count(len(sets), len(targets))
    for index, (data, labels) in enumerate(zip(sets, targets, strict=True)):
        if count_rows(data) != len(labels):
            raise ValueError(
                f"{begin_with_set(index)} has {count_rows(data)} elements but "
                f"{len(labels)} labels. Give one label for each element, with None "
                "where unknown."
            )


def depth(data: Any, element_ndim: int = 1) -> int:
    """Count the axes of ``data``, through nested lists and arrays of objects."""
    if isinstance(data, list | tuple):
        # An empty list can only be a set with no rows.
        return 1 + (depth(data[0], element_ndim) if data else element_ndim)
    if not hasattr(data, "shape"):
        return 1 if isinstance(data, Mapping) else np.ndim(data)
    n_axes = len(data.shape)
    if n_axes == 1 and not is_from_torch(data, "Tensor"):
        items = np.asarray(take_rows(data, np.arange(min(1, len(data)))))
        if items.dtype == object:
            return depth(list(items), element_ndim) + (not len(items))
    return n_axes
