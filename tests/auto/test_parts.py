import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from sksupclust._auto.folds import make_folds
from sksupclust._auto.mixing import JudgedPairs, Mix, learn_weights
from sksupclust._input.pair_lists import PairList
from sksupclust._input.read_set import Example, ReadSet, Source
from sksupclust._input.targets import ClusterLabels
from sksupclust._model.selection import _measure_optimism


def example(target, number=0):
    rows = np.arange(len(target))
    return Example(ReadSet(Source(number, rows[:, None] * 1.0), rows), target)


def folds_of(examples, most_rows=1000):
    return make_folds(examples, 4, most_rows, 0)


def held_rows(example):
    return example.read.rows[example.target.counted]


@given(st.integers(3, 12))
def test_every_set_is_held_out_once_and_trained_on_otherwise(n_sets):
    sets = [example(ClusterLabels(np.arange(4) // 2), at) for at in range(n_sets)]
    folds = [[[e.read.number for e in side] for side in f] for f in folds_of(sets)]
    assert sorted(n for _, held_out in folds for n in held_out) == list(range(n_sets))
    assert all(sorted(train + out) == list(range(n_sets)) for train, out in folds)


@given(st.lists(st.integers(2, 5), min_size=12, max_size=30))
def test_one_table_is_dealt_by_whole_clusters(sizes):
    labels = np.arange(len(sizes)).repeat(sizes)
    folds = folds_of([example(ClusterLabels(labels))])
    held = [held_rows(held_out) for _, (held_out,) in folds]
    assert sorted(np.concatenate(held)) == list(range(len(labels)))
    for ((train,), _), rows in zip(folds, held, strict=True):
        assert len(train.read) + len(rows) == len(labels)
        assert not set(labels[train.read.rows]) & set(labels[rows])


def test_a_few_large_clusters_stay_in_every_fold_and_held_out_rows_are_limited():
    labels = np.arange(3000) % 3
    for (train,), (held_out,) in folds_of([example(ClusterLabels(labels))], 300):
        assert np.bincount(train.target.array) == pytest.approx([750] * 3, rel=0.1)
        assert len(held_out.read) == 300
        assert set(labels[held_rows(held_out)]) == {0, 1, 2}
        assert not set(held_rows(held_out)) & set(train.read.rows)


def test_a_pair_list_is_dealt_by_pairs():
    pairs = PairList.of(np.arange(20), np.arange(20) + 1, np.arange(20) % 5 == 0, 30)
    for (train,), (held_out,) in folds_of([example(pairs)]):
        both = np.vstack([train.target.array, held_out.target.array])
        assert sorted(both.tolist()) == pairs.array.tolist()
        assert held_out.target.count_pairs() == (5, 1)


@pytest.mark.parametrize("noise", [(0.1, 0.1), (0.1, 0.2), (0.05, 0.4)])
def test_the_weights_are_those_of_a_search_over_all(noise):
    rng = np.random.default_rng(0)
    same = rng.integers(2, size=5000) * 1.0
    one, other = (same + rng.normal(0, scale, 5000) for scale in noise)
    shares = np.linspace(0, 1, 101)
    errors = [np.mean((w * one + (1 - w) * other - same) ** 2) for w in shares]
    weights = learn_weights(JudgedPairs({"one": one, "other": other}, same), {})
    assert weights["one"] == pytest.approx(shares[np.argmin(errors)], abs=0.03)


def test_a_mix_has_the_union_of_the_edges_each_rated_by_those_that_scored_it():
    def edges(*entries):
        values, *ends = np.array(entries).T
        upper = sparse.csr_array((values, np.array(ends, int)), (4, 4))
        return upper + upper.T

    members = {
        "graph": [edges((0.9, 0, 1), (0.2, 1, 2)), edges((0.1, 0, 1), (0.6, 2, 3))],
        "dense": [np.full((4, 4), 0.8)],
    }
    found = Mix({"graph": 0.75, "dense": 0.25}, {}).apply(members)
    expected = edges((0.575, 0, 1), (0.35, 1, 2), (0.65, 2, 3))
    np.testing.assert_allclose(found.toarray(), expected.toarray(), atol=1e-6)


def test_the_optimism_of_a_pick_among_equals_is_its_apparent_gain():
    tables = np.random.default_rng(0).normal(size=(300, 10, 20))
    picked = [table.mean(axis=0).max() for table in tables]
    optimism = [_measure_optimism(table, table) for table in tables]
    assert np.mean(optimism) == pytest.approx(np.mean(picked), abs=0.12)
    assert _measure_optimism(*[tables[0] + 9 * (np.arange(20) == 3)] * 2) == 0
