import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import polars as pl
import pytest

from sksupclust import RecordClusterer
from sksupclust.register import Register
from tests.record_tables import make_records
from tests.register.conftest import N_STORED
from tests.register.helpers import answers, dump, entity_of


@pytest.fixture(scope="module")
def strangers():
    return make_records(200, 77)[0].drop(columns="noise").reset_index(names="id")


def test_strangers_do_not_inherit_entities(register, strangers):
    before = dump(register)
    with pytest.raises(ValueError, match=r"would replace 4\d stored rows"):
        register.upsert(strangers[:50])
    with pytest.raises(ValueError, match="under other names"):
        register.upsert(
            register.records()[50:99].iloc[:, 1:5].add_suffix("2").assign(id=range(49))
        )
    assert dump(register) == before


def test_a_column_may_change_in_every_row(register, people, strangers):
    changes = register.upsert(strangers[["id", "zip"]])
    assert changes.attrs["edited"] > 400
    typos = people[0][:50].assign(name=lambda t: t.name.str.upper() + "x")
    assert register.upsert(typos).attrs["edited"] == 50


@pytest.mark.parametrize("spelling", ["{}.0", "{:06}"])
def test_rows_are_not_added_again_under_respelled_keys(register, people, spelling):
    again = people[0][1:30].assign(id=lambda t: t.id.map(spelling.format))
    with pytest.raises(ValueError, match="in the register already"):
        register.upsert(again)
    assert len(register.upsert(again.assign(id=range(-29, 0)))) == 29


def test_a_dictionary_keeps_the_cells_that_it_leaves_out(register):
    before = register.records().dropna().iloc[:2]
    one, other = before.id
    counts = register.upsert(
        [{"id": one, "town": "Paris"}, {"id": other, "born": None}, {"id": -1}]
    ).attrs
    assert counts == {"new": 1, "edited": 2, "unchanged": 0, "deleted": 0}
    after = register.records().loc[before.index]
    assert after.town.tolist() == ["Paris", before.town.iloc[1]]
    assert after.born.fillna("").tolist() == [before.born.iloc[0], ""]


def test_delete_never_guesses(create, people):
    keys = [f"{n:05}" for n in range(9)] + ["8", "a\0b"]
    register = create(table := people[0][:11].assign(id=keys))
    assert register.upsert(table).empty
    register.delete(pl.DataFrame({"id": ["8", "a\0b"]}))
    for key in ("8", 8):
        with pytest.raises(KeyError, match="If you mean '00008'"):
            register.delete(key)
    assert register.records().id.tolist() == keys[:9]


def test_a_new_column_overwrites_no_stored_one(register):
    before = register.records()[:40]
    register.upsert(before[["id"]].assign(birthplace=before.town[::-1].to_numpy()))
    assert register.records().town[:40].equals(before.town)


@pytest.mark.parametrize("is_fitted", [False, True])
def test_a_column_that_was_blank_counts_once_it_has_values(create, people, is_fitted):
    table = people[0].assign(phone=None)
    est = RecordClusterer(column_types={"id": "ignore"})
    register = create(table, estimator=est.fit(table) if is_fitted else est)
    register.upsert([{"id": -1, "name": "ab", "phone": "212-555-0100"}])
    assert register.column_types_["phone"] == "code"


def test_another_registers_sheet_is_refused(register, create, strangers):
    sheet = create(strangers).review(12).assign(same="yes")
    before = dump(register)
    with pytest.raises(ValueError, match="another register's"):
        register.teach(sheet)
    with pytest.warns(UserWarning, match="nothing was learned"):
        register.teach(answers((0, 1, "yes - not sure")))
    assert dump(register) == before
    assert register.teach(sheet[["left_id", "right_id", "same"]]).attrs["answers"] == 12


def test_the_file_alone_is_whole_and_a_backup_restores(register, tmp_path):
    register.delete(0)
    assert [path.name for path in tmp_path.iterdir()] == ["people.db"]
    before = dump(register)
    register.backup(tmp_path / "copy.db")
    register.delete(1)
    with Register(tmp_path / "copy.db") as copy:
        copy.backup(register.path)
    assert dump(register) == before
    assert len(entity_of(register)) == N_STORED - 1
    (tmp_path / "a.csv").write_text("id\n" * 99)
    for path, message in {"people.db": "itself", "a.csv": "not a register"}.items():
        with pytest.raises(ValueError, match=message):
            register.backup(tmp_path / path)


def test_reading_needs_no_right_to_write(stored, people, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3,
        "connect",
        lambda path, *rest, **more: connect(
            f"file:{path}?mode=ro", *rest, uri=True, **more
        ),
    )
    with Register(stored) as register:
        assert len(register.search(people[0].iloc[0])) == 1
        assert [path.name for path in stored.parent.iterdir()] == [stored.name]


def test_ctrl_c_ends_the_wait_for_another_writer(register, monkeypatch):
    def interrupt(seconds):  # Python sees a signal only between SQLite's short naps
        raise KeyboardInterrupt

    monkeypatch.setattr(time, "sleep", interrupt)
    with closing(sqlite3.connect(register.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(KeyboardInterrupt):
            register.refit()


def test_many_may_create_one_register_at_once(tmp_path):
    def create(number):
        with Register(tmp_path / f"{number // 4}.db", key="id") as register:
            return register.key

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(create, range(40))) == [["id"]] * 40
