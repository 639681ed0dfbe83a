"""Correct each pair's log-odds by the other pairs of its two rows.

A better match elsewhere may speak against a pair, and shared matches speak for it.
"""

import numpy as np
from scipy.special import expit

from sksupclust._arrays import Floats, Indices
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
    weights: Weights, left: Indices, right: Indices, odds: Floats, n_rows: int
) -> tuple[Floats, list[Floats]]:
    """Return the log-odds after the pretrained passes, and each pass's networks."""
    odds, written = odds.copy(), []
    for member in list_members(weights, ContextHypernetwork):
        contexts = Contexts(left, right, odds, n_rows)
        if count := len(contexts.plausible):
            some = contexts.plausible[:: 1 + count // _PAIRS_TO_READ]
            sample = contexts.describe(some)
            written.append(write_context_networks(member, sample, count, n_rows))
            contexts.correct(odds, written[-1])
        del contexts  # before the next takes as much memory
    return odds, written
