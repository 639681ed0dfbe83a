import datetime
import re
import sqlite3
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sksupclust import PairClusterer, RecordClusterer
from sksupclust.assign import Agglomerative
from sksupclust.metrics import pairwise_f1_score
from sksupclust.register import Register, _file, _grouping
from tests.record_tables import make_every_type, make_records
from tests.register.conftest import N_STORED
from tests.register.helpers import answers, dump, entity_of, keys_by_size, query


def test_cells_come_back_as_they_went_in(create):
    cells = {
        "id": ["007", "7", "x"],
        'a"; DROP TABLE rows; --': ["'); DELETE FROM rows; --", "=1+1", "\x00é"],
        "long": [2**70, None, -(2**63) - 1],
        "gappy": [2**53 + 1, None, 3],
        "day": [datetime.date(1066, 10, 14), None, datetime.date(2020, 2, 29)],
        "time": pd.to_datetime(
            ["2020-01-01 10:00:00.000001", None, "1970-01-02 00:00:00.0"], utc=True
        ),
        "other": [Decimal("0.10"), b"\xff", uuid.UUID(int=5)],
        "nested": [{"array": 1}, ["a", "b"], (1, 2)],
    }
    table = pd.DataFrame(cells, dtype=object)
    found = create(table).records()
    assert found.columns.tolist() == [*cells, "entity", "confidence"]
    for name, column in table.items():
        assert found[name].dropna().to_dict() == column.dropna().to_dict()


def test_every_column_type_is_found_again_from_the_index(create):
    cells, y = make_every_type(300, 1)
    table = pd.DataFrame(cells).drop(columns="noise").reset_index(names="id")
    table["home"] = [f"{50 + p / 100:.3f}, {p % 7 / 10:.3f}" for p in y]
    register = create(table[10:])
    assert {"vector", "place", "date", "number", "text"} <= {
        *register.column_types_.values()
    }
    register.upsert(table[:10])
    assert pairwise_f1_score(np.roll(y, -10), entity_of(register)) > 0.97
    row = table.dropna(subset="face").iloc[0]
    for record in (row, row[["face", "home"]]):
        assert register.search(record).entity[0] == entity_of(register)[row.id]
    register.delete(table.id)
    assert query(register, "SELECT * FROM counts UNION SELECT * FROM postings") == []


def test_a_batch_may_lack_or_bring_a_column(register, people):
    before = register.records()
    register.upsert(
        pl.DataFrame(
            {"ID": [0, -1], "Name ": [before.name[0], "ab"], "vip": ["y", "n"]}
        )
    )
    found = register.records()
    pd.testing.assert_frame_equal(found[:-1].iloc[:, :5], before.iloc[:, :5])
    assert found.vip.dropna().to_dict() == {0: "y", N_STORED: "n"}
    assert register.column_types_["vip"] == "category"


def test_one_odd_cell_is_taken_and_shifted_columns_are_not(register, people):
    assert len(register.upsert([{"id": -1, "name": "ab", "born": "in spring"}])) == 1
    shifted = people[0][N_STORED:][:20].assign(born=lambda t: t.name)
    with pytest.raises(ValueError, match=r"The batch holds .* not a date"):
        register.upsert(shifted)


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (
            [{"id": -1}, {"id": "-1"}],
            "Rows 0 and 1 of the batch have the same key, '-1'",
        ),
        (
            [{"id": -1}, {"id": " "}],
            "Row 1 of the batch has no value in the key column",
        ),
        ([{"name": "ab"}], r"lacks the key columns \['id'\]"),
        ([{"id": 1e17}], "lost its last digits"),
        ([{"id": -1, "entity": 3}], r"the columns \['entity'\]"),
        ([{"id": -1, "name": object()}], "cannot store"),
        (pd.DataFrame([[-1, 2, 3]], columns=["id", "a", "a"]), "several columns named"),
        (np.zeros((2, 2)), "Pass a DataFrame"),
    ],
)
def test_a_refused_batch_changes_nothing(register, batch, message):
    before = dump(register)
    with pytest.raises((ValueError, TypeError), match=message):
        register.upsert(batch)
    assert dump(register) == before


def test_a_first_batch_needs_something_to_compare(create):
    with pytest.raises(ValueError, match="no value beside their key"):
        create([{"id": 1, "name": "N/A"}, {"id": 2}])


def test_keys_that_lost_their_zeros_find_their_rows(create, people):
    table = people[0][:20]
    register = create(table.assign(id=table.id.map("{:04}".format)))
    assert register.upsert(table).empty
    assert register.delete([3, "0004"]).id.tolist() == ["0003", "0004"]
    register.upsert([{"id": "5", "name": "ab"}])
    with pytest.raises(ValueError, match="may have lost leading zeros"):
        register.delete(5)
    with pytest.raises(KeyError, match="no row with the key '77'"):
        register.delete(["0001", 77])
    assert len(register.records()) == 19


def test_other_files_are_refused_and_left_alone(register, tmp_path):
    text, foreign = tmp_path / "a.csv", tmp_path / "b.db"
    text.write_text("id,name\n" * 50)
    with closing(sqlite3.connect(foreign)) as connection:
        connection.execute("CREATE TABLE rows (a)")
    for path in (text, foreign):
        before = path.read_bytes()
        with pytest.raises(ValueError, match=f"{path.name} is not a register"):
            Register(path, key="id")
        assert path.read_bytes() == before
    with pytest.raises(ValueError, match="no register at"):
        Register(tmp_path / "absent.db")
    with pytest.raises(TypeError, match="Pass a RecordClusterer"):
        Register(tmp_path / "absent.db", key="id", estimator=PairClusterer())
    assert not (tmp_path / "absent.db").exists()
    with pytest.raises(OSError, match="folder"):
        Register(tmp_path / "absent" / "a.db", key="id")
    with pytest.raises(ValueError, match=r"has the key \['id'\]"):
        Register(register.path, key="name")
    query(register, "PRAGMA user_version = 99")
    with pytest.raises(ValueError, match="format version 99"):
        Register(register.path)
    register.close()
    with pytest.raises(ValueError, match="is closed"):
        register.records()


def test_a_deleted_rows_cells_leave_the_file(create, people):
    table, rng = people[0], np.random.default_rng(0)
    secret = [f"zq{n:09x}" for n in rng.integers(2**36, size=3 * len(table))]
    keys, old, new = np.reshape(secret, (3, -1))
    table = table.assign(id=keys, phrase=old)
    register = create(table[:N_STORED])
    register.upsert(table[N_STORED:])
    register.upsert(table.assign(phrase=np.char.add(new, " and more" * 9)))
    register.teach(register.review(20).assign(same="no"))
    for gone in np.array_split(rng.permutation(len(table))[:1200], 8):
        register.delete(keys[gone])
        held = b"".join(p.read_bytes() for p in register.path.parent.iterdir()).decode(
            "latin-1"
        )
        found = {held[m.start() : m.start() + 11] for m in re.finditer("zq", held)}
        assert found >= set(register.records().id)
        assert found.isdisjoint(np.r_[keys[gone], old[gone], new[gone]])


def test_a_fitted_estimator_is_kept_and_another_is_adopted(create, people):
    est = RecordClusterer(assigner=Agglomerative(threshold=0.6), random_state=0)
    est.fit(*make_records(500, 0))
    table = make_records(300, 1)[0].reset_index(names="id")
    with pytest.raises(ValueError, match=r"lacks the columns \['name'\]"):
        create(table.drop(columns="name"), estimator=est)
    register = create(table, estimator=est)
    assert pairwise_f1_score(est.predict(table), entity_of(register)) == 1
    with Register(register.path) as again:
        assert (
            again.estimator.predict_affinity(table) != est.predict_affinity(table)
        ).nnz == 0
        one, other = keys_by_size(again, 2)[0]
        before = again.explain(one, other).weight.sum()
        again.teach(answers((one, other, "no")))
        assert again.explain(one, other).weight.sum() < before - 1
    with Register(
        register.path, estimator=RecordClusterer(max_cluster_size=2)
    ) as again:
        with pytest.raises(ValueError, match=r"Call refit\(\) to adopt"):
            again.upsert(table)
        again.refit()
    assert register.entities().n_records.max() == 2


@pytest.mark.parametrize("size", [10, 100])
def test_a_killed_writer_leaves_the_state_before(register, people, tmp_path, size):
    before = dump(register)
    people[0][N_STORED:][:size].to_pickle(tmp_path / "batch.pkl")
    script = """if True:
        import os, sys, pandas
        from sksupclust.register import Register
        from sksupclust.register import _file
        from sksupclust.register import _grouping
        _file._PRAGMAS += ("cache_size = 1",)  # so that pages have reached the disk
        _grouping.log_change = lambda *_: os._exit(9)
        Register(sys.argv[1]).upsert(pandas.read_pickle(sys.argv[2]))
    """
    arguments = [sys.executable, "-c", script, register.path, tmp_path / "batch.pkl"]
    assert subprocess.run(arguments, check=False).returncode == 9
    assert dump(register) == before


def test_a_full_disk_leaves_the_state_before(register, people, monkeypatch):
    before, ((pages,),) = dump(register), query(register, "PRAGMA page_count")
    monkeypatch.setattr(_file, "_PRAGMAS", [f"max_page_count = {pages + 3}"])
    with Register(register.path) as full, pytest.raises(OSError, match="disk is full"):
        full.upsert(people[0].assign(id=people[0].id + 5000))
    assert dump(register) == before


def test_readers_go_on_while_one_writes_and_a_second_is_told(
    register, people, monkeypatch
):
    rows = people[0][N_STORED:][:16].to_dict("records")
    expected = [register.search(row).to_dict() for row in rows]
    log_change = _grouping.log_change

    def meanwhile(*arguments):
        with ThreadPoolExecutor(4) as pool:
            assert [f.to_dict() for f in pool.map(register.search, rows)] == expected
        with pytest.raises(TimeoutError, match="Another program"):
            register.delete(0)
        return log_change(*arguments)

    monkeypatch.setattr(_grouping, "log_change", meanwhile)
    monkeypatch.setattr(_file, "_PATIENCE", 0.2)
    register.close()
    with Register(register.path) as register, Register(register.path) as writer:
        register.search(rows[0])
        writer.upsert(people[0].assign(extra=people[1] % 3))  # which replaces the model
        assert register.search(rows[0]).equals(writer.search(rows[0]))
        assert register.column_types_["extra"] == "number"
