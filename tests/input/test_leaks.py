"""Columns that give the labels away, and columns that only identify."""

import numpy as np
import pandas as pd
import pytest

from sksupclust import PairClusterer
from tests.helpers import tiny
from tests.record_tables import make_records

X, Y = make_records(30, 0)
SORTED = Y.argsort(kind="stable").argsort()
COPY = pd.Series(Y).groupby(Y).cumcount()
HALF = pd.Series(Y).where(Y % 2 == 0)


@pytest.mark.parametrize(
    ("column", "y", "cause"),
    [
        (SORTED + 1000, Y, "numbers the rows"),
        ([f"R{row:04}" for row in SORTED], Y, "numbers the rows"),
        ([f"rec-{a + 7}-dup-{b}" for a, b in zip(Y, COPY, strict=True)], Y, "is an id"),
        (Y.astype(str), Y, "holds the labels"),
        (HALF + 500, HALF, "holds the labels"),
    ],
)
def test_a_leak_is_left_out_unless_it_has_a_type(column, y, cause):
    table, est = X.assign(leak=column), tiny(PairClusterer, validation_fraction=0)
    with pytest.warns(UserWarning, match=f"'leak' is left out, since it {cause}"):
        est.fit(table, y)
    clean = tiny(PairClusterer, validation_fraction=0).fit(X, y)
    assert (est.predict_affinity(X) != clean.predict_affinity(X)).nnz == 0
    est.set_params(column_types={"leak": "text"}).fit(table, y)
    assert "leak" in est.feature_names_in_


def test_what_really_identifies_stays():
    table = X.assign(
        customer=Y + 1000, phone=[f"212-555-{y:04}" for y in Y], row=X.index
    )
    assert list(tiny(PairClusterer).fit(table, Y).feature_names_in_) == list(table)


def test_a_position_inside_each_of_many_sets_stays():
    labels = np.arange(12) // 3
    pages = [
        pd.DataFrame({"position": range(12), "x": np.sin(labels + i)}) for i in range(9)
    ]
    assert "position" in tiny(PairClusterer).fit(pages, [labels] * 9).feature_names_in_
