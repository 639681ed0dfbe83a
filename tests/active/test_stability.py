"""The model says when a table is in doubt, and answers settle it."""

import re

import numpy as np
import pandas as pd
import pytest

from sksupclust import RecordClusterer
from sksupclust.active import ActiveLabeler
from sksupclust.datasets import make_people
from sksupclust.metrics import pairwise_f1_score
from sksupclust.register import Register
from tests.helpers import assert_same_partition
from tests.record_tables import make_branches

PEOPLE, PERSONS = make_people(300, random_state=0)
BRANCHES, FIRMS = make_branches(150)


def pairs_of(y):
    return np.triu(y[:, None] == y, 1).nonzero()


def answer(labeler, y, n_rounds=2):
    for _ in range(n_rounds):
        pairs = labeler.query(5)
        labeler.teach(pairs, np.equal(*y[pairs.T]))
    return labeler


def test_a_plain_table_is_stable_and_a_doubtful_one_is_reported():
    est = RecordClusterer().fit(PEOPLE)
    assert est.predict_stability(PEOPLE) > 0.8
    assert est.predict_stability([PEOPLE, PEOPLE[:0]]) == [
        est.predict_stability(PEOPLE),
        1,
    ]
    assert np.median(est.predict_affinity(PEOPLE)[*pairs_of(PERSONS)]) > 0.9
    with pytest.warns(UserWarning, match="ActiveLabeler") as caught:
        est.fit_predict(BRANCHES)
    (warning,) = caught
    assert re.search("'name'.* a different 'address'", str(warning.message))
    assert est.predict_stability(BRANCHES) < 0.7
    assert 0.1 < np.median(est.predict_affinity(BRANCHES)[*pairs_of(FIRMS)]) < 0.8


@pytest.mark.parametrize("y", [FIRMS, np.arange(len(FIRMS))], ids=["firms", "branches"])
def test_ten_answers_settle_either_meaning(y):
    labeler = ActiveLabeler(BRANCHES)
    before = labeler.stability_
    found = answer(labeler, y).predict()
    assert len(set(found)) == pytest.approx(len(set(y)), rel=0.05)
    assert labeler.stability_ > max(before, 0.7)


def test_rows_that_are_equal_where_they_are_compared_are_never_asked_about():
    table = pd.concat([PEOPLE[:20]] * 2, ignore_index=True).assign(
        note=range(0, 400, 10)
    )
    labeler = ActiveLabeler(table, estimator=RecordClusterer(features=list(PEOPLE)))
    assert (np.diff(labeler.query(100)) % 20 != 0).all()


@pytest.mark.parametrize("count", [1, 3, 10])
def test_corrections_alone_leave_the_other_clusters_as_they_are(count):
    left = np.flatnonzero(np.bincount(PERSONS)[PERSONS] > 2)[:count]
    right = [np.flatnonzero(PERSONS[row] == PERSONS)[-1] for row in left]
    est = RecordClusterer(target="pair_list").fit(
        PEOPLE, np.c_[left, right, [0] * count]
    )
    assert pairwise_f1_score(PERSONS, est.predict(PEOPLE)) > 0.85


def test_one_wrong_answer_changes_little():
    labeler = ActiveLabeler(PEOPLE)
    rows = np.flatnonzero(np.bincount(PERSONS).argmax() == PERSONS)
    before = labeler.predict()
    labeler.teach([rows[:2]], [False])
    of_others = (np.delete(labels, rows) for labels in (before, labeler.predict()))
    assert pairwise_f1_score(*of_others) > 0.97


def test_a_register_takes_a_labelers_answers(tmp_path):
    table = BRANCHES.assign(id=[f"{row:03}" for row in range(len(BRANCHES))])
    labeler = answer(ActiveLabeler(table, key="id"), FIRMS)
    with Register(tmp_path / "firms.db", key="id") as register:
        register.upsert(table)
        register.teach(labeler)
        assert_same_partition(register.records().entity, labeler.predict())


def test_both_keep_what_a_fitted_estimator_has_learned(tmp_path):
    table, apart = BRANCHES.assign(id=range(len(BRANCHES))), np.arange(len(BRANCHES))
    for y in (FIRMS, apart):
        est = answer(ActiveLabeler(BRANCHES), y, 4).estimator_
        expected = pytest.approx(len(set(y)), rel=0.05)
        assert (
            len(set(ActiveLabeler(table, estimator=est, key="id").predict()))
            == expected
        )
        with Register(tmp_path / f"{y[-1]}.db", key="id", estimator=est) as register:
            register.upsert(table)
            assert register.records().entity.nunique() == expected


def test_both_follow_the_later_of_answers_that_contradict_each_other(tmp_path):
    table, pairs = PEOPLE.assign(id=range(len(PEOPLE))), [(0, 1), (1, 2), (0, 2)]
    labeler = ActiveLabeler(table, key="id").teach(pairs, ["yes", "yes", "no"])
    with pytest.warns(UserWarning, match="Later answers contradict 1"):
        found = labeler.predict()
    sheet = pd.DataFrame(pairs, columns=["left_id", "right_id"])
    with Register(tmp_path / "people.db", key="id") as register:
        register.upsert(table)
        with pytest.warns(UserWarning, match="Later answers contradict 1"):
            register.teach(sheet.assign(same=["yes", "yes", "no"]))
        for labels in (found, register.records().entity):
            assert labels[0] != labels[1] == labels[2]
