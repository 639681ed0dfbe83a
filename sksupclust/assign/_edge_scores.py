"""Scores for only some pairs. A pair with no edge is unscored, not unlikely."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from sksupclust.assign._linkage import Indices, Merges, link_edges, with_counts
from sksupclust.assign._scores import (
    PairScores,
    Probabilities,
    Query,
    Rows,
    Ties,
    membership,
)

# Sparse arithmetic drops zeros, and would turn "surely apart" into "unscored".
_LEAST_PROBABILITY = 1e-30


class EdgeScores(PairScores):
    """Scores on the edges of symmetric sparse matrices with no diagonal.

    Where a whole row is needed, an unscored pair gets the level at which average
    linkage over the edges joins its two elements.
    """

    def __init__(self, graphs: Sequence[sparse.csr_array]) -> None:
        self._graphs = graphs
        self.sizes = [graph.shape[0] for graph in graphs]

    def affinities(self) -> list[sparse.csr_array]:
        return [
            graph + sparse.eye_array(graph.shape[0], dtype=graph.dtype, format="csr")
            for graph in self._graphs
        ]

    def merges(self, index: int, threshold: float) -> Merges:
        return link_edges(self._graphs[index], threshold)

    def ties(self, index: int, ids: Indices) -> Ties:
        found = (with_counts(self._graphs[index]) @ membership(ids)).tocoo()
        return Ties(found.row, found.col, found.data.real / found.data.imag)

    def matrices(self) -> list[Probabilities]:
        return [
            self._complete(index, np.arange(size))
            for index, size in enumerate(self.sizes)
        ]

    def rows(self, queries: Sequence[Query]) -> list[Rows]:
        return [
            Rows(anchors, self._complete(index, left[anchors])[:, left])
            for index, left, anchors in queries
        ]

    def _complete(self, index: int, anchors: Indices) -> Probabilities:
        graph, (position, gaps) = self._graphs[index], self._dendrograms[index]
        rows = np.empty((len(anchors), len(position)), dtype=graph.dtype)
        for row, anchor in zip(rows, anchors, strict=True):
            before = np.minimum.accumulate(gaps[: position[anchor]][::-1])[::-1]
            after = np.minimum.accumulate(gaps[position[anchor] :])
            row[:] = np.concatenate([before, [1], after])[position]
            scored = slice(graph.indptr[anchor], graph.indptr[anchor + 1])
            row[graph.indices[scored]] = graph.data[scored]
        return rows

    @cached_property
    def _dendrograms(self) -> list[tuple[Indices, Probabilities]]:
        return [
            _line_up(size, self.merges(index, -np.inf))
            for index, size in enumerate(self.sizes)
        ]


def average_directions(scores: sparse.csr_array) -> sparse.csr_array:
    """Make scores symmetric: a pair scored both ways gets the mean."""
    totals = with_counts(scores)
    totals = totals + totals.T
    means = np.maximum(totals.data.real / totals.data.imag, _LEAST_PROBABILITY)
    return sparse.csr_array((means, totals.indices, totals.indptr), totals.shape)


def _line_up(n: int, merges: Merges) -> tuple[Indices, Probabilities]:
    """Return each element's place in the dendrogram, and the levels between places."""
    line_of = [[element] for element in range(n)]
    gap_before = np.zeros(n)
    for left, right, level in zip(*(part.tolist() for part in merges), strict=True):
        short, long = sorted((line_of[left], line_of[right]), key=len)
        gap_before[short[0]] = level
        long += short
        for element in short:
            line_of[element] = long
    order = np.concatenate([line for i, line in enumerate(line_of) if line[0] == i])
    return order.argsort(), gap_before[order[1:]]
