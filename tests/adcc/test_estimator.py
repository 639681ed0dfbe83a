import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.pipeline import make_pipeline

from sksupclust import ADCCClusterer, PairClusterer
from sksupclust.preprocessing import PerSet
from tests.helpers import assert_same_partition, tiny
from tests.scorers.test_cost import LargestTensor

# The first two lie along one ray, which the cosine would merge.
X, Y = make_blobs(240, centers=[[5, 5], [15, 15], [5, 18]], random_state=0)


def texts(n, seed):
    rng = np.random.default_rng(seed)
    topics = rng.integers(4, size=n)
    words = np.c_[
        rng.integers(30, size=(n, 8)) + 30 * topics[:, None],
        rng.integers(120, 200, (n, 6)),
    ]
    return [" ".join(f"w{word}" for word in row) for row in words], topics


@pytest.mark.parametrize(
    "params",
    [{}, {"attention": True}, {"solver": "sgd"}, {"optimizer": "muon"}],
    ids=str,
)
@pytest.mark.parametrize("factor", [1e-200, 1, 1000])
def test_clear_blobs_at_any_scale(params, factor):
    est = tiny(ADCCClusterer, **params).fit(X * factor)
    assert est.n_clusters_ == 3
    assert_same_partition(est.labels_, Y)
    np.testing.assert_array_equal(est.predict((X + 0.1) * factor), est.labels_)


def test_topics_are_found_among_copies_and_empty_texts():
    documents, topics = texts(300, 0)
    pipeline = make_pipeline(TfidfVectorizer(), tiny(ADCCClusterer, pretrain_epochs=60))
    labels = pipeline.fit_predict(documents + documents[:50] + [""] * 3)
    assert adjusted_mutual_info_score(topics, labels[:300]) > 0.9
    assert labels[300:350].tolist() == labels[:50].tolist()
    assert len(set(labels[-3:])) == 1
    new, truth = texts(100, 1)
    assert adjusted_mutual_info_score(truth, pipeline.predict(new)) > 0.7


def test_min_cluster_size_steers_and_the_plain_readout_fragments():
    digits = load_digits().data[:600]
    fits = [
        tiny(ADCCClusterer, **params).fit(digits)
        for params in (
            {"min_cluster_size": 150},
            {},
            {"min_cluster_size": 2},
            {"readout": "components"},
        )
    ]
    counts = [est.n_clusters_ for est in fits]
    assert counts == sorted(set(counts))
    assert np.bincount(fits[0].labels_).min() >= 150


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (np.ones((1, 2)), [0]),
        (np.zeros((20, 3)), [0] * 20),
        (sparse.csr_array((20, 3)), [0] * 20),
        (np.eye(3).repeat(50, axis=0), np.arange(3).repeat(50)),
        (np.r_[X[Y == 0][:5], X[Y == 1][:5]], [0] * 5 + [1] * 5),
    ],
)
def test_degenerate_tables(rows, expected):
    assert_same_partition(tiny(ADCCClusterer).fit_predict(rows), expected)


def test_nothing_is_square_and_only_a_batch_is_dense():
    rows = sparse.random(3000, 2000, density=0.005, random_state=0)
    with LargestTensor() as largest:
        tiny(ADCCClusterer, pretrain_epochs=1, max_epochs=1, n_neighbors=5).fit(rows)
    assert largest.size < 3000 * 2000 / 4


def test_the_seed_decides_and_row_order_does_not():
    state = pickle.dumps(np.random.get_state()), torch.get_rng_state()  # noqa: NPY002
    order = np.random.default_rng(0).permutation(len(X))
    first, shuffled = (tiny(ADCCClusterer).fit(rows) for rows in (X, X[order]))
    np.testing.assert_array_equal(shuffled.labels_, first.labels_[order])
    np.testing.assert_allclose(shuffled.transform(X), first.transform(X), atol=1e-4)
    other = tiny(ADCCClusterer, random_state=None).fit_transform(X)
    assert not np.allclose(other, first.transform(X), atol=1e-2)
    assert pickle.dumps(np.random.get_state()) == state[0]  # noqa: NPY002
    assert torch.equal(torch.get_rng_state(), state[1])


def test_the_papers_schedule_is_reachable_and_a_time_limit_cuts_it():
    def joint_epochs(**params):
        est = tiny(ADCCClusterer, solver="sgd", hidden_layer_sizes=(8, 8, 16), **params)
        return sum(epoch["phase"] == "joint" for epoch in est.fit(X).history_)

    assert joint_epochs(update_period=3) > 3 * 3  # mu halves at least thrice
    assert joint_epochs(update_period=3, max_epochs=4) <= 4
    assert joint_epochs(update_period=20, max_time=1e-3) == 1


def test_it_embeds_sets_for_a_supervised_estimator(data):
    pipeline = make_pipeline(
        PerSet(tiny(ADCCClusterer, max_epochs=1)), tiny(PairClusterer)
    )
    assert pipeline.fit(*data).score(*data) > 0.7


def test_bad_input_is_named():
    frame = pd.DataFrame(X, columns=["x", "y"])
    est = tiny(ADCCClusterer).fit(frame)
    with pytest.raises(ValueError, match="same order"):
        est.predict(frame[["y", "x"]])
    with pytest.raises(ValueError, match=r"NaN.*column 'y'"):
        est.predict(frame.assign(y=np.nan))
    with pytest.raises(ValueError, match="max_set_size=100"):
        est.set_params(max_set_size=100).fit(frame)
