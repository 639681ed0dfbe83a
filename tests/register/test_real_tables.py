"""What a register learns of its table: sources, large clusters and new columns."""

import pytest

from sksupclust import RecordClusterer
from sksupclust.cli import main
from sksupclust.metrics import pairwise_f1_score
from sksupclust.register import Register
from tests.record_tables import (
    count_far_pairs,
    make_branches,
    make_chains,
    make_lists,
    make_records,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "things.db"


def test_a_small_batch_of_a_known_source_is_judged_as_in_the_whole(path):
    table, y = make_lists(700, 0)
    with Register(path, key="id") as register:
        for part in (table[:-15], table[-15:]):
            register.upsert(part.reset_index(names="id"))
        entities = register.records().entity.to_numpy()
    assert pairwise_f1_score(y, entities) > 0.9
    assert (entities[-15:] == entities[y[-15:]]).sum() >= 14


def test_rows_from_across_a_large_entity_are_compared(path, monkeypatch):
    est = RecordClusterer(random_state=0).fit(*make_chains(20, 10))
    table = make_chains(1, 600)[0].reset_index(names="id")
    drawn = count_far_pairs(monkeypatch)
    with Register(path, key="id", estimator=est) as register:
        register.upsert(table)
    assert sum(drawn) > 600


def test_a_small_batch_under_other_headers_is_matched(path):
    table = make_records(300, 0)[0].drop(columns="noise").reset_index(names="id")
    known = table.dropna()[:10]
    batch = known.assign(id=known.id + 5000).set_axis(["id", *"abcd"], axis=1)
    with Register(path, key="id") as register:
        register.upsert(table)
        with pytest.warns(UserWarning, match="'a': 'name', 'b': 'born'"):
            register.upsert(batch)
        entities = register.records().entity.to_numpy()
    assert (entities[known.index] == entities[-10:]).all()


def test_the_command_says_what_is_in_doubt(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    make_branches(150)[0].to_csv("firms.csv", index=False)
    assert main(["cluster", "firms.csv", "--out", "found.csv"]) == 0
    printed = capsys.readouterr().out
    assert "a different 'address'" in printed
    assert "--ask" in printed
