import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN, KMeans
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from sksupclust import AutoClusterer, GraphClusterer, SetwiseClusterer
from sksupclust._estimators import setwise_member
from tests.estimators.test_background import AS_CLASS, spots
from tests.helpers import assert_all_equal, assert_same_partition, tiny


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, np.ndarray.tolist])
def test_each_set_gets_the_clusterers_own_labels(form):
    sets, labels = spots(4)
    sets = [np.r_[X, X[-1:].repeat(4, axis=0)] for X in sets]  # copies make a cluster
    wanted = [DBSCAN(0.03).fit_predict(X) for X in sets]
    est = SetwiseClusterer(DBSCAN(0.03)).fit(list(map(form, sets)), labels)
    assert_all_equal(est.predict(list(map(form, sets))), wanted)
    np.testing.assert_array_equal(est.predict(form(sets[0])), wanted[0])
    assert not hasattr(est.clusterer, "labels_")


def test_a_pipeline_reads_texts_and_an_empty_set_gets_no_labels():
    steps = make_pipeline(TfidfVectorizer(), DBSCAN(1.0, min_samples=1))
    sets = [["red fox", "fox red", "blue whale"], []]
    assert_all_equal(SetwiseClusterer(steps).fit_predict(sets), [[0, 0, 1], []])


def test_cross_val_predict_returns_each_sets_labels():
    sets, labels = spots(4)
    est = SetwiseClusterer(DBSCAN(0.03))
    assert_all_equal(cross_val_predict(est, sets, labels, cv=2), est.fit_predict(sets))


def test_errors_say_what_is_wrong_and_where():
    sets = spots(2)[0]
    with pytest.raises(NotFittedError):
        SetwiseClusterer(DBSCAN()).predict(sets)
    with pytest.raises(ValueError, match="a clusterer with fit_predict"):
        SetwiseClusterer(DBSCAN).fit(sets)
    with pytest.raises(ValueError, match="KMeans failed on set 1"):
        SetwiseClusterer(KMeans(3)).fit_predict([sets[0], sets[1][:2]])


@pytest.mark.parametrize("largest_dense", [5000, 10])
def test_auto_can_choose_it(monkeypatch, largest_dense):
    monkeypatch.setattr(setwise_member, "_LARGEST_DENSE", largest_dense)
    members = [
        ("bad", SetwiseClusterer(DBSCAN(5))),
        ("good", SetwiseClusterer(DBSCAN(0.02))),
    ]
    auto = tiny(AutoClusterer, estimators=members).fit(*spots(20))
    auto, (sets, _) = pickle.loads(pickle.dumps(auto)), spots(3, 1)
    assert auto.leaderboard_[0]["name"] == "good"
    for X in sets:
        assert_same_partition(auto.predict(X), auto.estimators_[-1].predict(X))
        assert_same_partition(auto.predict(X), DBSCAN(0.02).fit_predict(X))


def test_auto_mixes_it_with_a_graph():
    members = [
        ("dbscan", SetwiseClusterer(DBSCAN(1))),
        ("graph", tiny(GraphClusterer, max_epochs=10)),
    ]
    auto = tiny(AutoClusterer, estimators=members, scoring=AS_CLASS)
    auto.set_params(dbscan__clusterer__eps=0.02).fit(*spots(30))
    assert AS_CLASS(auto, *spots(5, 1)) > 0.85
