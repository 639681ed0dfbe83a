"""Draw pairs from labelled sets, to train a model of single pairs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sksupclust._arrays import Indices
from sksupclust._input.targets import Pairs, Target

# Below this share of the pairs, matches are rare, and a uniform draw misses them.
_RARE_SHARE = 0.02


class Draw(NamedTuple):
    """Some judged pairs of each set, and whether matches are rare among all."""

    pairs: list[Pairs]
    rare: bool


def draw_pairs(targets: Sequence[Target], most: int, rng: np.random.Generator) -> Draw:
    """Take all judged pairs; of too many, an equal number at random from large sets.

    Where matches are rare, up to a quarter of a set's share goes to them.
    """
    counts, matches = np.array([target.count_pairs() for target in targets]).T
    rare = bool(matches.sum() < _RARE_SHARE * counts.sum())
    quota = counts.max()
    while np.minimum(counts, quota).sum() > most and quota > 1:
        quota = int(0.9 * quota)
    drawn = [
        draw_with_matches(target, quota, rng)
        if rare and count > quota
        else target.pairs(_choose(count, quota, rng))
        for target, count in zip(targets, counts, strict=True)
    ]
    return Draw(drawn, rare)


def draw_with_matches(target: Target, most: int, rng: np.random.Generator) -> Pairs:
    """Draw up to a quarter of ``most`` from the matches, and the rest at random."""
    count, n_matches = target.count_pairs()
    together = target.pairs(_choose(n_matches, -(-most // 4), rng), together=True)
    left, right = target.pairs(_choose(count, most - len(together[0]), rng))
    apart = target.judge(left, right) == 0
    return np.r_[together[0], left[apart]], np.r_[together[1], right[apart]]


def _choose(count: int, size: int, rng: np.random.Generator) -> Indices:
    return np.sort(rng.choice(count, min(count, size), replace=False))
