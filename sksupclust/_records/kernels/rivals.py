"""Say how a pair stands among its rows' other pairs, in each source.

Shapes: ``best`` is (rows, sources, 3), the highest scores of a row in each source, and
``sources`` is (rows,). ``left``, ``right`` and ``scores`` are (pairs,), ``shares`` is
(sources, 2, N_BINS), and ``out`` is (pairs, features). Scores lie between 0 and 1.
"""

import numpy as np

from sksupclust._kernels import Float32s, Int8s, Int32s, kernel

#: Of each of the pair's two rows.
OF_ROWS = (
    "the lead over its best other in the other row's source",
    "the lead over its second best there",
    "the lead over its best other in its own source",
    "the share of its source's rows whose best at home is below the pair",
    "the share whose best abroad is below the pair",
)
WIDTH = 2 * len(OF_ROWS)
N_BINS = 32


@kernel
def find_best_three(
    left: Int32s, right: Int32s, scores: Float32s, sources: Int32s, best: Float32s
) -> None:
    """Fill ``best``, which starts as zeros."""
    for pair in range(len(left)):
        for row, other in ((left[pair], right[pair]), (right[pair], left[pair])):
            score, source = scores[pair], sources[other]
            if score > best[row, source, 2]:
                for rank in range(3):
                    higher = max(score, best[row, source, rank])
                    score = min(score, best[row, source, rank])
                    best[row, source, rank] = higher


@kernel
def _lead(score: float, rival: float) -> float:
    """Stretch small leads, which decide between near-relatives."""
    return 96 * (score - rival) / (abs(score - rival) + 0.15)


@kernel
def describe_rivals(
    left: Int32s,
    right: Int32s,
    scores: Float32s,
    sources: Int32s,
    best: Float32s,
    shares: Float32s,
    first_slot: int,
    out: Int8s,
) -> None:
    """Make ``OF_ROWS`` for both rows, from ``first_slot`` on, with 64 for 1.

    The row of the lower source is first. Within one source, the lesser number is.
    """
    of_sides = np.empty((2, len(OF_ROWS)), np.float32)
    for pair in range(len(left)):
        score, one, other = scores[pair], left[pair], right[pair]
        if sources[one] > sources[other]:
            one, other = other, one
        is_inside = sources[one] == sources[other]
        level = min(int(score * N_BINS), N_BINS - 1)
        for side in range(2):
            row, home = (other, sources[other]) if side else (one, sources[one])
            there = sources[one] if side else sources[other]
            first = best[row, there, 1 if score >= best[row, there, 0] else 0]
            second = best[row, there, 2 if score >= best[row, there, 1] else 1]
            of_sides[side, 0] = _lead(score, first)
            of_sides[side, 1] = _lead(score, second)
            of_sides[side, 2] = _lead(score, first if is_inside else best[row, home, 0])
            of_sides[side, 3] = 64 * shares[home, 0, level]
            of_sides[side, 4] = 64 * shares[home, 1, level]
        for at in range(len(OF_ROWS)):
            a, b = of_sides[0, at], of_sides[1, at]
            if is_inside and a > b:
                a, b = b, a
            out[pair, first_slot + 2 * at] = np.rint(a)
            out[pair, first_slot + 2 * at + 1] = np.rint(b)
