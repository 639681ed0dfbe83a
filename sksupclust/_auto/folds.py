"""Deal labelled data into folds: by set, or by cluster where sets are few."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from sksupclust._arrays import Indices, Mask, part_noise, renumber
from sksupclust._input.pair_lists import PairList
from sksupclust._input.read_set import Example
from sksupclust._input.targets import ClusterLabels

_FEWEST_SETS_TO_DEAL, _MANY_SETS = 3, 150
_FOLDS_OF_FEW, _FOLDS_OF_MANY = 4, 10
_UNITS_PER_FOLD = 3  # the fewest clusters, rows or pairs that are worth holding out
_LARGEST_NUMERIC = 2000  # rows of a held-out set, all of whose pairs may be scored


class Fold(NamedTuple):
    """The sets that a member trains on, and those that it is rated on."""

    train: list[Example]
    held_out: list[Example]


class Folds(NamedTuple):
    """The folds, and whether labels are so few that each is worth training."""

    folds: list[Fold]
    all_needed: bool


def make_folds(
    examples: Sequence[Example], cv: Any, most_rows: int, rng: np.random.Generator
) -> Folds:
    """Return folds that each hold out up to ``most_rows`` rows.

    If nothing can be spared, there is one fold, which holds out nothing.
    """
    many = cv is None and len(examples) >= _MANY_SETS
    n_folds = cv or (_FOLDS_OF_MANY if many else _FOLDS_OF_FEW)
    if not isinstance(n_folds, Integral):
        folds = list(_follow_splitter(examples, cv))
    elif len(examples) >= _FEWEST_SETS_TO_DEAL:
        count = min(int(n_folds), len(examples))
        folds = [
            Fold(
                [one for at, one in enumerate(examples) if at % count != fold],
                list(examples[fold::count]),
            )
            for fold in range(count)
        ]
    else:
        dealt = [_deal_inside(one, int(n_folds), rng) for one in examples]
        folds = [
            Fold(*(list(side) for side in zip(*of_sets, strict=True)))
            for of_sets in zip(*dealt, strict=True)
        ]
    folds = [
        Fold(_judged(train), _judged(_limit(held_out, most_rows, rng)))
        for train, held_out in folds
    ]
    folds = [fold for fold in folds if fold.train and fold.held_out]
    return Folds(folds or [Fold(list(examples), [])], not many)


def _follow_splitter(examples: Sequence[Example], cv: Any) -> Iterator[Fold]:
    by_number = {example.read.number: example for example in examples}
    for sides in check_cv(cv).split(np.arange(max(by_number) + 1)):
        yield Fold(*([by_number[n] for n in side if n in by_number] for side in sides))


def _deal_inside(
    example: Example, n_folds: int, rng: np.random.Generator
) -> list[tuple[Example | None, Example | None]]:
    """Return what each fold trains on and holds out of one set."""
    read, target = example
    if isinstance(target, PairList):
        fold = _deal(target.array[:, 2], n_folds, rng)
        if len(fold) < _UNITS_PER_FOLD * n_folds:
            return [(example, None)] * n_folds
        return [
            (
                Example(read, replace(target, array=target.array[fold != at])),
                Example(read, replace(target, array=target.array[fold == at])),
            )
            for at in range(n_folds)
        ]
    groups, rows = target.groups(), target.labelled_rows()
    if len(rows) < _UNITS_PER_FOLD * n_folds:
        return [(example, None)] * n_folds
    cluster, fold = renumber(groups[rows]), np.full(len(target), -1)
    sizes = np.bincount(cluster)
    if (sizes > 1).sum() >= n_folds and len(sizes) >= _UNITS_PER_FOLD * n_folds:
        fold[rows] = _deal(sizes, n_folds, rng)[cluster]
    else:  # a fold without one of a few clusters would be unlike the whole
        fold[rows] = _deal(cluster, n_folds, rng)
    return [
        (example.take(np.flatnonzero(fold != at)), _count_only(example, fold == at))
        for at in range(n_folds)
    ]


def _deal(kinds: Indices, n_folds: int, rng: np.random.Generator) -> Indices:
    """Give each unit a fold, so that every kind is spread evenly."""
    return np.lexsort((rng.random(len(kinds)), kinds)).argsort() % n_folds


def _count_only(example: Example, held: Mask) -> Example:
    """Hold out some rows, if possible among the others, which make the task as hard."""
    if isinstance(example.target, ClusterLabels):
        return Example(example.read, replace(example.target, counted=held))
    return example.take(np.flatnonzero(held))


def _limit(
    examples: Sequence[Example | None], most_rows: int, rng: np.random.Generator
) -> Iterator[Example]:
    """Yield sets until they have ``most_rows`` in all, cutting down the large ones."""
    count = 0
    for example in examples:
        if example is not None and count < most_rows:
            compares = example.read.source.records is not None
            largest = most_rows if compares else min(most_rows, _LARGEST_NUMERIC)
            count += min(len(example.target), largest)
            yield (
                example
                if len(example.target) <= largest
                else _cut(example, largest, rng)
            )


def _cut(example: Example, size: int, rng: np.random.Generator) -> Example:
    """Keep clusters that sort next to each other, so that they stay as crowded."""
    target = example.target
    groups = target.groups()
    cluster = renumber(part_noise(groups))
    place = (cluster - rng.integers(cluster.max() + 1)) % (cluster.max() + 1)
    if _UNITS_PER_FOLD * np.bincount(cluster).max() > size:
        place = rng.permutation(len(groups))
    rows = np.sort(np.lexsort((place, groups < 0))[:size])
    kept = example.take(rows)
    return kept if target.counted is None else _count_only(kept, target.counted[rows])


def _judged(examples: Any) -> list[Example]:
    """Keep the sets that have a pair to learn from, or to rate."""
    return [
        one
        for one in examples
        if one.target.count_pairs()[0]
        and (one.target.counted is None or one.target.counted.any())
    ]
