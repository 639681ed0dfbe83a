"""Average linkage, over a matrix or over only the pairs that have a score."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from sksupclust._arrays import Indices

# With more clusters than this still merging, a round merges more than mutual pairs.
_MOST_MERGED_EXACTLY = 1000
_SLACK = 0.1
DEFAULT_SUPPORT = 2.0


class Merges(NamedTuple):
    """A spanning forest: each merge joins the clusters of two elements, at a level."""

    left: Indices
    right: Indices
    levels: NDArray[np.float64]


def link_matrix(matrix: NDArray[Any]) -> Merges:
    """Return all merges for a symmetric matrix, the highest first."""
    element = list(range(len(matrix)))  # one of each cluster
    tree = np.empty((0, 3))
    if len(matrix) > 1:
        pairs = np.negative(squareform(matrix, checks=False), dtype=np.float64)
        tree = linkage(pairs, method="average")
    children = tree[:, :2].astype(np.intp)
    for first in children[:, 0].tolist():
        element.append(element[first])
    left, right = np.array(element)[children.T]
    return Merges(left, right, -tree[:, 2])


def link_graphs(
    graphs: Mapping[int, sparse.csr_array], threshold: float, support: float
) -> dict[int, Merges]:
    """Apply ``link_edges`` to each graph. Small ones share their rounds, for speed."""
    small = {i: g for i, g in graphs.items() if g.shape[0] <= _MOST_MERGED_EXACTLY}
    found = {}
    if len(small) > 1:
        starts = np.cumsum([0, *(graph.shape[0] for graph in small.values())])
        joined = sparse.block_diag(list(small.values()), format="csr")
        left, right, levels = link_edges(joined, threshold, support, exact=True)
        owner = np.searchsorted(starts, left, side="right") - 1
        for number, (key, start) in enumerate(zip(small, starts, strict=False)):
            own = owner == number
            found[key] = Merges(left[own] - start, right[own] - start, levels[own])
    return {
        key: found[key] if key in found else link_edges(graph, threshold, support)
        for key, graph in graphs.items()
    }


def link_edges(
    edges: sparse.csr_array, threshold: float, support: float, *, exact: bool = False
) -> Merges:
    """Return the merges above ``threshold``, the highest first.

    ``edges`` is symmetric, with no diagonal. Each round merges all pairs of clusters
    that are each other's best match. :class:`Agglomerative` defines ``support``.
    """
    from sksupclust._kernels import linkage as kernels  # which loads numba

    between = _list_useful_edges(edges, threshold)
    element = np.arange(edges.shape[0])  # one of each cluster
    ceiling = np.ones(len(element))  # the level of each cluster's last merge
    size, inside = np.ones(len(element)), np.zeros(len(element))  # rows, and edges
    rng = None if exact else np.random.default_rng(0)
    rounds = [Merges(element[:0], element[:0], ceiling[:0])]
    while len(between[0]):
        # The edges that an element has beyond those of a tree: none in a chain.
        spare = 2 * (inside - size + 1) / size
        best, (level, plain) = np.arange(len(size)), np.full((2, len(size)), -np.inf)
        kernels.find_best_matches(
            between, size, spare, float(support), best, level, plain
        )
        # No merge lifts a cluster's level above its best plain mean.
        active, merging = plain > threshold, level > threshold
        movers = np.flatnonzero(merging & _may_move(best, level, merging, rng))
        if not len(movers):
            break
        hosts = best[movers]
        level = np.minimum(level[movers], np.minimum(ceiling[movers], ceiling[hosts]))
        rounds.append(Merges(element[movers], element[hosts], level))
        np.minimum.at(ceiling, hosts, level)
        np.add.at(size, hosts, size[movers])
        np.add.at(inside, hosts, inside[movers])
        active[movers] = False
        cluster = np.where(active, active.cumsum() - 1, -1)
        cluster[movers] = cluster[hosts]
        element, ceiling, size, inside = (
            v[active] for v in (element, ceiling, size, inside)
        )
        summed = tuple(map(np.empty_like, between))
        count = kernels.contract(between, cluster, inside, summed)
        between = tuple(part[:count] for part in summed)
    left, right, levels = map(np.concatenate, zip(*rounds, strict=True))
    order = np.argsort(-levels, kind="stable")
    return Merges(left[order], right[order], levels[order])


def with_counts(scores: sparse.csr_array) -> sparse.csr_array:
    """Add an imaginary 1 to each score, so that a sum also counts its terms."""
    values = scores.data + np.complex64(1j)
    return sparse.csr_array((values, scores.indices, scores.indptr), scores.shape)


def _list_useful_edges(edges: sparse.csr_array, threshold: float) -> tuple[Any, ...]:
    """Return the ends, the score and a count of 1 for each edge that may matter."""
    from sksupclust._kernels import linkage as kernels

    rows, entries = np.empty(edges.nnz, np.int32), np.empty(edges.nnz, np.int64)
    columns = np.require(edges.indices, np.int32, ["C", "W"])
    count = kernels.list_useful_edges(
        edges.indptr.astype(np.int64),
        columns,
        edges.data >= threshold,
        np.arange(edges.shape[0]),
        rows,
        entries,
    )
    scores = edges.data[entries[:count]].astype(np.float64)
    return rows[:count], columns[entries[:count]], scores, np.ones(count, np.float32)


def _may_move(
    best: Indices,
    level: NDArray[np.float64],
    active: NDArray[np.bool_],
    rng: np.random.Generator | None,
) -> NDArray[np.bool_]:
    itself = np.arange(len(best))
    mutual = best[best] == itself
    moves = mutual & (best < itself)
    if rng is not None and active.sum() > _MOST_MERGED_EXACTLY:
        # A huge cluster would gain one element per round. Let half of those near the
        # top level join their best match, if that stays put.
        stays = np.where(mutual, ~moves, rng.random(len(best)) < 0.5)
        moves |= ~stays & stays[best] & (level > level.max() - _SLACK)
    return moves
