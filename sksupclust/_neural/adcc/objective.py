"""The clustering terms of ADCC's objective (5), and their graduated non-convexity."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg, eigsh

from sksupclust._arrays import Indices, components
from sksupclust._neural.adcc.graph import Edges

Points = NDArray[np.float64]

_SHORTEST_SHARE = 0.01
_SETTLED_SHARE = 0.001
_MOST_SOLVER_STEPS = 100


class Objective:
    """Lambda and both mu, as Deep Continuous Clustering sets them from the codes."""

    def __init__(self, codes: Points, edges: Edges) -> None:
        n, d = codes.shape
        self.edges = edges
        start = np.random.default_rng(0).random(n)
        largest = eigsh(edges.laplacian(n), 1, v0=start, tol=1e-4)[0][0]
        self.balance = float(np.linalg.norm(codes, 2) / largest)  # lambda

        lengths = np.sort(edges.lengths(codes))
        negligible = _SHORTEST_SHARE * np.sqrt(d)
        telling = lengths[lengths > negligible]
        count = max(1, int(_SHORTEST_SHARE * len(telling)))
        self.delta = float(telling[:count].mean()) if len(telling) else negligible

        spread = max(float(codes.var(axis=0).sum()), negligible**2)
        self._floors = np.array([spread, self.delta / 2])
        self._starts = np.maximum(
            [max(2112, 16 * spread), 3 * lengths[-1] ** 2], self._floors
        )
        #: The halvings that take the pairwise mu to its floor.
        self.n_stages = int(np.ceil(np.log2(self._starts[1] / self._floors[1])))
        self.stage = 0
        self._inside: NDArray[np.bool_] | None = None

    @property
    def mu(self) -> tuple[float, float]:
        """The current radii of the data term and of the pairwise term."""
        data, pairs = np.maximum(self._starts * 0.5**self.stage, self._floors)
        return float(data), float(pairs)

    def improve(self, representatives: Points, codes: Points) -> Points:
        """Lower the objective by one step of reweighted least squares."""
        data_mu, pair_mu = self.mu
        pull = _slope(np.linalg.norm(representatives - codes, axis=1), data_mu)
        ties = self.balance * _slope(self.edges.lengths(representatives), pair_mu)
        system = sparse.diags_array(pull) + self.edges.laplacian(len(codes), ties)
        # All columns in one run, which reads the matrix once a step.
        shape, scale = (codes.size,) * 2, system.diagonal().repeat(codes.shape[1])
        solution, _ = cg(
            LinearOperator(
                shape, lambda Z: system @ Z.reshape(codes.shape), dtype=float
            ),
            (pull[:, None] * codes).ravel(),
            representatives.ravel(),
            M=sparse.diags_array(1 / scale),
            maxiter=_MOST_SOLVER_STEPS,
        )
        return solution.reshape(codes.shape)

    def components(self, representatives: Points) -> Indices:
        """Label the components of the edges shorter than delta, as the paper does."""
        left, right = self.edges[:2]
        short = self.edges.lengths(representatives) < self.delta
        return components(len(representatives), left[short], right[short])

    def has_settled(self, representatives: Points) -> bool:
        """Say if mu is at its floor, and hardly an edge switched since last asked."""
        if self.stage < self.n_stages:
            return False
        labels = self.components(representatives)
        before = self._inside
        self._inside = labels[self.edges.left] == labels[self.edges.right]
        return before is not None and bool(
            (before != self._inside).mean() < _SETTLED_SHARE
        )


def _slope(lengths: Points, mu: float) -> Points:
    """Differentiate the estimator ``mu x^2 / (mu + x^2)`` by ``x^2``."""
    return (mu / (mu + lengths**2)) ** 2
