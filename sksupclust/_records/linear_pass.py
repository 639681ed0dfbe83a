"""Fit a linear pass over the context to many labels."""

from typing import Any

import numpy as np
from scipy.special import expit

from sksupclust._arrays import Floats
from sksupclust._kernels.network import INPUT_SCALE
from sksupclust._records.networks import Inputs, Networks
from sksupclust._records.posterior import Posterior
from sksupclust._records.table_summary import draw_by_priority

_SPREAD, _BIAS_SPREAD = 0.4, 2.5  # the prior's standard deviations
_MOST_PAIRS = 4000


def fit_linear_pass(
    inputs: Inputs, log_odds: Floats, same: Any, weight: float
) -> Networks:
    """Return networks that give what to add to the log-odds.

    Each pair counts as ``weight`` answers, against a prior of no change.
    """
    doubt = expit(log_odds) * expit(-log_odds) + 1e-3
    # Around the doubtful pairs, so that the bias alone moves the boundary.
    centre = doubt @ inputs / (doubt.sum() + 1e-9)
    rates = 0.02 + expit(np.where(same, 3 - log_odds, 3 + log_odds))
    drawn, shares = draw_by_priority(
        rates, _MOST_PAIRS, np.random.default_rng(0).random(len(rates))
    )
    features = np.c_[(inputs[drawn] - centre) * INPUT_SCALE, np.ones(len(drawn))]
    variances = np.r_[[_SPREAD**2] * inputs.shape[1], _BIAS_SPREAD**2]
    prior = Posterior(0 * variances, np.diag(variances))
    theta = prior.update(log_odds[drawn], features, same[drawn], weight * shares).mean
    # Two rectified units of opposite signs pass any number on.
    signs, bias = np.array([1.0, -1.0]), theta[-1] - centre @ theta[:-1] * INPUT_SCALE
    return Networks.of_layer(np.outer(theta[:-1], signs), 0 * signs, signs, bias)
