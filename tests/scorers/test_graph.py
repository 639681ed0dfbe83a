import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from sksupclust import GraphClusterer, PairClusterer, SupervisedClusterer
from sksupclust.datasets import make_mog_sets
from tests.helpers import assert_all_close, ragged_sets, tiny, trained
from tests.scorers.test_cost import LargestTensor

both = pytest.mark.parametrize("cls", [GraphClusterer, PairClusterer])


def learner(cls, **params):
    return tiny(cls, **params, **({"max_epochs": 8} if cls is GraphClusterer else {}))


def topics(n_sets, seed, *, scale=1.0):
    """Rows of 60 columns around random directions, which no two sets share."""
    rng = np.random.default_rng(seed)
    labels = [rng.integers(4, size=20) for _ in range(n_sets)]
    rows = [rng.normal(size=(4, 60))[y] + rng.normal(0, 0.8, (20, 60)) for y in labels]
    return [normalize(X) * scale ** rng.random((20, 1)) for X in rows], labels


@both
@pytest.mark.parametrize("n_noise", [4, 40])
def test_irrelevant_columns_get_no_weight(cls, n_noise):
    def noisy(n_sets, seed):
        rng, (sets, labels) = np.random.default_rng(seed), ragged_sets(n_sets, seed)
        return [np.c_[rng.normal(0, 50, (len(X), n_noise)), X] for X in sets], labels

    est = learner(cls).fit(*noisy(100, 0))
    assert set(est._model.scorer.describer.metric.weights.argsort()[-2:]) == {
        n_noise,
        n_noise + 1,
    }
    assert est.score(*noisy(50, 1)) > 0.8


@both
@pytest.mark.parametrize(
    ("form", "scale"), [(np.array, 1), (np.array, 30), (sparse.csr_matrix, 30)]
)
def test_embeddings_and_sparse_rows_are_compared_by_cosine(cls, form, scale):
    sets, labels = topics(60, 0, scale=scale)
    new, truth = topics(20, 1, scale=scale)
    est = learner(cls).fit([form(X) for X in sets], labels)
    assert est.score([form(X) for X in new], truth) > 0.9
    assert_all_close(
        est.predict_affinity([7 * X for X in new]), est.predict_affinity(new), 1e-3
    )
    assert est.predict(form(np.r_[new[0], np.zeros((2, 60))])).tolist().count(0) < 20


@both
def test_wide_sparse_rows_are_never_made_dense(cls, monkeypatch):
    sets, labels = topics(20, 0)
    sets = [
        sparse.hstack([sparse.csr_array(X), sparse.csr_array((20, 10**5))])
        for X in sets
    ]
    toarray = sparse.csr_array.toarray

    def narrow_only(self, *args, **kwargs):
        assert self.shape[1] < 100
        return toarray(self, *args, **kwargs)

    monkeypatch.setattr(sparse.csr_array, "toarray", narrow_only)
    assert learner(cls).fit(sets, labels).score(sets, labels) > 0.7


@both
def test_units_do_not_matter(cls, data):
    sets, labels = data
    plain = [np.c_[X, np.zeros(len(X))] for X in sets]
    odd = [X * [1e-9, 1e3, 1] + [0, 1.7e9, 0.1] for X in plain]
    found = [tiny(cls).fit(X, labels).predict_affinity(X[:10]) for X in (plain, odd)]
    assert_all_close(*found, atol=0.02)


def grid_of_clusters(n_clusters, size, rng):
    labels = np.arange(n_clusters).repeat(size)
    centres = np.c_[np.divmod(labels, int(n_clusters**0.5))]
    return centres + rng.normal(0, 0.05, centres.shape), labels


@pytest.mark.parametrize(("n_clusters", "size"), [(900, 6), (4, 1350)])
def test_sets_and_clusters_far_larger_than_in_training(n_clusters, size):
    rng = np.random.default_rng(0)
    train = [grid_of_clusters(k, 60 // k, rng) for k in rng.integers(3, 15, size=40)]
    est = learner(GraphClusterer).fit(*zip(*train, strict=True))
    X, y = grid_of_clusters(n_clusters, size, rng)
    with LargestTensor() as largest:
        assert adjusted_rand_score(y, est.predict(X)) > 0.95
        steered = est.predict(X, cannot_link=[(0, 1)], n_clusters=n_clusters + 1)
    assert steered[0] != steered[1]
    assert largest.size < len(X) ** 2 / 10


def test_affinities_are_sparse_with_a_bounded_degree():
    est = trained("GraphClusterer")
    (X,), _ = make_mog_sets(1, n_elements=200, random_state=0)
    P, empty = est.predict_affinity([X, X[:0]])
    assert sparse.issparse(P)
    assert sparse.issparse(empty)
    assert 200 * 17 <= P.nnz <= 200 * 33
    assert adjusted_rand_score(est.assigner_.assign(P), est.predict(X)) == 1


def test_a_graph_that_cannot_hold_clusters_together_is_reported():
    # Each cluster is two distant clumps, with another's clumps between them.
    X = np.arange(8).repeat(6)[:, None] + np.arange(48)[:, None] / 1000
    y = np.arange(8).repeat(6) % 7
    with pytest.warns(UserWarning, match="true clusters disconnected.*n_neighbors"):
        tiny(GraphClusterer, n_neighbors=3).fit([X] * 3, [y] * 3)


@pytest.mark.parametrize(
    "classifier", [None, LinearSVC(), DecisionTreeClassifier(max_depth=3)]
)
def test_any_classifier_scores_pairs(data, classifier):
    est = PairClusterer(classifier, random_state=0).fit(*data)
    assert est.score(*ragged_sets(30, seed=1)) > 0.8
    assert not hasattr(classifier, "classes_")


def test_pair_clusterer_has_no_network():
    est = PairClusterer()
    assert isinstance(est, SupervisedClusterer)
    assert not hasattr(est, "partial_fit")
    assert "hidden_size" not in est.get_params()
    assert not hasattr(est, "build_module")
    with pytest.warns(UserWarning, match="No two training rows are apart"):
        est.fit(np.eye(3), [0, 0, 0])
    assert not est.predict(np.eye(3)).any()
