import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from sksupclust import _nearest
from sksupclust._input.targets import ClusterLabels
from sksupclust._pairs import neighbours
from sksupclust._pairs.judged_pairs import draw_pairs


def true_ranks(points, found):
    ranks = cdist(points, points).argsort(axis=1).argsort(axis=1) - 1
    return np.where(found < 0, np.nan, np.take_along_axis(ranks, found, axis=1))


@pytest.mark.parametrize("n", [300, 1200])
@pytest.mark.parametrize(
    ("width", "form"), [(2, np.array), (20, np.array), (20, sparse.csr_array)]
)
def test_near_edges_are_exact_and_far_ones_grow_geometrically(n, width, form):
    points = np.random.default_rng(0).normal(size=(n, width))
    found = neighbours.connect(form(points), 6)
    ranks = true_ranks(points, found)
    np.testing.assert_array_equal(ranks[:, :6], np.tile(range(6), (n, 1)))
    expected = 6 * (n / 6) ** np.array([1 / 3, 2 / 3])
    np.testing.assert_allclose(np.nanmean(ranks[:, 6:], axis=0), expected, rtol=0.6)
    assert all(len(set(row[row >= 0])) == (row >= 0).sum() for row in found)


@pytest.mark.parametrize("n", [1, 2, 8])
def test_a_small_set_is_fully_connected(n):
    found = neighbours.connect(np.zeros((n, 2)), 6)
    assert [set(row) - {-1} for row in found] == [set(range(n)) - {i} for i in range(n)]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_forest_finds_most_neighbours_and_none_twice(monkeypatch, form):
    monkeypatch.setattr(_nearest, "_MOST_SEARCHED_EXACTLY", 0)
    monkeypatch.setattr(_nearest, "_LEAF_SIZE", 150)
    points, _ = make_blobs(1000, 30, centers=25, random_state=0)
    found = neighbours.nearest(form(points), 5)
    ranks = true_ranks(points, found)
    assert ranks.min() == 0
    assert (ranks < 5).mean() > 0.95
    assert all(len(set(row)) == 5 for row in found)


def test_pairs_are_all_listed_or_drawn_without_repeats():
    targets = [ClusterLabels(y) for y in (np.array([0, -1, 0, 1]), np.arange(2000) % 7)]
    small, (left, right) = draw_pairs(targets, 500, np.random.default_rng(0)).pairs
    judged = np.c_[(*small, targets[0].judge(*small))]
    assert judged.tolist() == [[0, 2, 1], [0, 3, 0], [2, 3, 0]]
    assert 400 < len(set(zip(left, right, strict=True))) == len(left) <= 497
    assert (left < right).all()
    np.testing.assert_array_equal(targets[1].judge(left, right), left % 7 == right % 7)


def test_rare_matches_all_survive_the_draw():
    target = ClusterLabels(np.r_[:15_200, :800])
    (pairs,), rare = draw_pairs([target], 10_000, np.random.default_rng(0))
    assert rare
    assert target.judge(*pairs).sum() == 800
    assert len(pairs[0]) <= 10_000
