"""What changes with very many training elements, and in a very large set."""

import pickle

import numpy as np
import pytest
from scipy.cluster.hierarchy import fclusterdata
from sklearn.metrics import adjusted_rand_score

from sksupclust import ABCClusterer, DACClusterer, MILClusterer
from sksupclust._neural import large_sets, relational
from sksupclust.datasets import make_mog_sets
from tests.helpers import assert_all_close, tiny

SETS, LABELS = make_mog_sets(100, n_elements=20, random_state=0)


@pytest.mark.parametrize("cls", [ABCClusterer, DACClusterer, MILClusterer])
def test_the_network_for_much_data_learns_and_is_stored(monkeypatch, cls):
    monkeypatch.setattr(relational, "_MANY_ELEMENTS", 1000)
    est = tiny(cls, max_epochs=8).fit(SETS, LABELS)
    assert est.has_much_data_
    weights = est._model.scorer.get_state()["weights"]
    assert not [name for name in weights if "steering" in name or "related." in name]
    assert est.score(*make_mog_sets(30, n_elements=20, random_state=1)) > 0.7
    loaded = pickle.loads(pickle.dumps(est))
    assert_all_close(loaded.predict_affinity(SETS[:3]), est.predict_affinity(SETS[:3]))
    loaded.partial_fit(SETS[:5], LABELS[:5])
    assert loaded._model.scorer.get_state()["weights"].keys() == weights.keys()


def test_repeated_elements_and_embeddings_keep_their_relations(monkeypatch):
    monkeypatch.setattr(relational, "_MANY_ELEMENTS", 1000)
    for X, y in (
        (SETS[:10] * 10, LABELS[:10] * 10),
        ([np.tile(X, 9) for X in SETS], LABELS),
    ):
        est = tiny(ABCClusterer, max_epochs=1, validation_fraction=0).fit(X, y)
        assert est.module_.relations is not None
        assert not est.has_much_data_


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(large_sets, "_SAMPLE_SIZE", 200)
    monkeypatch.setattr(large_sets, "_FEWEST_ELEMENTS", 1000)


@pytest.mark.usefixtures("small_sample")
def test_a_sample_finds_even_a_cluster_that_it_missed():
    y = np.arange(3000) % 2
    y[[3, 4]] = 2
    X = np.random.default_rng(0).random((len(y), 2)) + 5 * y[:, None]

    def link(points):
        assert len(points) < 400
        ids = fclusterdata(points, 2, "distance")
        return (ids[:, None] == ids).argmax(axis=1)

    found = large_sets.partition_by_sample(X, link)
    assert adjusted_rand_score(y, found) == 1
    np.testing.assert_array_equal(found[found], found)
    # Clusters that nearness does not tell are left to the network.
    assert large_sets.partition_by_sample(X, lambda X: np.arange(len(X)) % 2) is None


@pytest.mark.usefixtures("small_sample")
def test_dac_gives_a_large_set_the_clusters_of_its_sample():
    est = tiny(DACClusterer, max_epochs=8).fit(SETS, LABELS)
    y = np.arange(3000) % 2
    X = np.random.default_rng(0).normal(0, 0.2, (len(y), 2)) + 8 * y[:, None] - 4
    assert adjusted_rand_score(y, est.predict(X)) > 0.95
    assert len(set(est.predict(X, n_clusters=3))) == 3
