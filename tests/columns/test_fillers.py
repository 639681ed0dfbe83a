"""Values that only fill a gap, and values that look so but are real."""

import numpy as np
import pandas as pd
import pytest

from sksupclust._input.schema import infer_schema
from tests.record_tables import make_records

X, Y = make_records(150, 0)
X = X.assign(
    phone=[f"212-555-{7919 * y % 10_000:04}" for y in Y], surname=X.name.str[5:]
)
X = X.drop(columns="noise").astype(object)
SOME = np.random.default_rng(0).random(len(X)) < 0.15


def gaps(table):
    parsed = infer_schema({0: table}, list(table), {})[1][0]
    return pd.DataFrame({name: values.codes < 0 for name, values in parsed.items()})


@pytest.mark.parametrize(
    "word", ["N/A", " unknown", "--", "?", "NULL", "null", "None", "(blank)", "k. A."]
)
def test_a_word_in_every_gap_is_a_gap(word):
    table = X.mask(np.random.default_rng(1).random(X.shape) < 0.1)
    pd.testing.assert_frame_equal(gaps(table.fillna(word)), table.isna())


@pytest.mark.parametrize("of_whole_people", [False, True])
@pytest.mark.parametrize(
    ("column", "filler"),
    [
        ("phone", "999-999-9999"),
        ("phone", "212-555-1212"),
        ("born", "1900-01-01"),
        ("born", "1985-06-15"),
        ("born", "inconnu"),
        ("zip", 0),
        ("zip", 99999),
        ("name", "john doe"),
        ("surname", "None"),
    ],
)
def test_a_value_that_unlike_rows_share_is_a_gap(column, filler, of_whole_people):
    rows = Y % 5 == 0 if of_whole_people else SOME
    table = X.assign(**{column: X[column].mask(rows, filler)})
    pd.testing.assert_frame_equal(gaps(table), X.isna() | (table == filler))


def test_a_word_among_few_categories_is_a_gap_if_matches_disagree_on_it():
    sex = np.where(SOME, "None", np.where(Y % 2, "Male", "Female"))
    np.testing.assert_array_equal(gaps(X.assign(sex=sex)).sex, SOME)


def test_real_values_stay():
    table = X.assign(
        surname=X.surname.mask(Y < 6, "Null"),
        first=np.array(["Na", "Nan", "Ann", "Bo"])[Y % 4],
        country=np.array(["NA", "ZA", "BW"])[Y % 3],
        nation=np.where(Y % 5, 804, 100 + Y % 60),
        member=Y % 10 == 0,
        price=np.where(Y % 2, 0, np.random.default_rng(0).random(len(Y))),
    )
    pd.testing.assert_frame_equal(gaps(table), table.isna())


def test_the_values_of_one_large_entity_and_of_copies_stay():
    one = X.dropna().iloc[[0] * 200]
    varied = one.assign(name=[f"a name {i}" for i in range(200)])
    for rows in (one, varied):
        table = pd.concat([X, rows], ignore_index=True)
        pd.testing.assert_frame_equal(gaps(table), table.isna())
