"""Fit a linear correction to log-odds, which a few labels move only a little."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._kernels.network import INPUT_SCALE
from sksupclust._records.networks import Inputs, Networks

#: The prior's standard deviation for the weight of a comparison, and for the bias.
SPREAD, _BIAS_SPREAD = 0.7, 2.5
_WRONG_SHARE = 0.02  # of the labels, so that one slip cannot bend the model
_SHARES = 1e-9, _WRONG_SHARE
_TAIL = 1.0  # standard deviations, past which the prior gives way more easily
_MOST_VALUES = 2**20
_SURE = 2.0, 5.0  # log-odds, between which a contradiction becomes a full surprise
_N_SURE_PAIRS, _MOST_SURPRISES = 400, 10
#: The weight of the sample for each surprise: of pairs apart, and of matches. There
#: are far more of the former, so a small share of them gone wrong does more harm.
_PER_SURPRISE, _PER_CONFIRMATION = (20, 1.5), 7
_HOPELESS, _MOST_EXCEPTIONS = -7, 15  # log-odds; and matches below those


def find_exceptions(log_odds: Floats, same: Any) -> Mask:
    """Mark the matches that have nothing in common, unless they are many.

    Their user knows what the table does not say, such as that a name has changed.
    """
    is_hopeless = (same == 1) & (log_odds < _HOPELESS)
    return is_hopeless & (is_hopeless.sum() <= _MOST_EXCEPTIONS)


def sample_sure_pairs(
    log_odds: Floats, judged: Indices, same: Any, weights: Any
) -> tuple[Indices, Floats]:
    """Return some unjudged pairs of which the model is sure, and a weight for each.

    They are to keep their odds. Or else one answer against a sure pair, which is mostly
    an exception, would be most simply explained by all such pairs being wrong.
    """
    samples = []
    for side, weight in zip((-1, 1), _PER_SURPRISE, strict=True):
        sureness = weights * np.interp(side * log_odds[judged], _SURE, (0, 1))
        surprises = min(sureness @ (same == (side < 0)), _MOST_SURPRISES)
        # An answer that confirms a sure pair does the sample's job, and better.
        total = weight * surprises - _PER_CONFIRMATION * sureness @ (same == (side > 0))
        sure = np.setdiff1d(np.flatnonzero(side * log_odds > _SURE[0]), judged, True)
        sure = sure[:: 1 + len(sure) // _N_SURE_PAIRS] if total > 0 else sure[:0]
        samples.append((sure, np.full(len(sure), total / max(len(sure), 1))))
    positions, shares = map(np.concatenate, zip(*samples, strict=True))
    return positions, shares


def fit_correction(
    inputs: Inputs, log_odds: Floats, targets: Any, weights: Floats, spread: float
) -> Networks:
    """Return networks that give what to add to the log-odds.

    They are the most probable logistic regression, under a prior of no change whose
    standard deviation for each input is ``spread``.
    """
    step = 1 + inputs.size // _MOST_VALUES
    inputs, log_odds, targets = inputs[::step], log_odds[::step], targets[::step]
    weights = weights[::step] * step
    # Around the doubtful pairs, so that the bias alone moves the boundary.
    doubt = weights * (expit(log_odds) * expit(-log_odds) + 1e-3)
    centre = doubt @ inputs / (doubt.sum() + 1e-9)
    features = scale_to_prior(inputs, centre, spread)

    def measure_loss(theta: Floats, wrong_share: float) -> tuple[float, Floats]:
        chance = expit(log_odds + features @ theta)
        yes = wrong_share + (1 - 2 * wrong_share) * chance
        loss = -weights @ (targets * np.log(yes) + (1 - targets) * np.log1p(-yes))
        slopes = (1 - 2 * wrong_share) * chance * (1 - chance) / (yes * (1 - yes))
        gradient = (weights * (yes - targets) * slopes) @ features
        prior = np.sqrt(_TAIL**2 + theta**2)
        return loss + _TAIL * prior.sum(), gradient + _TAIL * theta / prior

    theta = np.zeros(features.shape[1])
    # Trusting first, or labels that contradict a sure model would all pass for slips.
    for share in _SHARES:
        theta = minimize(measure_loss, theta, share, "L-BFGS-B", jac=True).x
    # Two rectified units of opposite signs pass any number on.
    of_inputs, signs = theta[:-1] * spread, np.array([1.0, -1.0])
    bias = theta[-1] * _BIAS_SPREAD - centre @ of_inputs * INPUT_SCALE
    return Networks.of_layer(np.outer(of_inputs, signs), 0 * signs, signs, bias)


def scale_to_prior(inputs: Inputs, centre: Floats, spread: float) -> Floats:
    """Return features whose weights have a standard normal prior; the bias is last."""
    values = (inputs - centre) * (spread * float(INPUT_SCALE))
    return np.c_[values, np.full(len(inputs), _BIAS_SPREAD)]
