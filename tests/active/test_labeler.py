import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

from sksupclust import ABCClusterer, GraphClusterer, PairClusterer
from sksupclust.active import ActiveLabeler
from tests.helpers import ragged_sets, tiny
from tests.record_tables import make_records
from tests.scorers.test_pair_functions import people, same_mail

X, Y = make_records(80, 0)


def answer(labeler, y, n_rounds):
    for _ in range(n_rounds):
        pairs = labeler.query(10)
        labeler.teach(pairs, y[pairs[:, 0]] == y[pairs[:, 1]])
    return labeler


def test_sixty_answers_give_a_model_for_other_tables():
    labeler = answer(ActiveLabeler(X, random_state=0), Y, 6)
    assert labeler.judgements_.shape == (60, 3)
    assert adjusted_rand_score(Y, labeler.predict()) > 0.95
    stored = pickle.loads(pickle.dumps(labeler.estimator_))
    assert stored.score(*make_records(50, 1)) > 0.95
    again = answer(ActiveLabeler(pl.from_pandas(X), random_state=0), Y, 6)
    np.testing.assert_array_equal(again.judgements_, labeler.judgements_)


def test_it_asks_nothing_twice_or_implied_until_all_is_known():
    rows = [*np.flatnonzero(Y < 5), np.argmin(Y)]  # the last is a copy
    labeler, y = ActiveLabeler(X.iloc[rows], random_state=0), Y[rows]
    groups, apart = [{row} for row in range(len(y))], []
    while len(pairs := labeler.query(1)):
        ((i, j),) = pairs
        assert groups[i] is not groups[j]
        assert not any({a, b} & groups[i] and {a, b} & groups[j] for a, b in apart)
        labeler.teach(pairs, [y[i] == y[j]])
        if y[i] == y[j]:
            merged = groups[i] | groups[j]
            groups = [merged if row in merged else g for row, g in enumerate(groups)]
        else:
            apart.append((i, j))
    assert adjusted_rand_score(y, labeler.predict()) == 1


def test_unsure_and_forbidden_pairs_are_not_asked():
    shop = np.arange(len(X)) % 2
    labeler = ActiveLabeler(
        X.assign(shop=shop), estimator=PairClusterer(distinct="shop")
    )
    first = labeler.query(30)
    second = labeler.teach(first, [None] * 30).query(30)
    assert len(np.unique(np.r_[first, second], axis=0)) == 60
    assert (shop[first].sum(axis=1) == 1).all()
    with pytest.raises(NotFittedError, match="no answer yet"):
        labeler.predict()


def test_predict_honours_the_latest_answers_and_names_the_others():
    labeler = answer(ActiveLabeler(X, random_state=0), Y, 3)
    free = np.setdiff1d(np.arange(len(X)), labeler.judgements_[:, :2])
    a, b, c = free[np.unique(Y[free], return_index=True)[1][:3]].tolist()
    labels = labeler.teach([(a, b), (b, c)], [True, 1]).predict()
    assert labels[a] == labels[c]
    with pytest.warns(UserWarning, match=rf"yes for \({min(a, b)}, {max(a, b)}\)"):
        labels = labeler.teach([(a, c)], [" No"]).predict()
    assert labels[a] != labels[b] == labels[c]
    with pytest.warns(UserWarning, match=rf"yes for \({min(b, c)}, {max(b, c)}\)"):
        labels = labeler.teach([(a, b)], ["y"]).predict()
    assert labels[a] == labels[b] != labels[c]
    labels = labeler.teach([(c, b)], [False]).predict()
    assert labels[a] == labels[b] != labels[c]


def test_answers_of_one_kind_are_flagged_for_a_model_that_needs_both():
    left, right = np.flatnonzero(np.bincount(Y).argmax() == Y)[:2]
    with pytest.warns(UserWarning, match="Every answer is 'yes'"):
        labels = (
            ActiveLabeler(X, estimator=PairClusterer())
            .teach([(left, right)], [True])
            .predict()
        )
    assert labels[left] == labels[right]
    assert len(set(labels)) > 1


@pytest.mark.parametrize("cls", [GraphClusterer, ABCClusterer])
def test_any_estimator_can_be_in_the_loop(cls):
    (points,), (y,) = ragged_sets(1, seed=3)
    given = tiny(cls)
    labeler = answer(ActiveLabeler(points, estimator=given, random_state=0), y, 3)
    labels, (left, right, same) = labeler.predict(), labeler.judgements_.T
    np.testing.assert_array_equal(labels[left] == labels[right], same)
    assert isinstance(labeler.estimator_, cls)
    assert given.target == "labels"


def test_arrays_of_numbers_get_a_model_that_learns_from_the_answers_alone():
    points, y = make_blobs(60, centers=20, cluster_std=0.05, random_state=0)
    labeler = answer(ActiveLabeler(points, random_state=0), y, 5)
    assert isinstance(labeler.estimator_, PairClusterer)
    assert adjusted_rand_score(y, labeler.predict()) == 1


def test_a_users_function_alone_may_carry_the_signal():
    (table,), (y,) = people(1, 0, n=120)
    est = PairClusterer(pair_features=same_mail)
    labeler = answer(ActiveLabeler(table, estimator=est, random_state=0), y, 4)
    assert adjusted_rand_score(y, labeler.predict()) > 0.9


@pytest.mark.parametrize(
    ("pairs", "same", "message"),
    [
        ([(0, 1), (2, 3)], [True], "2 pairs but 1 answers"),
        ([(0, 1), (2, 3)], [True, "nay"], "same holds 'nay'"),
        ([(0, 1), (2, 2)], [True, True], "row 2 with itself"),
        ([(0, 9999)], [True], r"\(0, 9999\), but there are"),
    ],
)
def test_bad_answers_are_refused_whole(pairs, same, message):
    labeler = ActiveLabeler(X[:9])
    with pytest.raises(ValueError, match=message):
        labeler.teach(pairs, same)
    assert not len(labeler.judgements_)
