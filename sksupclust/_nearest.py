"""Find the nearest neighbours of points."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree
from sklearn import config_context, get_config
from sklearn.neighbors import NearestNeighbors

from sksupclust._arrays import Indices, Table

Neighbours = NDArray[np.int32]  # (n, degree), with -1 for none

_MOST_KD_TREE_COLUMNS = 8
_MOST_SEARCHED_EXACTLY = 20_000
_FOREST_TREES, _LEAF_SIZE = 8, 2000


def nearest(points: Table, k: int) -> Neighbours:
    """Return the k nearest others of each point; approximately, if many and wide."""
    n = points.shape[0]
    if n <= _MOST_SEARCHED_EXACTLY or suits_a_tree(points):
        neighbours = search_exactly(points, points, k + 1)[1]
    else:
        neighbours = _search_forest(points, k + 1)
    itself = neighbours == np.arange(n)[:, None]
    itself[~itself.any(axis=1), -1] = True  # equal points took all the places
    return neighbours[~itself].reshape(n, k).astype(np.int32)


def nearest_pairs(points: Table, k: int) -> tuple[Indices, Indices]:
    """Pair each point with its k nearest."""
    n = points.shape[0]
    neighbours = nearest(points, min(k, n - 1)) if n > 1 else np.empty((n, 0))
    return np.arange(n).repeat(neighbours.shape[1]), neighbours.ravel().astype(np.intp)


def search_all(
    among: Table, queries: Table, k: int, metric: str = "euclidean"
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the distances and positions of the k nearest points, by brute force."""
    search = NearestNeighbors(algorithm="brute", metric=metric).fit(among)
    # scikit-learn's default chunk of 1 GB is no faster, and is copied twice.
    with config_context(working_memory=min(get_config()["working_memory"], 64)):
        return search.kneighbors(queries, k)


def suits_a_tree(points: Table) -> bool:
    """Say whether a k-d tree finds the neighbours sooner than brute force."""
    return not sparse.issparse(points) and points.shape[1] <= _MOST_KD_TREE_COLUMNS


def search_exactly(
    among: Table, queries: Table, k: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the distances and positions of the k nearest points."""
    k = min(k, among.shape[0])
    if suits_a_tree(among):
        return KDTree(among).query(queries, np.arange(1, k + 1))
    return search_all(among, queries, k)


def _search_forest(points: Table, k: int) -> NDArray[np.intp]:
    """Search exactly inside the leaves of a few random trees, and keep the best."""
    n, rng = points.shape[0], np.random.default_rng(0)
    best, lengths = np.empty((n, 0), dtype=np.intp), np.empty((n, 0))
    for _ in range(_FOREST_TREES):
        neighbours, distances = np.empty((n, k), dtype=np.intp), np.empty((n, k))
        for leaf in _leaves(points, np.arange(n), max(_LEAF_SIZE, 4 * k), rng):
            distances[leaf], inside = search_exactly(points[leaf], points[leaf], k)
            neighbours[leaf] = leaf[inside]
        for known in best.T:
            distances[neighbours == known[:, None]] = np.inf
        best, lengths = np.hstack([best, neighbours]), np.hstack([lengths, distances])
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
