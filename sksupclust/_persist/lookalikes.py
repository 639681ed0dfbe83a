"""The correction for lookalikes that models of format version 2 carry.

A linear model tells matches from rows that agree in only some columns. The share of
those in a new table is estimated without labels, and lowers the odds of a match.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

_PAIRS_TO_MEASURE, _EM_STEPS, _UNDERCOUNT = 50_000, 50, 3


class Lookalikes(NamedTuple):
    """The linear model, and what training met."""

    weights: NDArray[np.float64]  # of the standardised comparisons, then the intercept
    n_rows: int  # of the largest training set
    rate: float = 0  # lookalikes per match

    def excess_rate(
        self, compared: NDArray[np.float16], costs: NDArray[np.floating], n_rows: int
    ) -> float:
        """Return the lookalikes per match, beyond training's, that growth explains."""
        if n_rows <= self.n_rows:
            return 0
        some = slice(None, None, 1 + len(costs) // _PAIRS_TO_MEASURE)
        ratios, accepted = self._log_ratios(compared[some]), expit(-costs[some])
        rate = 1.0
        for _ in range(_EM_STEPS):
            lookalikes = accepted @ expit(np.log(rate) - ratios)
            rate = (lookalikes + 1e-3) / (abs(accepted.sum() - lookalikes) + 1)
        excess = _UNDERCOUNT * (float(rate) - self.rate)
        return float(np.clip(excess, 0, np.log(n_rows / self.n_rows) ** 2))

    def correct(
        self, logits: NDArray[np.floating], compared: NDArray[np.float16], rate: float
    ) -> NDArray[np.floating]:
        """Lower the log-odds of a match, by adding those of a lookalike against it."""
        against = np.float32(np.log(rate)) - self._log_ratios(compared)
        return -np.logaddexp(-logits, against)

    def _log_ratios(self, compared: NDArray[np.float16]) -> NDArray[np.float32]:
        weights = self.weights.astype(np.float32)
        return np.einsum("...j,j->...", compared, weights[:-1]) + weights[-1]
