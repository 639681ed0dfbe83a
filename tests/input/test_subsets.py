import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from sksupclust import GraphClusterer, PairClusterer
from sksupclust._input.read_set import Example, ReadSet, Source
from sksupclust._input.split import Sampling, Share, split_examples
from sksupclust._input.targets import ClusterLabels
from tests.helpers import tiny
from tests.scorers.test_pair_functions import people, same_mail


@pytest.mark.parametrize("cls", [GraphClusterer, PairClusterer])
def test_labelling_some_groups_clusters_the_new_ones(cls):
    X, y = make_blobs(1500, 5, centers=60, cluster_std=0.6, random_state=0)
    est = tiny(cls, **({"max_epochs": 1} if cls is GraphClusterer else {}))
    found = est.fit_predict(X, np.where(y < 20, y, np.nan))
    assert adjusted_rand_score(y[y >= 20], found[y >= 20]) > 0.85


def test_one_table_of_records_is_enough():
    ((X,), (y,)), (new, truth) = people(1, 0, n=210), people(1, 1, n=300)
    est = tiny(GraphClusterer, pair_features=same_mail, max_epochs=1).fit(X, y)
    assert est.score(new, truth) > 0.85


@pytest.mark.parametrize("n_clusters", [5, 100])
def test_held_out_sets_share_no_row_and_where_possible_no_cluster(n_clusters):
    codes = np.where(np.arange(1000) < 900, np.arange(1000) % n_clusters, -1)
    example = Example(
        ReadSet(Source(0, np.arange(1000.0)[:, None]), np.arange(1000)),
        ClusterLabels(codes),
    )
    parts = split_examples([example], Sampling(200, 80), 0, [], Share(0.1))[:2]
    rows = [np.concatenate([e.read.table[:, 0] for e in p]).astype(int) for p in parts]
    assert max(len(e.target) for e in parts[0]) <= 80
    assert max(map(max, rows)) < 900
    assert not set(rows[0]) & set(rows[1])
    assert bool(set(codes[rows[0]]) & set(codes[rows[1]])) == (n_clusters == 5)
    np.testing.assert_array_equal(
        np.concatenate([e.target.clusters for e in parts[0]]), codes[rows[0]]
    )
