"""Fits that cannot have worked, and new sets unlike the training sets."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

from sksupclust import ABCClusterer, PairClusterer
from sksupclust.datasets import make_mog_sets
from tests.helpers import all_variants, one_of_each, ragged_sets, tiny, trained


def frames(sets):
    return [pd.DataFrame(X, columns=[*"xy"]) for X in sets]


@pytest.mark.parametrize("name", one_of_each(all_variants()))
@pytest.mark.parametrize("factor", [1000, 0.001])
def test_other_units_are_flagged(name, factor, data):
    with pytest.warns(UserWarning, match="column 1 spreads over .* units"):
        trained(name).predict([X * [1, factor] for X in data[0][:9]])


def test_a_later_date_or_a_larger_set_is_no_cause_but_an_unsplit_table_is(
    data, recwarn
):
    est = tiny(PairClusterer).fit(frames(data[0]), data[1])
    (large,) = frames(make_mog_sets(1, n_elements=400, random_state=0)[0])
    est.predict([large, large + 1e6])
    est.predict(large)
    assert not recwarn
    with pytest.warns(UserWarning, match=r"\['page'\] says .*split_sets"):
        est.predict(large.assign(page=np.arange(400) // 20))


@pytest.mark.parametrize("cls", [ABCClusterer, PairClusterer])
@pytest.mark.parametrize(
    ("make", "word"), [(np.arange, "together"), (np.zeros, "apart")]
)
def test_labels_of_one_kind_are_flagged(cls, make, word, data):
    with pytest.warns(UserWarning, match=f"No two training rows are {word}"):
        tiny(cls).fit(data[0][:5], [make(len(X)) for X in data[0][:5]])


def test_a_budget_spent_before_training_is_flagged(data):
    with pytest.warns(
        ConvergenceWarning, match="max_time=1e-06 ran out after 1 training"
    ):
        tiny(ABCClusterer, max_time=1e-6).fit(*data)


def test_shuffled_labels_are_flagged_by_the_held_out_score():
    sets, labels = make_mog_sets(30, n_elements=40, random_state=0)
    rng = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="no better than .* order of the rows"):
        est = tiny(PairClusterer).fit(sets, list(map(rng.permutation, labels)))
    assert abs(est.validation_score_) < 0.05


def test_the_validation_score_foretells_the_score_on_new_sets(data):
    est = tiny(PairClusterer).fit(*ragged_sets(200, 0))
    assert est.validation_score_ == pytest.approx(
        est.score(*ragged_sets(200, 1)), abs=0.05
    )
    assert np.isnan(est.set_params(validation_fraction=0).fit(*data).validation_score_)
