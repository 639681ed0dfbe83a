"""Describe a pair by the other pairs of its two rows.

Shapes: ``best_rows`` and ``best_chances`` are (rows, 2), ``marks`` is (rows,), ``left``
and ``right`` are (pairs,), and ``out`` is (pairs, WIDTH).
"""

from typing import Any

import numpy as np

from sksupclust._kernels import Float32s, Int8s, Int32s, kernel, vectorized_kernel

#: Of each row. A pair has the lesser and the greater of each, after three of its own.
OF_ROWS = (
    "the best other probability",
    "the log-odds of that",
    "how that stands beside the pair's own",
    "the other row's probability with that best other",
    "the sum of the other probabilities",
    "the part of that sum which is above the pair's own",
    "the part which the other row rejects",
    "the part which the other row was not compared with",
)
WIDTH = 3 + 2 * len(OF_ROWS)

_NEGLIGIBLE, _SURE, _STEEPNESS = np.float32(0.01), np.float32(1e-4), np.float32(5)
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
_SIXTH, _UNIT = np.float32(1 / 6), np.float32(64)

#: The start of each row, then the column and the probability of each entry.
Csr = tuple[Int32s, Int32s, Float32s]


@kernel
def _log_odds(probability: np.float32) -> Any:
    return np.log((probability + _SURE) / (_ONE - probability + _SURE))


@kernel
def _squash(total: np.float32) -> Any:
    """Fit a sum of any size into a byte, with the finest steps near 0."""
    return np.float32(1.98) * (_ONE - _ONE / np.sqrt(_ONE + total))


@vectorized_kernel
def _sum_others(
    probabilities: Float32s, start: int, stop: int, of_pair: np.float32
) -> Any:
    """Sum a row's probabilities but the pair's; and the part that is above it."""
    total = above = _ZERO
    for at in range(start, stop):
        here = probabilities[at] if probabilities[at] >= _NEGLIGIBLE else _ZERO
        total += here
        above += here * min(max(_HALF + _STEEPNESS * (here - of_pair), _ZERO), _ONE)
    of_pair = of_pair if of_pair >= _NEGLIGIBLE else _ZERO
    return max(total - of_pair, _ZERO), max(above - of_pair * _HALF, _ZERO)


@kernel
def find_best_two(graph: Csr, best_rows: Int32s, best_chances: Float32s) -> None:
    """Note each row's two best matches and their probabilities, in arrays of zeros."""
    starts, columns, probabilities = graph
    for row in range(len(best_rows)):
        best_rows[row, 0] = best_rows[row, 1] = row
        for at in range(starts[row], starts[row + 1]):
            here = probabilities[at]
            if here >= _NEGLIGIBLE and here > best_chances[row, 1]:
                best_rows[row, 1], best_chances[row, 1] = columns[at], here
                if here > best_chances[row, 0]:
                    best_rows[row, 1] = best_rows[row, 0]
                    best_chances[row, 1] = best_chances[row, 0]
                    best_rows[row, 0], best_chances[row, 0] = columns[at], here


@kernel
def describe(
    graph: Csr,
    best_rows: Int32s,
    best_chances: Float32s,
    left: Int32s,
    right: Int32s,
    marks: Float32s,
    out: Int8s,
) -> None:
    """Describe some pairs of a symmetric CSR matrix, in int8 with 64 for 1.

    ``marks`` has a zero for each row, and in between the left row's probabilities.
    """
    starts, columns, probabilities = graph
    of_sides = np.empty((2, len(OF_ROWS)), np.float32)
    for pair in range(len(left)):
        one, other = left[pair], right[pair]
        of_one = np.uint64(starts[one]), np.uint64(starts[one + 1])
        of_other = np.uint64(starts[other]), np.uint64(starts[other + 1])
        if pair == 0 or left[pair - 1] != one:
            for at in range(*of_one):
                marks[np.uint64(columns[at])] = probabilities[at]
        rank = int(best_rows[one, 0] == other), int(best_rows[other, 0] == one)
        rival = best_rows[one, rank[0]]
        scored_one = scored_other = shared_one = shared_other = with_rival = _ZERO
        for at in range(*of_other):  # with no branch, since none could be foreseen
            a, b = marks[np.uint64(columns[at])], probabilities[at]
            here = a * np.float32(a >= _NEGLIGIBLE)
            there = b * np.float32((b >= _NEGLIGIBLE) & (a > 0))
            scored_one, shared_one = scored_one + here, shared_one + here * b
            scored_other, shared_other = scored_other + there, shared_other + there * a
            with_rival += b * np.float32(columns[at] == rival)
        of_pair = marks[other]
        own_odds = _log_odds(of_pair)
        for side in range(2):
            best = best_chances[other, rank[1]] if side else best_chances[one, rank[0]]
            with_best = marks[best_rows[other, rank[1]]] if side else with_rival
            start, stop = of_other if side else of_one
            total, above = _sum_others(probabilities, start, stop, of_pair)
            scored = scored_other if side else scored_one
            rejected = scored - (shared_other if side else shared_one)
            lead = _log_odds(best) - own_odds
            of_sides[side, 0], of_sides[side, 1] = best, (lead + own_odds) * _SIXTH
            of_sides[side, 2] = lead / (abs(lead) + _ONE + _ONE)
            of_sides[side, 3] = with_best if best > 0 else _ZERO
            of_sides[side, 4], of_sides[side, 5] = _squash(total), _squash(above)
            of_sides[side, 6] = _squash(rejected)
            of_sides[side, 7] = _squash(total - scored)
        out[pair, 0] = np.rint(_UNIT * of_pair)
        out[pair, 1] = np.rint(_UNIT * _SIXTH * own_odds)
        out[pair, 2] = np.rint(_UNIT * _squash((shared_one + shared_other) * _HALF))
        for at in range(len(OF_ROWS)):
            out[pair, 3 + 2 * at] = np.rint(
                _UNIT * min(of_sides[0, at], of_sides[1, at])
            )
            out[pair, 4 + 2 * at] = np.rint(
                _UNIT * max(of_sides[0, at], of_sides[1, at])
            )
        if pair + 1 == len(left) or left[pair + 1] != one:
            for at in range(*of_one):
                marks[np.uint64(columns[at])] = 0
