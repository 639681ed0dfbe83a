import cProfile
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from sksupclust.assign import Agglomerative, Filtering, Spectral
from tests.helpers import assert_same_partition, together

every_assigner = pytest.mark.parametrize(
    "assigner", [Spectral(), Filtering(), Agglomerative()], ids=repr
)


@st.composite
def matrices(draw, most=12):
    n = draw(st.integers(1, most))
    P = draw(arrays(float, (n, n), elements=st.floats(0, 1)))
    if draw(st.booleans()):
        return P
    scored = draw(arrays(bool, (n, n)))
    return sparse.coo_array((P[scored], scored.nonzero()), shape=(n, n))


def pairs(n, most):
    return st.lists(st.tuples(*[st.integers(0, n - 1)] * 2), max_size=most)


@every_assigner
@settings(max_examples=150)
@given(P=matrices(), data=st.data())
def test_constraints_that_some_partition_meets_are_all_met(assigner, P, data):
    n = P.shape[0]
    truth = data.draw(arrays(int, n, elements=st.integers(0, 3), fill=st.nothing()))
    asked = data.draw(pairs(n, 25))
    must = [(i, j) for i, j in asked[:5] if truth[i] == truth[j]]
    cannot = [(i, j) for i, j in asked if truth[i] != truth[j]]
    k = data.draw(st.sampled_from([None, len(set(truth))]))
    labels = assigner.assign(P, n_clusters=k, must_link=must, cannot_link=cannot)
    assert list(dict.fromkeys(labels)) == list(range(k or labels.max() + 1))
    assert all(labels[i] == labels[j] for i, j in must)
    assert all(labels[i] != labels[j] for i, j in cannot)


@settings(max_examples=150)
@given(P=matrices(most=6), data=st.data())
def test_an_error_means_that_no_partition_exists(P, data):
    n = P.shape[0]
    must, cannot = data.draw(pairs(n, 2)), data.draw(pairs(n, 7))
    k = data.draw(st.integers(1, 3))
    exists = any(
        len(set(y)) == k
        and all(y[i] == y[j] for i, j in must)
        and all(y[i] != y[j] for i, j in cannot)
        for y in product(range(k), repeat=n)
    )
    try:
        Agglomerative().assign(P, n_clusters=k, must_link=must, cannot_link=cannot)
    except ValueError:
        assert not exists
    else:
        assert exists


def test_a_count_is_met_even_where_the_clusters_found_cannot_merge():
    # The likely pairs (0, 3) and (1, 4) must both be given up.
    P = together([0, 1, 2, 0, 1]).astype(float)
    cannot = [(0, 2), (2, 4), (4, 3), (3, 1)]
    labels = Agglomerative().assign(P, n_clusters=2, cannot_link=cannot)
    assert_same_partition(labels, [0, 0, 1, 1, 0])


FINE = np.repeat(range(3), 6)


@every_assigner
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_one_cannot_link_splits_a_wrong_merge_where_it_is_weakest(assigner, form):
    P = np.where(together(FINE), 0.95, np.where(together(FINE // 2), 0.7, 0.01))
    assert assigner.assign(form(P)).max() == 1
    assert_same_partition(assigner.assign(form(P), cannot_link=[(0, 6), (1, 7)]), FINE)


def test_a_must_link_merges_near_clusters_but_moves_a_doubtful_element():
    P = np.where(together(FINE), 0.99, np.where(together(FINE // 2), 0.3, 0.01))
    P[0, 1:6] = P[1:6, 0] = 0.6
    assign = Agglomerative().assign
    assert_same_partition(assign(P, must_link=[(1, 6)]), FINE // 2)
    assert_same_partition(assign(P, must_link=[(0, 12)]), [2, *FINE[1:]])


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (
            {"must_link": [(0, 1), (3, 4), (2, 1)], "cannot_link": [(0, 2)]},
            r"cannot_link parts \(0, 2\), but must_link joins \(0, 1\) and .* \(1, 2\)",
        ),
        ({"cannot_link": [(1, 1)]}, r"\(1, 1\), but that is one row"),
        ({"must_link": [(0, 5)]}, r"\(0, 5\), but there are 5 rows"),
        ({"must_link": [(0, -1)]}, r"\(0, -1\), but there are 5 rows"),
        ({"must_link": [(0, 1.5)]}, "not a list of pairs"),
        ({"must_link": (0, 1)}, "not a list of pairs"),
        ({"must_link": [(0, 1)], "n_clusters": 5}, "more than the 4 linked groups"),
        ({"cannot_link": [(3, 1)], "n_clusters": 1}, r"n_clusters=1; .* \(3, 1\)"),
    ],
)
def test_contradictions_are_named(asked, message):
    with pytest.raises(ValueError, match=message):
        Agglomerative().assign(np.eye(5), **asked)


def test_a_long_contradiction_has_a_short_message():
    n = 10_000
    with pytest.raises(ValueError, match="9993 more links") as caught:
        Agglomerative().assign(
            sparse.eye(n), must_link=np.c_[: n - 1, 1:n], cannot_link=[(0, n - 1)]
        )
    assert len(str(caught.value)) < 500


def test_cannot_link_with_a_count_takes_linear_work():
    def count_calls(n):
        rng, profile = np.random.default_rng(0), cProfile.Profile()
        side, ends = rng.integers(2, size=n), rng.integers(n, size=(n, 2))
        P = sparse.kron(sparse.eye(n // 10), np.full((10, 10), 0.9), format="csr")
        apart = ends[side[ends[:, 0]] != side[ends[:, 1]]]
        profile.runcall(Agglomerative().assign, P, cannot_link=apart, n_clusters=2)
        return sum(entry.callcount for entry in profile.getstats())

    assert count_calls(4000) < 5 * count_calls(1000)
