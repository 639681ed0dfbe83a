"""Draw pairs from labelled sets, to train a model of single pairs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sksupclust._arrays import Indices
from sksupclust._input.targets import Pairs, Target

#: Below this share of the pairs, matches are rare, and a uniform draw misses them.
RARE_SHARE = 0.02


class Draw(NamedTuple):
    """Some judged pairs of each set, and whether matches are rare among all."""

    pairs: list[Pairs]
    rare: bool


def draw_pairs(targets: Sequence[Target], most: int, rng: np.random.Generator) -> Draw:
    """Take all judged pairs; of too many, an equal number at random from large sets.

    Where matches are rare, up to a quarter of a set's share goes to them.
    """
    counts, matches = np.array([target.count_pairs() for target in targets]).T
    rare = bool(matches.sum() < RARE_SHARE * counts.sum())
    quota = counts.max()
    while np.minimum(counts, quota).sum() > most and quota > 1:
        quota = int(0.9 * quota)

    def choose(count: int, size: int) -> Indices:
        return np.sort(rng.choice(count, min(count, size), replace=False))

    drawn = []
    for target, count, n_matches in zip(targets, counts, matches, strict=True):
        if not rare or count <= quota:
            drawn.append(target.pairs(choose(count, quota)))
            continue
        together = target.pairs(choose(n_matches, -(-quota // 4)), together=True)
        left, right = target.pairs(choose(count, quota - len(together[0])))
        apart = target.judge(left, right) == 0
        drawn.append(
            (np.r_[together[0], left[apart]], np.r_[together[1], right[apart]])
        )
    return Draw(drawn, rare)
