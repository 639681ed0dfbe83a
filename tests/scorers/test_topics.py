"""Large sets of embeddings, which are scored by the centres of their topics."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import normalize

from sksupclust import GraphClusterer
from sksupclust._pairs import topics
from sksupclust.preprocessing import sample_sets
from tests.helpers import make_topics, tiny


@pytest.fixture(scope="module")
def est():
    sets, labels = sample_sets(*make_topics(0), 60, n_elements=40, random_state=0)
    return tiny(GraphClusterer, validation_fraction=0.2).fit(sets, labels)


def test_the_silhouette_is_scikit_learns():
    X, y = make_topics(0, 5, 6)
    y[0] = 5
    expected = silhouette_score(X, y, metric="cosine")
    assert topics._silhouette(X, y) == pytest.approx(expected, abs=1e-6)


def test_a_row_is_left_out_of_its_own_centre():
    X, y = make_topics(0, 2, 5)
    cosines = topics._rank_topics(X, y, known=y)[1]
    expected = normalize([X[1:5].sum(axis=0), X[5:].sum(axis=0)]) @ X[0]
    np.testing.assert_allclose(cosines[0], expected, atol=1e-6)


@pytest.mark.parametrize("most_in_tree", [6000, 500])
def test_small_sets_teach_a_large_one_with_new_topics(est, monkeypatch, most_in_tree):
    monkeypatch.setattr(topics, "_MOST_IN_TREE", most_in_tree)
    X, y = make_topics(1, 40)
    found = est.predict(X)
    assert adjusted_rand_score(y, found) > 0.95
    order = np.random.default_rng(0).permutation(len(X))
    loaded = pickle.loads(pickle.dumps(est))
    assert adjusted_rand_score(found[order], loaded.predict(X[order])) == 1


def test_very_large_topics_stay_whole(est):
    X, y = make_topics(1, 3, 700)
    assert adjusted_rand_score(y, est.predict(X)) > 0.97


def test_known_topics_take_their_rows_while_new_ones_form(est):
    X, y = make_topics(2)
    is_known = (y < 10) & (np.arange(len(y)) % 2 == 0)
    found = est.predict(X, known=np.where(is_known, y, -1))
    assert np.mean(found[y < 10] == y[y < 10]) > 0.97
    assert np.mean(found[y >= 10] < 10) < 0.03
    assert adjusted_rand_score(y[y >= 10], found[y >= 10]) > 0.95


def test_one_topic_is_not_split_and_any_pair_can_be_scored(est):
    assert (est.uses_topics_, est.metric_) == (True, "cosine")
    model = est._model.scorer.topics.model
    X, _ = make_topics(3, 1, 400)
    tight = normalize(X + X.mean(axis=0))
    assert model.score(tight, None, None) is None
    X, _ = make_topics(3)
    left, right, found = model.score(X, None, (np.array([0, 0]), np.array([1, 499])))
    scores = dict(zip(zip(left, right, strict=True), found, strict=True))
    assert scores[0, 1] > 0.9 > 0.1 > scores[0, 499]


def test_the_network_keeps_a_table_that_another_column_decides():
    def make(seed):
        X, y = make_topics(seed, 8, 40)
        desk = np.arange(len(y)) % 2
        return pd.DataFrame({"text": list(X), "desk": np.array([*"ab"])[desk]}), (
            2 * y + desk
        )

    est = tiny(GraphClusterer).fit(*make(0))
    assert not est.uses_topics_
    assert est.score(*make(1)) > 0.7
