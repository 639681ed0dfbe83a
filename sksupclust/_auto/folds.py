"""Deal labelled data into folds: by set, or inside the sets where those are few."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import compress
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from sksupclust._arrays import part_noise, renumber
from sksupclust._input.read_set import Example
from sksupclust._input.split import Parts, Share, split_pairs, split_table
from sksupclust._input.targets import ClusterLabels

_FEWEST_SETS_TO_DEAL = 3
_UNITS_PER_FOLD = 3  # the fewest clusters, rows or pairs that are worth holding out
_LARGEST_NUMERIC = 2000  # rows of a held-out set, all of whose pairs may be scored


class Fold(NamedTuple):
    """The sets that a member trains on, and those that it is rated on."""

    train: list[Example]
    held_out: list[Example]


def make_folds(
    examples: Sequence[Example], cv: Any, most_rows: int, seed: int
) -> list[Fold]:
    """Return folds that each hold out up to ``most_rows`` rows.

    If nothing can be spared, there is one fold, which holds out nothing.
    """
    by_number = {example.read.number: example for example in examples}
    groups = [example.read.source.group for example in examples]
    has_groups = groups[0] is not None
    if not isinstance(cv, Integral):
        numbers = np.arange(max(by_number) + 1)
        given = np.full(len(numbers), groups[0])  # an unlabelled set may be anywhere
        given[list(by_number)] = groups
        splits = check_cv(cv).split(numbers, groups=given if has_groups else None)
        sides = [
            [[by_number[n] for n in s if n in by_number] for s in f] for f in splits
        ]
    elif has_groups or len(examples) >= _FEWEST_SETS_TO_DEAL:
        units = renumber(np.array(groups)) if has_groups else np.arange(len(examples))
        dealt = units % int(cv)
        sides = [
            [list(compress(examples, side)) for side in (dealt != fold, dealt == fold)]
            for fold in range(dealt.max() + 1)
        ]
    else:
        shares = [Share(Fraction(1, int(cv)), fold) for fold in range(cv)]
        parts = [[_split_inside(one, s, seed) for one in examples] for s in shares]
        sides = [
            [[e for p in some for e in p[side]] for side in (0, 1)] for some in parts
        ]
    rng = np.random.default_rng(seed)
    folds = [Fold(_judged(a), _judged(_limit(b, most_rows, rng))) for a, b in sides]
    return [f for f in folds if f.train and f.held_out] or [Fold(list(examples), [])]


def _split_inside(example: Example, share: Share, seed: int) -> Parts:
    rng, is_new = np.random.default_rng(seed), np.ones(len(example.read), dtype=bool)
    if (codes := example.target.clusters) is None:
        return split_pairs(example, share, is_new, rng, _UNITS_PER_FOLD)
    sizes = np.bincount(codes + 1)[1:]
    rows, clusters, with_matches = sizes.sum(), (sizes > 0).sum(), (sizes > 1).sum()
    if share.fraction * rows < _UNITS_PER_FOLD:
        return [example], [], ~is_new
    if share.fraction * min(clusters, _UNITS_PER_FOLD * with_matches) < _UNITS_PER_FOLD:
        # A fold without one of a few clusters would be unlike the whole, so deal rows.
        codes = np.where(codes < 0, codes, np.arange(len(codes)))
    return split_table(example, codes, share, is_new, rng)


def _limit(
    examples: Sequence[Example], most_rows: int, rng: np.random.Generator
) -> Iterator[Example]:
    """Yield sets until they have ``most_rows`` in all, cutting down the large ones."""
    count = 0
    for example in examples:
        if count < most_rows:
            size, is_table = len(example.read), example.read.is_table
            largest = most_rows if is_table else min(most_rows, _LARGEST_NUMERIC)
            count += min(size, largest)
            yield example if size <= largest else _cut(example, largest, rng)


def _cut(example: Example, size: int, rng: np.random.Generator) -> Example:
    """Keep clusters that sort next to each other, so that they stay as crowded."""
    target = example.target
    groups = target.groups()
    cluster = renumber(part_noise(groups))
    place = (cluster - rng.integers(cluster.max() + 1)) % (cluster.max() + 1)
    if _UNITS_PER_FOLD * np.bincount(cluster).max() > size:
        place = rng.permutation(len(groups))
    rows = np.sort(np.lexsort((place, groups < 0))[:size])
    read, kept = example.take(rows)
    if isinstance(kept, ClusterLabels) and target.counted is not None:
        kept = replace(kept, counted=target.counted[rows])
    return Example(read, kept)


def _judged(examples: Any) -> list[Example]:
    """Keep the sets that have a pair to learn from, or to rate."""
    return [
        one
        for one in examples
        if one.target.count_pairs()[0]
        and (one.target.counted is None or one.target.counted.any())
    ]
