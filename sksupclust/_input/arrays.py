"""Turn the forms in which users hold sets into checked numeric tables."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse

from sksupclust._input.frames import count_rows
from sksupclust._input.labels import is_missing

Table: TypeAlias = NDArray[Any] | sparse.csr_array


def dense(table: Table) -> NDArray[Any]:
    """Return a table as an array."""
    return table if isinstance(table, np.ndarray) else table.toarray()


@dataclass(frozen=True)
class Columns:
    """What all sets given to one model must have in common."""

    shape: tuple[int, ...]  # of one element
    names: tuple[str, ...] | None

    @property
    def count(self) -> int:
        """The numbers in one element."""
        return prod(self.shape)


def holds_one_set(X: Any, element_ndim: int) -> bool:
    """Tell one set from many by how deeply ``X`` is nested."""
    no_sets = isinstance(X, list | tuple) and len(X) == 0
    return not no_sets and depth(X, element_ndim) <= 1 + element_ndim


def list_sets(X: Any, *, one_set: bool) -> list[Any]:
    """Return the sets in a list, each as the user holds it."""
    is_array = sparse.issparse(X) or hasattr(X, "__array__")
    if not is_array and (isinstance(X, Mapping | str) or not hasattr(X, "__len__")):
        raise TypeError(f"X is a {type(X).__name__}. Pass a set, or a list of sets.")
    if not one_set and (hasattr(X, "columns") or sparse.issparse(X)):
        raise ValueError(
            "X is one table, but y holds several label vectors. Pass flat labels "
            "for one set, or a list of tables for many."
        )
    sets = [X] if one_set else list(X)
    sized = ("shape", "__len__")
    return [s if any(hasattr(s, a) for a in sized) else np.asarray(s) for s in sets]


def check_sizes(sets: Sequence[Any], limit: int | None, owner: str) -> None:
    """Refuse a set past the limit, before any work is spent on it."""
    for index, size in enumerate(map(count_rows, sets)):
        if limit is not None and size > limit:
            raise ValueError(
                f"Set {index} has {size} elements, more than this {owner}'s "
                f"max_set_size={limit}. Raise that if you have the time and memory, or "
                "split the set. DACClusterer (for a few clusters) and GraphClusterer "
                "take millions of elements."
            )


def check_sets(
    sets: Sequence[Any],
    *,
    owner: str,
    expected: Columns | None = None,
    any_shape: bool = False,
) -> tuple[list[Table], Columns | None]:
    """Return the sets as numeric tables, and their columns.

    Numeric arrays are not copied. The columns are ``expected`` if given, else those
    of the first set that has rows, else ``None``. Only with ``any_shape`` may an
    element be other than a vector.
    """
    tables = []
    for index, data in enumerate(sets):
        names = _column_names(data)
        table = _as_table(data, index, names, any_shape)
        if table.shape[0]:
            found = Columns(table.shape[1:], names)
            expected = expected or found
            _check_columns(found, expected, index, owner)
            _check_finite(table, index, names)
            if expected.names is None and names is not None:
                expected = found  # so that later frames are held to this one's order
        tables.append(table)
    return tables, expected


def check_lengths(tables: Sequence[Table], targets: Sequence[NDArray[Any]]) -> None:
    """Require one label vector a set, and one label an element."""
    if len(tables) != len(targets):
        raise ValueError(
            f"X holds {len(tables)} sets but y holds {len(targets)} label vectors. "
            "Give one label vector for each set."
        )
    for index, (table, labels) in enumerate(zip(tables, targets, strict=True)):
        if table.shape[0] != len(labels):
            raise ValueError(
                f"Set {index} has {table.shape[0]} elements but {len(labels)} labels. "
                "Give one label for each element, with None where it is unknown."
            )


def depth(data: Any, element_ndim: int = 1) -> int:
    """Count the axes of ``data``, through nested lists and arrays of objects."""
    if isinstance(data, list | tuple):
        # An empty list can only be a set with no rows.
        return 1 + (depth(data[0], element_ndim) if data else element_ndim)
    if not hasattr(data, "shape"):
        return np.ndim(data)
    n_axes = len(data.shape)
    if n_axes == 1 and not isinstance(data, torch.Tensor):
        items = np.asarray(getattr(data, "iloc", data)[:1])
        if items.dtype == object:
            return depth(list(items), element_ndim) + (not len(items))
    return n_axes


def _column_names(data: Any) -> tuple[str, ...] | None:
    names = tuple(getattr(data, "columns", ()))
    # A frame's default 0, 1, 2, ... are positions, not names.
    return None if names == tuple(range(len(names))) else tuple(map(str, names))


def _column(position: int, names: tuple[str, ...] | None) -> str:
    return f"column {names[position]!r}" if names else f"column {position}"


def _as_table(
    data: Any, index: int, names: tuple[str, ...] | None, any_shape: bool
) -> Table:
    if sparse.issparse(data):
        table = sparse.csr_array(data)
    elif isinstance(data, torch.Tensor):
        table = (data.float() if data.dtype == torch.bfloat16 else data).numpy(
            force=True
        )
    else:
        table = _as_array(data, index)
    if table.shape == (0,):
        return np.empty((0, 0))
    if table.ndim != 2 and not (any_shape and table.ndim > 2):
        raise ValueError(
            f"Set {index} has shape {table.shape}, but a set is a table of shape "
            "(n_elements, n_features). Reshape your data: one set takes flat labels, "
            "many sets take one label vector each, and a single feature needs "
            "reshape(-1, 1). Images need an encoder."
        )
    if table.shape[0] and not table.shape[1]:
        raise ValueError(
            f"Set {index} has 0 feature(s) (shape={table.shape}) while a minimum "
            "of 1 is required. Give it a numeric column."
        )
    if table.dtype.kind == "c":
        raise ValueError(
            f"Complex data not supported, as in set {index}. "
            "Give the real and imaginary parts a column each."
        )
    if table.dtype.kind in "biuf":
        return table
    return _as_numbers(_flatten(table), index, names).reshape(table.shape)


def _flatten(table: Table) -> Table:
    return table if table.ndim == 2 else table.reshape(len(table), -1)


def _as_array(data: Any, index: int) -> NDArray[Any]:
    if np.ma.isMaskedArray(data):
        return np.ma.filled(data.astype(float), np.nan)
    try:
        array = np.asarray(data)
        if array.dtype == object and array.ndim == 1:  # a column of row vectors
            array = np.asarray(array.tolist())
    except ValueError as error:
        raise ValueError(
            f"The rows of set {index} differ in length. Give every element the same "
            "features; if X holds many sets, give y one label vector for each."
        ) from error
    # NumPy turns a whole nested list into text if one column is.
    return np.asarray(data, dtype=object) if array.dtype.kind in "US" else array


def _as_numbers(
    table: NDArray[Any], index: int, names: tuple[str, ...] | None
) -> NDArray[np.float64]:
    not_numbers = (str, bytes, datetime.date, datetime.time, datetime.timedelta)
    numbers = np.empty(table.shape)
    for position, values in enumerate(table.T):
        for value in values:
            # float() would accept "007", and a time in whichever unit it has.
            if isinstance(value, (*not_numbers, np.datetime64, np.timedelta64)):
                raise ValueError(
                    f"Set {index} holds {value!r} in {_column(position, names)}, "
                    "which is not a number. Convert the column to numbers, or drop it."
                )
        try:
            numbers[:, position] = [
                np.nan if is_missing(value) else float(value) for value in values
            ]
        except TypeError as error:
            raise TypeError(
                f"Set {index}, {_column(position, names)}: {error}. "
                "Convert the column to numbers, or drop it."
            ) from error
    return numbers


def _check_finite(table: Table, index: int, names: tuple[str, ...] | None) -> None:
    values = table if isinstance(table, np.ndarray) else table.data
    if np.isfinite(values).all():
        return
    entries = sparse.coo_array(_flatten(table).astype(float))
    first = np.argmin(np.isfinite(entries.data))
    what = "a missing value (NaN)" if np.isnan(entries.data[first]) else "infinity"
    raise ValueError(
        f"Set {index} holds {what} at row {entries.row[first]}, "
        f"{_column(entries.col[first], names)}. Impute it, or drop the row or column."
    )


def _check_columns(found: Columns, expected: Columns, index: int, owner: str) -> None:
    if found.names and expected.names and found.names != expected.names:
        missing = [name for name in expected.names if name not in found.names]
        unknown = [name for name in found.names if name not in expected.names]
        cause = (
            f"lacks the columns {missing} and has the unknown columns {unknown}"
            if missing or unknown
            else "has its columns in another order"
        )
        raise ValueError(
            f"Set {index} {cause}. Select {list(expected.names)}, in that order."
        )
    if found.shape != expected.shape:
        has, needs = (" x ".join(map(str, c.shape)) for c in (found, expected))
        raise ValueError(
            f"Set {index} of X has {has} features, but {owner} is expecting "
            f"{needs} features as input. Give every set the same columns."
        )
