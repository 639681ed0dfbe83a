"""Prepare a set for a network: canonical row order, standard units, float32."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from sksupclust._labels import Codes
from sksupclust._validation import Table
from sksupclust.assign._scores import Indices
from sksupclust.training.batching import LabelledSets

_VALUES_A_CHUNK = 2**20


class Units(NamedTuple):
    """What to subtract from each column, and what to divide it by."""

    mean: NDArray[np.float64]
    scale: NDArray[np.float64]


class PreparedSet(NamedTuple):
    """A set's rows in canonical order."""

    elements: NDArray[np.float32]
    order: Indices  # the user's row at each position
    twin: Indices  # the first position that holds an identical row


def measure_units(tables: Sequence[Table], standardize: bool | str) -> Units | None:
    """Pool the sets' rows and measure their columns, unless they are to stay raw."""
    if standardize == "auto":
        standardize = all(isinstance(table, np.ndarray) for table in tables)
    if not standardize:
        return None
    tables = [table for table in tables if table.shape[0]]
    chunk_of = np.cumsum([np.prod(table.shape) for table in tables]) // _VALUES_A_CHUNK
    # Measured from one row, a column far from zero is not mistaken for a constant.
    origin = _dense(tables[0][:1])[0].astype(np.float64)
    scaler = StandardScaler().set_output(transform="default")
    for chunk in np.split(
        np.arange(len(tables)), np.flatnonzero(np.diff(chunk_of)) + 1
    ):
        scaler.partial_fit(np.concatenate([_dense(tables[i]) for i in chunk]) - origin)
    return Units(origin + scaler.mean_, scaler.scale_)


def prepare(table: Table, units: Units | None, index: int) -> PreparedSet:
    """Sort and standardise set number ``index``, so that row order cannot matter."""
    rows = _dense(table)
    order, twin = _canonical_order(rows)
    rows = rows[order]
    with np.errstate(over="ignore"):
        if units is not None:
            rows = (rows - units.mean) / units.scale
        elements = rows.astype(np.float32)
    if not np.isfinite(elements).all():
        column = np.isfinite(elements).all(axis=0).argmin()
        raise ValueError(
            f"Set {index} holds a value too large for float32 in column {column}. "
            "Check the column's unit, and leave standardize on."
        )
    return PreparedSet(elements, order, twin)


class TrainingSets(LabelledSets):
    """Some of the user's sets, prepared as they are read so that none is copied."""

    def __init__(
        self,
        tables: Sequence[Table],
        codes: Sequence[Codes],
        units: Units | None,
        indices: Indices,
    ) -> None:
        self.tables = tables
        self.codes = codes
        self.units = units
        self.indices = indices
        self.sizes = np.array([len(codes[i]) for i in indices], dtype=np.intp)

    def __getitem__(self, position: int) -> tuple[NDArray[np.float32], Codes]:
        index = self.indices[position]
        elements, order, _ = prepare(self.tables[index], self.units, index)
        return elements, self.codes[index][order]


def _dense(table: Table) -> NDArray[Any]:
    return table if isinstance(table, np.ndarray) else table.toarray()


def _canonical_order(rows: NDArray[Any]) -> tuple[Indices, Indices]:
    """Sort rows by their first column, then their second, and so on."""
    order = rows[:, 0].argsort()
    twin = np.arange(len(rows))
    first = rows[order, 0]
    if (first[1:] == first[:-1]).any():
        varying = (rows != rows[0]).any(axis=0)
        varying[0] = True
        keys = rows[:, varying]
        order = np.lexsort(keys.T[::-1])
        keys = keys[order]
        twin[1:] *= (keys[1:] != keys[:-1]).any(axis=1)
        twin = np.maximum.accumulate(twin)
    return order, twin
