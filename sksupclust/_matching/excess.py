"""Doubt the kinds of match that a table has far more of than training had.

Where no two people in training shared a name, the model takes a name for proof. In a
table of namesakes, most of its matches then disagree on the birthday, as the true ones
never did. The matches beyond training's number, and least like its own, must be false.
A table with no more matches than that, however unlike, is only dirtier.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, log_expit
from sklearn.linear_model import LogisticRegression

from sksupclust._arrays import Floats, Indices, components
from sksupclust._matching.compare import Name
from sksupclust._matching.evidence import find_gap_columns
from sksupclust._matching.network import Inputs

_PLAUSIBLE = -3  # log-odds
_FEWEST_PAIRS, _MOST_PAIRS = 20, 3000
_LARGE = 50  # rows of a cluster
_ALLOWED = 1.0  # the logarithm of an excess that chance or dirtier data may explain
_TRUE_SHARE = 0.1  # of the supposed matches, at the least


def discount_excess(
    inputs: Inputs,
    odds: Floats,
    left: Indices,
    right: Indices,
    matches: Inputs,
    true_share: float,
    names: Sequence[Name],
    rng: np.random.Generator,
) -> None:
    """Lower the log-odds of pairs in place, given some true ``matches`` of training.

    At least the ``true_share`` of the supposed matches keep theirs.
    """
    plausible = np.flatnonzero(odds > _PLAUSIBLE)
    # Counts and rarities grow with the table, for true matches too.
    used = [
        at
        for at, (column, what) in enumerate(names)
        if column and not any(word in what for word in ("count", "rarest", "missing"))
    ]
    if true_share >= 1 or min(len(plausible), len(matches)) < _FEWEST_PAIRS:
        return
    chances = expit(odds[plausible].astype(np.float64))
    sure = plausible[chances > 0.5]
    cluster = components(int(right.max()) + 1, left[sure], right[sure])
    # One very large entity says no more of matches than a usual one does.
    chances /= (
        np.maximum(np.bincount(cluster)[cluster[left[plausible]]] / _LARGE, 1) ** 2
    )
    drawn = rng.choice(plausible, _MOST_PAIRS, p=chances / chances.sum())
    matches = matches[:_MOST_PAIRS]
    supposed, true = (
        _fill_gaps(some, matches, names)[:, used] / 100
        for some in (inputs[drawn], matches)
    )
    model = LogisticRegression(
        C=0.3, solver="newton-cholesky" if len(used) < 300 else "lbfgs", tol=1e-3
    )
    model.fit(
        np.concatenate([supposed, true]),
        np.repeat([1, 0], [len(supposed), len(true)]),
        np.repeat([len(true) / len(supposed), 1], [len(supposed), len(true)]),
    )
    weights = np.zeros(len(names), dtype=np.float32)
    weights[used] = model.coef_[0] / 100
    usual = max(
        np.median(true @ model.coef_[0]),
        np.quantile(supposed @ model.coef_[0], max(true_share, _TRUE_SHARE)),
    )
    filled = _fill_gaps(inputs[plausible], matches, names)
    excess = np.einsum("ij,j->i", filled, weights) - usual - _ALLOWED
    lowered, excess = plausible[excess > 0], excess[excess > 0]
    log_chances = log_expit(odds[lowered].astype(np.float64)) - excess
    odds[lowered] = log_chances - np.log(-np.expm1(log_chances))


def _fill_gaps(inputs: Inputs, matches: Inputs, names: Sequence[Name]) -> Inputs:
    """Give a gap the comparisons of a usual match, since it contradicts nothing."""
    filled = inputs.copy()
    for at, own in find_gap_columns(names).items():
        if len(present := matches[matches[:, at] == 0]):
            filled[np.ix_(np.flatnonzero(inputs[:, at]), own)] = present[:, own].mean(
                axis=0
            )
    return filled
