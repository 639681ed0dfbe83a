"""Name what rows hold by keys that are the same in every part of a table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Indices
from sksupclust._columns.base import Values, hash_numbers
from sksupclust._columns.encoded import KINDS, Encoded
from sksupclust._columns.fields import Field
from sksupclust._columns.records import Records

#: A key packs a kind, a column and a hash, as a token's does. Registers store them.
Keys = NDArray[np.int64]

_FILLED, _NEAR = len(KINDS), len(KINDS) + 1  # further kinds
_N_BANDS, _BITS_PER_BAND = 16, 10  # vectors with a cosine of 0.9 share one at 98%
_STEP_WIDTHS, _PLACE_WIDTHS = (8, 64), (5e-5, 1e-3)  # the latter are 300 m and 6 km


def count_keys(records: Records, table: Encoded) -> tuple[Keys, Indices]:
    """Return the sorted keys of all that the rows hold, and the holders of each."""
    counts = table.own_counts()
    keys, first = np.unique(list_keys(records, table), return_index=True)
    holders = np.concatenate([counts.tokens, counts.values, counts.filled])[first]
    return keys[holders > 0], holders[holders > 0].astype(np.intp)


def name_values(records: Records, table: Encoded) -> Keys:
    """Return the key of each value."""
    keys = np.zeros(len(table.counts), dtype=np.int64)
    strings, whole = table.find_whole_tokens()
    keys[strings] = table.keys[whole]
    for at, field in enumerate(records.fields.values()):
        if field.values.numbers is not None:
            keys[slice(*table.offsets[at : at + 2])] = name_column(at, field.values)
    return keys


def name_column(position: int, values: Values) -> Keys:
    """Return the key of each value of one column, with no need to encode it."""
    return _pack(KINDS["whole"], position, values.hash())


def name_surroundings(records: Records, *, by_numbers: bool) -> Keys:
    """Give each distinct row keys that rows with near numbers share; 0 for a gap."""
    parts = [np.empty((len(records.distinct), 0), dtype=np.int64)]
    for at, field in enumerate(records.fields.values()):
        if field.is_vector or (by_numbers and field.kind.is_numeric):
            cells = _list_grid_cells(field)
            keys = [
                _pack(_NEAR, at, hash_numbers(c) ^ way) for way, c in enumerate(cells)
            ]
            padded = np.pad(np.column_stack(keys), ((0, 1), (0, 0)))
            parts.append(padded[field.values.codes[records.distinct]])
    return np.hstack(parts)


def _list_grid_cells(field: Field) -> list[Any]:
    points = field.values.numbers
    assert points is not None
    if "width" in field.settings:  # an embedding, whose direction counts
        planes = np.sin(np.arange(points.shape[1] * _N_BANDS * _BITS_PER_BAND) ** 2.0)
        return np.hsplit(points @ planes.reshape(points.shape[1], -1) > 0, _N_BANDS)
    step = field.settings.get("step")
    widths = _PLACE_WIDTHS if step is None else np.multiply(step, _STEP_WIDTHS)
    return [np.floor(points / w + shift) for w in widths for shift in (0, 1 / 3, 2 / 3)]


def list_keys(records: Records, table: Encoded) -> Keys:
    """Return the keys of the tokens, of the values, and of each column's filling."""
    columns = _pack(_FILLED, np.arange(len(records.fields)), 0)
    parts = table.keys.view(np.int64), name_values(records, table), columns
    return np.concatenate(parts)


def _pack(kind: int, column: Any, hashes: Any) -> Any:
    return kind << 56 | column << 32 | hashes
