"""Find each row's most similar rows, by signatures that are compared inside blocks.

A row's best are kept in order, each packed as its similarity and then its position.
Which are best does not depend on the order in which they are met.

Shapes: ``values`` is (rows, columns), ``least`` is (values, ways), ``signatures`` is
(rows, WIDTH), ``best`` is (rows, candidates), and ``groups`` is (rows, groups of each).
The others have one entry for each value, token, block, row or pair that they describe.
"""

import numpy as np

from sksupclust._kernels import (
    Float32s,
    Int32s,
    Int64s,
    UInt8s,
    UInt16s,
    UInt32s,
    kernel,
)

WIDTH = 128  # bytes of a signature: two cache lines, and a few vector instructions
ROW_BITS = 24

_GAP, _UNEQUAL_GAP = 0, 255
_MIX = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIERS = np.arange(1, 1 + WIDTH, dtype=np.uint64) * _MIX
_MULTIPLIERS = ((_MULTIPLIERS ^ _MULTIPLIERS >> 31) * _MIX >> 32 | 1).astype(np.uint32)

Entries = UInt32s | Int64s  # wide where Dask packs an id into them


@kernel
def min_hash(
    wanted: Int64s,
    ends: Int64s,
    n_kinds: int,
    ids: UInt32s,
    hashes: UInt32s,
    handicaps: UInt32s,
    out: UInt16s,
) -> None:
    """Give some values the least of their tokens' handicapped hashes, in many ways.

    Two values agree in one about as often as their rare words and trigrams overlap.
    """
    least = np.empty(out.shape[1], np.uint32)
    for value in wanted:
        for way in range(len(least)):
            least[way] = 2**32 - 1
        for at in range(ends[value * n_kinds], ends[value * n_kinds + 2]):
            hash_, handicap = hashes[ids[at]], handicaps[ids[at]]
            for way in range(len(least)):
                uniform = np.uint32(hash_ * _MULTIPLIERS[way]) >> np.uint32(8)
                least[way] = min(least[way], np.uint32(np.uint32(uniform) * handicap))
        for way in range(len(least)):
            # The root keeps their order, and most of what tells small ones apart.
            out[value, way] = min(np.sqrt(np.float32(least[way])), 2**16 - 1)


@kernel
def sign_rows(
    values: Int32s, least: UInt16s, columns: Int64s, ways: Int64s, out: UInt8s
) -> None:
    """Take a byte from each of these columns and ways, and the rest from them all."""
    n_pooled = WIDTH - len(columns)
    pooled = np.empty(n_pooled, np.uint16)
    for row in range(len(values)):
        for at in range(len(columns)):
            value = values[row, columns[at]]
            out[row, at] = _GAP if value < 0 else 1 + least[value, ways[at]] % 251
        for way in range(n_pooled):
            pooled[way] = 2**16 - 1
        for column in range(values.shape[1]):
            for way in range(n_pooled if values[row, column] >= 0 else 0):
                pooled[way] = min(pooled[way], least[values[row, column], way])
        for way in range(n_pooled):
            is_gap = pooled[way] == 2**16 - 1
            out[row, len(columns) + way] = _GAP if is_gap else 1 + pooled[way] % 251


@kernel
def _insert(best: Entries, line: int, entry: int) -> None:
    """Put an entry into a line of the greatest ones, unless it is there."""
    last = best.shape[1] - 1
    if entry <= best[line, last]:
        return
    is_there = False
    for at in range(last):
        is_there |= best[line, at] == entry
    if not is_there:
        while last and best[line, last - 1] < entry:
            best[line, last] = best[line, last - 1]
            last -= 1
        best[line, last] = entry


@kernel
def pick_blocks(
    values: Int32s,
    ends: Int64s,
    n_kinds: int,
    ids: UInt32s,
    of_tokens: Int64s,
    of_values: Int64s,
    out: Int32s,
) -> None:
    """Give each row its best blocks, or -1.

    Each word, trigram and value offers a block as the low half of a number that is
    greater where the block is better, and 0 where it is none. Words outrank trigrams.
    """
    best = np.empty((1, out.shape[1]), np.int64)
    line = np.int64(0)
    for row in range(len(values)):
        for at in range(out.shape[1]):
            best[0, at] = 0
        for kind in range(2):
            for column in range(0 if best[0, -1] else values.shape[1]):
                if values[row, column] >= 0:
                    _insert(best, line, of_values[values[row, column]])
                    segment = values[row, column] * n_kinds + kind
                    for at in range(ends[segment], ends[segment + 1]):
                        _insert(best, line, of_tokens[ids[at]])
        for at in range(out.shape[1]):
            out[row, at] = best[0, at] & 2**32 - 1 if best[0, at] else -1


@kernel
def group_rows(groups: Int32s, order: Int32s, ends: Int64s, out: Int32s) -> None:
    """List the rows of each group in the given order; a row has several, or -1.

    ``ends`` holds where each group starts in ``out``, and is moved to where it ends.
    """
    for row in order:
        for at in range(groups.shape[1]):
            if groups[row, at] >= 0:
                out[ends[groups[row, at]]] = row
                ends[groups[row, at]] += 1


@kernel
def search_blocks(
    signatures: UInt8s,
    rows: Int32s,
    starts: Int64s,
    stops: Int64s,
    windows: Int64s,
    sources: Int32s,
    best: Entries,
    across: Entries,
) -> None:
    """Compare each row of some blocks with a window of the next ones.

    ``across`` has a line for each row and source, or none, and gets the best in those.
    """
    longest, n_sources = 0, len(across) // len(sources)
    for block in range(len(starts)):
        longest = max(longest, stops[block] - starts[block])
    # Gathered, so that the block is read from the cache.
    near, least = np.empty((longest, WIDTH), np.uint8), np.empty(longest, np.int64)
    signature, source = np.empty(WIDTH, np.uint8), np.zeros(longest, np.int64)
    for block in range(len(starts)):
        start, size = starts[block], stops[block] - starts[block]
        for at in range(size):
            row = rows[start + at]
            least[at], source[at] = best[row, -1], sources[row] if n_sources else 0
            for byte in range(WIDTH):
                near[at, byte] = signatures[row, byte]
        for at in range(size - 1):
            one = np.int64(rows[start + at])
            for byte in range(WIDTH):
                signature[byte] = (
                    near[at, byte] if near[at, byte] != _GAP else _UNEQUAL_GAP
                )
            for later in range(at + 1, min(size, at + 1 + windows[block])):
                count = np.uint8(0)
                for byte in range(WIDTH):
                    count = np.uint8(
                        count + np.uint8(signature[byte] == near[later, byte])
                    )
                score = np.int64(count) << ROW_BITS
                other = np.int64(rows[start + later])
                if score | other > least[at]:
                    _insert(best, one, score | other)
                    least[at] = best[one, -1]
                if score | one > least[later]:
                    _insert(best, other, score | one)
                    least[later] = best[other, -1]
                if source[at] != source[later]:
                    _insert(across, one * n_sources + source[later], score | other)
                    _insert(across, other * n_sources + source[at], score | one)


@kernel
def merge_best(best: Entries, lines: Int64s, more: Entries) -> None:
    """Take what has been found elsewhere into some lines."""
    for row in range(len(more)):
        for at in range(best.shape[1]):
            _insert(best, lines[row], np.int64(more[row, at]))


@kernel
def list_pairs(best: Entries, out: Int64s) -> int:
    """Pack each pair once, with the lower row in the high half; return their number."""
    count = 0
    for row in range(len(best)):
        for at in range(best.shape[1]):
            entry = np.int64(best[row, at])
            other = entry & 2**ROW_BITS - 1
            is_listed = other < row and entry - other + row >= best[other, -1]
            if entry >> ROW_BITS and not is_listed:
                out[count] = min(row, other) << 32 | max(row, other)
                count += 1
    return count


@kernel
def unpack_pairs(packed: Int64s, left: Int32s, right: Int32s) -> int:
    """Unpack sorted pairs, without repeats; return their number."""
    count = 0
    for at in range(len(packed)):
        if at == 0 or packed[at] != packed[at - 1]:
            left[count], right[count] = packed[at] >> 32, packed[at] & 2**32 - 1
            count += 1
    return count


@kernel
def count_equal_bytes(
    signatures: UInt8s, left: Int32s, right: Int32s, out: UInt8s
) -> None:
    """Measure the similarity of pairs of rows."""
    for pair in range(len(left)):
        one, other, count = left[pair], right[pair], np.uint8(0)
        for byte in range(WIDTH):
            of_one = signatures[one, byte]
            count = np.uint8(
                count + np.uint8((of_one == signatures[other, byte]) & (of_one != _GAP))
            )
        out[pair] = count


@kernel
def describe_standing(
    left: Int32s,
    right: Int32s,
    similarity: UInt8s,
    best: UInt8s,
    last: UInt8s,
    out: Float32s,
) -> None:
    """From column 1 on: a similarity, and its gaps to the rows' best and last."""
    for pair in range(len(left)):
        one, other, of_pair = left[pair], right[pair], np.float32(similarity[pair])
        out[pair, 1] = of_pair
        out[pair, 2] = min(best[one], best[other]) - of_pair
        out[pair, 3] = max(best[one], best[other]) - of_pair
        out[pair, 4] = of_pair - (np.float32(last[one]) + last[other]) / 2
