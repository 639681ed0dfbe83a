"""The record model of one table: from pairs to log-odds, to their context, to edges.

A whole table, a few rows of a register and a shard on Dask are all scored here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._input.read_set import ReadSet
from sksupclust._records.candidates import Candidates
from sksupclust._records.compare import Name
from sksupclust._records.context import Contexts, PairGraph, Sample
from sksupclust._records.evidence import Evidence
from sksupclust._records.gate import GatedPairs, apply_gate
from sksupclust._records.networks import Inputs, Networks
from sksupclust._records.pretrained import PassWriter
from sksupclust._records.settings import PredictionSettings
from sksupclust._threads import cut, run_all

_CONTEXTS_TO_READ, _PAIRS_PER_TASK = 4000, 2**15


@dataclass(frozen=True)
class TableModel:
    """Scores any pairs of its table alike. It holds no cell, and learns nothing."""

    names: list[Name]  # of the comparisons that the networks read
    settings: PredictionSettings
    networks: Networks
    #: What each pass over the context adds. ``settle`` writes those that are unwritten.
    passes: Sequence[Networks | PassWriter]
    shift: float = 0  # of all log-odds, after the context

    def get_state(self) -> dict[str, Any]:
        """Return a settled model as plain values."""
        passes: Any = self.passes
        return vars(self) | {
            "settings": self.settings._asdict(),
            "networks": self.networks.weights,
            "passes": [networks.weights for networks in passes],
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "TableModel":
        """Undo ``get_state``."""
        parts = {
            "settings": PredictionSettings(**state["settings"]),
            "networks": Networks(state["networks"]),
            "passes": list(map(Networks, state["passes"])),
        }
        return cls(**{**state, **parts})

    def score(self, read: ReadSet, pairs: Candidates) -> PairGraph:
        """Take all steps. Pairs that the set lists itself have no context."""
        log_odds = self.score_pairs(self.gate(Evidence(read, pairs, self.names)))
        graph = PairGraph(pairs.left, pairs.right, log_odds, len(read))
        return self.weigh_context(graph) if read.candidates is None else graph

    def gate(self, evidence: Evidence) -> GatedPairs:
        """Set aside the pairs that are not worth comparing in full."""
        return apply_gate(evidence, self.networks, self.settings)

    def score_pairs(self, gated: GatedPairs) -> Floats:
        """Return the log-odds that each pair's own comparisons give."""
        log_odds = gated.rough_log_odds.copy()
        log_odds[gated.is_open] = gated.evidence.apply(self.networks.predict)
        return log_odds

    def score_inputs(self, inputs: Inputs) -> Floats:
        """Do the same for comparisons that have been made already."""
        return self.networks.predict(inputs)

    def weigh_context(self, graph: PairGraph, wanted: Mask | None = None) -> PairGraph:
        """Correct the ``wanted`` pairs, or all, by the other pairs of their rows."""
        return self.settle(graph, wanted=wanted)[1]

    def settle(
        self, graph: PairGraph, sample: Sample | None = None, wanted: Mask | None = None
    ) -> tuple["TableModel", PairGraph]:
        """Weigh the context of a table, or of a ``sample``, and write the passes."""
        graph, written = graph._replace(log_odds=graph.log_odds.copy()), []
        for step in self.passes:
            is_plausible = graph.log_odds > self.settings.context_floor
            plausible = np.flatnonzero(
                is_plausible if wanted is None else is_plausible & wanted
            )
            contexts = Contexts(graph)
            if isinstance(step, PassWriter):
                step = _write_pass(step, contexts, plausible, graph.n_rows, sample)
            if step is not None:
                written.append(step)
                chunks = [plausible[at] for at in cut(len(plausible), _PAIRS_PER_TASK)]
                correct = partial(_correct, graph.log_odds, contexts, step)
                run_all(correct, chunks, "Weighing pairs")
                del correct
            del contexts  # before the next takes as much memory
        graph.log_odds[:] += np.float32(self.shift)
        return replace(self, passes=written), graph


def _write_pass(
    writer: PassWriter,
    contexts: Contexts,
    plausible: Indices,
    n_rows: int,
    sample: Sample | None,
) -> Any:
    """Return the networks of a pass; ``None`` if the table has no plausible pair."""
    growth = 1.0
    if sample is not None:
        plausible, n_rows = plausible[sample.is_inner[plausible]], sample.n_rows
        growth = n_rows / sample.n_seen
    if not len(plausible):
        return None
    typical = contexts.describe(plausible[:: 1 + len(plausible) // _CONTEXTS_TO_READ])
    return writer.write(typical, len(plausible) * growth, n_rows)


def _correct(
    log_odds: Floats, contexts: Contexts, networks: Networks, pair_index: Indices
) -> None:
    log_odds[pair_index] += networks.predict(contexts.describe(pair_index))
