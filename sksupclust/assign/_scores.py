"""The interface between whatever scores pairs and the assigners."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sksupclust._arrays import Indices, membership

Probabilities = NDArray[np.floating[Any]]


class Query(NamedTuple):
    """Ask which of the elements ``left`` in one set belong with each anchor."""

    set_index: int
    left: Indices
    anchors: Indices  # positions in ``left``


class AnchorRows(NamedTuple):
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

    def with_own_cluster(self, ids: Indices, missing: float) -> Probabilities:
        """Return each element's tie with its own cluster."""
        own = self.cluster == ids[self.element]
        strength = np.full(len(ids), missing, dtype=float)
        strength[self.element[own]] = self.strength[own]
        return strength

    def between_clusters(self, ids: Indices) -> dict[tuple[int, int], float]:
        """Map pairs of clusters to the mean tie between them."""
        ties = self.where(self.cluster != ids[self.element])
        pairs = np.sort([ties.cluster, ids[ties.element]], axis=0)
        # The imaginary part counts the terms of each sum.
        totals = sparse.coo_array(
            (ties.strength + 1j, pairs), shape=(ids.max() + 1,) * 2
        )
        totals.sum_duplicates()
        means = totals.data.real / totals.data.imag
        keys = zip(totals.row.tolist(), totals.col.tolist(), strict=True)
        return dict(zip(keys, means.tolist(), strict=True))

    def where(self, kept: NDArray[np.bool_]) -> "Ties":
        """Return some of the entries."""
        return Ties(self.element[kept], self.cluster[kept], self.strength[kept])


#: Relates a set's rows to any partition of them.
Tie = Callable[[Indices], Ties]


class PairScores(ABC):
    """Same-cluster probabilities for a batch of non-empty sets, computed on demand.

    An assigner asks for the shape that suits it. Each shape follows from the matrix,
    and a scorer that answers by rows or by edges overrides those it can do without.
    """

    sizes: Sequence[int]
    #: Where assigners may keep what they derive, if several will read these scores.
    cache: dict[Any, Any] | None = None

    @abstractmethod
    def matrices(self) -> Sequence[Probabilities]:
        """Return a symmetric matrix with a unit diagonal for each set; read-only."""

    def edges(self, index: int) -> sparse.csr_array | None:
        """Return a set's scored pairs, or ``None`` if all of its pairs are scored."""
        return None

    def affinities(self) -> Sequence[Probabilities | sparse.csr_array]:
        """Return the pairs that were scored, for the user."""
        return self.matrices()

    def look_up(self, index: int, left: Indices, right: Indices) -> Probabilities:
        """Return the probabilities of some pairs; NaN for those that are unscored."""
        if (edges := self.edges(index)) is None:
            return self.matrices()[index][left, right]
        found = edges[left, right] if len(left) else np.empty(0)
        return np.where(found > 0, found, np.nan)

    def rows(self, queries: Sequence[Query]) -> list[AnchorRows]:
        """Answer the queries together."""
        matrices = self.matrices()
        return [
            AnchorRows(anchors, matrices[index][left[anchors]][:, left])
            for index, left, anchors in queries
        ]

    def partition_by_sample(
        self, index: int, partition: Callable[["PairScores"], Indices]
    ) -> Indices | None:
        """Extend a sample's clusters, each named by a member, to a very large set."""
        return None

    def cluster_levels(self, index: int) -> Probabilities | None:
        """Estimate the probability at which each element is in more than background.

        Only a scorer that has learned from background, and whose rows are dear, does.
        """
        return None

    def anchor_rows(self, index: int, anchors: Indices) -> Probabilities:
        """Return the rows of exactly these anchors, over a whole set."""
        everything = np.arange(self.sizes[index])
        return self.rows([Query(index, everything, anchors)])[0].probabilities

    def ties(self, index: int, ids: Indices) -> Ties:
        """Relate a set's elements to the clusters ``ids``, numbered from 0."""
        totals = (membership(ids).T @ self.matrices()[index]).T
        counts = np.tile(np.bincount(ids).astype(np.int32), (len(ids), 1))
        own = np.arange(len(ids)), ids
        totals[own] -= 1
        counts[own] -= 1
        found = counts.nonzero()
        return Ties(found[0], found[1], (totals[found] / counts[found]).clip(0, 1))


class MatrixScores(PairScores):
    """Scores that are already in matrices."""

    def __init__(self, matrices: Sequence[Probabilities]) -> None:
        self._matrices = matrices
        self.sizes = [len(matrix) for matrix in matrices]

    def matrices(self) -> Sequence[Probabilities]:
        return self._matrices


class CachedScores(PairScores):
    """Scores that compute nothing twice, for trying many assigners on one batch."""

    def __init__(self, scores: PairScores) -> None:
        self._scores = scores
        self._rows: dict[tuple[int, bytes, bytes], AnchorRows] = {}
        self._cluster_levels = cache(scores.cluster_levels)
        self.sizes = scores.sizes
        self.cache = {}

    def matrices(self) -> Sequence[Probabilities]:
        return self._scores.matrices()

    def edges(self, index: int) -> sparse.csr_array | None:
        return self._scores.edges(index)

    def anchor_rows(self, index: int, anchors: Indices) -> Probabilities:
        return self._scores.anchor_rows(index, anchors)

    def cluster_levels(self, index: int) -> Probabilities | None:
        return self._cluster_levels(index)

    def ties(self, index: int, ids: Indices) -> Ties:
        return self._scores.ties(index, ids)

    def rows(self, queries: Sequence[Query]) -> list[AnchorRows]:
        keys = [(i, left.tobytes(), anchors.tobytes()) for i, left, anchors in queries]
        asked = zip(keys, queries, strict=True)
        new = {key: query for key, query in asked if key not in self._rows}
        if new:
            answers = self._scores.rows(list(new.values()))
            self._rows.update(zip(new, answers, strict=True))
        return [self._rows[key] for key in keys]
