"""The features of a pair that a classifier reads, and the pairs that it trains on."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, unique_pairs
from sksupclust._input.read_set import Example
from sksupclust._nearest import nearest_pairs
from sksupclust._pairs.describer import Described, PairDescriber, ScaledSet, drop_rows
from sksupclust._pairs.judged_pairs import Draw
from sksupclust._pairs.neighbours import neighbour_pairs

MOST_TRAINING_PAIRS = 300_000  # trees gain little from more, and take longer

_HARD_PAIRS_PER_ROW = 3  # a row's nearest others are the ones mistaken for matches
_NEIGHBOURS = 12  # as in GraphClusterer


def describe_some_pairs(describer: PairDescriber, scaled: ScaledSet) -> Described:
    """Describe a set's candidates; in a set of numbers, those are its neighbours."""
    if describer.compares or describer.candidates:
        return describer.describe_candidates(scaled, adapts=True)
    points, pairs = describer.metric.place(scaled.table), scaled.read.required
    pairs = neighbour_pairs(points, _NEIGHBOURS) if pairs is None else pairs
    return describer.describe(scaled.read, points, *pairs)


def rank_context(describer: PairDescriber, pairs: Described, costs: Floats) -> Floats:
    """Return the describer's log-odds, and how those stand at the pair's two ends."""
    if not describer.compares:
        return np.empty((len(pairs.left), 0), dtype=np.float32)
    odds = -costs
    best = np.full(pairs.right.max(initial=0) + 1, -np.inf, dtype=np.float32)
    for end in pairs[:2]:
        np.maximum.at(best, end, odds)
    behind = np.log1p(best[pairs.left] - odds), np.log1p(best[pairs.right] - odds)
    return np.column_stack([odds / 4, np.minimum(*behind), np.maximum(*behind)])


def make_features(
    describer: PairDescriber, scaled: ScaledSet, pairs: Described, *context: Floats
) -> NDArray[np.float32]:
    """Return what the classifier reads of each pair."""
    metric, units = describer.metric, describer.units
    shown = metric.show(scaled.table)
    one, other = shown[pairs.left], shown[pairs.right]
    lengths, distances = pairs.lengths, abs(one - other)
    if scaled.gaps is not None:  # a gap is neither equal nor far
        gaps = scaled.gaps[pairs.left] | scaled.gaps[pairs.right]
        distances[gaps[:, metric.shown]] = 1
        both = scaled.gaps[pairs.left] & scaled.gaps[pairs.right]
        if metric.weights is not None:
            lengths = np.sqrt(lengths**2 + both @ metric.weights**2)
    columns = distances, np.minimum(one, other), np.maximum(one, other)
    numbers = np.hstack([lengths[:, None], *columns])
    numbers = numbers if units is None else units.limit(numbers)
    parts = numbers, pairs.either_way(), pairs.compared, *context
    return np.hstack(parts, dtype=np.float32)


def pairs_to_train_on(
    describer: PairDescriber,
    train: Sequence[Example],
    drawn: Draw,
    rng: np.random.Generator,
) -> Iterator[tuple[Any, Any]]:
    """Describe drawn pairs; where matches are rare, add the hardest others."""
    for (read, target), (left, right) in zip(train, drawn.pairs, strict=False):
        scaled = describer.scale(read)
        points = describer.metric.place(scaled.table)
        if drawn.rare and points.shape[1] and len(left) < target.count_pairs()[0]:
            one, other = nearest_pairs(points, _HARD_PAIRS_PER_ROW)
            apart = np.flatnonzero(target.judge(one, other) == 0)
            hard = rng.permutation(apart)[: len(left)]
            ends = np.r_[left, one[hard]], np.r_[right, other[hard]]
            left, right = unique_pairs(*ends, len(target))
        pairs = describer.describe(read, points, left, right)
        yield make_features(describer, scaled, pairs), target.judge(left, right)


def candidates_to_train_on(
    describer: PairDescriber, train: Sequence[Example], rng: np.random.Generator
) -> Iterator[tuple[Any, Any]]:
    """Describe each set's candidates, as they are and with rows removed."""
    count = 0
    for whole in train:
        thinned = [drop_rows(whole, rng)] if describer.compares else []
        for example in (whole, *thinned):
            scaled = describer.scale(example.read_with_pairs())
            pairs = describer.describe_candidates(scaled)
            judgements = example.target.judge(pairs.left, pairs.right)
            judged = rng.permutation(np.flatnonzero(judgements >= 0))
            judged = judged[: MOST_TRAINING_PAIRS // min(2 * len(train), 60)]
            context = rank_context(describer, pairs, describer.costs(pairs))
            features = make_features(
                describer, scaled, pairs.take(judged), context[judged]
            )
            yield features, judgements[judged]
            count += len(judged)
        if count >= MOST_TRAINING_PAIRS:
            return
