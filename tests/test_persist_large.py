"""Stored record models and registers, on a table that reaches every step."""

import json
import lzma
import pickle
import sqlite3
from contextlib import closing

import pytest

from sksupclust.metrics import pairwise_f1_score
from sksupclust.register import Register, _migrations
from tests.store_large_models import LARGE, next_batch, read_table

# The gate and the adaptation train networks, whose sums are ordered by the CPU's vector
# width. Elsewhere than where the results were stored, a few doubtful pairs may tip.
SAME = 0.998


@pytest.mark.parametrize(
    "path", sorted(LARGE.glob("*.pkl")), ids=lambda path: path.stem
)
def test_a_model_gives_its_stored_labels(path):
    stored = pickle.loads(path.read_bytes())
    est = pickle.loads(pickle.dumps(stored["estimator"]))
    table, y = read_table()
    labels = est.predict(table)
    if path.stem == "few_labels_v3":  # which version 3 diluted in a larger table
        assert pairwise_f1_score(stored["labels"], labels) > 0.99
        assert pairwise_f1_score(y, labels) >= pairwise_f1_score(y, stored["labels"])
    else:
        assert pairwise_f1_score(stored["labels"], labels) > SAME


@pytest.fixture
def path(version, tmp_path):
    data = lzma.decompress((LARGE / f"register_v{version}.db.xz").read_bytes())
    (tmp_path / "people.db").write_bytes(data)
    return tmp_path / "people.db"


@pytest.mark.parametrize("version", [3, 4])
def test_a_register_opens_whole_and_goes_on_as_it_did(version, path):
    stored = json.loads((LARGE / f"register_v{version}.json").read_text())
    with Register(path) as register:
        assert register.records().entity.tolist() == stored["entities"]
        assert register.search({"born": "1900-01-01"}).empty  # its filler
        register.upsert(next_batch())
        assert register.records().entity.tolist() == stored["batch"]
        register.refit()  # by today's pretrained model
        assert pairwise_f1_score(stored["refit"], register.records().entity) > 0.96


def list_steps(path):
    with closing(sqlite3.connect(path)) as db:
        rows = db.execute("SELECT value FROM settings WHERE name = 'migrations'")
        return [step for (text,) in rows for step in json.loads(text)]


@pytest.mark.parametrize("version", [3])
def test_a_step_that_fails_changes_nothing_and_is_taken_again(path, monkeypatch):
    first, second, *_ = names = list(_migrations.MIGRATIONS)

    def fail(db):
        db.run("DELETE FROM rows")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setitem(_migrations.MIGRATIONS, second, fail)
        with pytest.raises(KeyboardInterrupt):
            Register(path)
    assert list_steps(path) == [first]
    with Register(path) as register:
        assert len(register.records()) > 4000
    assert list_steps(path) == names

    monkeypatch.delitem(_migrations.MIGRATIONS, second)
    with pytest.raises(ValueError, match=f"later release .*{second}.* Upgrade"):
        Register(path)
