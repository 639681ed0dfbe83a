"""Average linkage on pair probabilities."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from sksupclust._params import PROBABILITY, Allowed
from sksupclust.assign._base import Assigner
from sksupclust.assign._scores import Indices, PairScores, Probabilities


class Agglomerative(Assigner):
    """Merge clusters while their mean same-cluster probability is above a threshold.

    This is average linkage. It takes O(n^2) time and memory, and copes with many
    clusters and with very unequal ones.

    Parameters
    ----------
    threshold : float, default=0.5
        The mean probability that the pairs across two clusters must exceed for them
        to merge. A higher one gives more clusters.

    Examples
    --------
    >>> from sksupclust.assign import Agglomerative
    >>> P = [[1.0, 0.1, 0.9], [0.1, 1.0, 0.2], [0.9, 0.2, 1.0]]
    >>> Agglomerative().assign(P)
    array([0, 1, 0])
    """

    _allowed: ClassVar[Mapping[str, Allowed]] = {"threshold": PROBABILITY}

    def __init__(self, *, threshold: float = 0.5) -> None:
        self.threshold = threshold

    def _partition(
        self, scores: PairScores, n_clusters: int | None = None
    ) -> list[Indices]:
        return [self._link(matrix, n_clusters) for matrix in scores.matrices()]

    def _link(self, matrix: Probabilities, n_clusters: int | None) -> Indices:
        n = len(matrix)
        if n == 1:
            return np.zeros(1, dtype=np.intp)
        distances = np.subtract(1, squareform(matrix, checks=False), dtype=np.float64)
        tree = linkage(distances, method="average")
        if n_clusters is None:
            n_merges = int((tree[:, 2] < 1 - self.threshold).sum())
        else:
            n_merges = n - n_clusters
        # SciPy's fcluster cannot cut between merges of equal height.
        root = np.arange(n + n_merges)
        children = tree[:n_merges, :2].astype(np.intp).tolist()
        for merge in reversed(range(n_merges)):
            first, second = children[merge]
            root[first] = root[second] = root[n + merge]
        return root[:n]
