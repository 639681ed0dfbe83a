"""Describe pairs of elements by features that do not depend on their order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from sksupclust._graph.metric import Metric, distances
from sksupclust._graph.pair_functions import (
    Positions,
    Scaling,
    call_pair_features,
    measure_scaling,
)
from sksupclust._input.arrays import Table
from sksupclust._input.targets import Target, Verdicts, judge, labelled_rows


class Rows(Protocol):
    """A set, as numbers and as the user holds it."""

    @property
    def table(self) -> Table: ...
    @property
    def number(self) -> int: ...
    @property
    def raw(self) -> Any: ...


class JudgedPairs(NamedTuple):
    """Some pairs of one training set, and whether each shares a cluster."""

    rows: Rows
    left: Positions
    right: Positions
    verdicts: Verdicts


@dataclass(frozen=True)
class Relations:
    """A fitted way to relate two elements."""

    metric: Metric
    pair_features: Callable[..., Any] | None
    scaling: Scaling | None

    def user_features(
        self, rows: Rows, left: Positions, right: Positions
    ) -> NDArray[np.float32]:
        """Return the scaled output of ``pair_features``, in one direction."""
        if self.pair_features is None or self.scaling is None:
            return np.empty((len(left), 0), dtype=np.float32)
        values = call_pair_features(
            self.pair_features, rows.raw, left, right, rows.number
        )
        return self.scaling.apply(values, rows.number)

    def describe(
        self, rows: Rows, points: Table, left: Positions, right: Positions
    ) -> NDArray[np.float32]:
        """Return each pair's distance, then its columns and its user's features."""
        shown = self.metric.show(rows.table)
        one, other = shown[left], shown[right]
        there, back = (
            self.user_features(rows, *way) for way in ((left, right), (right, left))
        )
        return np.column_stack(
            [
                distances(points, left, right),
                abs(one - other),
                np.minimum(one, other),
                np.maximum(one, other),
                either_way(there, back),
            ]
        )


def either_way(
    there: NDArray[np.float32], back: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Combine the features of both directions, so that they may be swapped."""
    return np.hstack([np.minimum(there, back), np.maximum(there, back)])


def draw_pairs(
    sets: Sequence[Rows], targets: Sequence[Target], most: int, rng: np.random.Generator
) -> list[JudgedPairs]:
    """Take all judged pairs; of too many, an equal number at random from large sets."""
    counts = np.array([_count_pairs(target) for target in targets])
    quota = counts.max()
    while np.minimum(counts, quota).sum() > most and quota > 1:
        quota = int(0.9 * quota)
    drawn = []
    for rows, target, count in zip(sets, targets, counts, strict=True):
        left, right = _list_pairs(target, count, quota, rng)
        drawn.append(JudgedPairs(rows, left, right, judge(target, left, right)))
    return drawn


def fit_scaling(function: Callable[..., Any], pairs: Sequence[JudgedPairs]) -> Scaling:
    """Measure what ``pair_features`` returns for these pairs, in both directions."""
    samples = []
    for rows, left, right, _ in pairs:
        ends = np.r_[left, right], np.r_[right, left]
        samples.append(
            (rows.number, call_pair_features(function, rows.raw, *ends, rows.number))
        )
    return measure_scaling(samples)


def _count_pairs(target: Target) -> int:
    if target.ndim == 2:
        return int(np.count_nonzero(target >= 0)) // 2
    n = len(labelled_rows(target))
    return n * (n - 1) // 2


def _list_pairs(
    target: Target, count: int, quota: int, rng: np.random.Generator
) -> tuple[Positions, Positions]:
    chosen = np.sort(rng.choice(count, min(count, quota), replace=False))
    if target.ndim == 2:
        left, right = np.triu(target >= 0).nonzero()
        return left[chosen], right[chosen]
    # Pair number t is (i, j) with t = j (j - 1) / 2 + i, so none need be listed.
    right = ((1 + np.sqrt(1 + 8 * chosen)) // 2).astype(np.intp)
    rows = labelled_rows(target)
    return rows[chosen - right * (right - 1) // 2], rows[right]
