"""Describe each pair by the other pairs of its two rows.

A better match elsewhere may speak against a pair, and shared matches speak for it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._records.kernels import context
from sksupclust._records.networks import Inputs
from sksupclust._threads import once_per_thread
from sksupclust.assign._edge_scores import mirror

CLOSED = -1


class Sample(NamedTuple):
    """Says how the pairs in the clusters around some rows stand for a whole table."""

    is_inner: Mask  # whether a pair touches those rows, and so has all of its context
    n_seen: float  # the number of rows that have about as many pairs as are inner
    n_rows: int  # of the table
    is_seed: Mask | slice = slice(None)  # marks those rows


class PairGraph(NamedTuple):
    """Sorted pairs of rows, with ``left < right``, and their log-odds."""

    left: Indices
    right: Indices
    log_odds: Floats
    n_rows: int
    #: A few bytes on each pair: how each column agrees, what the second stage made of
    #: it, and last its likeness, or ``CLOSED`` if the gate closed it.
    codes: Inputs | None = None
    sources: NDArray[np.int32] | None = None  # of each row

    @property
    def is_open(self) -> Mask:
        """Whether each pair was compared in full."""
        assert self.codes is not None
        return self.codes[:, -1] != CLOSED

    @property
    def keys(self) -> Indices:
        """One number for each pair, in their order."""
        return self.left.astype(np.int64) * self.n_rows + self.right

    def take(self, pairs: Mask | Indices) -> "PairGraph":
        """Return some of the pairs, among the same rows."""
        left, right = self.left[pairs], self.right[pairs]
        log_odds = self.log_odds[pairs]
        codes = None if self.codes is None else self.codes[pairs]
        return self._replace(left=left, right=right, log_odds=log_odds, codes=codes)

    def join(self, more: "PairGraph") -> tuple["PairGraph", Mask]:
        """Add further pairs of these rows, and mark them."""
        at = self.keys.searchsorted(more._replace(n_rows=self.n_rows).keys)
        parts = {
            name: np.insert(getattr(self, name), at, getattr(more, name), axis=0)
            for name in ("left", "right", "log_odds", "codes")
        }
        return self._replace(**parts), np.insert(
            np.zeros(len(self.left), bool), at, True
        )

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
        self._marks = once_per_thread(partial(np.zeros, graph.n_rows, np.float32))

    def describe(self, pair_index: Indices) -> Inputs:
        """Return the contexts of some of the pairs."""
        left, right = (e[pair_index].astype(np.int32, copy=False) for e in self._ends)
        inputs = np.empty((len(left), context.WIDTH), dtype=np.int8)
        context.describe(self._edges, *self._best, left, right, self._marks(), inputs)
        return inputs
