import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sksupclust import PairClusterer
from sksupclust.preprocessing import PerSet, join_labels, sample_sets, split_sets
from tests.helpers import assert_all_close, assert_same_partition, tiny

COLUMNS = {
    "page": ["b", "a", "b", "a", "b"],
    "book": [1, 1, 1, 2, 1],
    "x": [0.0, 1.0, 2.0, 3.0, 4.0],
    "story": [2**60, 5, 2**60 + 1, None, 2**60],
}
TABLES = {
    "pandas": pd.DataFrame(
        {k: pd.array(v) for k, v in COLUMNS.items()}, index=[9, 9, 0, 4, 1]
    ),
    "polars": pl.DataFrame(COLUMNS),
}
every_table = pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)


@every_table
def test_splitting_and_joining_are_inverses(table):
    sets, labels = split_sets(table, by="page", features=["x"], label="story")
    assert [(type(s), list(s.columns), list(s["x"])) for s in sets] == [
        (type(table), ["x"], [0, 2, 4]),
        (type(table), ["x"], [1, 3]),
    ]
    assert labels[0].tolist() == [2**60, 2**60 + 1, 2**60]
    assert join_labels(table, labels, by="page").tolist() == [0, 2, 1, -1, 0]
    sets, labels = split_sets(table, by=["page", "book"], features="x")
    assert ([s.to_list() for s in sets], labels) == ([[0, 2, 4], [1], [3]], None)


@every_table
@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"features": ["x", "page"]}, "must not read"),
        ({"features": ["x", "story"], "label": "story"}, "must not read"),
        ({"features": ["y"]}, r"lacks the columns \['y'\]"),
        ({"features": ["x"], "by": "story"}, "'story' is missing at row 3"),
    ],
)
def test_bad_splits_are_refused(table, params, message):
    with pytest.raises(ValueError, match=message):
        split_sets(table, **{"by": "page", **params})


@every_table
def test_joining_checks_lengths(table):
    with pytest.raises(ValueError, match=r"2 sets by 'page', but labels holds 1"):
        join_labels(table, [[0, 0, 0]], by="page")
    with pytest.raises(ValueError, match="Set 0 has 3 rows in the table but 2 labels"):
        join_labels(table, [[0, 0], [0, 0, 0]], by="page")


@pytest.mark.parametrize(
    "form", [np.array, sparse.coo_matrix, pd.DataFrame, pl.DataFrame, np.ndarray.tolist]
)
def test_sampled_sets_have_the_sizes_asked_and_their_own_labels(form):
    y = [None if i % 10 == 0 else f"c{i % 10}" for i in range(200)]
    X = form(np.arange(200)[:, None])
    sets, labels = sample_sets(
        X, y, 30, n_elements=(6, 9), n_clusters=(2, 5), random_state=0
    )
    for rows, found in zip(sets, labels, strict=True):
        rows = np.ravel(rows.toarray() if sparse.issparse(rows) else rows)
        assert len(set(rows)) == len(rows)
        assert found.tolist() == [y[row] for row in rows]
        assert None not in found
    assert {len(found) for found in labels} == {6, 7, 8, 9}
    assert {len(set(found)) for found in labels} == {2, 3, 4, 5}
    with pytest.raises(ValueError, match="9 clusters, too few"):
        sample_sets(X, y, 1, n_clusters=10)


@pytest.mark.parametrize(
    "form", [np.array, np.ndarray.tolist, pd.DataFrame, pl.DataFrame]
)
def test_per_set_fits_once_on_the_pooled_rows(data, form):
    sets, scaler = data[0][:5], StandardScaler().fit(np.concatenate(data[0][:5]))
    step = PerSet(StandardScaler()).fit([form(X) for X in sets])
    assert_all_close(
        step.transform([form(X) for X in sets]), map(scaler.transform, sets)
    )
    assert_all_close(step.transform(form(sets[0])), scaler.transform(sets[0]))
    assert step.transform([]) == []


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pl.Series])
def test_texts_are_searched_in_a_pipeline(form):
    words = [["red fox", "a red hen"], ["blue sea", "blue sky"], ["old oak", "oak elm"]]
    sets = [form(words[i % 3] + words[(i + 1) % 3]) for i in range(12)]
    est = tiny(PairClusterer, classifier=DecisionTreeClassifier(random_state=0))
    pipeline = make_pipeline(PerSet(TfidfVectorizer()), est)
    grid = {"perset__transformer__max_features": [1, None]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(sets * 4, [[0, 0, 1, 1]] * 48)
    assert search.best_params_ == {"perset__transformer__max_features": None}
    assert_same_partition(search.predict(sets[0]), [0, 0, 1, 1])
    assert len(search.predict([sets[0], []])[1]) == 0


def test_a_column_transformer_reads_by_name_and_its_errors_name_the_set():
    one = pd.DataFrame({"x": [1.0, None], "kind": ["a", "b"]})
    other = pd.DataFrame({"kind": ["a"], "extra": [0], "x": [3.0]})
    step = PerSet(
        make_column_transformer((SimpleImputer(), ["x"]), (OneHotEncoder(), ["kind"]))
    )
    assert_all_close(
        step.fit_transform([one, other]), [[[1, 1, 0], [2, 0, 1]], [[3, 1, 0]]]
    )
    with pytest.raises(ValueError, match="failed on set 1"):
        step.transform([one, other.drop(columns="x")])


def test_noise_rows_do_not_crowd_the_clusters_out_of_sampled_sets():
    y = np.r_[np.arange(200) // 10, np.full(5000, -1)]
    _, labels = sample_sets(
        y[:, None], y, 20, n_elements=40, n_clusters=4, random_state=0
    )
    for some in labels:
        assert len(set(some) - {-1}) == 4
        assert 0 < np.mean(some == -1) <= 0.5


def test_unpooled_a_transformer_is_fitted_on_each_set_alone():
    rng = np.random.default_rng(0)
    sets = [rng.normal(size=(9, width)) * width for width in (3, 5, 4)]
    step = PerSet(PCA(2, whiten=True), pooled=False).fit(sets[:2])
    wanted = [PCA(2, whiten=True).fit_transform(X) for X in sets]
    for found, one in zip(step.transform(sets), wanted, strict=True):
        np.testing.assert_allclose(found, one)
    np.testing.assert_allclose(step.transform(sets[2]), wanted[2])
    frame = step.set_output(transform="pandas").transform(sets[2])
    assert list(frame) == list(step.get_feature_names_out()) == ["pca0", "pca1"]
