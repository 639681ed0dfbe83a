"""Describe a pair by the other pairs of its two rows."""

from typing import Any

import numpy as np

from sksupclust._kernels import kernel, vectorized_kernel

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


@kernel
def _log_odds(probability: Any) -> Any:
    return np.log((probability + _SURE) / (_ONE - probability + _SURE))


@kernel
def _squash(total: Any) -> Any:
    """Fit a sum of any size into a byte, with the finest steps near 0."""
    return np.float32(1.98) * (_ONE - _ONE / np.sqrt(_ONE + total))


@vectorized_kernel
def _sum_others(probabilities: Any, start: Any, stop: Any, own: Any) -> Any:
    """Return the sum of a row's probabilities but ``own``, and the part above that."""
    total = above = _ZERO
    for at in range(start, stop):
        here = probabilities[at] if probabilities[at] >= _NEGLIGIBLE else _ZERO
        total += here
        above += here * min(max(_HALF + _STEEPNESS * (here - own), _ZERO), _ONE)
    own = own if own >= _NEGLIGIBLE else _ZERO
    return max(total - own, _ZERO), max(above - own * _HALF, _ZERO)


@kernel
def find_best_two(graph: Any, thirds: Any, bests: Any) -> None:
    """Note each row's two best matches and their probabilities, in arrays of zeros."""
    starts, columns, probabilities = graph
    for row in range(len(thirds)):
        thirds[row, 0] = thirds[row, 1] = row
        for at in range(starts[row], starts[row + 1]):
            here = probabilities[at]
            if here >= _NEGLIGIBLE and here > bests[row, 1]:
                thirds[row, 1], bests[row, 1] = columns[at], here
                if here > bests[row, 0]:
                    thirds[row, 1], bests[row, 1] = thirds[row, 0], bests[row, 0]
                    thirds[row, 0], bests[row, 0] = columns[at], here


@kernel
def describe(
    graph: Any, thirds: Any, bests: Any, left: Any, right: Any, marks: Any, out: Any
) -> None:
    """Describe some pairs of a symmetric CSR matrix, in int8 with 64 for 1.

    ``marks`` has a zero for each row, and in between the left row's probabilities.
    """
    starts, columns, probabilities = graph
    found = np.empty((2, len(OF_ROWS)), np.float32)
    for pair in range(len(left)):
        one, other = left[pair], right[pair]
        of_one = np.uint64(starts[one]), np.uint64(starts[one + 1])
        of_other = np.uint64(starts[other]), np.uint64(starts[other + 1])
        if pair == 0 or left[pair - 1] != one:
            for at in range(*of_one):
                marks[np.uint64(columns[at])] = probabilities[at]
        rank = int(thirds[one, 0] == other), int(thirds[other, 0] == one)
        rival = thirds[one, rank[0]]
        scored_one = scored_other = shared_one = shared_other = with_rival = _ZERO
        for at in range(*of_other):  # with no branch, since none could be foreseen
            a, b = marks[np.uint64(columns[at])], probabilities[at]
            here = a * np.float32(a >= _NEGLIGIBLE)
            there = b * np.float32((b >= _NEGLIGIBLE) & (a > 0))
            scored_one, shared_one = scored_one + here, shared_one + here * b
            scored_other, shared_other = scored_other + there, shared_other + there * a
            with_rival += b * np.float32(columns[at] == rival)
        own = marks[other]
        own_odds = _log_odds(own)
        for side in range(2):
            best = bests[other, rank[1]] if side else bests[one, rank[0]]
            with_best = marks[thirds[other, rank[1]]] if side else with_rival
            start, stop = of_other if side else of_one
            total, above = _sum_others(probabilities, start, stop, own)
            scored = scored_other if side else scored_one
            rejected = scored - (shared_other if side else shared_one)
            lead = _log_odds(best) - own_odds
            found[side, 0], found[side, 1] = best, (lead + own_odds) * _SIXTH
            found[side, 2] = lead / (abs(lead) + _ONE + _ONE)
            found[side, 3] = with_best if best > 0 else _ZERO
            found[side, 4], found[side, 5] = _squash(total), _squash(above)
            found[side, 6], found[side, 7] = _squash(rejected), _squash(total - scored)
        out[pair, 0] = np.rint(_UNIT * own)
        out[pair, 1] = np.rint(_UNIT * _SIXTH * own_odds)
        out[pair, 2] = np.rint(_UNIT * _squash((shared_one + shared_other) * _HALF))
        for at in range(len(OF_ROWS)):
            out[pair, 3 + 2 * at] = np.rint(_UNIT * min(found[0, at], found[1, at]))
            out[pair, 4 + 2 * at] = np.rint(_UNIT * max(found[0, at], found[1, at]))
        if pair + 1 == len(left) or left[pair + 1] != one:
            for at in range(*of_one):
                marks[np.uint64(columns[at])] = 0
