"""Compare short texts letter by letter, with one bit for each letter of the first.

Shapes: ``chars`` and ``is_initial`` are (characters,), ``starts`` is (2 values + 1,),
and ``places`` is (code points,). The others are as in ``values.py``.
"""

import numpy as np

from sksupclust._kernels import (
    Bools,
    Float32s,
    Int32s,
    Int64s,
    UInt32s,
    UInt64s,
    kernel,
)

COMPARISONS = (
    "typos",
    "edits",
    "typos beyond length",
    "same start",
    "prefix",
    "initials",
)

_LONGEST = 64  # characters that are read: the bits of a machine word
_START = 4  # characters, as in Winkler's measure
_ZERO, _ONE = np.uint64(0), np.uint64(1)


@kernel
def _count_edits(
    places: UInt64s, length: int, chars: UInt32s, start: int, end: int
) -> int:
    """Count insertions, deletions, changes and swaps of neighbours (Hyyrö, 2003).

    ``places`` has a bit for each place of a character in the first text.
    """
    rising, falling, diagonal, previous = ~_ZERO, _ZERO, _ZERO, _ZERO
    last, distance = _ONE << np.uint64(length - 1), length
    for at in range(start, end):
        matches = places[chars[at]]
        swapped = (~diagonal & matches) << _ONE & previous
        diagonal = ((matches & rising) + rising ^ rising) | matches | falling | swapped
        more, fewer = falling | ~(diagonal | rising), diagonal & rising
        distance += int(more & last != _ZERO) - int(fewer & last != _ZERO)
        more = more << _ONE | _ONE
        rising, falling = fewer << _ONE | ~(diagonal | more), more & diagonal
        previous = matches
    return distance


@kernel
def _jaro(places: UInt64s, length: int, chars: UInt32s, start: int, end: int) -> float:
    """Return Jaro's similarity: of the characters found nearby, and of their order."""
    reach = max(max(length, end - start) // 2 - 1, 0)
    taken, matched, count = _ZERO, _ZERO, 0
    for at in range(end - start):
        low, high = max(at - reach, 0), min(at + reach, _LONGEST - 1)
        window = ~_ZERO << np.uint64(low) & ~_ZERO >> np.uint64(_LONGEST - 1 - high)
        free = places[chars[start + at]] & window & ~taken
        if free:
            taken |= free & ~free + _ONE
            matched |= _ONE << np.uint64(at)
            count += 1
    displaced = 0
    for at in range(end - start):
        if matched >> np.uint64(at) & _ONE:
            lowest = taken & ~taken + _ONE
            displaced += not places[chars[start + at]] & lowest
            taken ^= lowest
    in_order = (count - displaced // 2) / max(count, 1)
    return (count / length + count / (end - start) + in_order) / 3


@kernel
def _share_initials(
    chars: UInt32s,
    is_initial: Bools,
    starts: Int64s,
    one: int,
    other: int,
    tally: UInt64s,
) -> float:
    """Return the share of the fewer initials that the other text has too."""
    n_one = n_other = shared = 0
    for at in range(starts[2 * one], starts[2 * one + 1]):
        n_one += is_initial[at]
        tally[chars[at]] += np.uint64(is_initial[at])
    for at in range(starts[2 * other], starts[2 * other + 1]):
        n_other += is_initial[at]
        if is_initial[at] and tally[chars[at]]:
            tally[chars[at]] -= _ONE
            shared += 1
    for at in range(starts[2 * one], starts[2 * one + 1]):
        tally[chars[at]] = _ZERO
    return shared / max(min(n_one, n_other), 1)


@kernel
def compare_spellings(
    values: Int32s,
    chars: UInt32s,
    starts: Int64s,
    is_initial: Bools,
    places: UInt64s,
    left: Int32s,
    right: Int32s,
    slots: Int64s,
    out: Float32s,
) -> None:
    """Make the ``COMPARISONS``. ``places`` is room: a zero for each character."""
    unwanted = out.shape[1] - 1
    for pair in range(len(left)):
        for column in range(values.shape[1]):
            ends = values[left[pair], column], values[right[pair], column]
            one, other = (
                np.int64(min(ends)),
                np.int64(max(ends)),
            )  # Jaro is not symmetric
            if one < 0 or slots[column, 0] == unwanted:
                continue
            if slots[column, 5] != unwanted:
                shared = _share_initials(chars, is_initial, starts, one, other, places)
                out[pair, slots[column, 5]] = shared
            if one == other:
                for comparison in range(5):
                    out[pair, slots[column, comparison]] = 1
                continue
            first, second = starts[2 * one], starts[2 * other]
            length = min(starts[2 * one + 1] - first, _LONGEST)
            end = min(starts[2 * other + 1], second + _LONGEST)
            shorter, longer = min(length, end - second), max(length, end - second)
            if not shorter:
                continue
            for at in range(length):
                places[chars[first + at]] |= _ONE << np.uint64(at)
            edits, common = _count_edits(places, length, chars, second, end), 0
            while (
                common < min(shorter, _START)
                and chars[first + common] == chars[second + common]
            ):
                common += 1
            out[pair, slots[column, 0]] = 1 - edits / longer
            out[pair, slots[column, 1]] = 1 / max(edits * edits, 1)
            out[pair, slots[column, 2]] = 1 - (edits - longer + shorter) / shorter
            out[pair, slots[column, 3]] = common / min(shorter, _START)
            if slots[column, 4] != unwanted:
                jaro = _jaro(places, length, chars, second, end)
                bonus = 0.1 * common * (1 - jaro) if jaro > 0.7 else 0
                out[pair, slots[column, 4]] = jaro + bonus
            for at in range(length):
                places[chars[first + at]] = _ZERO
