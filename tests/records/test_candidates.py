import numpy as np
import pandas as pd
import pytest

from sksupclust import RecordClusterer
from sksupclust._model.fit import fit_reader
from sksupclust._records import candidates
from sksupclust._records.candidates import Search, find_candidates
from sksupclust._records.signatures import measure_entropies, sign
from tests.helpers import together
from tests.record_tables import make_records


def read_table(table):
    return fit_reader(RecordClusterer(), [table], 0)[1][0]


@pytest.fixture
def _by_blocks(monkeypatch):
    monkeypatch.setattr(candidates, "_LARGEST_SEARCHED_WHOLE", 100)


def test_each_row_gets_the_rows_of_the_most_equal_bytes():
    read = read_table(make_records(40, 0)[0])
    records = read.records
    signatures = sign(records, records.encoded.values[:-1], measure_entropies(records))
    equal = ((signatures[:, None] == signatures) & (signatures > 0)).sum(axis=2)
    np.fill_diagonal(equal, 0)
    found = find_candidates(read, Search(12, 12))
    np.testing.assert_array_equal(found.similarity, equal[found.left, found.right])
    np.testing.assert_array_equal(
        [found.best, found.last], np.sort(equal)[:, [-1, -12]].T
    )
    listed = np.zeros_like(equal, bool)
    listed[found.left, found.right] = listed[found.right, found.left] = True
    assert listed[equal > found.last[:, None]].all()
    assert listed.sum() == 2 * len(found.left)


@pytest.mark.usefixtures("_by_blocks")
def test_blocks_find_nearly_all_matches_among_few_candidates():
    table, y = make_records(600, 0)
    read = read_table(table)
    left, right = read.rows[np.array(find_candidates(read, Search())[:2])]
    assert (y[left] == y[right]).sum() > 0.99 * np.triu(together(y), 1).sum()
    assert len(left) < 15 * len(table)


def test_a_very_common_value_does_not_blow_them_up():
    n = 8000
    table = pd.DataFrame(
        {"firm": "acme ltd", "name": [f"john smith {i}" for i in range(n)]}
    )
    table.loc[0, "firm"] = "other"
    degrees = np.bincount(np.ravel(find_candidates(read_table(table), Search())[:2]))
    assert degrees.mean() < 30
    assert degrees.max() < n / 10


def test_rows_that_share_only_a_rare_code_are_paired():
    filler = [f"black steel kettle of {i % 7} litres model k{i}00x" for i in range(200)]
    read = read_table(pd.DataFrame({"name": [*filler, "spare lid k500x"]}))
    pairs = np.sort(read.rows[np.array(find_candidates(read, Search())[:2])].T).tolist()
    assert [5, 200] in pairs
