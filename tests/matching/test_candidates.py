import numpy as np
import pandas as pd

from sksupclust import PairClusterer
from sksupclust._matching.candidates import find_candidates
from sksupclust._model.fit import fit_reader
from tests.helpers import together
from tests.records import make_records


def candidates(table, among=None):
    (read,) = fit_reader(PairClusterer(), [table], 0)[1]
    marked = None if among is None else among[read.rows]
    return read.rows[np.array(find_candidates(read.source.records, read.rows, marked))]


def test_nearly_all_matches_are_among_few_candidates():
    table, y = make_records(600, 0)
    left, right = candidates(table)
    assert (y[left] == y[right]).sum() > 0.99 * np.triu(together(y), 1).sum()
    assert len(left) < 60 * len(table)


def test_a_very_common_value_does_not_blow_them_up():
    n = 8000
    table = pd.DataFrame(
        {"firm": "acme ltd", "name": [f"john smith {i}" for i in range(n)]}
    )
    table.loc[0, "firm"] = "other"
    degrees = np.bincount(candidates(table).ravel())
    assert degrees.mean() < 100
    assert degrees.max() < n / 10


def test_marked_rows_find_their_matches_and_no_other_pair_is_listed():
    table, y = make_records(200, 0)
    marked = np.arange(len(table)) < 20
    left, right = candidates(table, marked)
    assert (marked[left] | marked[right]).all()
    assert (y[left] == y[right]).sum() == np.triu(together(y), 1)[marked].sum()
