"""The posterior over a table's corrections, against sums over a grid."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import multivariate_normal

from sksupclust._records.posterior import Posterior

PRIOR = Posterior(np.array([0.3, -0.2]), np.array([[2, 0.5], [0.5, 1]]))
GRID = np.stack(np.meshgrid(*[np.linspace(-8, 8, 161)] * 2), axis=-1).reshape(-1, 2)
DENSITY = multivariate_normal(*PRIOR).pdf(GRID)


def moments(weights):
    return np.average(GRID, axis=0, weights=weights), np.cov(GRID.T, aweights=weights)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(1, 30))
def test_answers_move_it_as_bayes_rule_does(seed, n):
    rng = np.random.default_rng(seed)
    log_odds, features = rng.normal(size=n), rng.normal(0, 0.7, (n, 2))
    same = rng.random(n) < expit(log_odds + features @ [1, -1])
    signed = (log_odds + GRID @ features.T) * np.where(same, 1, -1)
    mean, covariance = moments(DENSITY * (0.02 + 0.96 * expit(signed)).prod(axis=1))
    found = PRIOR.update(log_odds, features, same, np.ones(n))
    spread = np.sqrt(covariance.diagonal())
    assert (abs(found.mean - mean) < 0.25 * spread).all()
    np.testing.assert_allclose(np.sqrt(found.covariance.diagonal()), spread, rtol=0.25)


def test_an_answer_against_many_others_passes_for_a_slip():
    features = np.tile([1.0, 0], (21, 1))
    arguments = np.full(21, 5.0), features, np.arange(21) > 0, np.ones(21)
    with_slip = PRIOR.update(*arguments)
    without = PRIOR.update(*(a[1:] for a in arguments))
    assert 0 < without.mean[0] - with_slip.mean[0] < 0.5


def test_narrowing_is_a_gaussian_observation():
    features = np.array([1.0, 2])
    moved = (GRID - PRIOR.mean) @ features
    mean, covariance = moments(DENSITY * np.exp(-((moved / 0.7) ** 2) / 2))
    found = PRIOR.narrow(features, 0.7)
    np.testing.assert_allclose(found.mean, mean, atol=1e-3)
    np.testing.assert_allclose(found.covariance, covariance, atol=1e-2)


@pytest.mark.parametrize("log_odds", [-4, 0.5, 6])
def test_probabilities_are_averaged_over_it(log_odds):
    features = np.array([[1.5, 1]])
    expected = np.average(expit(log_odds + GRID @ features[0]), weights=DENSITY)
    found = expit(PRIOR.average(np.array([log_odds]), features))
    assert found[0] == pytest.approx(expected, abs=0.02)
