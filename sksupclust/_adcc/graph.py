"""The mutual nearest-neighbour graph, held together by a spanning forest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from sksupclust._arrays import Table
from sksupclust._graph.metric import distances
from sksupclust._graph.neighbours import nearest


class Edges(NamedTuple):
    """Undirected edges, with weights that give every point a like say."""

    left: NDArray[np.intp]
    right: NDArray[np.intp]
    weights: NDArray[np.float64]
    dimension: float = np.inf  # of the manifold near which the points lie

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


def connect_mutually(points: Table, n_neighbors: int) -> Edges:
    """Join mutual neighbours, and add a minimum spanning forest of all neighbours."""
    n = points.shape[0]
    k = min(n_neighbors, n - 1)
    sources, targets = np.arange(n).repeat(k), nearest(points, k).ravel()
    lengths = distances(points, sources, targets).astype(np.float64)
    # Raised by one, since a sparse matrix reads a length of zero as no edge.
    directed = sparse.csr_matrix((1 + lengths, (sources, targets)), shape=(n, n))
    chosen = directed.multiply(directed.T) + minimum_spanning_tree(directed)
    left, right = sparse.triu(chosen + chosen.T).nonzero()
    degrees = np.bincount(np.r_[left, right])
    weights = degrees.mean() / np.sqrt(degrees[left] * degrees[right])
    dimension = _dimension(lengths.reshape(n, k))
    return Edges(left.astype(np.intp), right.astype(np.intp), weights, dimension)


def _dimension(radii: NDArray[np.float64]) -> float:
    """Estimate d from sorted distances: a ball's count grows as its radius to the d."""
    k = radii.shape[1]
    half = (k + 1) // 2
    growth = np.median(np.log((radii[:, -1] + 1e-30) / (radii[:, half - 1] + 1e-30)))
    return float(np.log(k / half) / growth) if growth > 0 else np.inf
