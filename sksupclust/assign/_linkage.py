"""Average linkage, over a matrix or over only the pairs that have a score."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from sksupclust._arrays import Floats, Indices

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
    totals = with_counts(edges)
    element = np.arange(edges.shape[0])  # one of each cluster
    ceiling = np.ones(len(element))  # the level of each cluster's last merge
    size = np.ones(len(element), dtype=np.float32)
    inside: Floats = np.zeros_like(size)  # the number of edges inside each cluster
    rng = None if exact else np.random.default_rng(0)
    rounds = [Merges(element[:0], element[:0], ceiling[:0])]
    while totals.nnz:
        # No merge lifts a cluster's level above its best plain mean.
        best, level = _best_matches(totals, totals.data.imag)
        active = level > threshold
        if support and inside.any():
            needed = _edges_needed(totals, size, inside, support)
            best, level = _best_matches(totals, np.maximum(totals.data.imag, needed))
        merging = level > threshold
        movers = np.flatnonzero(merging & _may_move(best, level, merging, rng))
        if not len(movers):
            break
        level = np.minimum(level, np.minimum(ceiling, ceiling[best]))
        rounds.append(Merges(element[movers], element[best[movers]], level[movers]))
        np.minimum.at(ceiling, best[movers], level[movers])
        np.add.at(size, best[movers], size[movers])
        np.add.at(inside, best[movers], inside[movers])
        active[movers] = False
        cluster = np.where(active, active.cumsum() - 1, -1).astype(totals.indices.dtype)
        cluster[movers] = cluster[best[movers]]
        element, ceiling, size = element[active], ceiling[active], size[active]
        totals, absorbed = _contract(totals, cluster, len(element))
        inside = inside[active] + absorbed
    left, right, levels = map(np.concatenate, zip(*rounds, strict=True))
    order = np.argsort(-levels, kind="stable")
    return Merges(left[order], right[order], levels[order])


def with_counts(scores: sparse.csr_array) -> sparse.csr_array:
    """Add an imaginary 1 to each score, so that a sum also counts its terms."""
    values = scores.data + np.complex64(1j)
    return sparse.csr_array((values, scores.indices, scores.indptr), scores.shape)


def _edges_needed(
    totals: sparse.csr_array, size: Floats, inside: Floats, support: float
) -> Floats:
    """Return the number of edges over which each pair of clusters is averaged."""
    degrees = np.diff(totals.indptr)
    # The edges that an element has beyond those of a tree: none in a chain.
    spare = 2 * (inside - size + 1) / size
    spare = np.maximum(spare.repeat(degrees), spare[totals.indices])
    one, other = size.repeat(degrees), size[totals.indices]
    return np.minimum(one * other, support * np.minimum(np.minimum(one, other), spare))


def _best_matches(
    totals: sparse.csr_array, counts: Floats
) -> tuple[Indices, NDArray[np.float64]]:
    n, degrees = totals.shape[0], np.diff(totals.indptr)
    linked = np.flatnonzero(degrees)
    starts = totals.indptr[linked]
    means = totals.data.real / counts
    best, level = np.arange(n), np.full(n, -np.inf)
    highest = np.maximum.reduceat(means, starts)
    tied = means == highest.repeat(degrees[linked])
    # The lowest index wins a tie, so that some pair is always mutual.
    best[linked] = np.minimum.reduceat(np.where(tied, totals.indices, n), starts)
    level[linked] = highest
    return best, level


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


def _contract(
    totals: sparse.csr_array, cluster: Indices, k: int
) -> tuple[sparse.csr_array, Floats]:
    """Return the totals between the new clusters, and the edges absorbed by each."""
    rows, columns = cluster.repeat(np.diff(totals.indptr)), cluster[totals.indices]
    inside = (rows >= 0) & (rows == columns)
    absorbed = np.bincount(rows[inside], totals.data.imag[inside], k) / 2
    # One triangle, mirrored, so that both directions are rounded alike.
    kept = (rows >= 0) & (rows < columns)
    upper = sparse.csr_array((totals.data[kept], (rows[kept], columns[kept])), (k, k))
    return upper + upper.T, absorbed.astype(np.float32)
