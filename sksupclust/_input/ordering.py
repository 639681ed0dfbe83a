"""Find a set's distinct rows, in an order that their content alone decides."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sksupclust._arrays import Indices, Mask, Table, rank_rows
from sksupclust._columns.gaps import is_empty
from sksupclust._input.frames import list_rows

_MOST_SORT_KEYS = 32


def find_distinct(table: Table, more_keys: list[Indices]) -> tuple[Indices, Indices]:
    """Return one row of each kind, sorted by their keys, and the kind of every row."""
    keys = _sort_keys(table)
    if more_keys or not keys.shape[1]:
        ranks = [np.unique(column, return_inverse=True)[1] for column in keys.T]
        return rank_rows([*ranks, *more_keys, np.zeros(len(keys), dtype=np.intp)])
    if keys.dtype.kind == "f":
        keys = np.where(np.isnan(keys), np.inf, keys)
    order = keys[:, 0].argsort()
    is_first = np.ones(len(keys), dtype=bool)
    lead = keys[order, 0]
    if (lead[1:] == lead[:-1]).any():
        order = np.lexsort(keys.T[::-1])
        keys = keys[order]
        is_first[1:] = (keys[1:] != keys[:-1]).any(axis=1)
    kind = np.empty(len(keys), dtype=np.intp)
    kind[order] = is_first.cumsum() - 1
    return order[is_first], kind


def inspect_raw_rows(data: Any) -> tuple[Indices, Mask, Mask]:
    """Rank the user's rows by content; mark those with a gap, and with only gaps."""
    rows = list_rows(data)
    spelled = np.array([spell_row(row) for row in rows], dtype=object)
    gaps = [_find_gaps(row) for row in rows]
    return (
        np.unique(spelled, return_inverse=True)[1],
        np.array(list(map(any, gaps))),
        np.array(list(map(all, gaps))),
    )


def spell_row(value: Any) -> str:
    """Write out a row of any kind in full."""
    if sparse.issparse(value):
        value = value.toarray()
    if hasattr(value, "tolist"):  # an array's repr leaves out its middle
        value = value.tolist()
    if isinstance(value, set | frozenset):
        return repr(sorted(map(spell_row, value)))
    if isinstance(value, Mapping):
        return repr(sorted(map(spell_row, value.items())))
    return ",".join(map(spell_row, value)) if type(value) is tuple else repr(value)


def _find_gaps(row: Any) -> list[bool]:
    if isinstance(row, Mapping):
        row = tuple(row.values())
    cells = row if isinstance(row, tuple | list) else [row]
    return [not getattr(cell, "ndim", 0) and is_empty(cell) for cell in cells]


def _sort_keys(table: Table) -> NDArray[Any]:
    """Return a few columns in which two rows are equal only if they are in all."""
    if isinstance(table, np.ndarray):
        rows = table.reshape(len(table), prod(table.shape[1:]))
        if rows.shape[1] <= _MOST_SORT_KEYS:
            return rows
        rows = np.where(np.isnan(rows), np.inf, rows)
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
