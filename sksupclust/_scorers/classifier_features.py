"""The features of a pair that a classifier reads, and the pairs that it trains on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices, Table
from sksupclust._graph.candidates import nearest_pairs, unique_pairs
from sksupclust._graph.graphs import describe_candidates
from sksupclust._graph.judged_pairs import draw_pairs
from sksupclust._graph.neighbours import connect
from sksupclust._graph.relations import Described, ScaledSet
from sksupclust._input.read_set import Example
from sksupclust._scorers.relating import Relator

MOST_TRAINING_PAIRS = 300_000

_HARD_PAIRS_PER_ROW, _NEIGHBOURS = 3, 12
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
        points = self.place(scaled)
        neighbours = connect(points, _NEIGHBOURS)
        left, slot = np.nonzero(neighbours >= 0)
        pairs = unique_pairs(left, neighbours[left, slot], len(neighbours))
        return relations.describe(scaled.read, points, *pairs)

    def context(self, pairs: Described, n: int) -> Floats:
        """Return the screen's log-odds, and how those stand at the pair's two ends."""
        if not self.relator.compares:
            return np.empty((len(pairs.left), 0), dtype=np.float32)
        odds = -self.relator.relations.costs(pairs)
        best = np.full(n, -np.inf, dtype=np.float32)
        for end in pairs[:2]:
            np.maximum.at(best, end, odds)
        behind = np.log1p(best[pairs.left] - odds), np.log1p(best[pairs.right] - odds)
        return np.column_stack([odds / 4, np.minimum(*behind), np.maximum(*behind)])

    def features(
        self, scaled: ScaledSet, pairs: Described, context: Floats
    ) -> NDArray[np.float32]:
        shown = self.relator.relations.metric.show(scaled.table)
        one, other = shown[pairs.left], shown[pairs.right]
        columns = abs(one - other), np.minimum(one, other), np.maximum(one, other)
        parts = (
            pairs.lengths[:, None],
            *columns,
            pairs.either_way(),
            pairs.compared,
            context,
        )
        return np.hstack(parts, dtype=np.float32)

    def features_of(
        self, scaled: ScaledSet, points: Table, left: Indices, right: Indices
    ) -> NDArray[np.float32]:
        pairs = self.relator.relations.describe(scaled.read, points, left, right)
        return self.features(scaled, pairs, self.context(pairs, len(scaled.read)))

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
        for read, target in train:
            scaled = self.relator.scale(read)
            whole = self.describe(scaled)
            kept = rng.random(len(read)) < _KEPT_SHARE
            for pairs in (whole, whole.take(kept[whole.left] & kept[whole.right])):
                judgements = target.judge(pairs.left, pairs.right)
                judged = rng.permutation(np.flatnonzero(judgements >= 0))
                judged = judged[: MOST_TRAINING_PAIRS // min(2 * len(train), 60)]
                context = self.context(pairs, len(read))[judged]
                yield (
                    self.features(scaled, pairs.take(judged), context),
                    judgements[judged],
                )
                count += len(judged)
            if count >= MOST_TRAINING_PAIRS:
                return
