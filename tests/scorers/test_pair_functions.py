"""``features``, ``pair_features`` and ``candidates``."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer

from sksupclust import ABCClusterer, GraphClusterer, PairClusterer
from tests.helpers import assert_all_close, assert_all_equal, tiny
from tests.scorers.test_graph import both, learner


def people(n_sets, seed, n=40):
    """Records whose only signal is an address, which some of them lack."""
    rng, sets, labels = np.random.default_rng(seed), [], []
    for _ in range(n_sets):
        y = rng.integers(n // 3, size=n)
        mail = [None if rng.random() < 0.03 else f"{person}@a.org" for person in y]
        note = [f"note {i}" for i in rng.permutation(n)]
        table = {"mail": mail, "note": note, "age": rng.integers(20, 24, n)}
        sets.append(pd.DataFrame(table, index=rng.integers(5, size=n)))
        labels.append(y)
    return sets, labels


def same_mail(left, right):
    same = left["mail"] == right["mail"]  # which needs aligned indexes
    if isinstance(left, pl.DataFrame):
        return same
    return same.astype("boolean").mask(left.mail.isna() | right.mail.isna())


def same_first_digit(table):
    block = np.array([str(mail)[0] for mail in table["mail"]])
    return np.argwhere(block[:, None] == block)


def as_polars(sets):
    return [
        pl.DataFrame({name: [None if pd.isna(v) else v for v in X[name]] for name in X})
        for X in sets
    ]


@both
@pytest.mark.parametrize(("form", "features"), [(list, ["age"]), (as_polars, [])])
def test_pair_features_carry_all_the_signal(cls, form, features):
    (sets, labels), (new, truth) = people(30, 0), people(3, 1, n=150)
    est = learner(cls, pair_features=same_mail, features=features).fit(
        form(sets), labels
    )
    assert est.features_ == features
    assert pickle.loads(pickle.dumps(est)).score(form(new), truth) > 0.85


@both
def test_rows_and_columns_may_come_in_any_order(cls):
    est = tiny(cls, pair_features=same_mail).fit(*people(4, 0))
    (X,), _ = people(1, 1)
    order = np.random.default_rng(0).permutation(len(X))
    shuffled = X.iloc[order, ::-1]
    np.testing.assert_array_equal(est.predict(shuffled), est.predict(X)[order])
    assert [len(y) for y in est.predict([X[:0], X[:1], X[:2]])] == [0, 1, 2]
    with config_context(working_memory=0.01):
        chunked = est.predict_affinity([X])
    assert_all_close(chunked, est.predict_affinity([X]))


@both
def test_a_one_way_feature_is_read_in_both_directions(cls):
    def follows(left, right):
        return left.after == right.name

    def replies(seed):
        rng = np.random.default_rng(seed)
        names = rng.permutation(30).astype(str)
        return pd.DataFrame(
            {"name": names, "after": np.where(np.arange(30) % 2, np.roll(names, 1), "")}
        )

    sets, labels = [replies(seed) for seed in range(24)], [np.arange(30) // 2] * 24
    est = learner(cls, pair_features=follows).fit(sets[4:], labels[4:])
    assert est.score(sets[:4], labels[:4]) == 1


@pytest.mark.parametrize("cls", [ABCClusterer, GraphClusterer, PairClusterer])
def test_features_select_by_name(cls, data):
    sets, labels = (part[:16] for part in data)
    frames = [pd.DataFrame(X, columns=["x", "y"]).assign(text="a") for X in sets]
    expected = tiny(cls).fit(sets, labels).predict_affinity(sets)
    moved = [X.assign(extra=np.nan).iloc[:, ::-1] for X in frames]
    imputer = make_column_transformer((SimpleImputer(), ["x", "y"]))
    for features in (["x", "y"], imputer):
        est = tiny(cls, features=features).fit(frames, labels)
        assert_all_close(est.predict_affinity(moved), expected)
        with pytest.raises(ValueError, match=r"(?s)'y'.*set 1|Set 1 lacks .*'y'"):
            est.predict([frames[0], frames[1][["x"]]])
    assert not hasattr(imputer, "transformers_")
    assert est.feature_names_in_.tolist() == ["x", "y", "text"]
    assert_all_close(tiny(cls).fit(frames, labels).predict_affinity(moved), expected)


@both
def test_a_vectoriser_reads_lists_of_texts(cls):
    texts = ["red fox", "red hen", "blue sea", "blue sky"]
    est = learner(cls, features=TfidfVectorizer()).fit(
        [texts] * 80, [[0, 0, 1, 1]] * 80
    )
    assert len(set(est.predict(texts))) == 2
    assert_all_equal(est.predict([texts]), [est.predict(texts)])


def test_candidates_are_the_only_edges_and_lift_the_size_limit():
    (sets, labels), ((X,), (y,)) = people(30, 0), people(1, 1, n=3100)
    blind = tiny(GraphClusterer, pair_features=same_mail, features=[])
    blind.fit(sets[:3], labels[:3])
    with pytest.raises(ValueError, match=r"Set 0 has 3100 rows.*candidates="):
        blind.predict(X)

    def blocks(table):
        rows = table.dropna().reset_index()[["index", "mail"]]
        rows["block"] = rows.mail.str[: 3 if len(table) > 99 else 1]
        return rows.merge(rows, on="block")[["index_x", "index_y"]]

    est = learner(GraphClusterer, pair_features=same_mail, candidates=blocks)
    assert est.fit(sets, labels).score(X, y) > 0.9
    edges = np.argwhere(est.predict_affinity(sets[0]).toarray())
    assert set(map(tuple, edges)) <= set(map(tuple, same_first_digit(sets[0])))


def test_candidates_that_miss_matches_are_reported():
    est = tiny(
        GraphClusterer, pair_features=same_mail, candidates=lambda table: [(0, 1)]
    )
    with pytest.warns(UserWarning, match="disconnected.*Let candidates return more"):
        est.fit(*people(3, 0))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"pair_features": lambda a, b: [a.age, b.age]}, r"shape \(2, \d+\) for"),
        ({"pair_features": lambda a, b: a.note}, "Return numbers or booleans"),
        ({"pair_features": lambda a, b: int("x")}, "pair_features failed on set"),
        (
            {"candidates": lambda table: [(0, 40)]},
            r"\(0, 40\) for set \d, which has 40",
        ),
        ({"candidates": lambda table: np.eye(40)}, "Return integer row positions"),
        ({"features": []}, "nothing to learn from"),
        ({"features": "age"}, "a list of column names or a transformer"),
    ],
)
def test_bad_functions_are_explained(params, message):
    with pytest.raises(ValueError, match=message):
        tiny(GraphClusterer, **params).fit(*people(3, 0))


def test_a_large_set_of_points_gives_the_function_only_its_neighbours():
    calls = []

    def same_side(left, right):
        calls.append(len(left))
        return left["side"] == right["side"]

    def pairs_of_clusters(n, seed):
        rng, y = np.random.default_rng(seed), np.arange(n) // 4
        return pd.DataFrame({"x": y // 2 + rng.normal(0, 0.05, n), "side": y % 2}), y

    train = zip(*(pairs_of_clusters(40, seed) for seed in range(30)), strict=True)
    est = learner(GraphClusterer, pair_features=same_side, features=["x"]).fit(*train)
    calls.clear()
    assert est.score(*pairs_of_clusters(3200, 99)) > 0.9
    assert sum(calls) < 200 * 3200
