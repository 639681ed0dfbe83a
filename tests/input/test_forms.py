import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from scipy import sparse

from sksupclust import ABCClusterer
from tests.helpers import assert_all_close, assert_all_equal, tiny

FORMS = {
    "nested list": lambda X: X.tolist(),
    "list of rows": list,
    "float32": lambda X: X.astype(np.float32),
    "objects": lambda X: X.astype(object),
    "Fortran order": np.asfortranarray,
    "tensor": lambda X: torch.tensor(X, requires_grad=True),
    "sparse": sparse.coo_matrix,
    "pandas": lambda X: pd.DataFrame(X, index=[3] * len(X)),
    "nullable": lambda X: pd.DataFrame(X).convert_dtypes(),
    "column of vectors": lambda X: pd.Series(list(X), index=[3] * len(X)),
    "polars": pl.DataFrame,
}


def frames(sets, columns=("x", "y")):
    return [pd.DataFrame(X, columns=list(columns)) for X in sets]


def affinities_after_fit(sets, labels, **params):
    return tiny(ABCClusterer, **params).fit(sets, labels).predict_affinity(sets)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_a_set_reads_the_same(abc, data, form):
    sets = data[0][:3]
    expected = abc.predict_affinity(sets)
    assert_all_close(abc.predict_affinity([form(X) for X in sets]), expected)
    assert_all_close(abc.predict_affinity(form(sets[0])), expected[0])


def as_objects(arrays):
    return np.fromiter(arrays, dtype=object)


@pytest.mark.parametrize(
    "many",
    [tuple, as_objects, np.array, lambda a: torch.tensor(np.array(a)), pd.Series],
)
def test_every_form_of_many_sets_reads_the_same(data, many):
    sets, labels = ([array[:6] for array in part[:12]] for part in data)
    assert_all_equal(
        affinities_after_fit(many(sets), many(labels)),
        affinities_after_fit(sets, labels),
    )


def test_flat_labels_mean_one_set(data):
    X, y = data[0][0], data[1][0]
    labels = tiny(ABCClusterer).fit_predict(X, y)
    assert isinstance(labels, np.ndarray)
    assert_all_equal([labels], tiny(ABCClusterer).fit_predict([X], [y]))


def test_nothing_in_gives_nothing_out(abc):
    assert abc.predict([]) == []
    assert abc.predict(np.empty((0, 2))).shape == (0,)
    assert [y.tolist() for y in abc.predict([[], [[1, 2]]])] == [[], [0]]


def test_units_and_constant_columns_do_not_matter(data):
    sets, labels = data
    plain = [np.c_[X, np.zeros(len(X))] for X in sets]
    odd = [X * [1e-12, 1e3, 1] + [0, 1.7e12, 0.1] for X in plain]
    assert_all_close(
        affinities_after_fit(odd, labels), affinities_after_fit(plain, labels), 0.002
    )


def test_sparse_sets_stay_raw(data):
    sets, labels = data
    assert_all_equal(
        affinities_after_fit([sparse.csr_array(X) for X in sets], labels),
        affinities_after_fit(sets, labels, standardize=False),
    )


def test_labels_mean_only_a_partition(data):
    sets, labels = data
    named = [[f"group {i} {9 - label}" for label in y] for i, y in enumerate(labels)]
    assert_all_equal(
        affinities_after_fit(sets, named), affinities_after_fit(sets, labels)
    )


def test_noise_trains_as_singletons(data):
    sets, labels = data
    noisy = [np.where(y == 0, -1, y) for y in labels]
    alone = [np.where(y == 0, 10 + np.arange(len(y)), y) for y in labels]
    assert_all_equal(
        affinities_after_fit(sets, noisy), affinities_after_fit(sets, alone)
    )


@pytest.mark.parametrize("columns", [("x", "y"), (0, 1), (7, 3)])
def test_columns_are_matched_by_name(data, columns):
    sets, labels = data
    est = tiny(ABCClusterer).fit(frames(sets, columns), labels)
    moved = [X.assign(more="a").iloc[:, ::-1] for X in frames(sets[:3], columns)]
    assert_all_equal(est.predict_affinity(moved), est.predict_affinity(sets[:3]))
    with pytest.raises(
        ValueError, match=rf"Set 1 lacks the columns \[{columns[1]!r}\]"
    ):
        est.predict([moved[0], moved[1].drop(columns=columns[1])])
    assert est.n_features_in_ == 2
    if columns != (0, 1):
        assert est.feature_names_in_.tolist() == list(map(str, columns))
    assert not hasattr(est.fit(sets, labels), "feature_names_in_")


GOOD = np.eye(2)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (
            [[0, 1], [2, np.nan]],
            r"Set 1 holds a missing value \(NaN\) at row 1, column 1",
        ),
        (sparse.csr_array([[0, np.inf], [0, 0]]), "Set 1 holds infinity at row 0"),
        (
            pd.DataFrame({"a": [1, 2], "b": [1, np.inf]}),
            "Set 1 holds inf in column 'b'",
        ),
        (np.ma.masked_equal(GOOD, 0), "Set 1 holds a missing value"),
        (
            pd.DataFrame({"a": [1, 2], "zip": ["E7 0AB", "1"]}),
            "Set 1 holds 'E7 0AB' in .*'zip'",
        ),
        (pl.DataFrame({"a": [1, 2], "t": ["x", "y"]}), "Set 1 holds 'x' in column 't'"),
        (pd.DataFrame({"a": [1, 2], "t": pd.to_datetime([0, 1])}), "'t', row 0, which"),
        ([[1, "a"], [2, "b"]], "Set 1 holds 'a' in column 1"),
        ([[1, 2], [3]], "rows of set 1 differ in length"),
        (np.ones((2, 3)), "Set 1 of X has 3 features"),
        (np.ones((3, 2)), "Set 1 has 3 elements but 2 labels"),
        (np.ones(2), r"Set 1 has shape \(2,\)"),
        (GOOD * 1e100, "Set 1 holds a value too large"),
    ],
)
def test_a_bad_set_is_named(second, message):
    with pytest.raises(ValueError, match=message):
        tiny(ABCClusterer, standardize=False).fit([GOOD, second], [[0, 1], [0, 0]])


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([GOOD], [[0, 1], [0, 1]], "1 sets but y holds 2"),
        ([GOOD, GOOD], [0, 1], r"Set 0 has shape \(2, 2, 2\)"),
        ([GOOD], [np.eye(2)], "labels of set 0 are not a flat vector"),
        ([GOOD], [[None, 1]], "no pair to learn from"),
        (pd.DataFrame(GOOD), [[0], [1]], "X is one table"),
        (GOOD, pd.DataFrame({"label": [0, 1]}), "y is a table"),
        ([], [], "X has no elements"),
    ],
)
def test_bad_labels_are_explained(X, y, message):
    with pytest.raises(ValueError, match=message):
        tiny(ABCClusterer).fit(X, y)


@pytest.mark.parametrize(
    "column", [pa.array, lambda y: pa.chunked_array([y]), pl.Series]
)
def test_null_labels_are_unlabelled(data, column):
    sets, labels = (part[:8] for part in data)
    holed = [[None, *y.tolist()[1:]] for y in labels]
    found, expected = (
        tiny(ABCClusterer).fit(sets, y).predict_affinity(sets)
        for y in (list(map(column, holed)), [np.r_[np.nan, y[1:]] for y in labels])
    )
    assert_all_close(found, expected)
