"""Describe a pair by the other pairs of its two rows."""

from typing import Any

import numpy as np

from sksupclust._kernels import kernel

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


@kernel
def _log_odds(probability: Any) -> Any:
    return np.log((probability + _SURE) / (_ONE - probability + _SURE))


@kernel
def _squash(total: Any) -> Any:
    """Fit a sum of any size into a byte, with the finest steps near 0."""
    return np.float32(1.98) * (_ONE - _ONE / np.sqrt(_ONE + total))


@kernel
def describe(graph: Any, left: Any, right: Any, out: Any) -> None:
    """Describe some pairs of a symmetric CSR matrix, in int8 with 64 for 1."""
    starts, columns, probabilities = graph
    found = np.empty((2, len(OF_ROWS)), np.float32)
    for pair in range(len(left)):
        place = np.uint64(starts[left[pair]])
        while columns[place] != right[pair]:
            place += np.uint64(1)
        own, shared, row, other = probabilities[place], _ZERO, left[pair], right[pair]
        own_odds = _log_odds(own)
        for side in range(2):
            best = with_best = total = above = rejected = unscored = _ZERO
            place, last = np.uint64(starts[other]), np.uint64(starts[other + 1] - 1)
            for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                third, here = columns[at], probabilities[at]
                if here < _NEGLIGIBLE or third == other:
                    continue
                while place < last and columns[place] < third:
                    place += np.uint64(1)
                is_scored = np.float32(columns[place] == third)
                there = is_scored * probabilities[place]
                with_best, best = there if here > best else with_best, max(here, best)
                total += here
                above += here * min(max(_HALF + _STEEPNESS * (here - own), _ZERO), _ONE)
                unscored += here * (_ONE - is_scored)
                rejected += here * (is_scored - there)
                shared += here * there
            lead = _log_odds(best) - own_odds
            found[side, 0], found[side, 1] = best, (lead + own_odds) / 6
            found[side, 2], found[side, 3] = lead / (abs(lead) + 2), with_best
            found[side, 4], found[side, 5] = _squash(total), _squash(above)
            found[side, 6], found[side, 7] = _squash(rejected), _squash(unscored)
            row, other = other, row
        out[pair, 0], out[pair, 1] = np.rint(64 * own), np.rint(64 * own_odds / 6)
        out[pair, 2] = np.rint(64 * _squash(shared * _HALF))
        for at in range(len(OF_ROWS)):
            out[pair, 3 + 2 * at] = np.rint(64 * min(found[0, at], found[1, at]))
            out[pair, 4 + 2 * at] = np.rint(64 * max(found[0, at], found[1, at]))
