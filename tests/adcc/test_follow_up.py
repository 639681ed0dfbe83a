"""What an analyst asks after the first fit."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
import skops.io
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.cluster import contingency_matrix

from sksupclust import ADCCClusterer
from sksupclust.inspection import top_features
from tests.adcc.test_estimator import texts
from tests.adcc.test_shapes import blobs
from tests.helpers import STORED, assert_same_partition, tiny

DOCUMENTS, TOPICS = texts(400, 0)
TFIDF = TfidfVectorizer().fit(DOCUMENTS)
KNOWN = TFIDF.transform(DOCUMENTS[:300])[TOPICS[:300] < 3]


@pytest.fixture(scope="module")
def est():
    return tiny(ADCCClusterer, pretrain_epochs=60).fit(KNOWN)


@pytest.mark.parametrize("readout", ["merged", "components"])
def test_every_count_is_exact_and_the_cuts_nest(readout):
    X = blobs([30, 20, 10], 2, 6)[0]
    est = tiny(ADCCClusterer, readout=readout).fit(X)
    cuts = [est.predict(X, n_clusters=k) for k in range(1, 61)]
    assert [set(cut) for cut in cuts] == [set(range(k)) for k in range(1, 61)]
    for coarse, fine in pairwise(cuts):
        assert (np.count_nonzero(contingency_matrix(coarse, fine), axis=0) == 1).all()
    np.testing.assert_array_equal(cuts[est.n_clusters_ - 1], est.labels_)


def test_the_parameter_is_a_cut_of_the_same_hierarchy(est):
    assert est.n_clusters_ == 3
    five = tiny(ADCCClusterer, pretrain_epochs=60, n_clusters=5).fit(KNOWN)
    assert five.n_clusters_ == 5
    np.testing.assert_array_equal(five.labels_, est.predict(KNOWN, n_clusters=5))
    np.testing.assert_array_equal(five.predict(KNOWN, n_clusters=3), est.labels_)


def test_the_nearest_clusters_merge_first():
    X, y = blobs([30] * 4, 2, 0)
    X[:, 0] += np.array([0, 30, 200, 230])[y]
    assert_same_partition(tiny(ADCCClusterer, n_clusters=2).fit_predict(X), y // 2)


def test_an_impossible_count_is_refused(est):
    with pytest.raises(ValueError, match="only 2 distinct rows"):
        tiny(ADCCClusterer, n_clusters=3).fit([[0, 1], [1, 0], [1, 0]])
    with pytest.raises(ValueError, match="n_clusters must be an integer of 1 or more"):
        est.predict(KNOWN, n_clusters=0)


def test_confidence_is_the_rank_of_the_cosine_to_the_nearest_row(est):
    new, novel = TFIDF.transform([*DOCUMENTS[300:], ""]), np.r_[TOPICS[300:] == 3, True]
    among = (KNOWN @ KNOWN.T).toarray() - np.eye(KNOWN.shape[0])
    nearest = (new @ KNOWN.T).toarray().max(axis=1)
    expected = (among.max(axis=1) < nearest[:, None]).mean(axis=1)
    found = est.predict_confidence(new)
    np.testing.assert_allclose(found, expected, atol=0.01)
    assert np.median(found[novel]) < 0.05 < 0.3 < np.median(found[~novel])
    assert est.predict_confidence(KNOWN).min() == 1


def test_both_survive_storing_and_a_model_of_version_1_asks_for_a_refit(est):
    loaded = skops.io.loads(skops.io.dumps(est), trusted=["sksupclust.ADCCClusterer"])
    new = TFIDF.transform(DOCUMENTS[300:])
    for ask in (
        lambda est, X: est.predict_confidence(X),
        lambda est, X: est.predict(X, n_clusters=2),
    ):
        np.testing.assert_array_equal(ask(loaded, new), ask(est, new))
        old = pickle.loads((STORED / "ADCCClusterer_v1_cpu.pkl").read_bytes())
        with pytest.raises(ValueError, match=r"format version 1.*Refit it"):
            ask(old["estimator"], old["sets"][0])


def test_top_features_are_each_topics_own_words():
    X, names = TFIDF.transform(DOCUMENTS), TFIDF.get_feature_names_out()
    labels = [None, -1, *(f"topic {topic}" for topic in TOPICS[2:])]
    found = top_features(X, labels, names, n=12)
    assert {
        label: {int(word[1:]) // 30 for word in words} for label, words in found.items()
    } == {f"topic {topic}": {topic} for topic in range(4)}
    assert [len(words) for words in found.values()] == [12] * 4
    assert top_features(X.toarray(), labels, names, n=12) == found


def test_top_features_rank_by_correlation_whatever_the_units():
    X = np.random.default_rng(0).normal(size=(90, 8))
    labels = np.arange(90) % 4 == 0
    correlations = np.array([np.corrcoef(labels, column)[0, 1] for column in X.T])
    expected = np.argsort(-correlations)[: (correlations > 0).sum()].tolist()
    found = top_features(X * 10.0 ** np.arange(8) + 1e6, labels)
    assert list(found) == [False, True]
    assert found[True] == expected
    with pytest.raises(ValueError, match=r"shape \(90, 8\).*2 feature names"):
        top_features(X, labels, ["a", "b"])
