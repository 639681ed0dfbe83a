"""Learn how tables differ: the covariance of the corrections that each one needs."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from pretraining.examples import Example
from sksupclust._arrays import Floats
from sksupclust._records.context import PairGraph
from sksupclust._records.posterior import describe_for_answers
from sksupclust._records.pretrained import Pretrained
from sksupclust._records.refinement import SUREST

_FEWEST_MATCHES, _MOST_MATCHES = 30, 300  # of a table; more count as so many
_RIDGE, _N_STEPS = 2, 8
#: A table's own fit follows its noise too. These were chosen by simulated answers.
_SHRINKAGE, _ADDED_VARIANCE, _THRESHOLD_VARIANCE = 0.1, 0.01, 0.5


def learn_prior(model: Pretrained, examples: Sequence[Example]) -> Floats:
    """Return the covariance for the second stage's log-odds."""
    return learn_covariance([(e, *_describe(model, e)) for e in examples])


def learn_covariance(tables: Sequence[tuple[Example, Floats, Floats]]) -> Floats:
    """Fit a correction to each table's labels, and take their second moments.

    With each table come the log-odds and the features of its pairs.
    """
    tables = [t for t in tables if t[0].n_matches >= _FEWEST_MATCHES] or tables
    moments = []
    for example, log_odds, features in tables:
        doubt = example.weights * expit(log_odds / 2) * expit(-log_odds / 2)
        moments.append((features.T * doubt) @ features / doubt.sum())
    # Whitened among the doubtful pairs, so that one ridge suits every direction.
    values, vectors = np.linalg.eigh(np.mean(moments, axis=0))
    whitening = vectors / np.sqrt(values + 0.01 * values.mean())
    fits = np.array([_fit(e, z, features @ whitening) for e, z, features in tables])
    spread = _SHRINKAGE * fits.T @ fits / len(fits) + _ADDED_VARIANCE * np.eye(
        len(values)
    )
    covariance = whitening @ spread @ whitening.T
    covariance[0, 0] += _THRESHOLD_VARIANCE
    return covariance


def _describe(model: Pretrained, example: Example) -> tuple[Floats, Floats]:
    """Return the log-odds after the second stage, and what the posterior reads."""
    refinement, pairs = model.make_refinement(0), example.of_pairs
    assert refinement is not None
    codes = refinement.encode(pairs["features"])
    change = refinement.standing.apply(np.hstack([codes[:, :-1], pairs["standing"]]))
    log_odds = pairs["odds"].clip(-SUREST, SUREST) + change[:, 0]
    ends = np.zeros(len(codes), dtype=int), pairs["is_across"].astype(int)
    graph = PairGraph(*ends, log_odds, 2, codes, np.arange(2, dtype=np.int32))
    return log_odds, describe_for_answers(graph, 0, is_refined=True)


def _fit(example: Example, log_odds: Floats, features: Floats) -> Floats:
    """Take damped Newton steps of a logistic regression with a ridge."""
    weights = example.weights * _MOST_MATCHES / max(example.n_matches, _MOST_MATCHES)
    theta, ridge = np.zeros(features.shape[1]), _RIDGE * np.eye(features.shape[1])
    for _ in range(_N_STEPS):
        chances = expit(log_odds + features @ theta)
        curvature = (
            features.T * (weights * (chances * (1 - chances) + 1e-3))
        ) @ features
        slope = (weights * (example.same - chances)) @ features - _RIDGE * theta
        theta += 0.8 * np.linalg.solve(curvature + ridge, slope)
    return theta
