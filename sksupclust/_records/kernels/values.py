"""Compare pairs of rows by their whole values.

Here and in the other comparing kernels, ``values`` has a value's id for each row and
column, with -1 for a gap. ``slots[column, comparison]`` says which column of ``out``
takes a result; those that nobody asked for share the last one.

Shapes: ``values`` is (rows, columns), ``facts`` is (values, 3), ``left`` and ``right``
are (pairs,), ``slots`` is (columns + 1, comparisons), and ``out`` is (pairs, results).
"""

from typing import Any

import numpy as np

from sksupclust._kernels import Float32s, Float64s, Int32s, Int64s, UInt64s, kernel

COMPARISONS = (
    "missing",
    "equal",
    "rare match",
    "rarity",
    "count if equal",
    "count if unequal",
    "gap",
    "relative gap",
    "values between",
)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_CHUNK = 2048  # rows


@kernel
def compare_values(
    values: Int32s,
    facts: Float64s,
    steps: Float64s,
    left: Int32s,
    right: Int32s,
    slots: Int64s,
    out: Float32s,
) -> None:
    """Make the ``COMPARISONS``. ``facts`` are a rarity, a log count and a number."""
    for pair in range(len(left)):
        for column in range(values.shape[1]):
            one, other = values[left[pair], column], values[right[pair], column]
            out[pair, slots[column, 0]] = one < 0 or other < 0
            if one < 0 or other < 0:
                continue
            out[pair, slots[column, 1]] = one == other
            out[pair, slots[column, 2]] = facts[one, 0] * (one == other)
            out[pair, slots[column, 3]] = min(facts[one, 0], facts[other, 0])
            count = min(facts[one, 1], facts[other, 1])
            out[pair, slots[column, 4]] = count * (one == other)
            out[pair, slots[column, 5]] = count * (one != other)
            gap = abs(facts[one, 2] - facts[other, 2])
            if not np.isnan(gap):
                out[pair, slots[column, 6]] = np.log1p(gap / steps[column])
                size = max(abs(facts[one, 2]), abs(facts[other, 2]), 1e-300)
                out[pair, slots[column, 7]] = np.sqrt(min(gap / size, 1))
                out[pair, slots[column, 8]] = np.log1p(abs(one - other))


@kernel
def find_patterns(
    values: Int32s, columns: Int64s, left: Int32s, right: Int32s, out: Int32s
) -> None:
    """Set a bit for each of up to eight columns in which a pair agrees."""
    for pair in range(len(left)):
        pattern = 0
        for bit in range(len(columns)):
            one = values[left[pair], columns[bit]]
            pattern |= (one >= 0 and one == values[right[pair], columns[bit]]) << bit
        out[pair] = pattern


@kernel
def count_agreeing(
    codes: Int32s,
    n_rows: int,
    patterns: Int64s,
    starts: Int64s,
    pairs: Int32s,
    left: Int32s,
    out: Float32s,
) -> None:
    """Count the rows that hold all of the values on which a pair agrees.

    ``codes`` has a row for each bit. The pairs of a pattern are among ``pairs`` from
    its entry in ``starts``. Only the first ``n_rows`` count.
    """
    keys, hits = np.empty(_CHUNK, np.uint64), np.empty(_CHUNK, np.uint64)
    for pattern in patterns:
        first, last, n_bits = starts[pattern], starts[pattern + 1], 6
        while 1 << n_bits < 1.5 * min(last - first, codes.shape[1]):
            n_bits += 1
        table = np.zeros((1 << n_bits, 2), np.uint64)
        # A bit for each wanted key, which stays in the cache and dismisses most rows.
        is_wanted, shift = np.zeros(1 << n_bits, np.uint8), np.uint64(64 - n_bits)
        slots, slot = np.empty(last - first, np.int32), 0
        for at in range(first, last):
            row, key = left[pairs[at]], np.uint64(1)
            if at == first or row != left[pairs[at - 1]]:
                for bit in range(len(codes)):
                    if pattern >> bit & 1:
                        key = _extend(key, codes[bit, row])
                slot = _find_slot(table, key, n_bits)
                table[slot, 0] = key
                is_wanted[key >> shift] |= _pick_bit(key)
            slots[at - first] = slot
        for start in range(0, n_rows, _CHUNK):
            size, n_hits = min(_CHUNK, n_rows - start), np.uint64(0)
            for row in range(size):
                keys[row] = 1
            for bit in range(len(codes)):
                column = codes[bit, start : start + size]
                for row in range(size if pattern >> bit & 1 else 0):
                    keys[row] = _extend(keys[row], column[row])
            for key in keys[:size]:
                hits[n_hits] = key
                n_hits += np.uint64(is_wanted[key >> shift] & _pick_bit(key) > 0)
            for key in hits[:n_hits]:
                slot = _find_slot(table, key, n_bits)
                table[slot, 1] += np.uint64(table[slot, 0] > 0)
        for at in range(first, last):
            out[pairs[at]] = table[slots[at - first], 1]


@kernel
def _extend(key: np.uint64, code: np.int32) -> Any:
    return (key + np.uint64(code + 1)) * _MULTIPLIER


@kernel
def _pick_bit(key: np.uint64) -> Any:
    return np.uint8(1 << np.int64(key >> np.uint64(29) & np.uint64(7)))


@kernel
def _find_slot(table: UInt64s, key: np.uint64, n_bits: int) -> Any:
    slot = np.int64(
        (key ^ key >> np.uint64(29)) * _MULTIPLIER >> np.uint64(64 - n_bits)
    )
    while table[slot, 0] and table[slot, 0] != key:
        slot = slot + 1 & len(table) - 1
    return slot
