"""Spare a large table's hopeless pairs the comparison of their texts."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from sksupclust._arrays import Floats, Mask
from sksupclust._records.evidence import Evidence, find_quick
from sksupclust._records.networks import Networks, train_networks
from sksupclust._records.settings import PredictionSettings
from sksupclust._records.table_summary import sample_pairs

_PAIRS_TO_LEARN, _N_STEPS = 16_000, 1000


class GatedPairs(NamedTuple):
    """A table's candidates, of which only the open ones are compared in full."""

    rough_log_odds: Floats
    is_open: Mask
    evidence: Evidence  # of the open pairs


def apply_gate(
    evidence: Evidence, networks: Networks, settings: PredictionSettings
) -> GatedPairs:
    """Let a network that reads only whole values learn from ``networks``, and judge."""
    if (n_pairs := len(evidence)) < settings.fewest_gated:
        return GatedPairs(
            np.zeros(n_pairs, np.float32), np.ones(n_pairs, bool), evidence
        )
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
    return GatedPairs(log_odds, is_open, evidence.narrow(is_open, evidence.names))
