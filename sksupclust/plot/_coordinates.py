"""Say where in the picture each element of a set goes."""

from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from sksupclust._arrays import Table, dense
from sksupclust._columns.cells import Cells
from sksupclust._input.arrays import read_array
from sksupclust._input.frames import (
    column_names,
    count_rows,
    get_column,
    is_frame,
    take_columns,
)
from sksupclust._input.parsing import read_numbers_by_position


def locate(
    X: Any, columns: Sequence[Any] | None, boxes: Sequence[Any] | None
) -> tuple[NDArray[np.float64], list[Any]]:
    """Return a point or a box for each element, and the names of the two axes."""
    if columns is not None and boxes is not None:
        raise ValueError(
            "Pass columns to draw points or boxes to draw boxes, not both."
        )
    if boxes is not None:
        return _select(X, boxes, "boxes", 4)[0], ["", ""]
    if columns is not None:
        return _select(X, columns, "columns", 2)
    names = ["", ""]
    if is_frame(X):
        names = [*filter(partial(_is_numeric, X), column_names(X) or ()), ""]
        X = take_columns(X, names[:-1], "The set")
    table = _read(X)
    n, n_columns = table.shape
    if n_columns == 1:
        return np.c_[dense(table).astype(float), np.arange(n)], [names[0], "row"]
    if min(n, n_columns) <= 2:
        return dense(table[:, :2]).astype(float), names[:2]
    if not sparse.issparse(table):
        table = StandardScaler().fit_transform(table)
    with np.errstate(invalid="ignore"):  # identical rows have no variance to explain
        points = PCA(2, random_state=0).fit_transform(table)
    return points, ["principal component 1", "principal component 2"]


def _select(
    X: Any, chosen: Sequence[Any], parameter: str, count: int
) -> tuple[NDArray[np.float64], list[Any]]:
    if np.ndim(chosen) != 1 or len(chosen) != count:
        raise ValueError(
            f"{parameter}={chosen!r}, but it takes a list of {count} column names or "
            "positions."
        )
    names = list(chosen)
    if all(isinstance(name, Integral) for name in names):
        table = X if is_frame(X) else _read(X)
        if not all(-table.shape[1] <= name < table.shape[1] for name in names):
            raise ValueError(
                f"{parameter}={chosen!r}, but the set has {table.shape[1]} columns. "
                "Count them from 0."
            )
        if not is_frame(X):
            return dense(table[:, names]).astype(float), [f"column {n}" for n in names]
        names = [(column_names(X) or [])[position] for position in names]
    return dense(_read(take_columns(X, names, "The set"))).astype(float), names


def _read(X: Any) -> Table:
    if not count_rows(X):
        raise ValueError("The set has no elements. Pass one with rows to draw.")
    table = (
        read_numbers_by_position(X, 0)
        if is_frame(X)
        else read_array(X, 0, any_shape=True)
    )
    return table if table.ndim == 2 else table.reshape(table.shape[0], -1)


def _is_numeric(table: Any, name: Any) -> bool:
    cells = Cells(name, [get_column(table, name)], [])
    values = [0] if cells.kind in "biuf" else cells.distinct[0]
    return bool(values) and all(
        isinstance(v, Real | Decimal | np.bool_) for v in values
    )
