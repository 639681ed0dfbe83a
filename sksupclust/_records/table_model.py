"""The record model of one table: from pairs to log-odds, to their context, to edges.

A whole table, a few rows of a register and a shard on Dask are all scored here.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._input.read_set import ReadSet
from sksupclust._records.candidates import Candidates
from sksupclust._records.compare import Name
from sksupclust._records.context import CLOSED, Contexts, PairGraph, Sample
from sksupclust._records.evidence import Evidence
from sksupclust._records.far_pairs import draw_far_pairs
from sksupclust._records.gate import GatedPairs, apply_gate, leave_open
from sksupclust._records.networks import Inputs, Networks
from sksupclust._records.posterior import HOPELESS, Posterior, describe_for_answers
from sksupclust._records.pretrained import PassWriter
from sksupclust._records.refinement import N_CODES, Refinement, Standing
from sksupclust._records.role_features import RoleFeatures, measure_agreement
from sksupclust._records.settings import PredictionSettings
from sksupclust._threads import cut, run_all

_CONTEXTS_TO_READ, _PAIRS_PER_TASK = 4000, 2**13


@dataclass(frozen=True)
class TableModel:
    """Scores any pairs of its table alike. It holds no cell, and learns nothing."""

    names: list[Name]  # of the comparisons that the networks read
    settings: PredictionSettings
    networks: Networks
    #: What each pass over the context adds. ``settle`` writes those that are unwritten.
    passes: Sequence[Networks | PassWriter]
    shift: float = 0  # of all log-odds, after the context
    refinement: Refinement | None = None
    #: What answers taught, or may; and the columns that it has a term for.
    posterior: Posterior | None = None
    columns: Sequence[Any] = ()

    def get_state(self) -> dict[str, Any]:
        """Return a settled model as plain values."""
        passes: Any = self.passes
        return vars(self) | {
            "settings": self.settings._asdict(),
            "networks": self.networks.weights,
            "passes": [networks.weights for networks in passes],
            "refinement": self.refinement and self.refinement.get_state(),
            "posterior": self.posterior and self.posterior._asdict(),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "TableModel":
        """Undo ``get_state``."""
        refinement, posterior = state["refinement"], state["posterior"]
        parts = {
            "settings": PredictionSettings(**state["settings"]),
            "networks": Networks(state["networks"]),
            "passes": list(map(Networks, state["passes"])),
            "refinement": refinement and Refinement.from_state(refinement),
            "posterior": posterior and Posterior(**posterior),
        }
        return cls(**{**state, **parts})

    @property
    def n_codes(self) -> int:
        """The width of a graph's ``codes``."""
        if self.posterior is None:
            return 0
        return len(self.columns) + (N_CODES if self.refinement else 0) + 1

    def score(self, read: ReadSet, pairs: Candidates) -> PairGraph:
        """Take the steps up to ``conclude``."""
        gated = self.gate(Evidence(read, pairs, self.names))
        return self.settle(self.score_pairs(gated))[1]

    def score_alone(self, read: ReadSet, pairs: Candidates) -> Floats:
        """Return the log-odds of pairs that have no context, by their cells alone."""
        graph = self.score_pairs(leave_open(Evidence(read, pairs, self.names)))
        if self.posterior is None:
            return graph.log_odds
        features = self.describe(graph, np.arange(len(graph.left)))
        return self.posterior.moments(graph.log_odds, features)[0]

    def gate(self, evidence: Evidence, *, is_final: bool = False) -> GatedPairs:
        """Set aside the pairs that are not worth comparing in full.

        Those include the sure matches, if the networks will adapt no further.
        """
        return apply_gate(
            evidence,
            self.networks,
            self.settings,
            spares_best=self.refinement is not None,
            closes_sure=is_final and self.posterior is None,
        )

    def score_pairs(self, gated: GatedPairs) -> PairGraph:
        """Return the log-odds that each pair's own comparisons give, and its codes."""
        graph, is_open, evidence = gated
        open_pairs, log_odds = np.flatnonzero(is_open), graph.log_odds.copy()
        codes = np.zeros((len(log_odds), self.n_codes), dtype=np.int8)
        codes[~is_open, -1:] = CLOSED
        by_role = self.refinement and RoleFeatures(evidence.read.records, self.names)

        def store(chunk: slice, inputs: Inputs) -> None:
            rows, first = open_pairs[chunk], len(self.columns)
            log_odds[rows] = scored = self.networks.predict(inputs)
            if self.columns:
                codes[rows, :first] = measure_agreement(
                    inputs, self.names, self.columns
                )
            if self.refinement and by_role:
                left, right = (end[chunk] for end in evidence.positions)
                features = by_role.describe(inputs, left, right, scored)
                codes[rows, first:] = self.refinement.encode(features)

        evidence.visit(store)
        return graph._replace(log_odds=log_odds, codes=codes)

    def settle(
        self, graph: PairGraph, sample: Sample | None = None, wanted: Mask | None = None
    ) -> tuple["TableModel", PairGraph]:
        """Correct the ``wanted`` pairs, or all, by the other pairs of their rows.

        What has not yet read the table reads this graph, which may be a ``sample``.
        Return the model as it is then.
        """
        graph, written = graph._replace(log_odds=graph.log_odds.copy()), []
        is_wanted = True if wanted is None else wanted
        for step in self.passes:
            is_plausible = graph.log_odds > self.settings.context_floor
            plausible = np.flatnonzero(is_plausible & is_wanted)
            contexts = Contexts(graph)
            if isinstance(step, PassWriter):
                step = _write_pass(step, contexts, plausible, graph.n_rows, sample)
                step = step and step * self.settings.context_trust
            if step is not None:
                written.append(step)
                _in_chunks(partial(_correct, graph.log_odds, contexts, step), plausible)
            del contexts  # before the next takes as much memory
        if (refinement := self.refinement) is not None:
            standing = Standing(graph, refinement.n_sources)
            refinement = refinement.read_table(standing, sample)
            open_pairs = np.flatnonzero(graph.is_open & is_wanted)
            _in_chunks(partial(refinement.correct, standing), open_pairs)
            refinement = refinement.judge_sources(graph, sample)
        graph.log_odds[slice(None) if wanted is None else wanted] += np.float32(
            self.shift
        )
        return replace(self, passes=written, refinement=refinement), graph

    def add_far_pairs(
        self,
        graph: PairGraph,
        compare: Callable[[Indices, Indices], Evidence],
        is_at_hand: Mask | None = None,
    ) -> PairGraph:
        """Score pairs from across each large cluster, which candidates never are.

        Rows that are each a little like their neighbours then make no giant cluster.
        """
        for number in range(self.settings.far_rounds):
            left, right = draw_far_pairs(
                graph, self.conclude, self.settings, number, is_at_hand
            )
            if not len(left):
                break
            far = self.score_pairs(self.gate(compare(left, right)))
            far = far._replace(left=left, right=right)
            is_near = np.isin(np.arange(graph.n_rows), np.r_[left, right])
            around, is_far = graph.take(
                is_near[graph.left] | is_near[graph.right]
            ).join(far)
            graph = graph.join(self.settle(around, wanted=is_far)[1].take(is_far))[0]
            is_at_hand = is_near  # since no other cluster has changed
        return graph

    def conclude(self, graph: PairGraph) -> PairGraph:
        """Average each pair's probability over the models that fit the answers."""
        if self.posterior is None:
            return graph
        mean, covariance = self.posterior
        posterior = Posterior(mean, self.settings.averaged_share * covariance)
        log_odds = graph.log_odds.copy()

        def average(pair_index: Indices) -> None:
            features = self.describe(graph, pair_index)
            log_odds[pair_index] = posterior.average(log_odds[pair_index], features)

        _in_chunks(average, np.flatnonzero(graph.is_open & (log_odds > HOPELESS)))
        return graph._replace(log_odds=log_odds)

    def describe(self, graph: PairGraph, pair_index: Indices) -> Floats:
        """Return what the posterior reads of some pairs, before ``conclude``."""
        pairs = graph.take(pair_index)
        return describe_for_answers(
            pairs, len(self.columns), self.refinement is not None
        )

    def judge_copies(self, together: Floats, sources: Indices) -> Floats:
        """Part the doubtful copies in a source that does not repeat itself."""
        if self.refinement is None or self.refinement.repeats is None:
            return together
        return np.where((together < 1) & ~self.refinement.repeats[sources], 0, together)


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


def _in_chunks(work: Callable[[Indices], None], pair_index: Indices) -> None:
    chunks = [pair_index[chunk] for chunk in cut(len(pair_index), _PAIRS_PER_TASK)]
    run_all(work, chunks, "Weighing pairs")
