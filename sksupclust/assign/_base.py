"""What all assigners share: checking a matrix, and numbering the clusters."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator

from sksupclust._params import NONE, POSITIVE_COUNT, Allowed, check_params, check_value
from sksupclust.assign._scores import Indices, MatrixScores, PairScores, Probabilities

_ROUNDING = 1e-6


class Assigner(BaseEstimator, ABC):
    """Base of the back ends. A subclass writes ``_partition``."""

    _allowed: ClassVar[Mapping[str, Allowed]]
    # Comparing with a threshold needs all the digits that the user gave.
    _precision: ClassVar[type[np.floating[Any]]] = np.float64

    def assign(self, P: ArrayLike, *, n_clusters: int | None = None) -> Indices:
        """Cluster one set, given the probability that each pair belongs together.

        Parameters
        ----------
        P : array-like of shape (n_elements, n_elements)
            Same-cluster probabilities. ``P[i, j]`` and ``P[j, i]`` are averaged, and
            the diagonal is taken to be 1.
        n_clusters : int, default=None
            Return exactly this many clusters, from 1 to ``n_elements``. By default
            the number is inferred.

        Returns
        -------
        ndarray of shape (n_elements,)
            Labels ``0..k-1``, in order of first appearance.
        """
        self._check_params()
        check_value("n_clusters", n_clusters, POSITIVE_COUNT | NONE)
        matrix = _check_matrix(P, self._precision)
        if n_clusters is not None and n_clusters > len(matrix):
            raise ValueError(
                f"n_clusters={n_clusters} is more than the {len(matrix)} elements "
                "of P. Ask for fewer clusters."
            )
        if not len(matrix):
            return np.empty(0, dtype=np.intp)
        return renumber(self._partition(MatrixScores([matrix]), n_clusters)[0])

    def _check_params(self) -> None:
        check_params(self, self._allowed)

    @abstractmethod
    def _partition(
        self, scores: PairScores, n_clusters: int | None = None
    ) -> list[Indices]:
        """Return cluster ids, in any numbering, for each set of a batch."""


def renumber(ids: NDArray[Any]) -> Indices:
    """Relabel clusters as ``0..k-1``, in order of first appearance."""
    _, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse]


def _check_matrix(P: ArrayLike, precision: type[np.floating[Any]]) -> Probabilities:
    if sparse.issparse(P):
        raise TypeError(
            "P is sparse, which leaves pairs without a probability. "
            "Pass P.toarray() if those pairs are in different clusters."
        )
    matrix = np.asarray(P)
    if matrix.dtype != np.float32:
        matrix = matrix.astype(precision, copy=False)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"P has shape {matrix.shape}. Pass the square matrix of one set."
        )
    low, high = matrix.min(initial=1), matrix.max(initial=0)
    if not (low >= -_ROUNDING and high <= 1 + _ROUNDING):
        raise ValueError(
            f"P holds values from {low} to {high}. Pass probabilities in [0, 1], "
            "with no NaN; logits need a sigmoid first."
        )
    matrix = matrix + matrix.T
    matrix *= 0.5
    if low < 0 or high > 1:
        matrix.clip(0, 1, out=matrix)
    np.fill_diagonal(matrix, 1)
    return matrix
