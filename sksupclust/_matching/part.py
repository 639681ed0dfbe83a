"""Compare a few rows as a part of a large table, with that table's frequencies."""

from collections.abc import Callable
from copy import copy
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Indices, Mask
from sksupclust._columns.encoded import KINDS, Counts, Encoded, encode
from sksupclust._columns.records import Field, Records, Whole
from sksupclust._input.read_set import ReadSet, Source
from sksupclust._matching.candidates import Search, find_candidates
from sksupclust._matching.signatures import measure_entropies

#: A key packs a kind, a column and a hash, as a token's does. Registers store them.
Keys = NDArray[np.int64]

_FILLED, _NEAR = len(KINDS), len(KINDS) + 1  # further kinds
_MIX = np.uint64(0x9E3779B97F4A7C15)
_N_BANDS, _BITS_PER_BAND = 16, 10  # vectors with a cosine of 0.9 share one at 98%
_STEP_WIDTHS, _PLACE_WIDTHS = (8, 64), (5e-5, 1e-3)  # the latter are 300 m and 6 km


def count_keys(records: Records, table: Encoded) -> tuple[Keys, Indices]:
    """Return the sorted keys of all that the rows hold, and the holders of each."""
    counts = table.own_counts()
    keys, first = np.unique(_list_keys(records, table), return_index=True)
    found = np.concatenate([counts.tokens, counts.values, counts.filled])[first]
    return keys[found > 0], found[found > 0].astype(np.intp)


def place_in_whole(
    records: Records, whole: Whole, look_up: Callable[[Keys], Any], new: Any = None
) -> None:
    """Give the rows the rarities of a table whose counts ``look_up`` gives by key.

    ``new`` has the keys of one more row, which that table lacks.
    """
    table = encode(list(records.fields.values()), records.distinct)
    keys = _list_keys(records, table)
    found = look_up(keys) + (0 if new is None else np.isin(keys, new))
    n_tokens, n_columns = len(table.keys), len(records.fields)
    counts = found[-n_columns:], found[n_tokens:-n_columns], found[:n_tokens]
    records.encoded = table.rate(Counts(whole.n_rows, *counts), records.prior)
    records.whole = whole


class Parts:
    """Cuts the surroundings of some rows out of a table that has been read."""

    def __init__(self, read: ReadSet) -> None:
        records = read.records
        self.read, self._pairs = read, find_candidates(read, Search())
        self._keys, self._counts = count_keys(records, records.encoded)
        self._whole = Whole(len(records.distinct), measure_entropies(records))

    def find_surroundings(self, rows: Indices) -> Indices:
        """Return some rows and their candidates, sorted."""
        is_given = np.isin(np.arange(len(self.read)), self.read.elements_of(rows))
        ends = np.column_stack(self._pairs[:2])
        return np.union1d(rows, self.read.rows[ends[is_given[ends].any(axis=1)]])

    def cut(self, rows: Indices, numeric: list[Any], blank: Any = None) -> ReadSet:
        """Make a set of some rows, in which one column may be blank."""
        source, fields = self.read.source, {}
        whole = self.read.records
        for (name, field), column in zip(
            whole.fields.items(), whole.columns, strict=True
        ):
            codes = np.where(column == blank, -1, field.values.codes[rows])
            values = field.values._replace(codes=codes).take(slice(None))
            fields[name] = field._replace(values=values)
        own = np.arange(len(rows))
        records = Records(fields, own, own, whole.prior)
        place_in_whole(records, self._whole, self._look_up)
        numbers = np.where([n == blank for n in numeric], np.nan, source.numbers[rows])
        return ReadSet(Source(source.number, numbers, None, records), own, own)

    def _look_up(self, keys: Keys) -> Indices:
        at = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        return self._counts[at] * (self._keys[at] == keys)


def add_blanked_rows(records: Records, rows: Indices, kept: Mask) -> Records:
    """Return the records followed by copies of some rows, which no frequency counts.

    Each copy holds only the columns that its line of ``kept`` marks.
    """
    table, found = records.encoded, copy(records)
    added = np.where(kept, table.values[records.positions(rows)], np.int32(-1))
    found.encoded = table._replace(values=np.concatenate([table.values, added]))
    found.element = np.r_[records.element, len(table.values) + np.arange(len(rows))]
    return found


def name_values(records: Records, table: Encoded) -> Keys:
    """Return the key of each value."""
    keys = np.zeros(len(table.counts), dtype=np.int64)
    strings, whole = table.find_whole_tokens()
    keys[strings] = table.keys[whole]
    for at, field in enumerate(records.fields.values()):
        numbers, own = field.values.numbers, keys[slice(*table.offsets[at : at + 2])]
        if numbers is not None and len(own):
            own[:] = _pack(KINDS["whole"], at, _hash(numbers))
            for code in np.flatnonzero(np.isnan(numbers)).tolist():  # only spelled
                text = field.values.texts[code].encode(errors="replace")
                own[code] = _pack(KINDS["whole"], at, crc32(text))
    return keys


def name_surroundings(records: Records, *, by_numbers: bool) -> Keys:
    """Give each distinct row keys that rows with near numbers share; 0 for a gap."""
    found = [np.empty((len(records.distinct), 0), dtype=np.int64)]
    for at, field in enumerate(records.fields.values()):
        if field.is_vector or (by_numbers and field.kind.is_numeric):
            cells = _list_grid_cells(field)
            keys = [_pack(_NEAR, at, _hash(c) ^ way) for way, c in enumerate(cells)]
            padded = np.pad(np.column_stack(keys), ((0, 1), (0, 0)))
            found.append(padded[field.values.codes[records.distinct]])
    return np.hstack(found)


def _list_grid_cells(field: Field) -> list[Any]:
    points = field.values.numbers
    assert points is not None
    if "width" in field.settings:  # an embedding, whose direction counts
        planes = np.sin(np.arange(points.shape[1] * _N_BANDS * _BITS_PER_BAND) ** 2.0)
        return np.hsplit(points @ planes.reshape(points.shape[1], -1) > 0, _N_BANDS)
    step = field.settings.get("step")
    widths = _PLACE_WIDTHS if step is None else np.multiply(step, _STEP_WIDTHS)
    return [np.floor(points / w + shift) for w in widths for shift in (0, 1 / 3, 2 / 3)]


def _list_keys(records: Records, table: Encoded) -> Keys:
    columns = _pack(_FILLED, np.arange(len(records.fields)), 0)
    parts = table.keys.view(np.int64), name_values(records, table), columns
    return np.concatenate(parts)


def _pack(kind: int, column: Any, hashes: Any) -> Any:
    return kind << 56 | column << 32 | hashes


def _hash(numbers: NDArray[Any]) -> Keys:
    """Hash each number, or each row of them, into 32 bits."""
    bits = (numbers.astype(np.float64) + 0).view(np.uint64)
    bits = (bits ^ bits >> np.uint64(32)) * _MIX
    if bits.ndim > 1:
        bits = (bits * np.arange(1, 2 * bits.shape[1], 2, dtype=np.uint64)).sum(axis=1)
    return (bits >> np.uint64(32)).view(np.int64)
