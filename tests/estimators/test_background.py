import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from sksupclust import (
    ABCClusterer,
    AutoClusterer,
    DACClusterer,
    GraphClusterer,
    PairClusterer,
    RecordClusterer,
)
from sksupclust._input.labels import read_labels
from sksupclust._input.targets import ClusterLabels
from sksupclust._neural.graph.resampling import resample
from sksupclust._neural.scores import RowScores
from sksupclust.assign import Agglomerative, Filtering
from sksupclust.datasets import make_people
from sksupclust.metrics import make_set_scorer
from tests.helpers import assert_all_equal, tiny

AS_CLASS = make_set_scorer(adjusted_rand_score, noise="class")


def spots(n_sets, seed=0, n_background=24):
    """Three tight clusters of eight, among points that are spread evenly."""
    rng, y = np.random.default_rng(seed), np.arange(24) // 8
    sets = [
        np.r_[
            rng.random((3, 2))[y] + rng.normal(0, 0.005, (24, 2)),
            rng.random((n_background, 2)),
        ]
        for _ in range(n_sets)
    ]
    return sets, [np.r_[y, np.full(n_background, -1)]] * n_sets


@pytest.fixture(scope="module")
def pair():
    return tiny(PairClusterer).fit(*spots(60))


@pytest.fixture(scope="module")
def dac():
    return tiny(DACClusterer, max_epochs=12).fit(*spots(60))


@pytest.mark.parametrize(
    ("cls", "params"),
    [
        (GraphClusterer, {"max_epochs": 12}),
        (ABCClusterer, {"max_epochs": 12, "n_refinements": 0}),
        (AutoClusterer, {"estimators": [("pair", tiny(PairClusterer))]}),
    ],
)
def test_background_in_the_labels_is_predicted(cls, params):
    est = tiny(cls, **params).fit(*spots(60))
    assert AS_CLASS(est, *spots(10, 1)) > 0.8
    assert 1 < est.min_cluster_size_ <= 8


def test_the_size_is_stored_and_a_number_overrides_it(pair):
    sets, labels = spots(5, 1)
    copy = pickle.loads(pickle.dumps(pair))
    assert_all_equal(copy.predict(sets), pair.predict(sets))
    assert AS_CLASS(copy, sets, labels) > 0.8
    assert copy.set_params(min_cluster_size=1).predict(sets[0]).min() == 0
    assert copy.min_cluster_size_ == 1


def test_a_refit_on_labels_with_no_background_forgets_it(pair):
    sets, labels = spots(30)
    named = [np.where(y < 0, 10 + np.arange(len(y)), y) for y in labels]
    est = pickle.loads(pickle.dumps(pair)).fit(sets, named)
    assert np.concatenate(est.predict(sets)).min() == 0


def test_a_rare_minus_one_does_not_make_background_of_true_singletons():
    sets, labels = spots(60)
    named = np.where(labels[0] < 0, 10 + np.arange(48), labels[0])
    named[-1] = -1
    assert tiny(PairClusterer).fit(sets, [named] * 60).min_cluster_size_ == 1


@pytest.mark.parametrize(
    "params", [{"validation_fraction": 0}, {"assigner": Agglomerative()}]
)
def test_background_needs_neither_held_out_sets_nor_the_automatic_assigner(params):
    est = tiny(PairClusterer, **params).fit(*spots(60))
    assert AS_CLASS(est, *spots(5, 1)) > 0.8


def test_the_size_keeps_within_max_cluster_size(pair):
    est = pickle.loads(pickle.dumps(pair)).set_params(max_cluster_size=1)
    assert len(set(est.predict(spots(1)[0][0]))) == 48


def test_records_keep_an_id_for_each_lone_row():
    table, y = make_people(60, random_state=0)
    y = np.where(np.bincount(y)[y] == 1, -1, y)
    assert (y < 0).any()
    assert RecordClusterer().fit(table, y).predict(table).min() == 0


def test_a_far_denser_set_gets_a_warning_and_a_tiled_one_none(pair):
    sets = spots(16, 2)[0]
    with pytest.warns(UserWarning, match=r"In set 0, .* about 1\d times as dense"):
        pair.predict(np.vstack(sets))
    pair.predict(np.vstack([X + divmod(at, 4) for at, X in enumerate(sets)]))


def test_a_network_that_reads_positions_warns_of_a_tiled_set(dac):
    tiles = [X + divmod(at, 3) for at, X in enumerate(spots(9, 2)[0])]
    with pytest.warns(UserWarning, match="In set 0, far more elements cover"):
        dac.predict(np.vstack(tiles))


def test_dac_spends_no_pass_on_each_point_of_background(dac, monkeypatch):
    passes, rows = [], RowScores.rows
    monkeypatch.setattr(RowScores, "rows", lambda *a: passes.append(1) or rows(*a))
    (X,), (y,) = spots(1, 3, n_background=60)
    est = pickle.loads(pickle.dumps(dac)).set_params(assigner=Filtering())
    found = est.predict(X)
    n_passes = len(passes)
    monkeypatch.setattr(RowScores, "cluster_levels", lambda *_: None)
    assert adjusted_rand_score(found, est.predict(X)) > 0.8
    assert adjusted_rand_score(y, found) > 0.6
    assert n_passes < (len(passes) - n_passes) / 2


@given(seed=st.integers(0, 10**6))
def test_a_resampled_set_keeps_its_clusters_and_leaves_background_alone(seed):
    (X,), (y,) = spots(1, seed)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        rows, table, target = resample(X, X, ClusterLabels.of(read_labels(y, "y")))
    together = (y[rows, None] == y[rows]) & (y[rows] >= 0) | np.eye(
        len(rows), dtype=bool
    )
    np.testing.assert_array_equal(target.array[:, None] == target.array, together)
    assert len(np.unique(table, axis=0)) == len(rows) <= len(X)


def test_a_size_of_one_is_tuned_as_if_the_lone_rows_had_ids():
    sets, labels = spots(60)
    named = [np.where(y < 0, 10 + np.arange(len(y)), y) for y in labels]
    one, other = (
        tiny(PairClusterer, min_cluster_size=1).fit(sets, y) for y in (labels, named)
    )
    assert one.assigner_.get_params() == other.assigner_.get_params()


def test_one_labelled_set_is_enough():
    (X, y), new = (
        (
            np.vstack([X + divmod(at, 3) for at, X in enumerate(sets)]),
            np.concatenate(
                [np.where(y < 0, -1, y + 3 * at) for at, y in enumerate(labels)]
            ),
        )
        for sets, labels in (spots(9), spots(9, 1))
    )
    assert AS_CLASS(tiny(GraphClusterer, max_epochs=1).fit(X, y), *new) > 0.8
