import numpy as np
import pandas as pd
import pytest

from sksupclust.datasets import (
    make_circles_sets,
    make_mog_sets,
    make_page_sets,
    make_people,
)
from sksupclust.metrics import pairwise_f1_score
from tests.helpers import assert_all_equal

every_generator = pytest.mark.parametrize(
    "make", [make_circles_sets, make_mog_sets, make_page_sets]
)


@every_generator
def test_sizes_are_inclusive_ranges(make):
    sets, labels = make(200, n_elements=(40, 42), n_clusters=(2, 4), random_state=0)
    assert {len(X) for X in sets} == {40, 41, 42}
    assert [len(X) for X in sets] == [len(y) for y in labels]
    assert {2, 3, 4} <= {len(set(y)) for y in labels} <= {1, 2, 3, 4}


@every_generator
def test_the_seed_decides(make):
    first, again, other = (make(3, random_state=seed) for seed in (0, 0, 1))
    assert_all_equal(first[0] + first[1], again[0] + again[1])
    assert not np.array_equal(first[0][0], other[0][0])


@every_generator
def test_row_order_does_not_give_the_clusters_away(make):
    _, labels = make(200, n_elements=60, n_clusters=3, random_state=0)
    adjacent = np.mean([y[1:] == y[:-1] for y in labels])
    distant = np.mean([y[30:] == y[:-30] for y in labels])
    assert adjacent == pytest.approx(distant, abs=0.03)


@every_generator
def test_smallest_requests(make):
    assert make(0) == ([], [])
    sets, labels = make(30, n_elements=(1, 3), n_clusters=(1, 6), random_state=0)
    assert all(np.isfinite(X).all() for X in sets)
    assert {len(y) for y in labels} == {1, 2, 3}


@every_generator
@pytest.mark.parametrize(
    "sizes",
    [{"n_elements": (5, 2)}, {"n_clusters": 0}, {"n_elements": 3, "n_clusters": 4}],
)
def test_impossible_sizes_are_refused(make, sizes):
    with pytest.raises(ValueError, match=next(iter(sizes))):
        make(2, **sizes)


def test_circles_follow_the_code_of_the_thesis():
    for X, y in zip(*make_circles_sets(30, random_state=0), strict=True):
        for points in (X[y == circle] for circle in set(y)):
            lifted = np.c_[2 * points, np.ones(len(points))]
            centre = np.linalg.lstsq(lifted, (points**2).sum(1), rcond=None)[0][:2]
            dx, dy = (points - centre).T
            radii = np.hypot(dx, dy)
            assert np.ptp(radii) < 1e-9
            assert 0.2 - 1e-9 < radii[0] < 0.4 + 1e-9
            assert np.hypot(*centre) <= 0.5
            arcs = np.arctan2(dy, dx) % (2 * np.pi) * len(points) // (2 * np.pi)
            assert sorted(arcs) == list(range(len(points)))


def test_mog_has_the_stated_moments():
    sets, _ = make_mog_sets(500, n_elements=2000, n_clusters=1, random_state=0)
    log_deviations = np.log(np.std(sets, axis=1))
    assert np.mean(sets, axis=1).std() == pytest.approx(3, rel=0.08)
    assert log_deviations.mean() == pytest.approx(np.log(0.25), abs=0.02)
    assert log_deviations.std() == pytest.approx(0.1, rel=0.1)


def overlaps(boxes):
    low, high = boxes[:, :2], boxes[:, 2:4]
    meet = (low[:, None] < high) & (low < high[:, None])
    return meet.all(axis=2) & ~np.eye(len(boxes), dtype=bool)


@pytest.mark.parametrize("sizes", [{}, {"n_elements": 400, "n_clusters": (1, 150)}])
def test_pages_hold_disjoint_boxes_in_disjoint_articles(sizes):
    for X, y in zip(*make_page_sets(20, random_state=0, **sizes), strict=True):
        assert (X[:, :2] < X[:, 2:4]).all()
        assert 0 < X[:, :4].min() < X[:, :4].max() < 1
        assert (X[:, 5] >= 1).all()
        assert not overlaps(X).any()
        articles = [X[y == article] for article in set(y)]
        frames = [[*boxes[:, :2].min(0), *boxes[:, 2:4].max(0)] for boxes in articles]
        assert not overlaps(np.array(frames)).any()
        for boxes in articles:
            headline = boxes[boxes[:, 4].argmax()]
            assert headline[3] == boxes[:, 3].max()
            assert headline[2] - headline[0] == np.ptp(boxes[:, [0, 2]])


def test_pages_have_headlines_paragraphs_and_captions():
    fonts = np.concatenate(make_page_sets(20, random_state=0)[0])[:, 4]
    body = np.median(fonts)
    assert 0 < np.mean(fonts < body) < np.mean(fonts > body) < 0.3


def test_people_are_reproducible_and_need_more_than_equal_cells():
    (table, y), (again, _), (other, _) = (make_people(300, seed) for seed in (0, 0, 1))
    pd.testing.assert_frame_equal(table, again)
    assert not table.name.equals(other.name)
    assert sorted(set(y)) == list(range(300))
    assert table.name.notna().all()
    assert 0.1 < table.drop(columns="name").isna().mean(axis=None) < 0.2
    assert 0.3 < pairwise_f1_score(y, table.name.factorize()[0]) < 0.7
    assert pd.Series(y).groupby(table.postcode).nunique().max() > 1  # a household
    with pytest.raises(ValueError, match="n_people"):
        make_people(0)


def test_people_are_as_common_as_in_a_country():
    table, persons = make_people(30_000, random_state=0)
    first = table[~pd.Series(persons).duplicated()]
    surnames = first.name.str.split().str[-1].value_counts(normalize=True)
    assert 0.005 < surnames.iloc[0] < 0.012
    assert (surnames * len(first) < 1.5).mean() > 0.5  # most are borne by one person
    assert 0.08 < first.town.value_counts(normalize=True).iloc[0] < 0.11
    in_largest = first.town == first.town.mode()[0]
    shared = {*first.postcode[in_largest].dropna()} & {*first.postcode[~in_largest]}
    assert len(shared) < 0.1 * in_largest.sum()  # by a typo in the town, or a gap
    decades = first.born.str[:3].value_counts()
    assert decades["199"] > 3 * decades["193"] > 0
