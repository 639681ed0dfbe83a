from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

from sksupclust._kernels import linkage as kernels
from sksupclust.assign import Agglomerative, Filtering, Spectral, _linkage
from tests.helpers import assert_same_partition


def naive_linkage(P, threshold):
    """Merge the best two clusters, by the mean of the entries that are not NaN."""
    clusters = [[i] for i in range(len(P))]
    while True:
        blocks = {
            (a, b): P[np.ix_(clusters[a], clusters[b])]
            for a, b in combinations(range(len(clusters)), 2)
        }
        means = {
            key: np.nanmean(B) for key, B in blocks.items() if not np.isnan(B).all()
        }
        if max(means.values(), default=0) <= threshold:
            return [
                next(c for c, rows in enumerate(clusters) if i in rows)
                for i in range(len(P))
            ]
        a, b = max(means, key=means.get)
        clusters[a] += clusters.pop(b)


@pytest.mark.parametrize("seed", range(8))
def test_sparse_linkage_averages_over_the_scored_pairs_alone(seed):
    rng = np.random.default_rng(seed)
    scored = np.triu(rng.random((25, 25)) < 0.25, 1)
    P = np.where(scored, rng.random((25, 25)), np.nan)
    edges = sparse.coo_array((P[scored], scored.nonzero()), shape=P.shape)
    for threshold in (0.3, 0.6):
        labels = Agglomerative(threshold=threshold, support=0).assign(edges)
        assert_same_partition(labels, naive_linkage(np.fmax(P, P.T), threshold))


@pytest.mark.parametrize(
    "assigner", [Spectral(), Filtering(), Agglomerative()], ids=repr
)
def test_a_chain_is_one_cluster_and_a_stored_zero_is_a_score(assigner):
    steps = np.ones(29)
    steps[[9, 19]] = 0
    chain = sparse.coo_array((steps, (np.arange(29), np.arange(1, 30))), shape=(30, 30))
    assert_same_partition(assigner.assign(chain), np.arange(30) // 10)


def test_a_huge_cluster_takes_few_rounds(monkeypatch):
    # With rising scores, exact linkage would merge one pair per round.
    n, rounds, contract = 20_000, [], kernels.contract
    steps = np.linspace(0.6, 1, n - 1)
    steps[n // 2 - 1] = 0.4
    chain = sparse.coo_array((steps, (np.arange(n - 1), np.arange(1, n))), shape=(n, n))
    monkeypatch.setattr(
        kernels, "contract", lambda *a: rounds.append(1) or contract(*a)
    )
    np.testing.assert_array_equal(
        Agglomerative().assign(chain), np.arange(n) // (n // 2)
    )
    assert len(rounds) < n / 10


@pytest.mark.parametrize("n_edges", [1, 20])
def test_a_few_weak_edges_do_not_fuse_dense_clusters(n_edges):
    P = sparse.block_diag([np.full((50, 50), 0.99)] * 2).tolil()
    P[range(n_edges), range(50, 50 + n_edges)] = 0.9
    assert_same_partition(Agglomerative().assign(P), np.arange(100) // 50)
    assert Agglomerative(support=0).assign(P).max() == 0


def test_a_cluster_far_larger_than_a_neighbourhood_holds_together():
    points = np.random.default_rng(0).random((3000, 2))
    labels = Agglomerative().assign(0.95 * kneighbors_graph(points, 12))
    assert np.bincount(labels).max() > 2900


@given(st.integers(0, 1000))
def test_support_changes_nothing_where_all_pairs_are_scored(seed):
    P = np.random.default_rng(seed).uniform(0.01, 1, (9, 9))
    assert_same_partition(
        Agglomerative(support=8).assign(sparse.csr_array(P)), Agglomerative().assign(P)
    )


@pytest.mark.parametrize("threshold", [-np.inf, 0.5])
def test_graphs_linked_together_merge_as_they_do_alone(threshold):
    rng, graphs = np.random.default_rng(0), {}
    for key, n in enumerate([1, 2, 700, 30, 900, 1200, 8, 500]):
        ends = rng.integers(n, size=(2, 4 * n))
        scores = rng.integers(5, size=4 * n).astype(np.float32) / 8  # with ties
        upper = sparse.triu(sparse.coo_array((scores + 0.1, ends), (n, n)), 1)
        graphs[key] = sparse.csr_array(upper + upper.T)
    together = _linkage.link_graphs(graphs, threshold, 2)
    assert len(together[2].levels) > 100
    for key, graph in graphs.items():
        alone = _linkage.link_edges(graph, threshold, 2)
        np.testing.assert_array_equal(together[key], alone)
