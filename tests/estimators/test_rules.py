"""``distinct``, the two sizes, text ids and pair lists, through the estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from sksupclust import (
    ABCClusterer,
    DACClusterer,
    GraphClusterer,
    PairClusterer,
    RecordClusterer,
)
from sksupclust._input.pair_lists import PairList, read_labelled_sets
from sksupclust.preprocessing import join_labels
from tests.estimators.test_steering import CLEAR, VARIANTS
from tests.helpers import assert_all_equal, ragged_sets, tiny, together, trained
from tests.record_tables import linker, make_records

every_estimator = pytest.mark.parametrize("name", VARIANTS)
every_linker = pytest.mark.parametrize("name", ["Graph", "Pair", "Record"])


@every_estimator
def test_the_sizes_need_no_refit_and_count_copies(name):
    est, X = trained(name), CLEAR[[0, 0, 0, 0, 0, 4, 4, 8]]
    assert np.bincount(est.set_params(max_cluster_size=3).predict(X)).tolist() == [
        3,
        2,
        1,
        2,
    ]
    if name == "RecordClusterer":  # a record that is alone is no noise
        return
    est.set_params(max_cluster_size=None, min_cluster_size=2)
    assert est.predict(X).tolist() == [0] * 5 + [1, 1, -1]
    assert est.score(X, [0] * 5 + [1, 1, 2]) == 1
    assert est.predict_confidence(X).shape == (8,)
    assert est.predict(X, known=[*[None] * 7, "z"])[-1] == "z"
    with pytest.raises(
        ValueError, match="min_cluster_size=2 is above max_cluster_size=1"
    ):
        est.set_params(max_cluster_size=1).predict(X)


def test_distinct_is_read_before_features_and_a_gap_clashes_with_nothing(data):
    frames = [pd.DataFrame(X, columns=[*"xy"]).assign(shop=None) for X in data[0]]
    est = tiny(PairClusterer, features=[*"xy"], distinct="shop").fit(frames, data[1])
    X = pd.DataFrame(CLEAR[[0, 0, 0, 0]], columns=[*"xy"])
    assert np.bincount(est.predict(X.assign(shop=["A", "a ", "b", "b"]))).tolist() == [
        2,
        2,
    ]
    assert not est.predict(X.assign(shop=["", None, np.nan, "a"])).any()
    with pytest.raises(ValueError, match=r"For distinct, set 0 lacks .*'shop'"):
        est.predict(X)


def test_rules_hold_in_the_fits_own_validation(data):
    free, ruled = (
        tiny(PairClusterer, max_cluster_size=k).fit(*data) for k in (None, 1)
    )
    assert free.validation_score_ > 0.8
    assert ruled.validation_score_ == ruled.score(*data) == 0


def test_a_range_for_each_set(abc):
    found = abc.predict([CLEAR] * 3, n_clusters=[(1, 2), (2, 9), (5, 9)])
    assert [len(set(labels)) for labels in found] == [2, 3, 5]
    assert [len(set(y)) for y in abc.predict([CLEAR] * 2, n_clusters=(1, 5))] == [1, 5]


def test_text_ids_come_back_and_new_ones_clash_with_none(abc):
    known = pd.Series(["007", "", *[None] * 2, "new1-0", *[None] * 7])
    first, second = abc.predict([CLEAR, CLEAR], known=[known, None])
    assert first[:8].tolist() == ["007"] * 4 + ["new1-0"] * 4
    assert len({*first, *second}) == 6
    table = pd.DataFrame({"page": [0, 1] * 12})
    joined = join_labels(table, [first, second], by="page", keep_ids=True)
    assert_all_equal([joined[::2], joined[1::2]], [first, second])


def test_confidence_rates_the_steered_result(abc):
    plain = abc.predict_confidence(CLEAR)
    steered = abc.predict_confidence(CLEAR, must_link=[(0, 4)], known=[*[None] * 11, 3])
    assert steered[[0, 4]].min() < 0.5 < plain.min()
    assert steered[11] == 1


@every_linker
def test_new_rows_join_known_ones(name):
    est, (X, y) = linker(name), make_records(300, 1)
    known = np.array([f"id {person}" for person in y], dtype=object)
    truth, known[:12] = known.copy(), None
    found, has_old = est.predict(X, known=known), np.isin(truth, known[12:])
    np.testing.assert_array_equal(found[has_old], truth[has_old])
    assert not set(found[~has_old]) & set(known)


def test_pair_does_not_classify_two_known_rows(monkeypatch):
    est, counts = trained("PairClusterer"), []
    classify = est.classifier_.predict_proba
    monkeypatch.setattr(
        est.classifier_, "predict_proba", lambda X: counts.append(len(X)) or classify(X)
    )
    assert est.predict(CLEAR, known=[None, *np.arange(1, 12) // 4])[0] == 0
    assert counts == [11]


def list_pairs(y, count, seed=0):
    """Judge pairs, of which a third are matches."""
    rng = np.random.default_rng(seed)
    left, right = rng.integers(len(y), size=(2, count))
    right[::3] = [rng.choice(np.flatnonzero(y == y[row])) for row in left[::3]]
    return np.c_[left, right, y[left] == y[right]]


# Three clouds of 3,500 points are no records; RecordClusterer has the next test.
# One of each kind of scorer; the networks of rows share their batches.
@pytest.mark.parametrize("name", ["PEMClusterer", "GraphClusterer", "PairClusterer"])
def test_a_pair_list_on_a_large_set_needs_no_matrix(name, monkeypatch):
    rng, sizes, for_loss = np.random.default_rng(0), [], PairList.for_loss
    monkeypatch.setattr(
        PairList, "for_loss", lambda t: sizes.append(len(t)) or for_loss(t)
    )
    y = rng.integers(3, size=10_500)
    X = CLEAR[4 * y] + rng.normal(0, 0.4, (len(y), 2))
    # From 150 pairs, whether Graph carries over to a set of 40 depends on its seed.
    est = tiny(type(VARIANTS[name]), target="pair_list").fit(X, list_pairs(y, 600))
    assert max(sizes, default=0) <= 120
    assert adjusted_rand_score(y[:40], est.predict(X[:40])) > 0.9
    assert est.score(X[:40], list_pairs(y[:40], 30)) > 0.9


@pytest.mark.parametrize(
    "est", [tiny(GraphClusterer, max_epochs=1), PairClusterer(), RecordClusterer()]
)
def test_a_short_pair_list_links_records(est):
    X, y = make_records(60, 0)
    est.set_params(target="pair_list", random_state=0).fit(X, list_pairs(y, 200))
    assert est.score(*make_records(40, 1)) > 0.9


def test_a_pair_list_trains_as_its_matrix_does():
    sets, labels = ragged_sets(10, 0)
    lists = [np.c_[np.argwhere(together(y) < 2), together(y).ravel()] for y in labels]
    by_list = tiny(ABCClusterer, target="pair_list").fit(sets, lists)
    by_matrix = tiny(ABCClusterer, target="pairs").fit(
        sets, list(map(together, labels))
    )
    assert_all_equal(by_list.predict_affinity(sets), by_matrix.predict_affinity(sets))
    found = np.arange(len(labels[0])) % 2
    (listed,) = read_labelled_sets(found, lists[0], "pair_list", "")[1]
    (matrix,) = read_labelled_sets(found, together(labels[0]), "pairs", "")[1]
    assert listed.agreement(found) == pytest.approx(matrix.agreement(found))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 1, 1], r"shape \(n_pairs, 3\)"),
        ([(0, 1, "yes")], r"shape \(n_pairs, 3\)"),
        ([(0, 3, True)], r"set 0 holds the pair \(0, 3\), but there are 3 rows"),
        ([(0, 1, 0.5)], r"holds 0.5 for the pair \(0, 1\)"),
        ([(0, 1, True), (1, 0, False)], r"parts \(1, 0\), which it also joins"),
        ([(0, 1, None)], "no pair to learn from"),
    ],
)
def test_bad_pair_lists_are_explained(y, message):
    with pytest.raises(ValueError, match=message):
        PairClusterer(target="pair_list").fit(np.eye(3), y)


def test_minimum_loss_refuses_a_pair_list():
    with pytest.raises(ValueError, match="whole clusters"):
        DACClusterer(strategy="min_loss", target="pair_list").fit(
            np.eye(3), [(0, 1, 1)]
        )
