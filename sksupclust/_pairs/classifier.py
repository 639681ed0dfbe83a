"""Fit a scikit-learn classifier to described pairs, and read its probabilities."""

from math import inf
from time import monotonic
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksupclust._arrays import Floats
from sksupclust._input.features import seeded_clone
from sksupclust._input.targets import Judgements

_OTHERS_PER_MATCH, _FEWEST_OTHERS = 10, 200
_TREES_BETWEEN_CLOCK_CHECKS = 20
_FEWEST_FOR_TREES, _LINEAR_C = 2000, 0.3


def fit_classifier(
    classifier: Any,
    features: Floats,
    judgements: Judgements,
    *,
    rare: bool,
    tables: bool,
    listed: bool,
    seed: int,
    deadline: float,
) -> Any:
    """Return a fitted clone of ``classifier``, or of the default one."""
    n_others, n_matches = np.bincount(judgements, minlength=2)
    if not len(judgements):
        raise ValueError(
            "No candidate pair has two labelled rows, so there is nothing to learn "
            "from. Let candidates return more pairs, or label more rows."
        )
    few = (tables or listed) and len(judgements) < _FEWEST_FOR_TREES
    if classifier is None and few and n_others and n_matches:
        linear = LogisticRegression(C=_LINEAR_C, solver="newton-cholesky")
        model = (
            linear
            if tables
            else make_pipeline(StandardScaler(), linear.set_params(C=1))
        )
        return model.fit(features.astype(np.float64), judgements)
    if min(n_others, n_matches) < 2:  # which classifiers refuse
        return DummyClassifier().fit(features, judgements)

    def fit(chosen: Any) -> Any:
        X, y = features[chosen], judgements[chosen]
        if classifier is not None:
            return seeded_clone(classifier, seed).fit(X, y)
        return _fit_trees(X, y, tables, seed, deadline)

    count = max(_OTHERS_PER_MATCH * n_matches, _FEWEST_OTHERS)
    if not rare or n_others < 2 * count:
        return fit(slice(None))
    # Among all pairs, rare matches would share the trees' bins with a crowd of others.
    # So keep a random few of those, and the ones that a first fit takes for matches.
    others = np.flatnonzero(judgements == 0)
    chosen = judgements == 1
    chosen[np.random.default_rng(seed).choice(others, count, replace=False)] = True
    for _ in range(2):
        others = others[~chosen[others]]
        probabilities = predict_together(fit(chosen), features[others])
        chosen[others[np.argsort(-probabilities, kind="stable")[: count // 2]]] = True
    return fit(chosen)


def predict_together(classifier: Any, features: Floats) -> Floats:
    """Return the probability that each pair shares a cluster."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(features) @ classifier.classes_
    if hasattr(classifier, "decision_function"):
        return expit(classifier.decision_function(features))
    return classifier.predict(features)


def _fit_trees(
    X: Floats, y: Judgements, tables: bool, seed: int, deadline: float
) -> Any:
    fewest = int(np.bincount(y).min())
    trees = HistGradientBoostingClassifier(
        min_samples_leaf=min(20, max(1, fewest // 4)),
        l2_regularization=1.0,
        early_stopping="auto" if fewest > 500 and not tables else False,
        random_state=seed,
    )
    if tables:  # few entities and many comparisons: small, varied trees overfit less
        trees.set_params(max_leaf_nodes=8, max_features=0.3, max_bins=63)
    if deadline == inf:
        return trees.fit(X, y)
    step = _TREES_BETWEEN_CLOCK_CHECKS
    for count in range(step, trees.max_iter + 1, step):
        start = monotonic()
        trees.set_params(max_iter=count, warm_start=True).fit(X, y)
        if trees.n_iter_ < count or 2 * monotonic() - start > deadline:
            break
    return trees
