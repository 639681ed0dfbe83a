"""The interface between whatever scores pairs and the assigners."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sksupclust.assign._linkage import Indices, Merges, link_matrix

Probabilities = NDArray[np.floating[Any]]


class Query(NamedTuple):
    """Ask which of the elements ``left`` in one set belong with each anchor."""

    set_index: int
    left: Indices
    anchors: Indices  # positions in ``left``


class Rows(NamedTuple):
    """The answer to a query. A scorer that picks its own anchors returns those."""

    anchors: Indices
    probabilities: Probabilities  # (len(anchors), len(left))


class Ties(NamedTuple):
    """Elements' mean probabilities with clusters, each leaving itself out.

    An element and a cluster with no scored pair between them have no entry.
    """

    element: Indices
    cluster: Indices
    strength: Probabilities

    def bonds(self, ids: Indices, missing: float) -> Probabilities:
        """Return each element's tie with its own cluster."""
        own = self.cluster == ids[self.element]
        bonds = np.full(len(ids), missing, dtype=float)
        bonds[self.element[own]] = self.strength[own]
        return bonds

    def where(self, kept: NDArray[np.bool_]) -> "Ties":
        """Return some of the entries."""
        return Ties(self.element[kept], self.cluster[kept], self.strength[kept])


class PairScores(ABC):
    """Same-cluster probabilities for a batch of non-empty sets, computed on demand.

    An assigner asks for the shape that suits it. Each shape follows from the matrix,
    and a scorer that answers by rows or by edges overrides those it can do without.
    """

    sizes: Sequence[int]

    @abstractmethod
    def matrices(self) -> Sequence[Probabilities]:
        """Return a symmetric matrix with a unit diagonal for each set; read-only."""

    def affinities(self) -> Sequence[Probabilities | sparse.csr_array]:
        """Return the pairs that were scored, for the user."""
        return self.matrices()

    def rows(self, queries: Sequence[Query]) -> list[Rows]:
        """Answer the queries together."""
        matrices = self.matrices()
        return [
            Rows(anchors, matrices[index][left[anchors]][:, left])
            for index, left, anchors in queries
        ]

    def anchor_rows(self, index: int, anchors: Indices) -> Probabilities:
        """Return the rows of exactly these anchors, over a whole set."""
        everything = np.arange(self.sizes[index])
        return self.rows([Query(index, everything, anchors)])[0].probabilities

    def merges(self, index: int, threshold: float) -> Merges:
        """Return a set's average-linkage merges, down to ``threshold`` at least."""
        return link_matrix(self.matrices()[index])

    def ties(self, index: int, ids: Indices) -> Ties:
        """Relate a set's elements to the clusters ``ids``, numbered from 0."""
        totals = (membership(ids).T @ self.matrices()[index]).T
        counts = np.tile(np.bincount(ids).astype(np.int32), (len(ids), 1))
        own = np.arange(len(ids)), ids
        totals[own] -= 1
        counts[own] -= 1
        found = counts.nonzero()
        return Ties(found[0], found[1], (totals[found] / counts[found]).clip(0, 1))


def membership(ids: Indices) -> sparse.csr_array:
    """Return the ``(n, k)`` matrix with a 1 for each element's cluster."""
    ones = np.ones(len(ids), dtype=np.float32)
    return sparse.csr_array((ones, ids, np.arange(len(ids) + 1)))


def renumber(ids: NDArray[Any]) -> Indices:
    """Relabel clusters as ``0..k-1``, in order of first appearance."""
    _, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse]


class MatrixScores(PairScores):
    """Scores that are already in matrices."""

    def __init__(self, matrices: Sequence[Probabilities]) -> None:
        self._matrices = matrices
        self.sizes = [len(matrix) for matrix in matrices]

    def matrices(self) -> Sequence[Probabilities]:
        return self._matrices


class RememberedScores(PairScores):
    """Scores that work out nothing twice, for trying many assigners on one batch."""

    def __init__(self, scores: PairScores) -> None:
        self._scores = scores
        self._answers: dict[tuple[int, bytes, bytes], Rows] = {}
        self._merges: dict[int, Merges] = {}
        self.sizes = scores.sizes

    def matrices(self) -> Sequence[Probabilities]:
        return self._scores.matrices()

    def rows(self, queries: Sequence[Query]) -> list[Rows]:
        keys = [(i, left.tobytes(), anchors.tobytes()) for i, left, anchors in queries]
        asked = zip(keys, queries, strict=True)
        new = {key: query for key, query in asked if key not in self._answers}
        if new:
            answers = self._scores.rows(list(new.values()))
            self._answers.update(zip(new, answers, strict=True))
        return [self._answers[key] for key in keys]

    def merges(self, index: int, threshold: float) -> Merges:
        if index not in self._merges:
            self._merges[index] = self._scores.merges(index, -np.inf)
        return self._merges[index]
