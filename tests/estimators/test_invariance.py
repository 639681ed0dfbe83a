"""Row order, copies, units, dtypes and offsets change nothing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from sksupclust import ABCClusterer, GraphClusterer, PairClusterer
from tests.helpers import (
    all_variants,
    assert_all_close,
    assert_all_equal,
    one_of_each,
    ragged_sets,
    tiny,
    trained,
)
from tests.scorers.test_graph import both, learner

SETS, LABELS = ragged_sets(16, seed=5)
three = pytest.mark.parametrize("cls", [ABCClusterer, GraphClusterer, PairClusterer])


@pytest.fixture(scope="module", params=one_of_each(all_variants()))
def est(request):
    return trained(request.param)


@settings(max_examples=10)
@given(data=st.data())
def test_row_order_and_copies(est, data):
    X = data.draw(st.sampled_from(SETS))
    copies = data.draw(st.lists(st.integers(0, len(X) - 1), max_size=60))
    rows = data.draw(st.permutations([*range(len(X)), *copies]))
    np.testing.assert_array_equal(est.predict(X[rows]), est.predict(X)[rows])


@settings(max_examples=10)
@given(
    dtypes=st.tuples(
        *[
            st.sampled_from(
                ["int8", "float16", "Int64", "str", object, "float32[pyarrow]"]
            )
        ]
        * 2
    )
)
def test_dtypes(est, dtypes):
    X = SETS[0].round().astype(int)
    table = pd.DataFrame(X).astype(dict(enumerate(dtypes)))
    assert_all_close([est.predict_affinity(table)], [est.predict_affinity(X)], 1e-6)


@three
@settings(max_examples=4)
@given(powers=st.tuples(*[st.integers(-9, 9)] * 2), offset=st.integers(-(10**6), 10**6))
def test_units_and_one_offset_for_all_sets(cls, powers, offset):
    moved = [(X + offset) * 10.0 ** np.array(powers) for X in SETS]
    found = (
        tiny(cls).fit(sets, LABELS).predict_affinity(sets) for sets in (SETS, moved)
    )
    assert_all_close(*found, atol=0.002)


@three
def test_sets_far_apart_keep_their_differences(cls):
    rng = np.random.default_rng(0)
    far = [X + rng.uniform(0, 1e9, 2) for X in ragged_sets(80, 0)[0] + SETS]
    est = tiny(cls, **({} if cls is PairClusterer else {"max_epochs": 12}))
    assert est.fit(far[:80], ragged_sets(80, 0)[1]).score(far[80:], LABELS) > 0.8


@three
def test_a_column_that_never_varied_has_no_say(cls):
    est = tiny(cls).fit([np.c_[X, np.full(len(X), 2024)] for X in SETS], LABELS)
    X, years = SETS[0], np.arange(len(SETS[0]))
    assert_all_equal(
        *([est.predict_affinity(np.c_[X, y + 2024])] for y in (0 * years, years))
    )


@three
def test_a_sentinel_does_not_blind_the_model(cls, data):
    sets = [X.copy() for X in data[0]]
    for X in sets[:5]:
        X[0, 0] = 99_999
    est = tiny(cls, **({} if cls is PairClusterer else {"max_epochs": 8}))
    assert est.fit(sets, data[1]).score(SETS, LABELS) > 0.8


@pytest.mark.parametrize("width", [16, 17, 40])
def test_a_wide_table_is_no_embedding(width):
    rng, y = np.random.default_rng(0), np.arange(20) // 5
    sets = [
        rng.normal(size=(4, width))[y] + rng.normal(0, 0.3, (20, width))
        for _ in range(25)
    ]
    est = tiny(PairClusterer).fit(sets[:20], [y] * 20)
    assert est.score([X + 3 for X in sets[20:]], [y] * 5) > 0.9


@both
def test_texts_that_a_vectoriser_empties_are_alone(cls):
    texts = ["red fox", "red hen", "blue sea", "blue sky"]
    est = learner(cls, features=TfidfVectorizer()).fit(
        [texts] * 20, [[0, 0, 1, 1]] * 20
    )
    labels = est.predict([*texts, "zebra", "harbour", ""])
    assert (np.bincount(labels)[labels[4:]] == 1).all()


def test_rare_matches_are_learned():
    def records(n, seed):
        rng, y = np.random.default_rng(seed), np.r_[: n - n // 20, : n // 20]
        return rng.normal(size=(n, 4))[y] + rng.normal(0, 0.02, (n, 4)), y

    X, y = records(1000, 0)
    assert PairClusterer(random_state=0).fit([X], [y]).score(*records(300, 1)) > 0.9


@pytest.mark.parametrize("blank", ["", "  ", pd.NA])
def test_blank_labels_are_unlabelled(blank):
    def fit(gap):
        labels = [
            [f"c{c}" if row % 2 else gap for row, c in enumerate(y)] for y in LABELS
        ]
        return tiny(PairClusterer).fit(SETS, labels).predict_affinity(SETS)

    assert_all_equal(fit(blank), fit(None))
