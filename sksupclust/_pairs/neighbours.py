"""Join each point to its nearest neighbours, and to a few ever farther points."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from sksupclust._arrays import Indices, Table, unique_pairs
from sksupclust._nearest import Neighbours, nearest, search_exactly, suits_a_tree

_NEAR_PER_FAR = 3
_MOST_RANKED_IN_FULL = 1000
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
    neighbours = np.empty((n, len(ranks)), dtype=np.int32)
    neighbours[:, :n_near] = nearest(points, n_near)
    for slot, rank in enumerate(ranks[n_near:], start=n_near):
        # The m-th nearest in a sample of m in every r points has a rank of about r.
        size = min(int(np.ceil(_FAR_SAMPLE_RANKS * n / rank)), n)
        if not suits_a_tree(points):
            size = min(size, _FAR_SAMPLE_SIZE)
        sample = rng.choice(n, size, replace=False)
        ranked = search_exactly(points[sample], points, _FAR_SAMPLE_RANKS)[1]
        far = sample[ranked[np.arange(n), rng.integers(ranked.shape[1], size=n)]]
        known = (neighbours[:, :slot] == far[:, None]).any(axis=1) | (
            far == np.arange(n)
        )
        neighbours[:, slot] = np.where(known, -1, far)
    return neighbours


def edge_ranks(n_others: NDArray[np.intp], n_near: int) -> NDArray[np.intp]:
    """Return the ranks of each element's edges among its ``n_others``; -1 for none."""
    n_far = -(-n_near // _NEAR_PER_FAR)
    ranks = np.tile(np.arange(n_near + n_far), (len(n_others), 1))
    spare = np.maximum(n_others - n_near - n_far, 0)[:, None]
    steps = np.arange(1, n_far + 1) / (n_far + 1)
    ranks[:, n_near:] += (n_near * ((1 + spare / n_near) ** steps - 1)).astype(np.intp)
    ranks[ranks >= n_others[:, None]] = -1
    return ranks[:, : max(1, n_others.max())]


def _squared_distances(points: Table) -> NDArray[np.float64]:
    if suits_a_tree(points):
        return cdist(points, points, "sqeuclidean")
    points = points.astype(np.float64)
    norms = row_norms(points, squared=True)
    products = safe_sparse_dot(points, points.T, dense_output=True)
    return norms[:, None] + norms - 2 * products


def neighbour_pairs(points: Table, n_near: int) -> tuple[Indices, Indices]:
    """Return the edges that ``connect`` makes, each once."""
    neighbours = connect(points, n_near)
    left, slot = np.nonzero(neighbours >= 0)
    return unique_pairs(left, neighbours[left, slot], len(neighbours))
