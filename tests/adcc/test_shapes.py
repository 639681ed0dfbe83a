import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from sksupclust import ADCCClusterer
from sksupclust._arrays import components
from sksupclust._neural.adcc.graph import connect_mutually


def blobs(sizes, n_columns, distance, seed=0):
    """Return normal clouds of deviation 1, whose centres lie on a square grid."""
    labels = np.arange(len(sizes)).repeat(sizes)
    X = np.random.default_rng(seed).normal(size=(len(labels), n_columns))
    X[:, :2] += distance * np.c_[np.divmod(labels, int(np.ceil(len(sizes) ** 0.5)))]
    return X, labels


ROUNDED = blobs([1000] * 3, 2, 15)
SHAPES = {
    "more blobs than rows in each": blobs([20] * 30, 2, 30),
    "rounded": (ROUNDED[0].round(), ROUNDED[1]),
    "small and far": blobs([900, 6, 6, 8], 2, 40),
    "one cloud": blobs([600], 10, 0),
    "two clouds that touch": blobs([300, 300], 10, 5),
    "blobs of four": blobs([4] * 3, 2, 30),
}


@pytest.mark.parametrize(("X", "y"), SHAPES.values(), ids=SHAPES)
def test_plain_shapes_with_the_defaults(X, y):
    est = ADCCClusterer(random_state=0, device="cpu").fit(X)
    assert est.n_clusters_ == len(set(y))
    assert adjusted_rand_score(y, est.labels_) > 0.8


def count_groups(X, fewest_rows=1):
    edges = connect_mutually(X, 24, np.ones(len(X), int), fewest_rows)
    return components(len(X), edges.left, edges.right).max() + 1


@pytest.mark.parametrize("n_columns", [2, 10])
def test_only_real_gaps_part_the_graph(n_columns):
    for seed in range(10):
        cloud = blobs([200], n_columns, 0, seed)[0]
        near_copies = cloud[:5].repeat(4, axis=0) + 1e-3 * cloud[5:25]
        assert count_groups(np.vstack([cloud, near_copies])) == 1
        X = blobs([12] * 9, n_columns, 40, seed)[0]
        assert count_groups(X) == 9
        assert count_groups(np.vstack([X, np.full(n_columns, 500)])) == 9
        assert count_groups(X, fewest_rows=60) == 1
