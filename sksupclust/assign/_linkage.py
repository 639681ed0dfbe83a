"""Average linkage, over a matrix or over only the pairs that have a score."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

Indices = NDArray[np.intp]

# With more clusters than this still merging, a round merges more than mutual pairs.
_MOST_MERGED_EXACTLY = 1000
_SLACK = 0.1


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


def link_edges(edges: sparse.csr_array, threshold: float) -> Merges:
    """Return the merges above ``threshold``, the highest first.

    ``edges`` is symmetric, with no diagonal. Two clusters that are each other's best
    match merge whatever else happens, so each round merges all such pairs at once.
    """
    totals = with_counts(edges)
    element = np.arange(edges.shape[0])  # one of each cluster
    ceiling = np.ones(len(element))  # the level of each cluster's last merge
    rng = np.random.default_rng(0)
    rounds = [Merges(element[:0], element[:0], ceiling[:0])]
    while totals.nnz:
        best, level = _best_matches(totals)
        active = level > threshold  # averaging never lifts the others above it
        movers = np.flatnonzero(active & _may_move(best, level, active, rng))
        level = np.minimum(level, np.minimum(ceiling, ceiling[best]))
        rounds.append(Merges(element[movers], element[best[movers]], level[movers]))
        np.minimum.at(ceiling, best[movers], level[movers])
        active[movers] = False
        cluster = np.where(active, active.cumsum() - 1, -1).astype(totals.indices.dtype)
        cluster[movers] = cluster[best[movers]]
        element, ceiling = element[active], ceiling[active]
        totals = _contract(totals, cluster, len(element))
    left, right, levels = map(np.concatenate, zip(*rounds, strict=True))
    order = np.argsort(-levels, kind="stable")
    return Merges(left[order], right[order], levels[order])


def with_counts(scores: sparse.csr_array) -> sparse.csr_array:
    """Add an imaginary 1 to each score, so that a sum also counts its terms."""
    values = scores.data + np.complex64(1j)
    return sparse.csr_array((values, scores.indices, scores.indptr), scores.shape)


def components(n: int, left: Indices, right: Indices) -> Indices:
    """Label ``n`` elements by the components that the given pairs join."""
    graph = sparse.coo_matrix((np.ones(len(left), bool), (left, right)), shape=(n, n))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def _best_matches(totals: sparse.csr_array) -> tuple[Indices, NDArray[np.float64]]:
    n, degrees = totals.shape[0], np.diff(totals.indptr)
    linked = np.flatnonzero(degrees)
    starts = totals.indptr[linked]
    means = totals.data.real / totals.data.imag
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
    rng: np.random.Generator,
) -> NDArray[np.bool_]:
    itself = np.arange(len(best))
    mutual = best[best] == itself
    moves = mutual & (best < itself)
    if active.sum() > _MOST_MERGED_EXACTLY:
        # A huge cluster would gain one element a round. Let half of those near the
        # top level join their best match, if that stays put.
        stays = np.where(mutual, ~moves, rng.random(len(best)) < 0.5)
        moves |= ~stays & stays[best] & (level > level.max() - _SLACK)
    return moves


def _contract(totals: sparse.csr_array, cluster: Indices, k: int) -> sparse.csr_array:
    rows, columns = cluster.repeat(np.diff(totals.indptr)), cluster[totals.indices]
    # One triangle, mirrored, so that both directions are rounded alike.
    kept = (rows >= 0) & (rows < columns)
    upper = sparse.csr_array((totals.data[kept], (rows[kept], columns[kept])), (k, k))
    return upper + upper.T
