"""Rules around every assigner, checked against brute force."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from sksupclust.assign import Agglomerative, _conflicts
from sksupclust.assign._base import assign_labels, read_scores
from sksupclust.assign._constraints import read_constraints
from sksupclust.assign._copies import no_copies
from sksupclust.assign._rules import Rules
from tests.assign.test_constraints import every_assigner, matrices, pairs
from tests.helpers import assert_same_partition, together


def assign(assigner, P, codes=None, smallest=1, largest=np.inf, **steering):
    n = P.shape[0]
    codes = np.empty((n, 0), int) if codes is None else np.reshape(codes, (n, -1))
    rules = Rules([*"ab"][: codes.shape[1]], codes, smallest, largest)
    asked = read_constraints(n, "set 0", rules=rules, **steering)
    return assign_labels(assigner, read_scores(P, float), [asked], [no_copies(n)])[0]


def partitions(n):
    found = [[0]]
    for _ in range(n - 1):
        found = [[*y, c] for y in found for c in range(max(y) + 2)]
    return map(np.array, found)


@every_assigner
@settings(max_examples=120)
@given(P=matrices(most=6), data=st.data())
def test_all_rules_hold_or_no_partition_meets_them(assigner, P, data):
    n = P.shape[0]
    row = st.tuples(st.integers(-1, 4), st.integers(-1, 9))
    codes = np.array(data.draw(st.lists(row, min_size=n, max_size=n)))
    largest, low = data.draw(st.integers(1, 6)), data.draw(st.integers(1, 4))
    high = low + data.draw(st.integers(0, 2))
    must, cannot = data.draw(pairs(n, 1)), data.draw(pairs(n, 2))
    clashes = [
        (i, j)
        for i, j in combinations(range(n), 2)
        if ((codes[i] == codes[j]) & (codes[i] >= 0)).any()
    ]

    def is_valid(y):
        return (
            low <= len(set(y)) <= high
            and np.bincount(y).max() <= largest
            and all(y[i] == y[j] for i, j in must)
            and all(y[i] != y[j] for i, j in cannot + clashes)
        )

    steering = {"n_clusters": (low, high), "must_link": must, "cannot_link": cannot}
    try:
        labels = assign(assigner, P, codes, largest=largest, **steering)
    except ValueError:
        assert not any(map(is_valid, partitions(n)))
    else:
        assert is_valid(labels)


@every_assigner
@given(P=matrices(), smallest=st.integers(1, 4))
def test_exactly_the_small_clusters_become_noise(assigner, P, smallest):
    plain, labels = assigner.assign(P), assign(assigner, P, smallest=smallest)
    small = np.bincount(plain)[plain] < smallest
    np.testing.assert_array_equal(labels == -1, small)
    assert_same_partition(labels[~small], plain[~small])


@every_assigner
@given(P=matrices(), data=st.data())
def test_steering_outranks_the_smallest_size(assigner, P, data):
    n = P.shape[0]
    k, must = data.draw(st.integers(1, max(n - 1, 1))), data.draw(pairs(n, 1))
    known = [5, *[None] * (n - 1)]
    labels = assign(assigner, P, smallest=3, n_clusters=k, must_link=must, known=known)
    assert len(set(labels) - {-1}) == k
    assert labels[0] == 5
    assert all(labels[i] == labels[j] != -1 for i, j in must if i != j)


@every_assigner
@given(P=matrices(), low=st.integers(1, 3), more=st.integers(0, 3))
def test_a_range_changes_a_count_only_as_far_as_it_must(assigner, P, low, more):
    low, plain = min(low, P.shape[0]), assigner.assign(P)
    labels = assigner.assign(P, n_clusters=(low, low + more))
    assert labels.max() + 1 == np.clip(plain.max() + 1, low, low + more)
    if labels.max() == plain.max():
        np.testing.assert_array_equal(labels, plain)


@every_assigner
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("rule", [{"codes": np.arange(12) % 4}, {"largest": 4}])
def test_a_rule_splits_where_the_scores_are_weakest(assigner, form, rule):
    truth = np.arange(12) // 4
    P = form(np.where(together(truth), 0.95, 0.8))
    assert assigner.assign(P).max() == 0
    assert_same_partition(assign(assigner, P, **rule), truth)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (
            {"must_link": [(0, 3)]},
            "rows 0 and 3, .* same value in the distinct column 'a'",
        ),
        ({"known": [7, 7, 7, -1, -1], "largest": 2}, "3 rows.*max_cluster_size=2"),
        ({"n_clusters": 2}, "3 rows have one value in the distinct column 'a'"),
        ({"n_clusters": (1, 4), "largest": 1}, "max_cluster_size=1 cannot hold 5 rows"),
        ({"n_clusters": (3, 2)}, r"a range \(low, high\)"),
    ],
)
def test_a_rule_that_cannot_be_met_says_why(asked, message):
    with pytest.raises(ValueError, match=message):
        assign(Agglomerative(), np.ones((5, 5)), [0, 1, 2, 0, 0], **asked)


def test_a_tight_count_is_met_on_a_large_set():
    codes = np.random.default_rng(0).permutation(600) % 6
    P = sparse.eye(600, k=1) * 0.9
    labels = assign(Agglomerative(), P, codes, largest=6, n_clusters=100)
    assert len(set(zip(labels, codes, strict=True))) == 600
    assert labels.max() == 99


def test_the_work_on_one_huge_broken_cluster_is_linear(monkeypatch):
    n, tries, merge = 20_000, [], _conflicts.Merger.merge
    monkeypatch.setattr(
        _conflicts.Merger, "merge", lambda *a: tries.append(1) or merge(*a)
    )
    P = sparse.diags([0.9, 0.8], offsets=[1, 2], shape=(n, n))
    labels = assign(Agglomerative(), P, np.arange(n) % 10)
    assert len(set(zip(labels, np.arange(n) % 10, strict=True))) == n
    assert labels.max() < n / 5
    assert len(tries) < 3 * n
