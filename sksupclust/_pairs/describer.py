"""Describe pairs of elements: by distance, by a user's function, by comparisons."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sksupclust._arrays import Floats, Indices, Mask, Table, dense, unique_pairs
from sksupclust._batches import pair_chunks
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.targets import Pairs
from sksupclust._pairs.comparison_scaling import ComparisonScaling
from sksupclust._pairs.metric import COSINE, Metric, distances
from sksupclust._pairs.neighbours import neighbour_pairs
from sksupclust._pairs.pair_functions import (
    FeatureScaling,
    call_candidates,
    call_pair_features,
)
from sksupclust._pairs.units import Units, standardize
from sksupclust._persist.lookalikes import Lookalikes
from sksupclust._records.candidates import Search, find_candidates
from sksupclust._records.model import RecordModel
from sksupclust._subjects import begin_with_set

#: The fitted parts of a describer that are stored as dictionaries.
_PARTS: dict[str, Any] = {
    "metric": Metric,
    "units": Units,
    "feature_scaling": FeatureScaling,
    "comparison_scaling": ComparisonScaling,
    "lookalikes": Lookalikes,
}
#: A network over a graph gains from more candidates than the record model does.
THOROUGH = Search(per_row_if_small=36, by_numbers=True, all_pairs_up_to=80)
MOST_PAIRED_ROWS = 3000  # 9 million calls of a user's function, both ways round
_NEIGHBOURS_TO_SCREEN = 48
_KEPT_SHARE = 0.6  # of the rows, in the smaller copy of a training table


class ScaledSet(NamedTuple):
    """A set with its numeric columns in standard units."""

    read: ReadSet
    table: Table  # with its gaps filled
    gaps: Mask | None


class Described(NamedTuple):
    """Pairs of one set's elements, and all that relates them but their columns."""

    left: Indices
    right: Indices
    lengths: Floats
    there: Floats  # the user's features from left to right
    back: Floats
    compared: NDArray[np.float16]
    odds: Floats  # the record model's, in one column, or else in none

    def take(self, pairs: Any) -> "Described":
        """Return some of the pairs."""
        return Described(*(part[pairs] for part in self))

    def linear_features(self) -> Floats:
        """Return what the linear model reads."""
        # The magnitudes let it prefer a middling value, such as a gap of zero.
        magnitudes = abs(self.there) + abs(self.back)
        parts = [np.log(self.lengths + 1e-3), self.either_way(), magnitudes]
        return np.column_stack([*parts, self.compared, self.odds])

    def either_way(self) -> Floats:
        """Combine the user's features of both directions, so that order is lost."""
        return np.hstack([f(self.there, self.back) for f in (np.minimum, np.maximum)])


@dataclass(frozen=True)
class PairDescriber:
    """A fitted way to find the pairs of a set that may match, and to describe them."""

    pair_features: Callable[..., Any] | None
    candidates: Callable[..., Any] | None
    encodes: bool = False  # whether the rows go to an encoder

    metric: Metric = COSINE
    units: Units | None = None
    feature_scaling: FeatureScaling | None = None
    comparison_scaling: ComparisonScaling | None = None
    record_model: RecordModel | None = None
    #: The weights, then the intercept, of a linear model that weighs a user's features.
    linear: Floats | None = None
    lookalikes: Lookalikes | None = None  # only in a model of format version 2

    @property
    def compares(self) -> bool:
        """Whether it reads a table's comparisons."""
        return self.comparison_scaling is not None

    @property
    def gives_odds(self) -> bool:
        """Whether its costs are log-odds, from which a model of tables can start."""
        return self.compares and not (self.record_model is None and self.linear is None)

    @property
    def by_cosine(self) -> bool:
        """Whether only the rows' directions matter."""
        return self.metric.weights is None

    @property
    def by_distance_alone(self) -> bool:
        """Whether the metric alone says which rows may match."""
        return not (self.compares or self.candidates or self.pair_features)

    @property
    def zero_is_blank_in(self) -> tuple[type, ...]:
        """Any array, if the cosine is all that could relate two rows."""
        others = self.encodes or self.compares or self.pair_features
        return (np.ndarray, sparse.csr_array) if self.by_cosine and not others else ()

    def table(self, read: ReadSet) -> Table:
        """Return the columns that the metric reads."""
        return read.table if self.encodes else read.numbers

    def scale(self, read: ReadSet) -> ScaledSet:
        """Bring a set to standard units."""
        table, gaps = standardize(self.table(read), self.units, read.number)
        if self.encodes or not self.by_cosine:
            table = dense(table)
        exact = table.dtype == np.float64 and not (self.encodes or self.by_cosine)
        return ScaledSet(read, table if exact else table.astype(np.float32), gaps)

    def describe(
        self,
        read: ReadSet,
        points: Table,
        left: Indices,
        right: Indices,
        odds: Floats | None = None,
    ) -> Described:
        """Describe pairs, for which the record model may have given its ``odds``."""
        compared = np.empty((len(left), 0), dtype=np.float16)
        if self.comparison_scaling is not None:
            compared = self.comparison_scaling.compare(read, left, right)
        there, back = (self._call(read, *way) for way in ((left, right), (right, left)))
        lengths = distances(points, left, right)
        odds = np.empty((len(left), 0), np.float32) if odds is None else odds[:, None]
        return Described(left, right, lengths, there, back, compared, odds)

    def list_candidates(
        self, read: ReadSet, points: Table | None = None, *, adapts: bool = False
    ) -> tuple[Indices, Indices, Floats | None]:
        """Return the user's candidates, or else the automatic ones.

        Those of a set of ``points`` are all pairs, or in a large one the neighbours.
        The set's required pairs are among them. The record model's log-odds come last.
        """
        given, odds = self.call_candidates(read), None
        if not self.compares:
            if given is None and points is not None and len(read) > MOST_PAIRED_ROWS:
                given = neighbour_pairs(points, _NEIGHBOURS_TO_SCREEN)
            left, right = np.triu_indices(len(read), 1) if given is None else given
            if given is not None and read.required is not None:
                one, other = read.required
                left, right = unique_pairs(
                    np.r_[left, one], np.r_[right, other], len(read)
                )
            return left, right, odds
        by_numbers = self.record_model is None or self.record_model.by_numbers
        pairs = find_candidates(read, THOROUGH._replace(by_numbers=by_numbers), given)
        if self.record_model is not None and read.candidates is not None:
            odds = self.record_model.begin(self.record_model.start).score_alone(
                read, pairs
            )
        elif self.record_model is not None:
            model, graph = self.record_model.for_table(read, pairs, adapts=adapts)
            odds = model.conclude(graph).log_odds
        return pairs.left.astype(np.intp), pairs.right.astype(np.intp), odds

    def call_candidates(self, read: ReadSet) -> Pairs | None:
        """Return the user's candidates, if there is a function for those."""
        return (
            None if self.candidates is None else call_candidates(self.candidates, read)
        )

    def describe_candidates(
        self, scaled: ScaledSet, encoded: Table | None = None, *, adapts: bool = False
    ) -> Described:
        """Describe the pairs of ``list_candidates``, near by ``encoded`` if given."""
        points = self.metric.place(scaled.table)
        near = points if encoded is None else self.metric.place(encoded)
        listed = self.list_candidates(scaled.read, near, adapts=adapts)
        return self.describe(scaled.read, points, *listed)

    def costs(self, pairs: Described) -> Floats:
        """Rank pairs: by their log-odds of being apart, or else by distance."""
        if self.linear is None:
            return pairs.lengths if self.record_model is None else -pairs.odds[:, 0]
        weights = self.linear.astype(np.float32)
        costs = np.empty(len(pairs.left), dtype=np.float32)
        for chunk in pair_chunks(len(costs)):
            features = pairs.take(chunk).linear_features()
            costs[chunk] = -np.einsum("ij,j->i", features, weights[:-1]) - weights[-1]
        return costs

    def lookalike_rate(self, read: ReadSet, pairs: Described, costs: Floats) -> float:
        """Estimate how many more lookalikes per match a set has than training had."""
        if self.lookalikes is None:
            return 0
        n_rows = len(read.records.distinct)
        return self.lookalikes.excess_rate(pairs.compared, costs, n_rows)

    def check_sizes(self, sets: Iterable[ReadSet], limit: float) -> None:
        """Refuse a large set in which nothing says where to run the user's function."""
        for read in sets if self.pair_features and not self.candidates else ():
            if len(read) > limit and not (read.is_table or self.table(read).shape[1]):
                raise ValueError(
                    f"{begin_with_set(read.number)} has {len(read)} rows, but "
                    f"pair_features runs on all pairs only up to {limit}. Leave a "
                    "column among the features, or fit with candidates=, a function "
                    "that lists the pairs worth comparing, or split the set."
                )

    def get_state(self) -> dict[str, Any]:
        """Return the fitted state as plain values."""
        parts = {name: getattr(self, name) for name in _PARTS}
        plain = {name: part and part._asdict() for name, part in parts.items()}
        plain["record_model"] = self.record_model and self.record_model.get_state()
        return {**plain, "linear": self.linear}

    def with_state(self, state: Mapping[str, Any]) -> "PairDescriber":
        """Return a describer with these settings, and what ``get_state`` gave."""
        parts = {n: state[n] and kind(**state[n]) for n, kind in _PARTS.items()}
        parts["record_model"] = state["record_model"] and RecordModel.from_state(
            state["record_model"]
        )
        return replace(self, **parts, linear=state["linear"])

    def _call(self, read: ReadSet, left: Indices, right: Indices) -> Floats:
        if self.pair_features is None or self.feature_scaling is None:
            return np.empty((len(left), 0), dtype=np.float32)
        values = call_pair_features(self.pair_features, read, left, right)
        return self.feature_scaling.apply(values, read.number)


def drop_rows(example: Example, rng: np.random.Generator) -> Example:
    """Return a copy of a table in which some rows have lost their matches.

    Describe it anew, since the record model's log-odds know of each row's other pairs.
    """
    n_rows = len(example.read)
    return example.take(rng.permutation(n_rows)[: ceil(_KEPT_SHARE * n_rows)])
