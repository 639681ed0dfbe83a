"""RecordClusterer with no labels, and with a few."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone

from sksupclust import RecordClusterer
from sksupclust._records import fit_model
from sksupclust._records.settings import PredictionSettings
from sksupclust.active import ActiveLabeler
from sksupclust.datasets import make_people
from sksupclust.metrics import pairwise_f1_score
from tests.helpers import assert_same_partition
from tests.record_tables import make_records

pytestmark = pytest.mark.filterwarnings("ignore:.*can be read in several ways")

X, Y = make_records(120, 0)


def cluster(table, y=None, **params):
    return RecordClusterer(**params).fit_predict(table, y)


@pytest.fixture(scope="module")
def people():
    return make_people(500, random_state=0)


def test_records_are_grouped_and_single_ones_left_alone(people):
    table, y = people
    assert pairwise_f1_score(y, cluster(table)) > 0.95
    single = table[~pd.Series(y).duplicated().to_numpy()]
    assert (np.bincount(cluster(single)) == 1).sum() >= 0.98 * len(single)


def test_orders_forms_and_seeds_change_nothing():
    expected = cluster(X, random_state=0)
    assert pairwise_f1_score(Y, expected) > 0.95
    found = cluster(pl.from_pandas(X), random_state=1, n_jobs=1)
    np.testing.assert_array_equal(found, expected)
    assert pairwise_f1_score(Y, cluster(X.set_axis([*"vwxyz"], axis=1))) > 0.95
    np.testing.assert_array_equal(cluster(X[::-1])[::-1], expected)
    np.testing.assert_array_equal(RecordClusterer().fit(X).predict(X), expected)
    assert pairwise_f1_score(expected, cluster(X.iloc[:, ::-1])) > 0.98


def test_blank_labels_and_an_empty_pair_list_are_no_labels():
    expected = cluster(X)
    assert_same_partition(cluster(X, [None] * len(X)), expected)
    assert_same_partition(cluster(X, np.empty((0, 3)), target="pair_list"), expected)
    assert np.isnan(RecordClusterer().fit(X).validation_score_)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["Ana Berg"], [0]),
        (["Ana Berg", "Ana Berg"], [0, 0]),
        (["Ana Berg", None, None], [0, 1, 2]),
        (["Ana Berg", "Tom Okafor"], [0, 1]),
    ],
)
def test_the_smallest_tables(rows, expected):
    assert_same_partition(cluster(pd.DataFrame({"name": rows})), expected)


def test_ten_rows_a_list_of_texts_and_a_list_of_tables(people):
    small, y = make_people(5, random_state=0)
    assert_same_partition(cluster(small), y)
    assert pairwise_f1_score(Y, cluster(X.name.tolist())) > 0.9
    found, none, whole = cluster([small, small[:0], people[0]])
    assert_same_partition(found, y)
    assert (len(none), len(whole)) == (0, len(people[0]))


def test_rules_hold_with_no_labels():
    shop = pd.Series(Y).groupby(Y).cumcount().to_numpy() % 3  # a fourth row clashes
    found = cluster(X.assign(shop=shop), distinct="shop")
    assert len(np.unique(np.c_[found, shop], axis=0)) == len(X)
    assert pairwise_f1_score(Y, found) > 0.75


@pytest.mark.parametrize("part", ["weights", "settings"])
def test_a_stored_model_keeps_its_own(part, monkeypatch):
    est = RecordClusterer().fit(X)
    new, stored = make_records(100, 1)[0], pickle.dumps(est)
    expected, shipped = est.predict_affinity(new), fit_model.load_pretrained()
    if part == "weights":
        zeros = {name: 0 * matrix for name, matrix in shipped.weights.items()}
        newer = shipped._replace(weights=zeros)
        monkeypatch.setattr(fit_model, "load_pretrained", lambda: newer)
    else:
        defaults = PredictionSettings()._replace(
            context_floor=99, n_candidates_if_small=12
        )
        monkeypatch.setattr(PredictionSettings.__new__, "__defaults__", tuple(defaults))
    assert abs(pickle.loads(stored).predict_affinity(new) - expected).max() == 0
    assert abs(RecordClusterer().fit(X).predict_affinity(new) - expected).max() > 0.1


def test_weights_of_an_unknown_architecture_are_refused():
    state = RecordClusterer().fit(X).__getstate__()
    state["_model"]["scorer"]["model"]["pretrained"]["architecture"] = "later"
    with pytest.raises(ValueError, match=r"architecture 'later'.* Upgrade"):
        RecordClusterer().__setstate__(state)


@pytest.mark.parametrize("n_rows", [6, 150])
@pytest.mark.parametrize("how", ["whole clusters", "scattered rows", "another table"])
def test_a_few_labels_do_no_harm(people, how, n_rows):
    table, y = people
    rng = np.random.default_rng(0)
    keys = rng.random(len(y)) if how == "scattered rows" else rng.random(y.max() + 1)[y]
    known = keys <= np.sort(keys)[n_rows]
    est, blank = RecordClusterer(random_state=0), np.full(len(y), np.nan)
    fitted_on = known if how == "another table" else slice(None)
    before, after = (
        clone(est).fit(table[fitted_on], labels[fitted_on])
        for labels in (blank, np.where(known, y, blank))
    )
    scores = [pairwise_f1_score(y, one.predict(table)) for one in (before, after)]
    assert scores[1] > scores[0] - 0.02


@pytest.mark.parametrize("how", ["whole clusters", "another table"])
def test_a_few_labels_teach_another_meaning_of_the_same(how):
    def returns(n_people, seed):
        table, y = make_people(n_people, random_state=seed)
        term = np.random.default_rng(seed).choice(["spring", "autumn"], len(y))
        return table.assign(term=term), 2 * y + (term == "spring")

    table, y = returns(60, 0)
    train = (
        returns(60, 1)
        if how == "another table"
        else (table, np.where(y < 70, y, np.nan))
    )
    assert RecordClusterer().fit(table).score(table, y) < 0.75
    assert RecordClusterer(random_state=0).fit(*train).score(table, y) > 0.9


def test_twenty_answers_teach_another_meaning_of_the_same():
    rng = np.random.default_rng(0)
    term = rng.choice(["spring", "autumn"], len(X))
    table, y = X.assign(term=term), 2 * Y + (term == "spring")
    labeler = ActiveLabeler(table, random_state=0)
    np.testing.assert_array_equal(labeler.predict(), cluster(table))
    assert pairwise_f1_score(y, labeler.predict()) < 0.75
    for _ in range(2):
        pairs = labeler.query(10)
        labeler.teach(pairs, np.equal(*y[pairs.T]))
    assert pairwise_f1_score(y, labeler.predict()) > 0.9


@pytest.mark.parametrize("same", [0, 1])
@pytest.mark.parametrize("count", [1, 3, 10])
def test_a_few_answers_against_sure_pairs_spoil_no_others(same, count):
    X, y = make_records(400, 4)
    left = np.flatnonzero(np.bincount(y)[y] == 4)[:count]
    right = left + 50 if same else [np.flatnonzero(y == y[row])[-1] for row in left]
    judged = np.c_[left, right, np.full(count, same)]
    est = RecordClusterer(target="pair_list", random_state=0).fit(X, judged)
    assert pairwise_f1_score(y, est.predict(X)) > 0.85
