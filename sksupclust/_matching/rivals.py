"""Correct a pair's log-odds by the best other match that each of its rows has.

Where each thing has one record in a source, a better match elsewhere speaks against a
pair. Where clusters are large it does not, so the labels decide.
"""

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from sksupclust._arrays import Floats, Indices

#: The weights, then the intercept, of a correction that changes nothing.
UNCHANGED: Floats = np.zeros(6)

_SURE = 10  # log-odds; more make no difference
_FEWEST_OF_A_KIND = 30


def describe_rivals(left: Indices, right: Indices, odds: Floats) -> Floats:
    """Return each pair's own log-odds, and how its weaker and stronger rival stand."""
    ends, own = np.concatenate([left, right]), np.tile(odds, 2)
    best, second = np.full((2, ends.max(initial=0) + 1), -_SURE, dtype=odds.dtype)
    np.maximum.at(best, ends, own)
    is_best = own >= best[ends]
    np.maximum.at(second, ends[~is_best], own[~is_best])
    one, other = np.where(is_best, second[ends], best[ends]).reshape(2, -1)
    rivals = np.array([np.minimum(one, other), np.maximum(one, other)])
    return np.vstack([odds.clip(-_SURE, _SURE), expit(rivals), expit(rivals - odds)]).T


def fit_rivals(described: Floats, targets: Indices) -> Floats:
    """Fit the correction to pairs that were scored by networks which never met them."""
    if min((targets == 0).sum(), (targets == 1).sum()) < _FEWEST_OF_A_KIND:
        return UNCHANGED
    model = LogisticRegression(C=3, solver="newton-cholesky")
    model.fit(described.astype(np.float64), targets)
    return np.r_[model.coef_[0] - np.eye(5)[0], model.intercept_]


def correct(weights: Floats, left: Indices, right: Indices, odds: Floats) -> Floats:
    """Return the corrected log-odds."""
    change = np.einsum("ij,j->i", describe_rivals(left, right, odds), weights[:-1])
    return (odds + change + weights[-1]).astype(np.float32)
