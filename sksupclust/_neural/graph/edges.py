"""Choose which pairs of a set become edges, and describe those."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices, Mask, Table, components, rank_in_group
from sksupclust._input.targets import Target
from sksupclust._nearest import Neighbours
from sksupclust._pairs.describer import Described, PairDescriber, ScaledSet
from sksupclust._pairs.metric import distances
from sksupclust._pairs.neighbours import connect, edge_ranks

_MOST_ADDED_EDGES = 8  # per element, for pairs that are required


class Graph(NamedTuple):
    """A set as the edge network reads it."""

    columns: NDArray[np.float32]  # (n, c), with NaN for gaps
    remainders: NDArray[np.float32]  # (n, c): what float32 lost of the columns
    neighbours: Neighbours  # (n, degree)
    edge_values: NDArray[np.float32]  # (n, degree, r): the length, then the user's
    compared: NDArray[np.float16]  # (n, degree, m)
    lookalike_rate: float = 0


class RankedPairs(NamedTuple):
    """A set's candidates in both directions, by their source and then by their cost."""

    pairs: Described
    costs: Floats
    order: Indices  # pair p stands as p from left to right, and as p + m back
    lookalike_rate: float = 0

    def ends(self, directed: Indices) -> tuple[Indices, Indices]:
        """Return the sources and the targets of some directed pairs."""
        left, right = self.pairs[:2]
        return np.r_[left, right][directed], np.r_[right, left][directed]


def build_graph(
    describer: PairDescriber,
    n_near: int,
    scaled: ScaledSet,
    encoded: Table | None = None,
    *,
    adapts: bool = False,
) -> Graph:
    """Return a set's graph; distances are between ``encoded`` rows if given."""
    points = describer.metric.place(scaled.table if encoded is None else encoded)
    if not describer.by_distance_alone:
        graph = select_edges(
            describer,
            n_near,
            scaled,
            rank_candidates(describer, scaled, encoded, adapts=adapts),
        )
        if encoded is not None:
            graph.edge_values[:, :, :1] = _lengths(points, graph.neighbours)
        return graph
    neighbours = connect(points, n_near)
    if (required := scaled.read.required) is not None:
        both_ways = np.r_[required], np.r_[required[::-1]]
        neighbours = _add_slots(neighbours, *both_ways)
    compared = np.empty((*neighbours.shape, 0), dtype=np.float16)
    return Graph(
        *_columns(describer, scaled), neighbours, _lengths(points, neighbours), compared
    )


def rank_candidates(
    describer: PairDescriber,
    scaled: ScaledSet,
    encoded: Table | None = None,
    *,
    adapts: bool = False,
) -> RankedPairs:
    """Describe the pairs that may become edges, and rank each element's."""
    pairs = describer.describe_candidates(scaled, encoded, adapts=adapts)
    costs = describer.costs(pairs)
    rate = describer.lookalike_rate(scaled.read, pairs, costs)
    # The pairs are sorted by left and then right, so ties go by the other end.
    m, sources = len(costs), np.r_[pairs.right, pairs.left]
    rank = np.unique(costs, return_inverse=True)[1]
    order = (sources * m + np.r_[rank, rank]).argsort(kind="stable")
    return RankedPairs(pairs, costs, (order + m) % max(2 * m, 1), rate)


def select_edges(
    describer: PairDescriber,
    n_near: int,
    scaled: ScaledSet,
    ranked: RankedPairs,
    kept: Mask | None = None,
) -> Graph:
    """Make the best pairs edges, in the whole set or among those ``kept``."""
    pairs, costs, order, rate = ranked
    sources, targets = ranked.ends(order)
    columns, n = _columns(describer, scaled), len(scaled.read)
    if kept is not None:
        both, position = kept[sources] & kept[targets], kept.cumsum() - 1
        order = order[both]
        sources = position[sources[both]]
        targets = position[targets[both]]
        columns, n = (columns[0][kept], columns[1][kept]), int(kept.sum())
    degrees = np.bincount(sources, minlength=n)
    ranks = edge_ranks(degrees, n_near)
    starts = degrees.cumsum() - degrees
    if (required := scaled.read.required) is not None:
        keys = np.minimum(sources, targets) * n + np.maximum(sources, targets)
        at = np.flatnonzero(np.isin(keys, required[0] * n + required[1]))
        ranks = _add_slots(ranks, sources[at], at - starts[sources[at]])
    real = ranks >= 0
    chosen = (starts[:, None] + ranks)[real]
    neighbours = np.full(ranks.shape, -1, dtype=np.int32)
    neighbours[real] = targets[chosen]
    flipped, pair = np.divmod(order[chosen], max(len(costs), 1))
    there, back, flipped = pairs.there[pair], pairs.back[pair], flipped[:, None] > 0
    parts = [
        pairs.lengths[pair, None],
        np.where(flipped, back, there),
        np.where(flipped, there, back),
    ]
    if describer.compares:
        # The record model knows more of what is near than the numeric columns do.
        parts = [np.logaddexp(0, costs[pair, None]), *parts[1:], parts[0]]
    edge_values = np.zeros((*ranks.shape, sum(p.shape[1] for p in parts)), np.float32)
    edge_values[real] = np.hstack(parts)
    slots = np.zeros(ranks.shape, dtype=np.intp)
    slots[real] = pair
    compared = (
        pairs.compared
        if len(costs)
        else np.zeros((1, pairs.compared.shape[1]), np.float16)
    )
    return Graph(*columns, neighbours, edge_values, compared[slots], rate)


def _columns(
    describer: PairDescriber, scaled: ScaledSet
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    metric = describer.metric
    exact = metric.show(scaled.table)
    columns = exact.astype(np.float32)
    remainders = (exact - columns).astype(np.float32)
    if scaled.gaps is not None:
        columns[scaled.gaps[:, metric.shown]] = np.nan
    return columns, remainders


def count_cut_off(neighbours: Neighbours, target: Target) -> int:
    """Count the elements that no path of edges joins to most of their cluster."""
    left, slot = np.nonzero(neighbours >= 0)
    right = neighbours[left, slot].astype(np.intp)
    possible = target.judge(left, right) != 0
    reach = components(len(target), left[possible], right[possible])
    cluster = target.groups()
    parts, sizes = np.unique(
        np.c_[cluster, reach][cluster >= 0], axis=0, return_counts=True
    )
    largest = np.zeros(cluster.max() + 1, dtype=np.intp)
    np.maximum.at(largest, parts[:, 0], sizes)
    return int(sizes.sum() - largest.sum())


def _add_slots(slots: NDArray[Any], rows: Indices, values: Indices) -> NDArray[Any]:
    """Widen a table, padded with -1, by a few of the values that its rows lack."""
    new = np.flatnonzero((slots[rows] != values[:, None]).all(axis=1))
    new = new[rows[new].argsort(kind="stable")]
    slot = rank_in_group(rows[new])
    new, slot = new[slot < _MOST_ADDED_EDGES], slot[slot < _MOST_ADDED_EDGES]
    added = np.full((len(slots), slot.max(initial=-1) + 1), -1, dtype=slots.dtype)
    added[rows[new], slot] = values[new]
    return np.hstack([slots, added])


def _lengths(points: Table, neighbours: Neighbours) -> NDArray[np.float32]:
    n, degree = neighbours.shape
    sources = np.arange(n, dtype=np.int32).repeat(degree)
    return distances(points, sources, neighbours.ravel()).reshape(n, degree, 1)
