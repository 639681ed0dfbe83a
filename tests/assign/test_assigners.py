import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

from sksupclust.assign import Agglomerative, Filtering, Spectral
from tests.helpers import assert_same_partition, together

every_assigner = pytest.mark.parametrize(
    "assigner", [Spectral(), Filtering(), Agglomerative()], ids=repr
)
matrices = st.integers(1, 12).flatmap(
    lambda n: arrays(float, (n, n), elements=st.floats(0, 1))
)


def blocks(sizes, between=0.0, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(range(len(sizes)), sizes))
    P = np.where(together(labels), 1, between)
    P = (P + noise * rng.standard_normal(P.shape)).clip(0, 1)
    P = (P + P.T) / 2
    np.fill_diagonal(P, 1)
    return P, labels


@every_assigner
@pytest.mark.parametrize(
    "sizes",
    [[1], [2], [1, 1], [80], [1] * 80, [9, 5, 1], [100, 2], [3] * 70, [12] * 70],
    ids=lambda sizes: f"{len(sizes)}x{sizes[0]}",
)
def test_perfect_blocks(assigner, sizes):
    P, labels = blocks(sizes)
    assert_same_partition(assigner.assign(P), labels)


@pytest.mark.parametrize("assigner", [Filtering(), Agglomerative()], ids=repr)
@pytest.mark.parametrize("sizes", [[10] * 20, [100, 2]])
def test_leaky_blocks_that_fool_the_eigengap(assigner, sizes):
    P, labels = blocks(sizes, between=0.05)
    assert_same_partition(assigner.assign(P), labels)
    assert not Spectral().assign(P).any()


@every_assigner
@given(P=matrices, data=st.data())
def test_any_matrix_gives_a_partition_of_the_size_asked(assigner, P, data):
    k = data.draw(st.none() | st.integers(1, len(P)))
    before = P.copy()
    labels = assigner.assign(P, n_clusters=k)
    assert len(labels) == len(P)
    assert list(dict.fromkeys(labels)) == list(range(k or labels.max() + 1))
    np.testing.assert_array_equal(P, before)


@every_assigner
def test_a_given_count_merges_or_splits_the_likeliest_clusters(assigner):
    fine = np.repeat(range(4), [9, 7, 8, 6])
    for closeness in (0.4, 0.6):
        P = np.where(together(fine), 1, closeness * together(fine // 2))
        if not isinstance(assigner, Filtering) or closeness > 0.5:
            assert_same_partition(assigner.assign(P, n_clusters=4), fine)
        assert_same_partition(assigner.assign(P, n_clusters=2), fine // 2)


@pytest.mark.parametrize("threshold", [0.3, 0.5, 0.7])
def test_agglomerative_is_average_linkage(threshold):
    P, _ = blocks([10, 20, 5], between=0.3, noise=0.6)
    P += np.random.default_rng(0).random(len(P)) * 1e-6  # no ties
    P = (P + P.T) / (2 * P.max())
    reference = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=1 - threshold
    )
    labels = Agglomerative(threshold=threshold).assign(P)
    assert_same_partition(labels, reference.fit_predict(1 - P))


def test_filtering_peels_by_the_surest_anchor():
    # Element 2, the only anchor of a single try, straddles both clusters.
    P = together([0, 0, 0, 1, 1]).astype(float)
    P[2, 3:] = P[3:, 2] = 0.6
    P[2, :2] = P[:2, 2] = 0.9
    assert Filtering(n_anchors=1).assign(P).tolist() == [0, 0, 0, 0, 0]
    assert Filtering().assign(P).tolist() == [0, 0, 0, 1, 1]
    assert Filtering(threshold=1).assign(P).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("seed", range(30))
def test_spectral_counts_like_a_full_decomposition(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(3, 30, size=rng.choice([2, 5, 11, 13, 25, 45]))
    P, _ = blocks(
        sizes, between=rng.choice([0, 0.02]), noise=rng.random() / 9, seed=seed
    )
    degrees = P.sum(axis=1)
    values = np.linalg.eigvalsh(P / np.sqrt(np.outer(degrees, degrees)))[::-1]
    gaps = values - np.append(values[1:], 0)
    assert Spectral().assign(P).max() == gaps.argmax()
    assert Spectral(min_clusters=2, max_clusters=5).assign(P).max() == (
        1 + gaps[1:5].argmax()
    )


def test_spectral_recovers_noisy_blocks():
    P, labels = blocks([60, 40, 50, 30], noise=0.2)
    assert adjusted_rand_score(labels, Spectral().assign(P)) == 1
    assert Spectral(n_clusters=3).assign(P).max() == 2
    assert Spectral(n_clusters=3).assign(np.ones((2, 2))).tolist() == [0, 1]


@every_assigner
def test_bad_matrices_are_refused(assigner):
    assert assigner.assign(np.empty((0, 0))).shape == (0,)
    for P, message in [
        (np.ones((2, 3)), "square"),
        ([[1, np.nan], [0, 1]], "NaN"),
        ([[1, -3], [-3, 1]], "sigmoid"),
    ]:
        with pytest.raises(ValueError, match=message):
            assigner.assign(P)
    with pytest.raises(ValueError, match="n_clusters=3 is more than the 2"):
        assigner.assign(np.eye(2), n_clusters=3)
    with pytest.raises(ValueError, match="sigmoid"):
        assigner.assign(sparse.csr_array([[1, 3], [3, 1]]))


@pytest.mark.parametrize(
    ("assigner", "message"),
    [
        (Filtering(threshold=2), r"'threshold' .* in \[0, 1\]; got 2"),
        (Spectral(min_clusters=3, max_clusters=2), "min_clusters=3 is above"),
    ],
)
def test_bad_parameters_are_quoted(assigner, message):
    with pytest.raises(ValueError, match=message):
        assigner.assign(np.eye(2))
