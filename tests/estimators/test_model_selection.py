import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    KFold,
    cross_val_predict,
    cross_val_score,
    learning_curve,
)
from sklearn.pipeline import make_pipeline

from sksupclust import ABCClusterer
from sksupclust.assign import Agglomerative
from sksupclust.metrics import adjusted_rand_scorer, bcubed_scorer
from tests.helpers import assert_all_equal, tiny

EST = tiny(ABCClusterer, assigner=Agglomerative())
GRID = {"assigner__threshold": [1.0, 0.5]}  # 1.0 gives only singletons


def test_grid_search_with_two_scorers(data):
    scoring = {"ari": adjusted_rand_scorer, "bcubed": bcubed_scorer}
    search = GridSearchCV(EST, GRID, scoring=scoring, refit="ari", cv=2).fit(*data)
    assert search.best_params_ == {"assigner__threshold": 0.5}
    assert search.cv_results_["rank_test_bcubed"].tolist() == [2, 1]
    assert pickle.loads(pickle.dumps(search)).score(*data) == search.score(*data)


def test_halving_search(data):
    grid = {**GRID, "n_layers": [1, 2]}
    search = HalvingGridSearchCV(
        EST, grid, cv=2, min_resources=4, factor=2, random_state=0
    )
    search.fit(*data)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert search.best_params_["assigner__threshold"] == 0.5


@pytest.mark.parametrize("equal_sizes", [False, True])
def test_cross_validation_equals_a_loop_over_folds(data, equal_sizes):
    sets, labels = ([a[: 6 if equal_sizes else None] for a in part] for part in data)
    scores, predictions = [], []
    for folds in KFold(3).split(sets):
        train, test = (([sets[i] for i in f], [labels[i] for i in f]) for f in folds)
        est = clone(EST).fit(*train)
        scores.append(est.score(*test))
        predictions += est.predict(test[0])
    np.testing.assert_allclose(cross_val_score(EST, sets, labels, cv=3), scores)
    assert_all_equal(cross_val_predict(EST, sets, labels, cv=3), predictions)


@pytest.mark.parametrize("incremental", [False, True])
def test_learning_curve(data, incremental):
    est = clone(EST).set_params(batch_size=1, learning_rate=0.03)
    sizes, _, scores = learning_curve(
        est, *data, train_sizes=[2, 30], cv=2, exploit_incremental_learning=incremental
    )
    assert sizes.tolist() == [2, 30]
    assert scores[1].mean() > scores[0].mean()


def test_pipeline_with_metadata_routing(data):
    with sklearn.config_context(enable_metadata_routing=True):
        score = make_pipeline(clone(EST)).fit(*data).score(*data)
    assert score == clone(EST).fit(*data).score(*data)
