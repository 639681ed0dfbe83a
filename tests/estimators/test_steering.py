import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from sksupclust import ABCClusterer, DACClusterer
from sksupclust._input.pair_lists import read_labelled_sets
from sksupclust._input.targets import ClusterLabels
from tests.helpers import (
    all_variants,
    assert_all_equal,
    assert_same_partition,
    one_of_each,
    ragged_sets,
    tiny,
    together,
    trained,
)

VARIANTS = one_of_each(all_variants())
SETS, LABELS = ragged_sets(40, seed=3)
# Three tight, distant clusters of four.
CLEAR = np.repeat([[-4, -4], [4, 4], [-4, 4]], 4, axis=0) + np.arange(12)[:, None] / 100


@pytest.fixture(scope="module", params=[*VARIANTS, "DACClusterer-min_loss"])
def est(request):
    return trained(request.param)


@settings(max_examples=12)
@given(data=st.data())
def test_all_constraints_are_met_together_in_any_row_order(est, data):
    est.set_params(
        assigner=data.draw(st.sampled_from(["agglomerative", "filtering", "spectral"]))
    )
    rng = np.random.default_rng(data.draw(st.integers(0, 10**6)))
    X, truth = rng.integers(-2, 3, (14, 2)), rng.integers(4, size=14)  # with copies
    pairs = rng.integers(14, size=(8, 2))
    same = truth[pairs[:, 0]] == truth[pairs[:, 1]]
    known = np.where(rng.random(14) < 0.3, 10 * truth, -1)
    k = data.draw(st.sampled_from([None, len(set(truth))]))
    labels = est.predict(
        X, must_link=pairs[same], cannot_link=pairs[~same], known=known, n_clusters=k
    )
    np.testing.assert_array_equal(labels[pairs[:, 0]] == labels[pairs[:, 1]], same)
    np.testing.assert_array_equal(labels[known >= 0], known[known >= 0])
    assert all(label in known or label > known.max() for label in labels)
    assert k in (None, len(set(labels)))
    est.set_params(assigner="auto")


def test_steering_does_not_depend_on_row_order(est):
    X, order = SETS[0], np.random.default_rng(0).permutation(len(SETS[0]))
    must, cannot, at = np.array([[0, 1]]), np.array([[2, 3], [0, 4]]), order.argsort()
    np.testing.assert_array_equal(
        est.predict(X[order], must_link=at[must], cannot_link=at[cannot], n_clusters=4),
        est.predict(X, must_link=must, cannot_link=cannot, n_clusters=4)[order],
    )


def test_every_count_is_reachable_and_copies_part_last(est):
    X = CLEAR[[0, 0, 1, 4, 4, 8]]
    found = est.predict([X] * 6, n_clusters=range(1, 7))
    assert [len(set(labels)) for labels in found] == [1, 2, 3, 4, 5, 6]
    assert_same_partition(found[3], [0, 0, 1, 2, 2, 3])


@pytest.mark.parametrize(
    "form", [list, pd.Series, lambda v: pd.array(v, dtype="Int64")]
)
def test_new_rows_join_known_ids_or_get_fresh_ones(est, form):
    known = form([7, None, None, -1, None, 3, 3, *[None] * 5])
    assert est.predict(CLEAR, known=known).tolist() == [7] * 4 + [3] * 4 + [8] * 4


def test_many_sets_take_one_entry_each(abc):
    sets = [CLEAR, CLEAR[:8], CLEAR[:0]]
    assert_all_equal(
        abc.predict(sets, must_link=[None, [(0, 7)], []], n_clusters=[2, None, None]),
        [
            abc.predict(CLEAR, n_clusters=2),
            abc.predict(CLEAR[:8], must_link=[(0, 7)]),
            [],
        ],
    )


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"must_link": [None]}, "must be a list of 2 entries"),
        ({"must_link": [(0, 1), (1, 2)]}, "must_link for set 0 is not a list of pairs"),
        ({"n_clusters": [1, 4]}, "n_clusters=4 is more than the 3 elements of set 1"),
        ({"known": [None, [1, 2]]}, "known for set 1 is not a list of 3"),
        ({"known": [None, [1, {}, 2]]}, "known for set 1"),
        ({"known": [None, [1, 2, 3]], "n_clusters": 2}, "fewer than the 3 known ids"),
        (
            {"known": [None, [5, None, 6]], "must_link": [None, [(0, 1), (1, 2)]]},
            r"set 1 .* rows 0 and 2 the ids 5 and 6, but must_link joins \(0, 1\)",
        ),
        (
            {"known": [None, [5, None, 5]], "cannot_link": [None, [(0, 2)]]},
            r"parts \(0, 2\), but rows 0 and 2 have the known id 5",
        ),
    ],
)
def test_bad_constraints_name_the_set(abc, asked, message):
    with pytest.raises(ValueError, match=message):
        abc.predict([CLEAR, CLEAR[:3]], **asked)


# Of a matrix, of anchors and of a graph.
@pytest.mark.parametrize("name", ["ABCClusterer", "DACClusterer", "GraphClusterer"])
def test_low_confidence_finds_the_errors(name):
    est = trained(name)
    sets, labels = ragged_sets(400, seed=4)  # only a few in a hundred go wrong
    ratings = np.concatenate(est.predict_confidence(sets))
    wrong = [
        (together(y) != together(found)).any(1)
        for y, found in zip(labels, est.predict(sets), strict=True)
    ]
    assert roc_auc_score(np.concatenate(wrong), -ratings) > 0.55


def test_confidence_is_a_rating_of_each_row(est):
    ratings = np.concatenate(est.predict_confidence(SETS))
    assert 0 <= ratings.min() < ratings.max() <= 1
    assert est.predict_confidence(CLEAR[:1]).tolist() == [1]


def half_judged(labels):
    rng = np.random.default_rng(0)
    return [
        np.where(np.triu(rng.random((len(y),) * 2) < 0.5), together(y), np.nan)
        for y in labels
    ]


@pytest.mark.parametrize("name", VARIANTS)
def test_pair_judgements_alone_are_enough(name):
    est = clone(VARIANTS[name]).set_params(target="pairs", assigner="agglomerative")
    sets, labels = ragged_sets(200 if hasattr(est, "max_epochs") else 50, seed=0)
    if hasattr(est, "max_epochs"):
        est.set_params(max_epochs=6)
    est.fit(sets, half_judged(labels))
    assert est.score(SETS, LABELS) > 0.7
    assert est.score(SETS, list(map(together, LABELS))) == pytest.approx(
        est.score(SETS, LABELS)
    )


def test_full_judgements_train_as_labels_do(data):
    sets, labels = data
    est = tiny(ABCClusterer, architecture="prenorm")  # which drops no clusters
    by_pairs = (
        clone(est).set_params(target="pairs").fit(sets, list(map(together, labels)))
    )
    by_labels = est.fit(sets, labels)
    assert_all_equal(by_pairs.predict_affinity(SETS), by_labels.predict_affinity(SETS))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 1)), min_size=2))
def test_agreement_is_the_adjusted_rand_index(rows):
    truth, found = np.array(rows).T
    (judgements,) = read_labelled_sets(truth, together(truth), "pairs", "")[1]
    expected = pytest.approx(adjusted_rand_score(truth, found))
    assert ClusterLabels(truth).agreement(found) == expected
    assert judgements.agreement(found) == expected


@pytest.mark.parametrize(
    ("cls", "params", "y", "message"),
    [
        (ABCClusterer, {}, [[1, 0.5], [0, 1]], r"set 0 holds 0.5 at \(0, 1\)"),
        (ABCClusterer, {}, [[1, 1], [0, 1]], r"1 at \(0, 1\) but 0 at \(1, 0\)"),
        (ABCClusterer, {}, [0, 1], "must be a dense n x n matrix"),
        (ABCClusterer, {}, [[1, None], [np.nan, 1]], "no pair to learn from"),
        (DACClusterer, {"strategy": "min_loss"}, np.eye(2), "whole clusters"),
    ],
)
def test_bad_judgements_are_explained(cls, params, y, message):
    with pytest.raises(ValueError, match=message):
        tiny(cls, target="pairs", **params).fit([np.eye(2)], [y])
