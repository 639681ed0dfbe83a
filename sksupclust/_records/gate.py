"""Spare a large table's hopeless and sure pairs the comparison of their texts."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from sksupclust._arrays import Mask
from sksupclust._columns.roles import NAME
from sksupclust._records.candidates import Candidates, count_sources
from sksupclust._records.context import PairGraph
from sksupclust._records.evidence import Evidence, find_quick
from sksupclust._records.kernels import rivals
from sksupclust._records.networks import Networks, train_networks
from sksupclust._records.settings import PredictionSettings
from sksupclust._records.table_summary import sample_pairs

_PAIRS_TO_LEARN, _N_STEPS = 16_000, 1000


class GatedPairs(NamedTuple):
    """A table's candidates, of which only the open ones are compared in full."""

    graph: PairGraph  # with rough log-odds
    is_open: Mask
    evidence: Evidence  # of the open pairs


def leave_open(evidence: Evidence) -> GatedPairs:
    """Close no pair."""
    (left, right, *_), read, n_pairs = evidence.pairs, evidence.read, len(evidence)
    log_odds = np.zeros(n_pairs, np.float32)
    sources = read.records.number_sources(read.rows)
    graph = PairGraph(left, right, log_odds, len(read), None, sources)
    return GatedPairs(graph, np.ones(n_pairs, bool), evidence)


def apply_gate(
    evidence: Evidence,
    networks: Networks,
    settings: PredictionSettings,
    *,
    spares_best: bool,
    closes_sure: bool = False,
) -> GatedPairs:
    """Let a network that reads only whole values learn from ``networks``, and judge.

    With ``spares_best``, each row's best pairs stay open, for a second stage to judge.
    """
    if len(evidence) < settings.fewest_gated:
        return leave_open(evidence)
    graph = leave_open(evidence).graph
    chosen, shares = sample_pairs(evidence.pairs, _PAIRS_TO_LEARN)
    inputs, quick = evidence.take(chosen), find_quick(evidence.names)
    chances = expit(networks.predict(inputs))
    inputs = np.ascontiguousarray(inputs[:, quick])
    gate = train_networks(inputs, 0, chances, [shares], _N_STEPS, 0)
    order = (learned := gate.predict(inputs)).argsort()
    lost = (chances * shares)[order].cumsum()
    limit = learned[order[lost.searchsorted(settings.gate_loss * lost[-1])]]
    names = [evidence.names[at] for at in quick]
    log_odds = evidence.narrow(slice(None), names).apply(gate.predict)
    is_open = log_odds > min(limit, settings.gate_limit)
    if closes_sure:
        wrong = ((1 - chances) * shares)[order[::-1]].cumsum()
        n_sure = wrong[:-1].searchsorted(settings.gate_loss * lost[-1])
        is_open &= log_odds < max(learned[order[-1 - n_sure]], settings.gate_ceiling)
    if spares_best:
        is_open |= _find_best(evidence.pairs, graph.sources) | _share_name(evidence)
    graph = graph._replace(log_odds=log_odds)
    return GatedPairs(graph, is_open, evidence.narrow(is_open, evidence.names))


def _find_best(pairs: Candidates, sources: Any) -> Mask:
    """Mark each row's most similar pair, and its best two in each other source."""
    left, right, similarity, best, _ = pairs
    is_best = similarity >= np.minimum(best[left], best[right])
    if n_sources := count_sources(sources):
        tops = np.zeros((len(sources), n_sources, 3), dtype=np.float32)
        rivals.find_best_three(
            left, right, similarity.astype(np.float32), sources, tops
        )
        second = np.minimum(
            tops[left, sources[right], 1], tops[right, sources[left], 1]
        )
        is_best |= (similarity >= second) & (sources[left] != sources[right])
    return is_best


def _share_name(evidence: Evidence) -> Mask:
    """Mark the pairs that agree in their most varied name, whatever else they say."""
    records = evidence.read.records
    for name in [n for n in records.varied[:2] if records.fields[n].role == NAME][:1]:
        values = records.encoded.values[:, list(records.fields).index(name)]
        one, other = (values[end] for end in evidence.positions)
        return (one == other) & (one >= 0)
    return np.zeros(len(evidence), dtype=bool)
