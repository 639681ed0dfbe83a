"""Scores for only some pairs. A pair with no edge is unscored, not unlikely."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sksupclust._arrays import Indices, membership
from sksupclust._threads import count_threads, cut, run_all
from sksupclust.assign._completion import Completion
from sksupclust.assign._linkage import with_counts
from sksupclust.assign._scores import AnchorRows, PairScores, Probabilities, Query, Ties

# Sparse arithmetic drops zeros, and would turn "surely apart" into "unscored".
LEAST_PROBABILITY = 1e-30

_FEWEST_ROWS_PER_TASK = 2**16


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

    def edges(self, index: int) -> sparse.csr_array:
        return self._graphs[index]

    def ties(self, index: int, ids: Indices) -> Ties:
        found = (with_counts(self._graphs[index]) @ membership(ids)).tocoo()
        return Ties(found.row, found.col, found.data.real / found.data.imag)

    def matrices(self) -> list[Probabilities]:
        return [
            self._completions[index].rows(np.arange(size))
            for index, size in enumerate(self.sizes)
        ]

    def rows(self, queries: Sequence[Query]) -> list[AnchorRows]:
        return [
            AnchorRows(anchors, self._completions[index].rows(left[anchors])[:, left])
            for index, left, anchors in queries
        ]

    @cached_property
    def _completions(self) -> list[Completion]:
        return [Completion(graph) for graph in self._graphs]


def average_directions(scores: sparse.csr_array) -> sparse.csr_array:
    """Make scores symmetric: a pair scored both ways gets the mean."""
    totals = with_counts(scores)
    totals = totals + totals.T
    means = np.maximum(totals.data.real / totals.data.imag, LEAST_PROBABILITY)
    return sparse.csr_array((means, totals.indices, totals.indptr), totals.shape)


def mirror(left: Any, right: Any, scores: Any, n: int) -> sparse.csr_array:
    """Make a symmetric matrix of sorted pairs, each with the lower position first."""
    from sksupclust._kernels.linkage import mirror_edges  # which loads numba

    left, right = (end.astype(np.int32, copy=False) for end in (left, right))
    sizes = np.bincount(left, minlength=n) + np.bincount(right, minlength=n)
    starts = np.append(0, sizes.cumsum()).astype(np.int32)
    columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    scores = np.maximum(scores, LEAST_PROBABILITY, dtype=np.float32)
    ends = starts.copy()
    run_all(
        lambda rows: mirror_edges(
            left, right, scores, (rows.start, rows.stop), ends, columns, values
        ),
        cut(n, max(1 + n // count_threads(), _FEWEST_ROWS_PER_TASK)),
    )
    return sparse.csr_array((values, columns, starts), (n, n))
