"""A set on its way to a model: checked, then in canonical order and standard units."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from sksupclust._input.arrays import Table, dense
from sksupclust._input.frames import rank_rows, take_rows
from sksupclust._input.targets import Target, take_target
from sksupclust.assign._linkage import Indices

_VALUES_A_CHUNK = 2**20
_MOST_SORT_KEYS = 32


class CheckedSet(NamedTuple):
    """A set's numeric input, and the user's own rows if a pair function reads them."""

    table: Table
    number: int  # its place in the user's list, for errors
    raw: Any = None

    @property
    def size(self) -> int:
        """The number of rows."""
        return self.table.shape[0]

    def take(self, rows: Indices) -> "CheckedSet":
        """Return some of the rows, in that order."""
        raw = None if self.raw is None else take_rows(self.raw, rows)
        return CheckedSet(self.table[rows], self.number, raw)


class Example(NamedTuple):
    """A training set, and what is known of its grouping."""

    checked: CheckedSet
    target: Target

    def take(self, rows: Indices) -> "Example":
        """Return some of the rows, in that order."""
        return Example(self.checked.take(rows), take_target(self.target, rows))

    def prepared(
        self, prepare: Callable[[CheckedSet], "PreparedSet"]
    ) -> tuple["PreparedSet", Target]:
        """Return the prepared set, and its target in the same order."""
        prepared = prepare(self.checked)
        return prepared, take_target(self.target, prepared.order)


class Units(NamedTuple):
    """What to subtract from each column, and what to divide it by."""

    mean: NDArray[np.float64]
    scale: NDArray[np.float64]


class PreparedSet(NamedTuple):
    """A set's rows in canonical order, with its table in float32."""

    table: Table
    number: int
    raw: Any
    order: Indices  # the user's row at each position
    twin: Indices  # the first position that holds an identical row


def measure_units(sets: Sequence[CheckedSet]) -> Units | None:
    """Pool the sets' rows and measure their columns."""
    tables = [checked.table for checked in sets if checked.size]
    if not tables[0].shape[1]:
        return None
    chunk_of = np.cumsum([np.prod(table.shape) for table in tables]) // _VALUES_A_CHUNK
    # Measured from one row, a column far from zero is not mistaken for a constant.
    origin = dense(tables[0][:1])[0].astype(np.float64)
    scaler = StandardScaler().set_output(transform="default")
    for chunk in np.split(
        np.arange(len(tables)), np.flatnonzero(np.diff(chunk_of)) + 1
    ):
        rows = np.concatenate([dense(tables[i]) for i in chunk]) - origin
        scaler.partial_fit(rows.reshape(len(rows), -1))
    mean, scale = (part.reshape(origin.shape) for part in (scaler.mean_, scaler.scale_))
    return Units(origin + mean, scale)


def prepare(
    checked: CheckedSet, units: Units | None, *, keep_sparse: bool = False
) -> PreparedSet:
    """Sort and standardise a set, so that row order and units cannot matter."""
    if not keep_sparse or units is not None:
        checked = checked._replace(table=dense(checked.table))
    order, twin = _canonical_order(checked)
    rows, number, raw = checked.take(order)
    with np.errstate(over="ignore"):
        if units is not None:
            rows = (rows - units.mean) / units.scale
        table = rows.astype(np.float32)
    if np.isinf(table.data if sparse.issparse(table) else table).any():
        column = abs(table.reshape(len(order), -1)).sum(axis=0).argmax()
        raise ValueError(
            f"Set {number} holds a value too large for float32 in column {column}. "
            "Check the column's unit, and leave standardize on."
        )
    return PreparedSet(table, number, raw, order, twin)


def _canonical_order(checked: CheckedSet) -> tuple[Indices, Indices]:
    """Sort rows by their first key, then their second, and so on."""
    keys = _sort_keys(checked.table)
    if checked.raw is not None:
        keys = np.c_[keys, rank_rows(checked.raw)]
    order = keys[:, 0].argsort()
    twin = np.arange(len(keys))
    first = keys[order, 0]
    if (first[1:] == first[:-1]).any():
        order = np.lexsort(keys.T[::-1])
        keys = keys[order]
        twin[1:] *= (keys[1:] != keys[:-1]).any(axis=1)
        twin = np.maximum.accumulate(twin)
    return order, twin


def _sort_keys(table: Table) -> NDArray[Any]:
    """Return a few columns in which two rows are equal only if they are in all."""
    if isinstance(table, np.ndarray):
        rows = table.reshape(len(table), prod(table.shape[1:]))
        if rows.shape[1] <= _MOST_SORT_KEYS:
            return rows
        if len(np.unique(rows[:, 0])) == len(rows):
            return rows[:, :1]
        table, lead = sparse.csr_array(rows), rows[:, :1]
    else:
        table, lead = table.copy(), table[:, [0]].toarray()
        table.sum_duplicates()
        table.eliminate_zeros()
    entries = np.c_[table.indices, table.data].astype(np.float64)
    spelled = [row.tobytes() for row in np.split(entries, table.indptr[1:-1])]
    return np.c_[
        lead, np.unique(np.array(spelled, dtype=object), return_inverse=True)[1]
    ]
