import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksupclust import ABCClusterer, PairClusterer
from sksupclust.assign import Spectral
from sksupclust.datasets import make_page_sets
from sksupclust.plot import (
    AffinityDisplay,
    ClusterDisplay,
    EigengapDisplay,
    HistoryDisplay,
)
from sksupclust.preprocessing import PerSet
from tests.helpers import (
    assert_same_partition,
    ragged_sets,
    tiny,
    together,
    trained,
)

AWKWARD = [r"$\nonsense{$", "_hidden", "$5 or $6", "<b>"]


def styles(ax, points):
    """Read the colour and marker of each point back from the picture."""
    found = {}
    for drawn in ax.collections:
        look = drawn.get_facecolor().tobytes(), drawn.get_paths()[0].vertices.tobytes()
        found.update({tuple(point): hash(look) for point in drawn.get_offsets()})
    return np.array([found[tuple(point)] for point in points])


def test_fifty_clusters_look_different_and_alike_in_both_panels():
    rng = np.random.default_rng(0)
    y = np.arange(50).repeat(3)
    X = rng.normal(size=(150, 2))
    found = rng.permutation(50)[y]
    found[0] = 50
    true, predicted = (
        styles(ax, X) for ax in ClusterDisplay.from_predictions(X, y, found).ax_
    )
    assert_same_partition(true, y)
    assert_array_equal(true[1:], predicted[1:])
    assert predicted[0] not in true


@pytest.mark.parametrize("n_surplus", [3, 200])
def test_surplus_clusters_never_look_like_a_true_one(n_surplus):
    y = np.r_[np.arange(20).repeat(3), np.full(n_surplus, -1)]
    found = np.where(y < 0, 20 + np.arange(len(y)), y)
    found[:3] = -1  # so that a true cluster's style is free
    X = np.random.default_rng(0).normal(size=(len(y), 2))
    display = ClusterDisplay.from_predictions(X, y, found)
    true, predicted = (styles(ax, X) for ax in display.ax_)
    assert_array_equal(true[3:60], predicted[3:60])
    assert not set(predicted[60:]) & set(true)


def test_noise_and_unlabelled_points_are_grey_and_unnamed():
    X = np.arange(8.0).reshape(4, 2)
    (ax,) = ClusterDisplay.from_predictions(X, ["a", -1, None, "a"]).ax_
    assert_allclose(ax.collections[0].get_offsets(), X[1:3])
    assert_allclose(ax.collections[0].get_facecolor(), [[0.8, 0.8, 0.8, 1]])
    assert [text.get_text() for text in ax.texts] == ["a"]
    assert ax.get_title() == "True: 1 cluster"


def test_labels_and_column_names_stay_plain_text():
    X = pd.DataFrame(np.eye(4)[:, :2], columns=AWKWARD[:2]).assign(note="text")
    clusters = ClusterDisplay.from_predictions(X, AWKWARD)
    matrix = AffinityDisplay.from_predictions(np.eye(4), AWKWARD)
    for display in (clusters, matrix):
        display.figure_.canvas.draw()
    for texts in (clusters.ax_[0].texts, matrix.ax_.get_yticklabels()):
        assert [text.get_text() for text in texts] == AWKWARD
        assert not any(text.get_parse_math() for text in texts)
    assert clusters.ax_[0].get_xlabel() == AWKWARD[0]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, None])
def test_boxes_are_drawn_where_they_lie(frame):
    (page,), (y,) = make_page_sets(1, random_state=0)
    X = page if frame is None else frame(dict(zip("abcdef", page.T, strict=True)))
    boxes = [0, 1, 2, 3] if frame is None else list("abcd")
    (ax,) = ClusterDisplay.from_predictions(X, y, boxes=boxes, invert_y=True).ax_
    drawn = [p.get_extents().extents for c in ax.collections for p in c.get_paths()]
    assert_allclose(np.unique(drawn, axis=0), np.unique(page[:, :4], axis=0))
    assert ax.yaxis_inverted()


@pytest.mark.parametrize("shape", [(1, 5), (6, 1), (6, 5), (6, 3, 3), "sparse"])
def test_any_numeric_set_gives_a_point_an_element(shape):
    X = np.random.default_rng(0).random((6, 5) if shape == "sparse" else shape)
    y = np.arange(len(X)) % 2
    X = sparse.csr_matrix(X) if shape == "sparse" else X
    assert ClusterDisplay.from_predictions(X, y).coordinates.shape == (len(y), 2)


def test_the_matrix_is_ordered_by_cluster_with_unscored_pairs_masked():
    P = sparse.coo_array(([0.9, 0.0, 0.7], ([0, 0, 1], [2, 1, 3])), shape=(4, 4))
    shown = AffinityDisplay.from_predictions(P, [5, 7, 5, -1]).im_.get_array()
    expected = [[1, 0.9, 0, -1], [0.9, 1, -1, -1], [0, -1, 1, 0.7], [-1, -1, 0.7, 1]]
    assert_allclose(shown.filled(-1), expected, atol=1e-6)


@pytest.mark.parametrize("assigner", [Spectral(), Spectral(max_clusters=7)])
def test_the_gap_shown_is_the_one_that_spectral_takes(assigner):
    P = np.where(together(np.arange(50).repeat(4)), 1, 0.001)
    P[:100, :100] += 0.02 * (P[:100, :100] < 1)
    display = EigengapDisplay.from_predictions(P, assigner=assigner)
    degrees = P.sum(axis=1)
    values = np.linalg.eigvalsh(P / np.sqrt(np.outer(degrees, degrees)))[::-1]
    shown = display.line_.get_ydata()
    assert_allclose(shown, values[: len(shown)], atol=1e-5)
    assert len(shown) > display.n_clusters == assigner.assign(P).max() + 1


@pytest.mark.parametrize("name", ["ABCClusterer", "GraphClusterer", "DACClusterer"])
def test_displays_show_what_the_estimator_predicts(name):
    est, ((X,), (y,)) = trained(name), ragged_sets(1, seed=1)
    _, axes = plt.subplots(1, 2)
    ClusterDisplay.from_estimator(est, X, y, ax=axes)
    assert_same_partition(styles(axes[1], X), est.predict(X))
    assert axes[1].get_title().endswith(f"ARI {est.score(X, y):.2f}")
    assert_array_equal(AffinityDisplay.from_estimator(est, X).labels, est.predict(X))
    est.set_params(assigner=Spectral(n_clusters=5))
    assert EigengapDisplay.from_estimator(est, X).n_clusters == 5
    curves = HistoryDisplay.from_estimator(est).lines_
    for curve, key in zip(curves, ["train_loss", "valid_loss"], strict=True):
        assert_allclose(curve.get_ydata(), [epoch[key] for epoch in est.history_])


def test_a_search_over_a_pipeline_is_looked_into():
    sets, labels = ragged_sets(8, seed=0)
    pipeline = make_pipeline(PerSet(StandardScaler()), tiny(ABCClusterer))
    search = GridSearchCV(pipeline, {}, cv=2).fit(sets, labels)
    scaler, est = search.best_estimator_
    assert_allclose(
        AffinityDisplay.from_estimator(search, sets[0]).affinity,
        est.predict_affinity(scaler.transform(sets)[0]),
    )
    assert HistoryDisplay.from_estimator(search).history == est.history_


def test_each_phase_of_adcc_has_a_curve():
    first, second = HistoryDisplay.from_estimator(trained("ADCCClusterer")).lines_
    assert (first.get_label(), second.get_label()) == ("pretraining", "joint")
    assert second.get_xdata()[0] == first.get_xdata()[-1] + 1


def test_bad_input_is_explained_and_opens_no_figure():
    est, (sets, labels) = trained("ABCClusterer"), ragged_sets(2, seed=1)
    X, y = sets[0], labels[0]
    for draw, message in [
        (lambda: ClusterDisplay.from_estimator(est, sets), "many sets"),
        (lambda: AffinityDisplay.from_estimator(est, sets), "many sets"),
        (lambda: ClusterDisplay.from_predictions(X), "no labels"),
        (lambda: ClusterDisplay.from_predictions(X, y[1:]), "one label for each"),
        (lambda: ClusterDisplay.from_predictions(X, y, boxes=[0, 1]), "list of 4"),
        (lambda: ClusterDisplay.from_predictions(X, y, columns=[0, 2]), "has 2 col"),
        (lambda: EigengapDisplay.from_estimator(est, np.ones((5001, 2))), "to 5000"),
        (lambda: AffinityDisplay.from_predictions([[2.0]]), "probabilities"),
        (lambda: HistoryDisplay.from_predictions([]), "no train_loss"),
    ]:
        with pytest.raises(ValueError, match=message):
            draw()
    with pytest.raises(TypeError, match="no history_"):
        HistoryDisplay.from_estimator(tiny(PairClusterer).fit(sets, labels))
    with pytest.raises(NotFittedError):
        HistoryDisplay.from_estimator(ABCClusterer())
    assert not plt.get_fignums()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("by_name", [True, False])
def test_text_is_drawn_as_it_is_inside_its_box(frame, by_name):
    left = np.arange(5.0)
    columns = {"a": left, "b": left, "c": left + 0.8, "d": left + 0.4}
    X = frame({**columns, "word": [*AWKWARD, None]})
    display = ClusterDisplay.from_predictions(
        X,
        [0, 0, 1, 1, 2],
        left,
        boxes=list("abcd"),
        text="word" if by_name else X["word"],
    )
    display.figure_.canvas.draw()
    for ax in display.ax_:
        assert [text.get_text() for text in ax.texts] == AWKWARD
        for low, text in zip(left, ax.texts, strict=False):
            drawn = text.get_window_extent().transformed(ax.transData.inverted())
            assert low <= drawn.x0 < drawn.x1 <= low + 0.8
            assert low <= drawn.y0 < drawn.y1 <= low + 0.4


def test_text_stands_at_the_points_that_an_estimator_clustered():
    X = ragged_sets(1, 0)[0][0]
    words = [f"row {row}" for row in range(len(X))]
    display = ClusterDisplay.from_estimator(
        trained("ABCClusterer"), X, columns=[0, 1], text=words
    )
    assert [text.get_text() for text in display.ax_[0].texts] == words
    assert_allclose([text.get_position() for text in display.ax_[0].texts], X[:, :2])


@pytest.mark.parametrize(
    ("n", "text", "message"),
    [
        (3, ["a", "b"], "each of the set's 3 elements"),
        (3, "abc", "each of the set's 3 elements"),
        (5001, ["a"] * 5001, "at most 5000"),
    ],
)
def test_text_that_cannot_be_drawn_is_refused(n, text, message):
    with pytest.raises(ValueError, match=message):
        ClusterDisplay.from_predictions(np.zeros((n, 2)), np.zeros(n), text=text)
