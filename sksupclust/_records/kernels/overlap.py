"""Measure the tokens that two rows share, column by column and as wholes.

``ids[ends[segment]:ends[segment + 1]]`` are one value's tokens of one kind. An id
belongs to a column and has a ``rarity`` there; its ``pooled`` id is the same in every
column, with a ``pooled_rarity``. The last row of ``slots`` is for whole rows.

Shapes: ``marks`` is (3, ids), ``stamps`` is (4, ids), and ``norms`` is (columns + 1,).
The others are as in ``values.py``.
"""

import numpy as np

from sksupclust._kernels import (
    Float32s,
    Float64s,
    Int32s,
    Int64s,
    UInt32s,
    kernel,
)

OF_SETS = "cosine", "containment", "total", "rarest", "rarest_unshared", "coverage"
OF_WORDS = "in another column", "found, most", "found, least"
OF_TRIGRAMS = "trigrams", "codes found, most", "codes found, least"

_TINY = 1e-9

#: ``ends``, ``ids``, ``pooled``, ``rarity``, ``pooled_rarity`` and the number of kinds.
Tokens = tuple[Int64s, UInt32s, UInt32s, Float32s, Float32s, int]


#: Of some tokens' rarities: the sum, that of the squares, and the greatest.
Sums = tuple[float, float, float]
_NONE = 0.0, 0.0, 0.0


@kernel
def _add(sums: Sums, rarity: float) -> Sums:
    return sums[0] + rarity, sums[1] + rarity * rarity, max(sums[2], rarity)


@kernel
def _write(
    shared: Sums,
    one: Sums,
    other: Sums,
    slots: Int64s,
    column: int,
    out: Float32s,
    pair: int,
) -> None:
    """Make the comparisons ``OF_SETS``, given too the tokens that each has alone."""
    norms = np.sqrt((shared[1] + one[1]) * (shared[1] + other[1]))
    fewer, more = shared[0] + min(one[0], other[0]), shared[0] + max(one[0], other[0])
    out[pair, slots[column, 0]] = shared[1] / max(norms, _TINY**2)
    out[pair, slots[column, 1]] = shared[0] / max(fewer, _TINY)
    if slots[column, 2] != out.shape[1] - 1:
        out[pair, slots[column, 2]] = np.log1p(shared[0])
    out[pair, slots[column, 3]] = shared[2]
    out[pair, slots[column, 4]] = min(one[2], other[2])
    out[pair, slots[column, 5]] = shared[0] / max(more, _TINY)


@kernel
def compare_sets(
    values: Int32s,
    tokens: Tokens,
    kind: int,
    marks: Int32s,
    stamp: int,
    left: Int32s,
    right: Int32s,
    slots: Int64s,
    out: Float32s,
) -> None:
    """Make the comparisons ``OF_SETS`` and ``OF_WORDS`` for one kind of token.

    The left row's tokens are listed once for all of its pairs. ``marks`` has each one's
    place in that list by its id, and its first place by its pooled id; or else 0. Its
    last line is stamped as in ``compare_trigrams``.
    """
    ends, ids, pooled, rarity, pooled_rarity, n_kinds = tokens
    whole, room = values.shape[1], 0
    for pair in range(len(left)):
        if pair == 0 or left[pair - 1] != left[pair]:
            count = 0
            for column in range(whole):
                segment = values[left[pair], column] * n_kinds + kind
                count += ends[segment + 1] - ends[segment] if segment >= 0 else 0
            room = max(room, count)
    listed, first = np.zeros(room + 1, np.uint32), np.zeros(room + 1, np.uint32)
    # For each listed token, whether the right row has it here, and in how many columns.
    here, anywhere = np.zeros(room + 1, np.int32), np.zeros(room + 1, np.int32)
    n_columns = np.zeros(room + 1, np.int32)  # of the left row
    starts, found = np.ones(whole + 1, np.uint64), np.zeros((whole, 2))
    of_columns, n_listed = np.zeros((whole, 3)), 1
    for pair in range(len(left)):
        stamp += 1
        if pair == 0 or left[pair - 1] != left[pair]:
            for column in range(whole):
                segment = values[left[pair], column] * n_kinds + kind
                for at in range(ends[segment], ends[segment + 1] * (segment >= 0)):
                    token, common = ids[at], pooled[ids[at]]
                    marks[0, token] = n_listed
                    marks[1, common] = marks[1, common] or n_listed
                    listed[n_listed], first[n_listed] = token, marks[1, common]
                    n_columns[marks[1, common]] += 1
                    n_listed += 1
                starts[column + 1] = n_listed
        row_shared = row_left = row_right = _NONE
        for column in range(whole):
            segment = values[right[pair], column] * n_kinds + kind
            alone, total, seen, elsewhere = _NONE, 0.0, 0.0, 0.0
            for at in range(ends[segment], ends[segment + 1] * (segment >= 0)):
                token = ids[np.uint64(at)]
                common = pooled[token]
                place, head = np.uint32(marks[0, token]), np.uint32(marks[1, common])
                here[place], anywhere[head] = 1, anywhere[head] + 1
                weight = np.float64(pooled_rarity[common])
                alone = _add(alone, np.float64(rarity[token]) * (place == 0))
                is_new = (head == 0) & (marks[2, common] != stamp)
                row_right, marks[2, common] = _add(row_right, weight * is_new), stamp
                total, seen = total + weight, seen + weight * (head > 0)
                elsewhere += weight * (n_columns[head] > (place > 0))
            of_columns[column, 0], of_columns[column, 1], of_columns[column, 2] = alone
            share = 1 / max(total, _TINY)
            found[column, 0], found[column, 1] = seen * share, elsewhere * share
        for column in range(whole):
            shared = alone = _NONE
            total = seen = elsewhere = 0.0
            for at in range(starts[column], starts[column + 1]):
                token, is_here, n_right = listed[at], here[at], anywhere[first[at]]
                own = np.float64(rarity[token])
                weight = np.float64(pooled_rarity[pooled[token]])
                shared = _add(shared, own * is_here)
                alone = _add(alone, own * (1 - is_here))
                once = weight * (first[at] == at)
                row_shared = _add(row_shared, once * (n_right > 0))
                row_left = _add(row_left, once * (n_right == 0))
                total, seen = total + weight, seen + weight * (n_right > 0)
                elsewhere += weight * (n_right > is_here)
            if min(values[left[pair], column], values[right[pair], column]) >= 0:
                other = (
                    of_columns[column, 0],
                    of_columns[column, 1],
                    of_columns[column, 2],
                )
                _write(shared, alone, other, slots, column, out, pair)
            share = 1 / max(total, _TINY)
            out[pair, slots[column, 6]] = max(elsewhere * share, found[column, 1])
            out[pair, slots[column, 7]] = max(seen * share, found[column, 0])
            out[pair, slots[column, 8]] = min(seen * share, found[column, 0])
        _write(row_shared, row_left, row_right, slots, whole, out, pair)
        for at in range(n_listed):
            here[at] = anywhere[at] = 0
        if pair + 1 == len(left) or left[pair + 1] != left[pair]:
            for at in range(1, n_listed):
                marks[0, listed[at]] = marks[1, pooled[listed[at]]] = n_columns[at] = 0
            n_listed = 1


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
                segment = values[left[pair], column] * n_kinds + kinds[0]
                norms[column] = 0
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
            segment = values[right[pair], column] * n_kinds + kinds[0]
            product = 0.0
            norm = 0.0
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
