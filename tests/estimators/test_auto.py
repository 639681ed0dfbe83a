import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from skorch.callbacks import Callback

from sksupclust import ABCClusterer, AutoClusterer, GraphClusterer, PairClusterer
from sksupclust.datasets import make_mog_sets
from sksupclust.inspection import explain_pairs
from sksupclust.metrics import make_set_scorer
from tests.helpers import (
    assert_all_equal,
    dense,
    press_ctrl_c,
    ragged_sets,
    set_clock,
    tiny,
    together,
    trained,
)
from tests.record_tables import make_records

LINEAR = ("linear", tiny(PairClusterer))
BLIND = ("blind", PairClusterer(DummyClassifier()))


class Broken(LogisticRegression):
    def fit(self, X, y):
        raise RuntimeError("out of order")


class Overconfident(LogisticRegression):
    def decision_function(self, X):
        return 4 * super().decision_function(X)


class PressCtrlC(Callback):
    def on_batch_end(self, *_, **__):
        press_ctrl_c()


def auto(*estimators, **params):
    return tiny(AutoClusterer, estimators=list(estimators), **params)


def board(est):
    return pd.DataFrame(est.leaderboard_).set_index("name")


def test_a_loser_is_dropped_and_the_winner_trains_on_every_fold(data, capsys):
    est = auto(BLIND, LINEAR, cv=3, verbose=True).fit(*data)
    assert board(est)[["weight", "n_fits", "status"]].values.tolist() == [
        [1, 3, "kept"],
        [0, 1, "dropped"],
    ]
    assert board(est).index.tolist() == ["linear", "blind"]
    np.testing.assert_allclose(est.weights_, [1 / 3] * 3)
    new = ragged_sets(60, seed=1)
    assert est.validation_score_ == pytest.approx(est.score(*new), abs=0.08)
    assert all(pickle.loads(pickle.dumps(m)).score(*new) > 0.8 for m in est.estimators_)
    printed = capsys.readouterr().out
    assert printed.index("blind: dropped") < printed.index("linear, fold 3")
    assert "weight" in printed


def test_the_affinity_is_the_calibrated_mix_of_the_members(data):
    def correct(p, slope, intercept):
        return expit(slope * logit(p) + intercept)

    est, X = trained("AutoClusterer"), data[0][0]
    (mix,) = est._model.scorer.mixes
    found = est.predict_affinity(X).toarray()
    each = np.array([dense(member.predict_affinity(X)) for member in est.estimators_])
    pairs = ((each > 1e-4) & (each < 1 - 1e-4)).all(axis=0)
    pair, graph = expit(logit(each[:, pairs]).reshape(2, 2, -1).mean(axis=1))
    both = correct(pair, *mix.lines["pair"]), correct(graph, *mix.lines["graph"])
    expected = correct(2 * est.weights_[::2] @ both, *mix.line)
    assert pairs.sum() > 10
    np.testing.assert_allclose(found[pairs], expected, atol=1e-3)


def test_an_overconfident_member_is_calibrated():
    def noisy(seed):
        sets, labels = ragged_sets(150, seed)
        rng = np.random.default_rng(seed)
        return [X + rng.normal(0, 1, X.shape) for X in sets], labels

    def error(est):
        sets, labels = noisy(1)
        rated = np.concatenate([P.ravel() for P in est.predict_affinity(sets)])
        same = np.concatenate([together(y).ravel() for y in labels])
        bins = (10 * rated).astype(int)
        return abs(np.bincount(bins, rated - same)).sum() / len(rated)

    est = auto(("sure", PairClusterer(Overconfident()))).fit(*noisy(0))
    assert error(est) < 0.03 < error(est.estimators_[0])


def test_the_assigner_is_chosen_for_scoring(data):
    def threshold(sign):
        scoring = make_set_scorer(lambda _, found: sign * len(set(found)))
        return auto(LINEAR, scoring=scoring).fit(*data).assigner_.threshold

    assert threshold(-1) < 0.4 < 0.7 < threshold(1)


def test_a_member_that_fails_is_reported_and_skipped(data):
    broken = ("broken", PairClusterer(Broken()))
    with pytest.warns(FitFailedWarning, match="'broken' failed.*out of order"):
        est = auto(broken, LINEAR).fit(*data)
    assert board(est).status["broken"] == "failed: RuntimeError: out of order"
    assert est.score(*data) > 0.8
    with pytest.raises(RuntimeError, match="out of order"):
        est.set_params(estimators=[broken]).fit(*data)
    assert est.score(*data) > 0.8


def test_ctrl_c_keeps_the_best_so_far(data):
    stopped = ("graph", tiny(GraphClusterer, callbacks=[PressCtrlC()]))
    est = auto(stopped, LINEAR)
    with pytest.raises(KeyboardInterrupt):
        est.fit(*data)
    with pytest.raises(NotFittedError):
        est.predict(data[0])
    with pytest.raises(KeyboardInterrupt):
        est.set_params(estimators=[LINEAR, stopped]).fit(*data)
    assert board(est).n_fits.to_dict() == {"linear": 1, "graph": 0}
    assert est.score(*data) > 0.8


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_time_limit_ends_a_member_that_would_train_for_hours(data, monkeypatch):
    steps = []  # a clock on which a step takes a second, and nothing else takes time

    class Count(Callback):
        def on_batch_end(self, *_, **__):
            steps.append(1)

    set_clock(monkeypatch, lambda: len(steps))
    endless = tiny(GraphClusterer, max_epochs=10**6, callbacks=[Count()])
    est = auto(("graph", endless), max_time=100).fit(*data)
    assert 90 <= board(est).time["graph"] == len(steps) <= 100


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_attention_is_tried_only_on_many_small_sets_of_numbers(monkeypatch):
    def tried(*data):
        return set(board(AutoClusterer(max_time=0.5).fit(*data)).index)

    assert tried(*make_mog_sets(200, n_elements=6, random_state=0)) >= {"abc"}
    assert tried(*ragged_sets(5, 0)) == {"pair", "graph"}


def test_three_sets_give_a_useful_model():
    est = auto(LINEAR, cv=None).fit(*ragged_sets(3, seed=0))
    assert len(est.estimators_) == 3
    assert est.score(*ragged_sets(40, seed=1)) > 0.75


def test_one_table_is_enough_and_is_explained():
    trees = ("trees", PairClusterer())
    est = auto(trees, LINEAR, ("graph", tiny(GraphClusterer)))
    est.fit(*make_records(60, 0))
    X, y = make_records(40, 1)
    assert est.score(X, y) > 0.9
    assert est.validation_score_ > 0.85
    pairs = np.argwhere(np.triu(together(y), 1))[:20]
    assert X.columns[explain_pairs(est, X, pairs).mean(axis=0).argmax()] != "noise"


def test_a_large_set_goes_to_a_near_linear_member_or_is_refused(data):
    abc = ("abc", tiny(ABCClusterer, max_epochs=15, max_set_size=50))
    sets, labels = make_mog_sets(10, n_elements=80, random_state=0)
    X = sets[0]
    est = auto(abc, ("graph", tiny(GraphClusterer, max_epochs=4))).fit(*data)
    assert board(est).weight["abc"] > 0
    assert est.score(sets, labels) > 0.5
    assert est.predict_affinity(X).nnz < 80**2 / 2
    abc[1].set_params(max_epochs=4)  # enough to beat a blind member
    with pytest.raises(ValueError, match=r"Set 1 has 80.*'abc' takes at most 50"):
        auto(abc, BLIND).fit(*data).predict([X[:9], X])


def test_members_can_be_searched_and_changed_without_harm_to_a_fit(data):
    data = data[0][:24], data[1][:24]
    est = auto(("graph", tiny(GraphClusterer)), cv=KFold(2))
    assert clone(est).get_params()["graph__hidden_size"] == 16
    grid = [{"graph__hidden_size": [8]}, {"graph": [BLIND[1]]}]
    est = GridSearchCV(est, grid, cv=2).fit(*data).best_estimator_
    assert [member.hidden_size for member in est.estimators_] == [8, 8]
    loaded = pickle.loads(pickle.dumps(est.set_params(graph__hidden_size=4)))
    assert_all_equal(loaded.predict(data[0]), est.predict(data[0]))


def test_members_may_share_an_encoder_or_a_function_of_raw_rows(data):
    encoder = torch.nn.Linear(2, 4)
    function = tiny(PairClusterer, pair_features=lambda a, b: abs(a - b))
    est = auto(("f", function), ("e", tiny(ABCClusterer, encoder=encoder))).fit(*data)
    assert est.score(*data) > 0.8


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"estimators": [("a", PairClusterer(features=[0]))]}, "'a' has its own feat"),
        ({"estimators": [("a", PairClusterer(distinct=0))]}, "its own distinct"),
        ({"estimators": [LINEAR, LINEAR]}, "'linear' in estimators is already in use"),
        ({"estimators": [("cv", PairClusterer())]}, "'cv' in estimators"),
        ({"estimators": [PairClusterer()]}, r"list of \(name, estimator\)"),
        ({"estimators": [("a", AutoClusterer())]}, "other than AutoClusterer"),
        ({"scoring": "adjusted_rand_score"}, "a scorer from sksupclust.metrics"),
        ({"cv": 1}, "an integer of 2 or more"),
    ],
)
def test_bad_parameters_are_named(data, params, message):
    with pytest.raises(ValueError, match=message):
        AutoClusterer(**params).fit(*data)
