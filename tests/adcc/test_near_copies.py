import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from sksupclust import ADCCClusterer
from sksupclust._neural.adcc.near_copies import group_near_copies


def with_copies(X, n_copies=8):
    rows = np.arange(len(X)).repeat(n_copies)
    return X[rows] + np.random.default_rng(0).normal(0, 0.1, X[rows].shape), rows


def test_near_copies_are_grouped_unless_they_are_enough_for_a_cluster():
    X, rows = with_copies(np.random.default_rng(1).normal(size=(100, 20)))
    counts = np.ones(len(X), int)
    np.testing.assert_array_equal(group_near_copies(X, counts, 9), rows)
    np.testing.assert_array_equal(group_near_copies(X, counts, 8), np.arange(len(X)))


@pytest.mark.parametrize("n_columns", [1, 2, 20])
@pytest.mark.parametrize("decimals", [1, 9])
def test_scattered_and_rounded_rows_are_no_copies(n_columns, decimals):
    X = np.random.default_rng(0).normal(size=(1000, n_columns)) * 5
    X = np.unique(X.round(decimals), axis=0)
    assert group_near_copies(X, np.ones(len(X), int), 50).max() == len(X) - 1


def test_near_copies_change_no_cluster_and_every_cut_remains():
    X, y = make_blobs(200, n_features=20, centers=3, cluster_std=3, random_state=0)
    X, rows = with_copies(X)
    est = ADCCClusterer(pretrain_epochs=20, random_state=0).fit(X)
    assert adjusted_rand_score(y[rows], est.labels_) == 1
    np.testing.assert_array_equal(est.predict(X), est.labels_)
    assert adjusted_rand_score(rows, est.predict(X, n_clusters=200)) == 1
    assert len(set(est.predict(X, n_clusters=1000))) == 1000
