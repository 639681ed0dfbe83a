"""Spare a large table's hopeless pairs the comparison of their texts."""

import numpy as np
from scipy.special import expit

from sksupclust._arrays import Floats, Mask
from sksupclust._matching.evidence import Evidence, find_quick
from sksupclust._matching.network import predict, train_networks
from sksupclust._matching.table_summary import sample_pairs

_FEWEST_GATED = 100_000  # pairs; fewer take no time anyway
_PAIRS_TO_LEARN, _N_STEPS = 16_000, 1000
_LOST_SHARE, _HIGHEST_LIMIT = 0.002, -5.0  # of the matches; and as log-odds


def apply_gate(evidence: Evidence, networks: Floats) -> tuple[Floats, Mask, Evidence]:
    """Return rough log-odds, the pairs that they leave open, and those pairs' evidence.

    A network that reads only whole values learns from ``networks`` on a sample.
    """
    if len(evidence) < _FEWEST_GATED:
        return (
            np.zeros(len(evidence), np.float32),
            np.ones(len(evidence), bool),
            evidence,
        )
    chosen, shares = sample_pairs(evidence.pairs, _PAIRS_TO_LEARN)
    inputs, quick = evidence.take(chosen), find_quick(evidence.names)
    chances = expit(predict(networks, inputs))
    inputs = np.ascontiguousarray(inputs[:, quick])
    gate = train_networks(inputs, 0, chances, [shares], _N_STEPS, 0)
    order = (found := predict(gate, inputs)).argsort()
    lost = (chances * shares)[order].cumsum()
    limit = found[order[lost.searchsorted(_LOST_SHARE * lost[-1])]]
    names = [evidence.names[at] for at in quick]
    odds = evidence.narrow(slice(None), names).score(gate)
    is_open = odds > min(limit, _HIGHEST_LIMIT)
    return odds, is_open, evidence.narrow(is_open, evidence.names)
