"""Correct each pair's log-odds by the other pairs of its two rows.

A better match elsewhere may speak against a pair, and shared matches speak for it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._kernels import context, network
from sksupclust._matching.hypernetwork import ContextHypernetwork
from sksupclust._matching.network import Inputs
from sksupclust._matching.pretrained import (
    Weights,
    list_members,
    write_context_networks,
)
from sksupclust._threads import cut, run_all
from sksupclust.assign._edge_scores import mirror

_PLAUSIBLE = -6  # log-odds; no context brings a lower pair back
_PAIRS_TO_READ, _PAIRS_PER_TASK = 4000, 2**15


class Sample(NamedTuple):
    """The sorted pairs in the clusters around some rows of a table."""

    left: Indices
    right: Indices
    is_inner: Mask  # whether a pair touches those rows, and so has all of its context
    n_seen: float  # the number of rows that have about as many pairs as are inner
    n_rows: int  # of the table


class Contexts:
    """Describes any of a table's sorted pairs, and corrects the plausible ones."""

    def __init__(
        self, left: Indices, right: Indices, odds: Floats, n_rows: int
    ) -> None:
        graph = mirror(left, right, expit(odds), n_rows)
        self._graph = graph.indptr, graph.indices, graph.data
        self._best = np.empty((n_rows, 2), np.int32), np.zeros((n_rows, 2), np.float32)
        context.find_best_two(self._graph, *self._best)
        self._ends, self.plausible = (left, right), np.flatnonzero(odds > _PLAUSIBLE)

    def describe(self, chosen: Indices) -> Inputs:
        """Return the contexts of some of the pairs."""
        left, right = (end[chosen].astype(np.int32, copy=False) for end in self._ends)
        out = np.empty((len(left), context.WIDTH), dtype=np.int8)
        marks = np.zeros(len(self._best[0]), dtype=np.float32)
        context.describe(self._graph, *self._best, left, right, marks, out)
        return out

    def correct(self, odds: Floats, networks: Floats) -> None:
        """Add the outputs of some networks to those log-odds, in place."""

        def work(some: slice) -> None:
            change = np.empty(some.stop - some.start, dtype=np.float32)
            network.predict(self.describe(self.plausible[some]), networks, change)
            odds[self.plausible[some]] += change

        run_all(work, cut(len(self.plausible), _PAIRS_PER_TASK), "Weighing pairs")


def weigh_context(
    weights: Weights,
    left: Indices,
    right: Indices,
    odds: Floats,
    n_rows: int,
    sample: Sample | None = None,
) -> tuple[Floats, list[Floats]]:
    """Return the log-odds after the pretrained passes, and each pass's networks.

    If the pairs are a ``sample``, the networks are written for its whole table.
    """
    odds, written = odds.copy(), []
    for member in list_members(weights, ContextHypernetwork):
        contexts = Contexts(left, right, odds, n_rows)
        typical, n_whole, growth = contexts.plausible, n_rows, 1.0
        if sample is not None:
            typical, n_whole = typical[sample.is_inner[typical]], sample.n_rows
            growth = n_whole / sample.n_seen
        if count := len(typical):
            some = contexts.describe(typical[:: 1 + count // _PAIRS_TO_READ])
            written.append(
                write_context_networks(member, some, count * growth, n_whole)
            )
            contexts.correct(odds, written[-1])
        del contexts  # before the next takes as much memory
    return odds, written
