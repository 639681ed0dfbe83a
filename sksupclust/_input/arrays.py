"""Check a set that is an array, a nested list, a tensor or a sparse matrix."""

import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sksupclust._arrays import Table
from sksupclust._columns.cells import shorten
from sksupclust._columns.gaps import is_missing
from sksupclust._params import is_from_torch
from sksupclust._subjects import begin_with_set, name_set


def read_array(data: Any, index: int, *, any_shape: bool = False) -> Table:
    """Return set ``index`` as finite numbers. A numeric array is not copied.

    Only with ``any_shape`` may an element be other than a vector.
    """
    table = _as_table(data, index, any_shape)
    values = table if isinstance(table, np.ndarray) else table.data
    if not np.isfinite(values).all():
        entries = sparse.coo_array(_flatten(table).astype(float))
        first = np.argmin(np.isfinite(entries.data))
        what, remedy = ("infinity", "Replace it")
        if np.isnan(entries.data[first]):
            what, remedy = "a missing value (NaN)", "Pass a DataFrame, impute it"
        raise ValueError(
            f"{begin_with_set(index)} holds {what} at row {entries.row[first]}, column "
            f"{entries.col[first]}. {remedy}, or drop the row or column."
        )
    return table


def check_shape(table: Table, shape: tuple[int, ...], index: int, owner: str) -> None:
    """Require elements of the given shape."""
    if table.shape[1:] != shape:
        has, needs = (" x ".join(map(str, one)) for one in (table.shape[1:], shape))
        raise ValueError(
            f"{begin_with_set(index)} of X has {has} features, but {owner} is "
            f"expecting {needs} features as input. Give every set the same columns."
        )


def _as_table(data: Any, index: int, any_shape: bool) -> Table:
    if sparse.issparse(data):
        table = sparse.csr_array(data)
    elif is_from_torch(data, "Tensor"):
        in_numpy = str(data.dtype) != "torch.bfloat16"
        table = (data if in_numpy else data.float()).numpy(force=True)
    else:
        table = _as_array(data, index)
    if table.shape == (0,):
        return np.empty((0, 0))
    if table.ndim != 2 and not (any_shape and table.ndim > 2):
        raise ValueError(
            f"{begin_with_set(index)} has shape {table.shape}, but a set is a table of "
            "shape (n_elements, n_features). Reshape your data: one set takes flat "
            "labels, many sets take one label vector each, and a single feature needs "
            "reshape(-1, 1). Images need an encoder."
        )
    if table.shape[0] and not table.shape[1]:
        raise ValueError(
            f"{begin_with_set(index)} has 0 feature(s) (shape={table.shape}) while a "
            "minimum of 1 is required. Give it a numeric column."
        )
    if table.dtype.kind == "c":
        raise ValueError(
            f"Complex data not supported, as in {name_set(index)}. "
            "Give the real and imaginary parts a column each."
        )
    if table.dtype.kind in "biuf":
        return table
    return _as_numbers(_flatten(table), index).reshape(table.shape)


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
            f"The rows of {name_set(index)} differ in length. Give every element the "
            "same features, or an encoder that pools them. If X holds many sets, give "
            "y one label vector for each."
        ) from error
    # NumPy turns a whole nested list into text if one column is.
    return np.asarray(data, dtype=object) if array.dtype.kind in "US" else array


def _as_numbers(table: NDArray[Any], index: int) -> NDArray[np.float64]:
    not_numbers = (str, bytes, datetime.date, datetime.time, datetime.timedelta)
    numbers = np.empty(table.shape)
    for position, values in enumerate(table.T):
        for value in values:
            # float() would accept "007", and a time in whichever unit it has.
            if isinstance(value, (*not_numbers, np.datetime64, np.timedelta64)):
                raise ValueError(
                    f"{begin_with_set(index)} holds {shorten(value)} in column "
                    f"{position}, which is not a number. Convert the column to "
                    "numbers, or fit on DataFrames."
                )
        try:
            numbers[:, position] = [
                np.nan if is_missing(value) else float(value) for value in values
            ]
        except TypeError as error:
            raise TypeError(
                f"{begin_with_set(index)}, column {position}: {error}. "
                "Convert the column to numbers, or drop it."
            ) from error
    return numbers
