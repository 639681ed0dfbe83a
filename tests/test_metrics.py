import pickle
import tracemalloc
from itertools import combinations, permutations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from sksupclust import metrics

ONE_SET_SCORES = [
    metrics.bcubed_score,
    metrics.pairwise_f1_score,
    metrics.clustering_accuracy_score,
]
labelings = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1).map(
    lambda rows: np.array(rows).T
)


class Echo:
    def predict(self, X):
        return X


@given(labelings)
def test_bcubed_matches_its_definition(labels):
    true, pred = labels
    precision = np.mean([np.mean(true[pred == p] == t) for t, p in labels.T])
    recall = np.mean([np.mean(pred[true == t] == p) for t, p in labels.T])
    expected = 2 / (1 / precision + 1 / recall)
    assert metrics.bcubed_score(true, pred) == pytest.approx(expected)


@given(labelings.filter(lambda labels: labels.shape[1] > 1))
def test_pairwise_f1_is_f1_over_listed_pairs(labels):
    pairs = [[a == b for a, b in combinations(row, 2)] for row in labels]
    expected = sk.f1_score(*pairs, zero_division=1)
    assert metrics.pairwise_f1_score(*labels) == pytest.approx(expected)


@given(labelings)
def test_accuracy_is_the_best_of_all_matchings(labels):
    true, pred = labels
    best = max(np.mean(np.array(p)[pred] == true) for p in permutations(range(4)))
    assert metrics.clustering_accuracy_score(true, pred) == pytest.approx(best)


@pytest.mark.parametrize("score", ONE_SET_SCORES)
def test_noise_alone_matches_singletons(score):
    assert score(np.full(10_000, -1), np.arange(10_000)) == 1


@pytest.mark.parametrize("score", ONE_SET_SCORES)
@pytest.mark.parametrize(
    "true",
    [
        ["a", "a", -1, -1, None, "b"],
        np.array([5, 5, -1, -1, np.nan, 0]),
        torch.tensor([5, 5, -1, -1, np.nan, 0]),
        list(torch.tensor([5, 5, -1, -1, np.nan, 0])),
        pd.Series([2**60, 2**60, -1, -1, None, 2**60 + 1], dtype="Int64"),
        pd.Series(["a", "a", "x", "y", None, "b"], index=[9] * 6, dtype="category"),
        pl.Series([2**60, 2**60, -1, -1, None, 2**60 + 1]),
        np.ma.array([5, 5, -1, -1, 5, 0], mask=[0, 0, 0, 0, 1, 0]),
    ],
)
def test_noise_is_singletons_and_unlabelled_is_dropped(score, true):
    expected = score([0, 0, 1, 2, 3], [0, 0, 1, 1, 0])
    assert score(true, [0, 0, 1, 1, 1, 0]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scorer", "metric"),
    [
        (metrics.adjusted_rand_scorer, sk.adjusted_rand_score),
        (metrics.nmi_scorer, sk.normalized_mutual_info_score),
        (metrics.ami_scorer, sk.adjusted_mutual_info_score),
        (metrics.bcubed_scorer, metrics.bcubed_score),
        (metrics.pairwise_f1_scorer, metrics.pairwise_f1_score),
        (metrics.accuracy_scorer, metrics.clustering_accuracy_score),
        (metrics.make_set_scorer(sk.homogeneity_score), sk.homogeneity_score),
    ],
)
def test_scorers_average_over_sets(scorer, metric):
    rng = np.random.default_rng(0)
    true = [rng.integers(3, size=n) for n in (5, 30, 12)]
    pred = [rng.integers(4, size=n) for n in (5, 30, 12)]
    each = list(map(metric, true, pred))
    scorer = pickle.loads(pickle.dumps(scorer))
    assert scorer(Echo(), pred, true) == pytest.approx(np.mean(each))
    assert scorer(Echo(), pred[1], true[1]) == pytest.approx(each[1])
    weighted = scorer(Echo(), [[], [0], *pred], [[], [None], *true], [9, 9, 1, 0, 3])
    assert weighted == pytest.approx((each[0] + 3 * each[2]) / 4)


@pytest.mark.parametrize(
    ("pred", "true", "message"),
    [
        ([[0], [0, 1]], [[0], [0]], "Set 1 has 1 true labels but 2 predicted"),
        ([[0], [0]], [[0]], "2 sets but y holds 1"),
        ([[0, None]], [[0, 0]], "Set 0 has a missing predicted label"),
        ([[0, 0]], [[None, None]], "No set has a labelled element"),
    ],
)
def test_scorer_errors(pred, true, message):
    with pytest.raises(ValueError, match=message):
        metrics.adjusted_rand_scorer(Echo(), pred, true)


def test_ami_of_singletons_found_as_singletons_is_one():
    class Alone:
        def predict(self, X):
            return np.arange(len(X))[::-1]

    assert metrics.ami_scorer(Alone(), np.zeros((5, 1)), np.arange(5)) == 1


def test_accuracy_of_many_small_clusters_needs_no_square_matrix():
    rows = np.arange(60_000)
    tracemalloc.start()
    score = metrics.clustering_accuracy_score(rows // 3, (rows + 1) // 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score == pytest.approx(2 / 3)
    assert peak < 1000 * len(rows)


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(-1, 3)), min_size=1))
def test_noise_as_a_class_is_a_label_like_any_other(rows):
    true, found = np.array(rows).T
    for metric in ONE_SET_SCORES:
        wanted = pytest.approx(metric(true + 1, found + 1))
        assert metric(true, found, noise="class") == wanted
    scorer = metrics.make_set_scorer(sk.adjusted_rand_score, noise="class")
    est = SimpleNamespace(predict=lambda X: found)
    assert scorer(est, found[:, None], true) == pytest.approx(
        sk.adjusted_rand_score(true, found)
    )


def test_an_unknown_way_to_count_noise_is_refused():
    with pytest.raises(ValueError, match="noise must be 'singletons' or 'class'"):
        metrics.make_set_scorer(sk.adjusted_rand_score, noise="drop")
    with pytest.raises(ValueError, match="noise must be"):
        metrics.pairwise_f1_score([0], [0], noise=None)
