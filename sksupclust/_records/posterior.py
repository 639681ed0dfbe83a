"""How one table differs from the pretrained model: a Gaussian over linear corrections.

A pair's log-odds are ``z + features @ theta``. Answers and labels move ``theta`` by
expectation propagation (Minka, 2001), under a likelihood that allows for slips.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit, softmax

from sksupclust._arrays import Floats
from sksupclust._records.context import PairGraph

#: No table brings back a pair with lower log-odds, so an answer on one teaches nothing.
HOPELESS = -14
MOST_COLUMNS = 24  # that have a term, the most varied first

_BLOCK = 128  # pairs
_FADING = 1.5  # the log-odds over which the features fade out, just above those
_SUREST = 8  # log-odds, beyond which the feature that scales them is flat
_COLUMNS_VARIANCE = 6  # of all their terms together; each has at most 1
_PLAIN_VARIANCES = 0.5, 0.1  # of the constant and the scale, where pretraining has none

_SLIP_SHARE = 0.02  # of the answers
#: Trusting at first, or answers that contradict a sure model would all pass for slips.
_SLIP_SCHEDULE = [1e-6] * 8 + [_SLIP_SHARE] * 12
_GRID, _DAMPING = np.linspace(-5, 5, 51), 0.5  # the first in standard deviations


class Posterior(NamedTuple):
    """The mean and the covariance of ``theta``."""

    mean: Floats
    covariance: Floats

    @property
    def root(self) -> Floats:
        """A matrix that turns standard normal draws into those of the covariance."""
        values, vectors = np.linalg.eigh(self.covariance)
        return (vectors * np.sqrt(values.clip(min=0))) @ vectors.T

    def moments(self, log_odds: Floats, features: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the variance of each pair's corrected log-odds."""
        covariance = self.covariance.astype(features.dtype)
        # In small blocks, for which BLAS starts no threads beside ours.
        blocks = np.array_split(features, 1 + len(features) // _BLOCK)
        moved = np.concatenate([block @ covariance for block in blocks])
        changes = np.einsum("ij,j->i", features, self.mean.astype(features.dtype))
        return log_odds + changes, np.einsum("ij,ij->i", moved, features)

    def average(self, log_odds: Floats, features: Floats) -> Floats:
        """Return the log-odds of the mean probability, by MacKay's approximation."""
        means, variances = self.moments(log_odds, features)
        return means / np.sqrt(1 + np.pi / 8 * variances)

    def narrow(self, features: Floats, spread: float) -> "Posterior":
        """Take in that one pair's correction is about what the mean says."""
        moved = self.covariance @ features
        explained = np.outer(moved, moved) / (features @ moved + spread**2)
        return self._replace(covariance=self.covariance - explained)

    def update(
        self, log_odds: Floats, features: Floats, same: Any, weights: Floats
    ) -> "Posterior":
        """Take in some judged pairs, each of which counts as ``weights`` answers."""
        root = self.root
        offsets, whitened = log_odds + features @ self.mean, features @ root
        signs = np.where(same, 1.0, -1.0)[:, None]
        # Each answer is approximated by a Gaussian in its own pair's correction.
        precisions, shifts = np.zeros((2, len(offsets)))

        def combine() -> tuple[Floats, Floats]:
            precision = np.eye(len(root)) + (whitened.T * precisions) @ whitened
            covariance = np.linalg.inv(precision)
            return covariance @ (shifts @ whitened), covariance

        for slips in _SLIP_SCHEDULE:
            mean, covariance = combine()
            variances = np.einsum("ij,ij->i", whitened @ covariance, whitened) + 1e-9
            without = np.maximum(1 / variances - precisions, 1e-6)
            centres = (whitened @ mean / variances - shifts) / without
            points = centres[:, None] + _GRID / np.sqrt(without)[:, None]
            chances = slips + (1 - 2 * slips) * expit(
                signs * (offsets[:, None] + points)
            )
            tilted = softmax(weights[:, None] * np.log(chances) - _GRID**2 / 2, axis=1)
            first = (tilted * points).sum(axis=1)
            second = (tilted * (points - first[:, None]) ** 2).sum(axis=1)
            gained = (1 / (second + 1e-12) - without).clip(0, weights / 4)
            precisions += _DAMPING * (gained - precisions)
            shifts += _DAMPING * (
                first * (without + gained) - centres * without - shifts
            )
        mean, covariance = combine()
        return Posterior(self.mean + root @ mean, root @ covariance @ root)


def make_prior(learned: Floats | None, n_columns: int) -> Posterior:
    """Add a term for each column to the covariance that pretraining learned, if any."""
    shared = np.diag(_PLAIN_VARIANCES) if learned is None else learned
    of_columns = (
        np.eye(n_columns) * _COLUMNS_VARIANCE / max(n_columns, _COLUMNS_VARIANCE)
    )
    covariance = block_diag(shared, of_columns)
    return Posterior(np.zeros(len(covariance)), covariance)


def describe_for_answers(pairs: PairGraph, n_columns: int, is_refined: bool) -> Floats:
    """Return a constant, the log-odds, the second stage's codes, and the agreements."""
    assert pairs.codes is not None
    assert pairs.sources is not None
    codes, log_odds = pairs.codes / np.float32(64), pairs.log_odds[:, None]
    parts = [np.ones_like(log_odds), log_odds.clip(-_SUREST, _SUREST) / 4]
    if is_refined:
        is_across = pairs.sources[pairs.left] != pairs.sources[pairs.right]
        parts += [codes[:, n_columns:], is_across[:, None]]
    features = np.hstack([*parts, codes[:, :n_columns]], dtype=np.float32)
    features *= expit((log_odds - HOPELESS) / _FADING - 2)
    return features
