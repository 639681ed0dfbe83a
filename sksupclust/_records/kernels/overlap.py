"""Measure the tokens that two rows share, column by column and as wholes.

``ids[ends[segment]:ends[segment + 1]]`` are one value's tokens of one kind. An id
belongs to a column and has a ``rarity`` there; its ``pooled`` id is the same in every
column, with a ``pooled_rarity``. The last row of ``slots`` is for whole rows.

Shapes: ``marks`` and ``stamps`` are (4, ids), ``sums`` is ``SUMS_SHAPE``, and ``norms``
is (columns + 1,). The others are as in ``values.py``.
"""

import numpy as np

from sksupclust._kernels import (
    Float32s,
    Float64s,
    Int16s,
    Int32s,
    Int64s,
    UInt32s,
    kernel,
)

OF_SETS = "cosine", "containment", "total", "rarest", "rarest_unshared", "coverage"
OF_WORDS = "in another column", "found, most", "found, least"
OF_TRIGRAMS = "trigrams", "codes found, most", "codes found, least"

SUMS_SHAPE = 4, 9

_TINY = 1e-9
# The sums that are kept for each of the two rows.
_TOTAL, _SQUARES, _SHARED, _SHARED_SQUARES, _RAREST, _RAREST_OWN = range(6)
_POOLED_TOTAL, _FOUND, _ELSEWHERE = range(6, 9)

#: ``ends``, ``ids``, ``pooled``, ``rarity``, ``pooled_rarity`` and the number of kinds.
Tokens = tuple[Int64s, UInt32s, UInt32s, Float32s, Float32s, int]


@kernel
def _mark(
    values: Int32s,
    row: int,
    tokens: Tokens,
    kind: int,
    held: Int16s,
    n_columns: Int16s,
    change: int,
) -> None:
    """Note a row's tokens, and in how many columns it has each; or take that back."""
    ends, ids, pooled, _, _, n_kinds = tokens
    for column in range(values.shape[1]):
        segment = values[row, column] * n_kinds + kind
        for at in range(ends[segment], ends[segment + 1]) if segment >= 0 else range(0):
            held[ids[at]] += change
            n_columns[pooled[ids[at]]] += change


@kernel
def _add(
    sums: Float64s, line: int, rarity: float, share: float, is_shared: bool
) -> None:
    sums[line, _TOTAL] += rarity * share
    sums[line, _SQUARES] += rarity * rarity * share
    sums[line, _SHARED] += rarity * share * is_shared
    sums[line, _SHARED_SQUARES] += rarity * rarity * share * is_shared
    sums[line, _RAREST] = max(sums[line, _RAREST], rarity * is_shared)
    sums[line, _RAREST_OWN] = max(sums[line, _RAREST_OWN], rarity * (not is_shared))


@kernel
def _write(
    sums: Float64s, line: int, slots: Int64s, column: int, out: Float32s, pair: int
) -> None:
    """Make the comparisons ``OF_SETS`` from two lines of sums."""
    norms = np.sqrt(sums[line, _SQUARES] * sums[line + 1, _SQUARES])
    totals, shared = (sums[line, _TOTAL], sums[line + 1, _TOTAL]), sums[line, _SHARED]
    out[pair, slots[column, 0]] = sums[line, _SHARED_SQUARES] / max(norms, _TINY**2)
    out[pair, slots[column, 1]] = shared / max(min(totals), _TINY)
    if slots[column, 2] != out.shape[1] - 1:
        out[pair, slots[column, 2]] = np.log1p(shared)
    out[pair, slots[column, 3]] = sums[line, _RAREST]
    unshared = sums[line, _RAREST_OWN], sums[line + 1, _RAREST_OWN]
    out[pair, slots[column, 4]] = min(unshared)
    out[pair, slots[column, 5]] = shared / max(max(totals), _TINY)


@kernel
def compare_sets(
    values: Int32s,
    tokens: Tokens,
    kind: int,
    marks: Int16s,
    sums: Float64s,
    left: Int32s,
    right: Int32s,
    slots: Int64s,
    out: Float32s,
) -> None:
    """Make the comparisons ``OF_SETS`` and ``OF_WORDS`` for one kind of token.

    ``marks`` has four rows with a zero for each id, and keeps them. ``sums`` is room
    for those of each side's value, then of each side's row.
    """
    ends, ids, pooled, rarity, pooled_rarity, n_kinds = tokens
    for pair in range(len(left)):
        rows = np.int64(left[pair]), np.int64(right[pair])
        if pair == 0 or left[pair - 1] != left[pair]:
            _mark(values, rows[0], tokens, kind, marks[0], marks[2], np.int64(1))
        _mark(values, rows[1], tokens, kind, marks[1], marks[3], np.int64(1))
        for at in range(9):
            sums[2, at] = sums[3, at] = 0
        for column in range(values.shape[1]):
            for side in range(2):
                for at in range(9):
                    sums[side, at] = 0
                segment = values[rows[side], column] * n_kinds + kind
                if segment < 0:
                    continue
                for at in range(ends[segment], ends[segment + 1]):
                    token, common = ids[at], pooled[ids[at]]
                    here, anywhere = marks[1 - side, token], marks[3 - side, common]
                    weight = np.float64(pooled_rarity[common])
                    _add(sums, side, np.float64(rarity[token]), 1.0, here > 0)
                    _add(
                        sums,
                        2 + side,
                        weight,
                        1 / marks[2 + side, common],
                        anywhere > 0,
                    )
                    sums[side, _POOLED_TOTAL] += weight
                    sums[side, _FOUND] += weight * (anywhere > 0)
                    sums[side, _ELSEWHERE] += weight * (anywhere > here)
            if min(values[rows[0], column], values[rows[1], column]) >= 0:
                _write(sums, np.int64(0), slots, column, out, pair)
            one, other = (
                max(sums[0, _POOLED_TOTAL], _TINY),
                max(sums[1, _POOLED_TOTAL], _TINY),
            )
            elsewhere = sums[0, _ELSEWHERE] / one, sums[1, _ELSEWHERE] / other
            anywhere_shares = sums[0, _FOUND] / one, sums[1, _FOUND] / other
            out[pair, slots[column, 6]] = max(elsewhere)
            out[pair, slots[column, 7]] = max(anywhere_shares)
            out[pair, slots[column, 8]] = min(anywhere_shares)
        _write(sums, np.int64(2), slots, values.shape[1], out, pair)
        _mark(values, rows[1], tokens, kind, marks[1], marks[3], np.int64(-1))
        if pair + 1 == len(left) or left[pair + 1] != left[pair]:
            _mark(values, rows[0], tokens, kind, marks[0], marks[2], np.int64(-1))


@kernel
def _share_found(
    values: Int32s,
    row: int,
    tokens: Tokens,
    kind: int,
    stamps: Int32s,
    line: int,
    stamp: int,
    row_stamp: int,
) -> float:
    """Return the share of a row's tokens that have ``stamp`` in a line; NaN if none."""
    ends, ids, pooled, _, pooled_rarity, n_kinds = tokens
    total = stamped = 0.0
    for column in range(values.shape[1]):
        segment = values[row, column] * n_kinds + kind
        for at in range(ends[segment], ends[segment + 1]) if segment >= 0 else range(0):
            common = pooled[ids[at]]
            if stamps[3, common] != row_stamp:
                stamps[3, common] = row_stamp
                total += pooled_rarity[common]
                stamped += pooled_rarity[common] * (stamps[line, common] == stamp)
    return stamped / total


@kernel
def compare_trigrams(
    values: Int32s,
    tokens: Tokens,
    kinds: tuple[int, int],
    stamps: Int32s,
    norms: Float64s,
    stamp: int,
    left: Int32s,
    right: Int32s,
    slots: Int64s,
    out: Float32s,
) -> None:
    """Make the comparisons ``OF_TRIGRAMS``, for the kinds of trigram of text and codes.

    Trigrams are many, so they are stamped with a number that rises from ``stamp`` for
    each pair, and never cleared. ``stamps`` has four rows with an entry for each id,
    and ``norms`` is room for one number for each column and one for the row.
    """
    ends, ids, pooled, rarity, pooled_rarity, n_kinds = tokens
    whole, of_left = values.shape[1], stamp
    for pair in range(len(left)):
        stamp += 1
        if pair == 0 or left[pair - 1] != left[pair]:
            of_left, norms[whole] = stamp, 0
            for column in range(whole):
                segment, norms[column] = (
                    values[left[pair], column] * n_kinds + kinds[0],
                    0,
                )
                for at in (
                    range(ends[segment], ends[segment + 1])
                    if segment >= 0
                    else range(0)
                ):
                    token, common = ids[at], pooled[ids[at]]
                    norms[column] += rarity[token] ** 2
                    norms[whole] += pooled_rarity[common] ** 2 * (
                        stamps[1, common] != stamp
                    )
                    stamps[0, token] = stamps[1, common] = stamp
        row_product = row_norm = 0.0
        for column in range(whole):
            segment, product, norm = (
                values[right[pair], column] * n_kinds + kinds[0],
                0.0,
                0.0,
            )
            for at in (
                range(ends[segment], ends[segment + 1]) if segment >= 0 else range(0)
            ):
                token, common = ids[at], pooled[ids[at]]
                norm += rarity[token] ** 2
                product += rarity[token] ** 2 * (stamps[0, token] == of_left)
                square = pooled_rarity[common] ** 2 * (stamps[2, common] != stamp)
                row_norm += square
                row_product += square * (stamps[1, common] == of_left)
                stamps[2, common] = stamp
            if segment >= 0 and values[left[pair], column] >= 0:
                out[pair, slots[column, 0]] = product / max(
                    float(np.sqrt(norm * norms[column])), _TINY**2
                )
        out[pair, slots[whole, 0]] = row_product / max(
            float(np.sqrt(row_norm * norms[whole])), _TINY**2
        )
        if (
            slots[whole, 1] != slots[whole, 2]
        ):  # a code may be spaced otherwise, or go on
            there = _share_found(
                values,
                np.int64(left[pair]),
                tokens,
                kinds[1],
                stamps,
                np.int64(2),
                stamp,
                stamp,
            )
            back = _share_found(
                values,
                np.int64(right[pair]),
                tokens,
                kinds[1],
                stamps,
                np.int64(1),
                of_left,
                -stamp,
            )
            if there >= 0 or back >= 0:
                out[pair, slots[whole, 1]] = (
                    there if not back > there and there >= 0 else back
                )
            if there >= 0 and back >= 0:
                out[pair, slots[whole, 2]] = min(there, back)
