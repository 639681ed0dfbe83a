"""Describe pairs of elements: by distance, by a user's function, by comparisons."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from sksupclust._arrays import Floats, Indices, Mask, Table
from sksupclust._input.read_set import ReadSet
from sksupclust._matching.lookalikes import Lookalikes
from sksupclust._matching.metric import Metric, distances
from sksupclust._matching.pair_functions import FeatureScaling, call_pair_features

_PAIRS_PER_CHUNK = 2**16
_MOST_DEVIATIONS = 8
_MATCH_SHARE = 0.25


class ScaledSet(NamedTuple):
    """A set with its numeric columns in standard units."""

    read: ReadSet
    table: Table  # with its gaps filled
    gaps: Mask | None


class ComparisonScaling(NamedTuple):
    """Standardises comparisons within their training range; unknown becomes 0."""

    kept: Indices  # those that varied in training
    low: Floats
    high: Floats
    mean: Floats
    scale: Floats

    def apply(self, values: NDArray[np.float16]) -> NDArray[np.float16]:
        """Return the standardised comparisons."""
        scaled = np.empty((len(values), len(self.kept)), dtype=np.float16)
        for some in chunks(len(values)):
            part = (
                values[some][:, self.kept].astype(np.float32).clip(self.low, self.high)
            )
            part = (part - self.mean) / self.scale
            scaled[some] = np.where(np.isnan(part), np.float32(0), part)
        return scaled


def measure_comparisons(
    values: NDArray[np.float16], is_match: Mask
) -> ComparisonScaling:
    """Measure the comparisons of some training pairs."""
    low, high = (
        f.reduce(values.astype(np.float32), initial=np.nan) for f in (np.fmin, np.fmax)
    )
    kept = np.flatnonzero(low < high)
    sample = values[:, kept].astype(np.float32)
    # Nearly all pairs are apart, so at the plain mean a gap would read as a difference.
    share = is_match.mean()
    weights = np.where(is_match, _MATCH_SHARE * (1 - share), (1 - _MATCH_SHARE) * share)
    weights = weights if 0 < share < _MATCH_SHARE else np.ones(len(sample))
    mean = (weights @ np.nan_to_num(sample) / (weights @ ~np.isnan(sample))).astype(
        np.float32
    )
    low, high = low[kept], high[kept]
    # A comparison that is seldom other than 0 must not dwarf the others when it is.
    scale = np.maximum(np.nanstd(sample, axis=0), (high - low) / _MOST_DEVIATIONS)
    return ComparisonScaling(kept, low, high, mean, scale)


class Described(NamedTuple):
    """Pairs of one set's elements, and all that relates them but their columns."""

    left: Indices
    right: Indices
    lengths: Floats
    there: Floats  # the user's features from left to right
    back: Floats
    compared: NDArray[np.float16]

    def take(self, pairs: Any) -> "Described":
        """Return some of the pairs."""
        return Described(*(part[pairs] for part in self))

    def linear_features(self) -> Floats:
        """Return what the linear screen reads."""
        # The magnitudes let it prefer a middling value, such as a gap of zero.
        magnitudes = abs(self.there) + abs(self.back)
        parts = [np.log(self.lengths + 1e-3), self.either_way(), magnitudes]
        return np.column_stack([*parts, self.compared])

    def either_way(self) -> Floats:
        """Combine the user's features of both directions, so that order is lost."""
        return np.hstack([f(self.there, self.back) for f in (np.minimum, np.maximum)])


@dataclass(frozen=True)
class Relations:
    """A fitted way to relate two elements."""

    metric: Metric
    pair_features: Callable[..., Any] | None = None
    feature_scaling: FeatureScaling | None = None
    comparison_scaling: ComparisonScaling | None = None
    #: The weights, then the intercept, of a linear model that ranks pairs.
    screen: Floats | None = None
    lookalikes: Lookalikes | None = None

    def describe(
        self,
        read: ReadSet,
        points: Table,
        left: Indices,
        right: Indices,
        compared: NDArray[np.float16] | None = None,
    ) -> Described:
        """Describe pairs; ``compared`` holds their raw comparisons, if already made."""
        if self.comparison_scaling is None:
            compared = np.empty((len(left), 0), dtype=np.float16)
        else:
            raw = read.compare(left, right) if compared is None else compared
            compared = self.comparison_scaling.apply(raw)
        there, back = (self._call(read, *way) for way in ((left, right), (right, left)))
        return Described(
            left, right, distances(points, left, right), there, back, compared
        )

    def costs(self, pairs: Described) -> Floats:
        """Rank pairs: by the screen's log-odds of being apart, or else by distance."""
        if self.screen is None:
            return pairs.lengths
        weights = self.screen.astype(np.float32)
        costs = np.empty(len(pairs.left), dtype=np.float32)
        for some in chunks(len(costs)):
            features = pairs.take(some).linear_features()
            costs[some] = -np.einsum("ij,j->i", features, weights[:-1]) - weights[-1]
        return costs

    def lookalike_rate(self, read: ReadSet, pairs: Described, costs: Floats) -> float:
        """Estimate how many more lookalikes per match a set has than training had."""
        if self.lookalikes is None or read.source.records is None:
            return 0
        n_rows = len(read.source.records.distinct)
        return self.lookalikes.excess_rate(pairs.compared, costs, n_rows)

    def _call(self, read: ReadSet, left: Indices, right: Indices) -> Floats:
        if self.pair_features is None or self.feature_scaling is None:
            return np.empty((len(left), 0), dtype=np.float32)
        values = call_pair_features(self.pair_features, read, left, right)
        return self.feature_scaling.apply(values, read.number)


def chunks(n_pairs: int) -> list[slice]:
    """Cut a list of pairs into pieces whose features stay in the cache."""
    return list(gen_batches(n_pairs, _PAIRS_PER_CHUNK)) if n_pairs else []
