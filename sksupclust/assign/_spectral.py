"""Normalised spectral clustering, with the eigengap choosing the cluster count."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from scipy import linalg

from sksupclust._arrays import Indices
from sksupclust._params import NONE, POSITIVE_COUNT, Allowed
from sksupclust.assign._base import Assigner
from sksupclust.assign._eigengap import Matrix, leading_eigenvectors, widest_gap
from sksupclust.assign._scores import PairScores, Probabilities

_MAX_KMEANS_STEPS = 20


class Spectral(Assigner):
    """Cluster the leading eigenvectors of the normalised probability matrix.

    The number of clusters is where the descending eigenvalues of
    ``D^-1/2 P D^-1/2`` drop the most. This is the thesis's assigner. It suits a few
    clusters of similar size; with many or very unequal ones, a little probability
    between clusters makes it answer 1, and :class:`Agglomerative` does better.

    Parameters
    ----------
    n_clusters : int, default=None
        The number of clusters in every set, in place of the eigengap and its bounds.
        A smaller set gets one cluster per element.
    min_clusters : int, default=1
        The fewest clusters that the eigengap may choose.
    max_clusters : int, default=None
        The most clusters that the eigengap may choose. By default there is no limit.

    Examples
    --------
    >>> from sksupclust.assign import Spectral
    >>> P = [[1.0, 0.0, 0.9], [0.0, 1.0, 0.1], [0.9, 0.1, 1.0]]
    >>> Spectral().assign(P)
    array([0, 1, 0])
    """

    _allowed: ClassVar[Mapping[str, Allowed]] = {
        "n_clusters": POSITIVE_COUNT | NONE,
        "min_clusters": POSITIVE_COUNT,
        "max_clusters": POSITIVE_COUNT | NONE,
    }
    _precision = np.float32

    def __init__(
        self,
        *,
        n_clusters: int | None = None,
        min_clusters: int = 1,
        max_clusters: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.min_clusters = min_clusters
        self.max_clusters = max_clusters

    def _check_params(self) -> None:
        super()._check_params()
        if self.max_clusters is not None and self.min_clusters > self.max_clusters:
            raise ValueError(
                f"min_clusters={self.min_clusters} is above "
                f"max_clusters={self.max_clusters}. Lower the one or raise the other."
            )

    def _partition(
        self, scores: PairScores, counts: Sequence[int | None]
    ) -> list[Indices]:
        return [
            self._cut(matrix, count)
            for matrix, count in zip(scores.matrices(), counts, strict=True)
        ]

    def _cut(self, matrix: Probabilities, count: int | None) -> Indices:
        fewest, most = self._bounds(len(matrix), count)
        if most == 1:
            return np.zeros(len(matrix), dtype=np.intp)
        return _read_clusters(leading_eigenvectors(_normalise(matrix), fewest, most))

    def _spectrum(self, matrix: Probabilities) -> tuple[Matrix, int]:
        """Return all eigenvalues, descending, and how many lie above the chosen gap."""
        self._check_params()
        values = linalg.eigvalsh(_normalise(matrix))[::-1]
        return values, widest_gap(values, *self._bounds(len(matrix), None))[0]

    def _bounds(self, n: int, count: int | None) -> tuple[int, int]:
        given = count or self.n_clusters
        return min(given or self.min_clusters, n), min(
            given or self.max_clusters or n, n
        )


def _normalise(matrix: Probabilities) -> Matrix:
    scale = matrix.sum(axis=1, dtype=np.float32) ** -0.5
    normalised = np.multiply(matrix, scale, dtype=np.float32)
    normalised *= scale[:, None]
    return normalised


def _read_clusters(vectors: Matrix) -> Indices:
    """Run spherical k-means from the k most independent rows, with no random start."""
    k = vectors.shape[1]
    pivots = linalg.qr(vectors.T, mode="r", pivoting=True, check_finite=False)[1][:k]
    left, _, right = np.linalg.svd(vectors[pivots])
    labels = (vectors @ (left @ right).T).argmax(axis=1)
    labels[pivots] = np.arange(k)  # so that no cluster is empty
    points = _unit_rows(vectors)
    for _ in range(_MAX_KMEANS_STEPS):
        members = labels == np.arange(k)[:, None]
        moved = (points @ _unit_rows(members @ points).T).argmax(axis=1)
        if np.array_equal(moved, labels) or not np.bincount(moved, minlength=k).all():
            break
        labels = moved
    return labels


def _unit_rows(rows: Matrix) -> Matrix:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)
