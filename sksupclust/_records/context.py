"""Describe each pair by the other pairs of its two rows.

A better match elsewhere may speak against a pair, and shared matches speak for it.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._records.kernels import context
from sksupclust._records.networks import Inputs
from sksupclust.assign._edge_scores import mirror


class Sample(NamedTuple):
    """Says how the pairs in the clusters around some rows stand for a whole table."""

    is_inner: Mask  # whether a pair touches those rows, and so has all of its context
    n_seen: float  # the number of rows that have about as many pairs as are inner
    n_rows: int  # of the table


class PairGraph(NamedTuple):
    """Sorted pairs of rows, with ``left < right``, and their log-odds."""

    left: Indices
    right: Indices
    log_odds: Floats
    n_rows: int

    def as_edges(self) -> sparse.csr_array:
        """Return the probabilities as a symmetric matrix."""
        return mirror(self.left, self.right, expit(self.log_odds), self.n_rows)


class Contexts:
    """Describes any pairs of a graph, by its log-odds as they were at the start."""

    def __init__(self, graph: PairGraph) -> None:
        edges, shape = graph.as_edges(), (graph.n_rows, 2)
        self._edges = edges.indptr, edges.indices, edges.data
        self._best = np.empty(shape, np.int32), np.zeros(shape, np.float32)
        context.find_best_two(self._edges, *self._best)
        self._ends = graph.left, graph.right

    def describe(self, pair_index: Indices) -> Inputs:
        """Return the contexts of some of the pairs."""
        left, right = (e[pair_index].astype(np.int32, copy=False) for e in self._ends)
        inputs = np.empty((len(left), context.WIDTH), dtype=np.int8)
        marks = np.zeros(len(self._best[0]), dtype=np.float32)
        context.describe(self._edges, *self._best, left, right, marks, inputs)
        return inputs
