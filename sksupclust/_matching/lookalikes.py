"""Keep a model precise on a table far larger than it was trained on.

A small table has no namesakes, so a model learns that one rare value makes a match.
A lookalike agrees with a row in some columns as a match does, and in the others as a
random row does. Training makes such pairs up, and fits a linear model that tells them
from matches. The share of lookalikes in a new table is then estimated without labels.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from sksupclust._arrays import Floats, Indices

_AGREEING_SHARE = 0.4  # of a lookalike's columns
_FEWEST_MATCHES, _FEWEST_COLUMNS = 20, 3
_PAIRS_TO_MEASURE, _EM_STEPS = 50_000, 50
# Real columns agree in groups, so the estimate misses the closest lookalikes.
_UNDERCOUNT = 3


class Lookalikes(NamedTuple):
    """A linear model of matches against lookalikes, and what training met of those."""

    weights: Floats  # of the standardised comparisons, then the intercept
    n_rows: int  # of the largest training set
    rate: float = 0  # lookalikes per match

    def log_ratios(self, compared: NDArray[np.float16]) -> Floats:
        """Return how much likelier each pair is as a match than as a lookalike."""
        weights = self.weights.astype(np.float32)
        return np.einsum("...j,j->...", compared, weights[:-1]) + weights[-1]

    def estimate_rate(self, compared: NDArray[np.float16], costs: Floats) -> float:
        """Fit the mixture of the two kinds to the pairs that the screen accepts."""
        some = slice(None, None, 1 + len(costs) // _PAIRS_TO_MEASURE)
        ratios, accepted = self.log_ratios(compared[some]), expit(-costs[some])
        rate = 1.0
        for _ in range(_EM_STEPS):
            lookalikes = accepted @ expit(np.log(rate) - ratios)
            rate = (lookalikes + 1e-3) / (abs(accepted.sum() - lookalikes) + 1)
        return float(rate)

    def excess_rate(
        self, compared: NDArray[np.float16], costs: Floats, n_rows: int
    ) -> float:
        """Return the lookalikes per match, beyond training's, that growth explains."""
        if n_rows <= self.n_rows:
            return 0
        excess = _UNDERCOUNT * (self.estimate_rate(compared, costs) - self.rate)
        return float(np.clip(excess, 0, np.log(n_rows / self.n_rows) ** 2))

    def correct(
        self, logits: Floats, compared: NDArray[np.float16], rate: float
    ) -> Floats:
        """Lower the log-odds of a match, by adding those of a lookalike against it."""
        against = np.float32(np.log(rate)) - self.log_ratios(compared)
        return -np.logaddexp(-logits, against)


def fit_lookalikes(
    matches: NDArray[np.float16],
    random_pairs: NDArray[np.float16],
    column: Indices,
    n_rows: int,
    rng: np.random.Generator,
) -> Lookalikes | None:
    """Fit the model; ``column`` is each comparison's source, or -1 for several."""
    own = column >= 0
    n_columns = len(np.unique(column[own]))
    if min(len(matches), len(random_pairs)) < _FEWEST_MATCHES:
        return None
    if n_columns < _FEWEST_COLUMNS:
        return None
    agrees = rng.random((len(matches), column.max() + 1))[:, column] < _AGREEING_SHARE
    made_up = np.where(agrees, matches, rng.choice(random_pairs, len(matches)))
    model = LogisticRegression(C=0.1, solver="newton-cholesky").fit(
        np.r_[matches, made_up][:, own].astype(np.float64),
        np.repeat([1, 0], len(matches)),
    )
    weights = np.zeros(len(column))
    weights[own] = model.coef_[0]
    return Lookalikes(np.r_[weights, model.intercept_], n_rows)
