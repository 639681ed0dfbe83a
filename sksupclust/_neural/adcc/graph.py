"""The mutual nearest-neighbour graph, held together by a spanning forest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from sksupclust._arrays import Indices, Mask, Table
from sksupclust._nearest import nearest
from sksupclust._neural.adcc.separation import find_separated_groups
from sksupclust._pairs.metric import distances

_SAME_LENGTH = 1.01


class Edges(NamedTuple):
    """Undirected edges, with weights that give every point a like say."""

    left: NDArray[np.intp]
    right: NDArray[np.intp]
    weights: NDArray[np.float64]
    dimension: float = np.inf  # of the manifold near which the points lie
    #: The edges of least length: one step of the grid, if the points were rounded.
    finest: Mask | None = None

    def degrees(self, n: int) -> NDArray[np.intp]:
        """Count the edges at each of ``n`` points."""
        return np.bincount(np.r_[self.left, self.right], minlength=n)

    def laplacian(
        self, n: int, factors: NDArray[np.float64] | float = 1
    ) -> sparse.csr_array:
        """Sum ``w (e_i - e_j)(e_i - e_j)^T`` over the edges, each times its factor."""
        half = sparse.csr_array(
            (self.weights * factors, (self.left, self.right)), (n, n)
        )
        both = half + half.T
        return sparse.diags_array(both.sum(axis=1), format="csr") - both

    def lengths(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Measure each edge among these points."""
        return distances(points, self.left, self.right).astype(np.float64)


def connect_mutually(
    points: Table, n_neighbors: int, counts: Indices, fewest_rows: int = 1
) -> Edges:
    """Join mutual neighbours, and add a minimum spanning forest of all neighbours.

    No edge joins groups of ``fewest_rows`` or more that lie far apart. Each point
    stands for ``counts`` rows.
    """
    n = points.shape[0]
    k = min(n_neighbors, n - 1)
    sources, targets = np.arange(n).repeat(k), nearest(points, k).ravel()
    lengths = distances(points, sources, targets).astype(np.float64)
    # Raised by one, since a sparse matrix reads a length of zero as no edge.
    directed = sparse.csr_matrix((1 + lengths, (sources, targets)), shape=(n, n))
    tree = minimum_spanning_tree(directed).tocoo()
    groups = find_separated_groups(
        tree.row, tree.col, tree.data - 1, counts, fewest_rows
    )
    chosen = directed.multiply(directed.T) + tree
    ends = np.array(sparse.triu(chosen + chosen.T).nonzero(), dtype=np.intp)
    left, right = ends[:, groups[ends[0]] == groups[ends[1]]]
    degrees = np.bincount(np.r_[left, right])
    weights = degrees.mean() / np.sqrt(degrees[left] * degrees[right])
    dimension = _dimension(lengths.reshape(n, k))
    finest = distances(points, left, right) <= _SAME_LENGTH * lengths.min()
    return Edges(left, right, weights, dimension, finest)


def _dimension(radii: NDArray[np.float64]) -> float:
    """Estimate d from sorted distances: a ball's count grows as its radius to the d."""
    k = radii.shape[1]
    half = (k + 1) // 2
    growth = np.median(np.log((radii[:, -1] + 1e-30) / (radii[:, half - 1] + 1e-30)))
    return float(np.log(k / half) / growth) if growth > 0 else np.inf
