"""The features of a pair that a classifier reads, and the pairs that it trains on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices, Table, unique_pairs
from sksupclust._input.read_set import Example
from sksupclust._matching.candidates import nearest_pairs, neighbour_pairs
from sksupclust._matching.describer import Described, ScaledSet
from sksupclust._matching.fit_describer import Relator
from sksupclust._matching.judged_pairs import draw_pairs
from sksupclust._neural.graph.edges import describe_candidates

MOST_TRAINING_PAIRS = 300_000

_HARD_PAIRS_PER_ROW, _NEIGHBOURS = 3, 12
_REMOVED = np.float32(1e6)  # as a cost
_KEPT_SHARE = 0.6  # of the rows, in the thinned copy of each training table


@dataclass(frozen=True)
class PairDescriber:
    """Turns pairs into the classifier's features."""

    relator: Relator
    candidates: Callable[..., Any] | None

    @property
    def is_sparse(self) -> bool:
        return self.relator.compares or self.candidates is not None

    def place(self, scaled: ScaledSet) -> Table:
        return self.relator.relations.metric.place(scaled.table)

    def describe(self, scaled: ScaledSet) -> Described:
        """Describe a set's candidates; in a numeric set, those are its neighbours."""
        relations = self.relator.relations
        if self.is_sparse:
            return describe_candidates(relations, scaled, self.candidates)
        points, pairs = self.place(scaled), scaled.read.required
        pairs = neighbour_pairs(points, _NEIGHBOURS) if pairs is None else pairs
        return relations.describe(scaled.read, points, *pairs)

    def context(self, pairs: Described, costs: Floats, n: int) -> Floats:
        """Return the screen's log-odds, and how those stand at the pair's two ends."""
        if not self.relator.compares:
            return np.empty((len(pairs.left), 0), dtype=np.float32)
        odds = -costs
        best = np.full(n, -np.inf, dtype=np.float32)
        for end in pairs[:2]:
            np.maximum.at(best, end, odds)
        behind = np.log1p(best[pairs.left] - odds), np.log1p(best[pairs.right] - odds)
        return np.column_stack([odds / 4, np.minimum(*behind), np.maximum(*behind)])

    def features(
        self, scaled: ScaledSet, pairs: Described, context: Floats
    ) -> NDArray[np.float32]:
        metric = self.relator.relations.metric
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
        numbers, units = np.hstack([lengths[:, None], *columns]), self.relator.units
        parts = (
            numbers if units is None else units.limit(numbers),
            pairs.either_way(),
            pairs.compared,
            context,
        )
        return np.hstack(parts, dtype=np.float32)

    def features_of(
        self, scaled: ScaledSet, points: Table, left: Indices, right: Indices
    ) -> NDArray[np.float32]:
        pairs = self.relator.relations.describe(scaled.read, points, left, right)
        return self.features(scaled, pairs, np.empty((len(left), 0)))

    def pairs_to_train_on(
        self, train: Sequence[Example], rng: np.random.Generator
    ) -> tuple[Iterator[tuple[Any, Any]], bool]:
        """Describe drawn pairs; where matches are rare, add the hardest others."""
        drawn = draw_pairs([target for _, target in train], MOST_TRAINING_PAIRS, rng)

        def describe(
            example: Example, pairs: tuple[Indices, Indices]
        ) -> tuple[Any, Any]:
            scaled, target = self.relator.scale(example.read), example.target
            points, (left, right) = self.place(scaled), pairs
            if drawn.rare and points.shape[1] and len(left) < target.count_pairs()[0]:
                one, other = nearest_pairs(points, _HARD_PAIRS_PER_ROW)
                hard = rng.permutation(np.flatnonzero(target.judge(one, other) == 0))[
                    : len(left)
                ]
                left, right = unique_pairs(
                    np.r_[left, one[hard]], np.r_[right, other[hard]], len(target)
                )
            return self.features_of(scaled, points, left, right), target.judge(
                left, right
            )

        return map(describe, train, drawn.pairs), drawn.rare

    def candidates_to_train_on(
        self, train: Sequence[Example], rng: np.random.Generator
    ) -> Iterator[tuple[Any, Any]]:
        """Describe each set's candidates, as they are and with rows removed."""
        count = 0
        for example in train:
            read, target = example
            scaled = self.relator.scale(example.read_with_pairs())
            pairs = self.describe(scaled)
            costs = self.relator.relations.costs(pairs)
            judgements = target.judge(pairs.left, pairs.right)
            kept = rng.random(len(read)) < _KEPT_SHARE
            for some in (
                np.ones(len(costs), bool),
                kept[pairs.left] & kept[pairs.right],
            ):
                judged = rng.permutation(np.flatnonzero(some & (judgements >= 0)))
                judged = judged[: MOST_TRAINING_PAIRS // min(2 * len(train), 60)]
                context = self.context(
                    pairs, np.where(some, costs, _REMOVED), len(read)
                )
                features = self.features(scaled, pairs.take(judged), context[judged])
                yield features, judgements[judged]
                count += len(judged)
            if count >= MOST_TRAINING_PAIRS:
                return
