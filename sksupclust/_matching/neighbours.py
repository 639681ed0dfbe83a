"""Join each point to its nearest neighbours, and to a few ever farther points."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn import config_context, get_config
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from sksupclust._arrays import Indices, Table, unique_pairs

Neighbours = NDArray[np.int32]  # (n, degree), with -1 for none

_NEAR_PER_FAR = 3
_MOST_RANKED_IN_FULL = 1000
_MOST_KD_TREE_COLUMNS = 8
_MOST_SEARCHED_EXACTLY = 20_000
_FOREST_TREES, _LEAF_SIZE = 8, 2000
_FAR_SAMPLE_RANKS, _FAR_SAMPLE_SIZE = 4, 5000


def connect(points: Table, n_near: int) -> Neighbours:
    """Return each point's neighbours, the nearest first.

    The far ones lie at ranks that grow geometrically up to the whole set. They let
    a cluster be judged as a whole, however many neighbourhoods it spans.
    """
    n = points.shape[0]
    (ranks,) = edge_ranks(np.array([n - 1]), n_near)
    if n <= max(_MOST_RANKED_IN_FULL, 4 * n_near):
        squares = _squared_distances(points)
        np.fill_diagonal(squares, np.inf)
        order = squares.argsort(axis=1, kind="stable")
        return np.where(ranks < 0, -1, order[:, ranks]).astype(np.int32)
    rng = np.random.default_rng(0)  # constant: one set always gives one graph
    found = np.empty((n, len(ranks)), dtype=np.int32)
    found[:, :n_near] = nearest(points, n_near)
    for slot, rank in enumerate(ranks[n_near:], start=n_near):
        # The m-th nearest in a sample of m in every r points has a rank of about r.
        size = min(int(np.ceil(_FAR_SAMPLE_RANKS * n / rank)), n)
        if not _suits_a_tree(points):
            size = min(size, _FAR_SAMPLE_SIZE)
        sample = rng.choice(n, size, replace=False)
        ranked = _search(points[sample], points, _FAR_SAMPLE_RANKS)[1]
        far = sample[ranked[np.arange(n), rng.integers(ranked.shape[1], size=n)]]
        known = (found[:, :slot] == far[:, None]).any(axis=1) | (far == np.arange(n))
        found[:, slot] = np.where(known, -1, far)
    return found


def edge_ranks(n_others: NDArray[np.intp], n_near: int) -> NDArray[np.intp]:
    """Return the ranks of each element's edges among its ``n_others``; -1 for none."""
    n_far = -(-n_near // _NEAR_PER_FAR)
    ranks = np.tile(np.arange(n_near + n_far), (len(n_others), 1))
    spare = np.maximum(n_others - n_near - n_far, 0)[:, None]
    steps = np.arange(1, n_far + 1) / (n_far + 1)
    ranks[:, n_near:] += (n_near * ((1 + spare / n_near) ** steps - 1)).astype(np.intp)
    ranks[ranks >= n_others[:, None]] = -1
    return ranks[:, : max(1, n_others.max())]


def nearest(points: Table, k: int) -> Neighbours:
    """Return the k nearest others of each point; approximately, if many and wide."""
    n = points.shape[0]
    if n <= _MOST_SEARCHED_EXACTLY or _suits_a_tree(points):
        found = _search(points, points, k + 1)[1]
    else:
        found = _search_forest(points, k + 1)
    itself = found == np.arange(n)[:, None]
    itself[~itself.any(axis=1), -1] = True  # equal points took all the places
    return found[~itself].reshape(n, k).astype(np.int32)


def search_all(
    among: Table, queries: Table, k: int, metric: str = "euclidean"
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the distances and positions of the k nearest points, by brute force."""
    search = NearestNeighbors(algorithm="brute", metric=metric).fit(among)
    # scikit-learn's default chunk of 1 GB is no faster, and is copied twice.
    with config_context(working_memory=min(get_config()["working_memory"], 64)):
        return search.kneighbors(queries, k)


def _squared_distances(points: Table) -> NDArray[np.float64]:
    if _suits_a_tree(points):
        return cdist(points, points, "sqeuclidean")
    points = points.astype(np.float64)
    norms = row_norms(points, squared=True)
    products = safe_sparse_dot(points, points.T, dense_output=True)
    return norms[:, None] + norms - 2 * products


def _suits_a_tree(points: Table) -> bool:
    return not sparse.issparse(points) and points.shape[1] <= _MOST_KD_TREE_COLUMNS


def _search(among: Table, queries: Table, k: int) -> tuple[NDArray[Any], NDArray[Any]]:
    k = min(k, among.shape[0])
    if _suits_a_tree(among):
        return KDTree(among).query(queries, np.arange(1, k + 1))
    return search_all(among, queries, k)


def _search_forest(points: Table, k: int) -> NDArray[np.intp]:
    """Search exactly inside the leaves of a few random trees, and keep the best."""
    n, rng = points.shape[0], np.random.default_rng(0)
    best, lengths = np.empty((n, 0), dtype=np.intp), np.empty((n, 0))
    for _ in range(_FOREST_TREES):
        found, distances = np.empty((n, k), dtype=np.intp), np.empty((n, k))
        for leaf in _leaves(points, np.arange(n), max(_LEAF_SIZE, 4 * k), rng):
            distances[leaf], inside = _search(points[leaf], points[leaf], k)
            found[leaf] = leaf[inside]
        for known in best.T:
            distances[found == known[:, None]] = np.inf
        best, lengths = np.hstack([best, found]), np.hstack([lengths, distances])
        kept = lengths.argsort(axis=1, kind="stable")[:, :k]
        best = np.take_along_axis(best, kept, 1)
        lengths = np.take_along_axis(lengths, kept, 1)
    return best


def _leaves(
    points: Table, rows: NDArray[np.intp], size: int, rng: np.random.Generator
) -> list[NDArray[np.intp]]:
    if len(rows) <= size:
        return [rows]
    # A difference of sums of rows follows the data's main directions, even if sparse.
    signs = rng.permutation(np.repeat([1, -1], 8)).astype(points.dtype)
    direction = points[rng.choice(rows, len(signs))].T @ signs
    halves = np.array_split(rows[(points[rows] @ direction).argsort(kind="stable")], 2)
    return [leaf for half in halves for leaf in _leaves(points, half, size, rng)]


def nearest_pairs(points: Table, k: int) -> tuple[Indices, Indices]:
    """Pair each point with its k nearest."""
    n = points.shape[0]
    found = nearest(points, min(k, n - 1)) if n > 1 else np.empty((n, 0))
    return np.arange(n).repeat(found.shape[1]), found.ravel().astype(np.intp)


def neighbour_pairs(points: Table, n_near: int) -> tuple[Indices, Indices]:
    """Return the edges that ``connect`` makes, each once."""
    neighbours = connect(points, n_near)
    left, slot = np.nonzero(neighbours >= 0)
    return unique_pairs(left, neighbours[left, slot], len(neighbours))
