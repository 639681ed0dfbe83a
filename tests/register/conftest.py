import shutil

import pytest

from sksupclust.cli import main
from sksupclust.register import Register
from tests.record_tables import make_records

N_STORED = 1400  # so many that a batch of twenty rows changes only its surroundings


@pytest.fixture(scope="session")
def people():
    table, y = make_records(600, 5)
    return table.drop(columns="noise").reset_index(names="id"), y


@pytest.fixture(scope="session")
def stored(people, tmp_path_factory):
    path = tmp_path_factory.mktemp("register") / "people.db"
    with Register(path, key="id") as register:
        register.upsert(people[0][:N_STORED])
    return path


@pytest.fixture
def register(stored, tmp_path):
    with Register(shutil.copy(stored, tmp_path)) as register:
        yield register


@pytest.fixture
def create(tmp_path):
    opened = []

    def create(table, key="id", **params):
        opened.append(Register(tmp_path / f"{len(opened)}.db", key=key, **params))
        opened[-1].upsert(table)
        return opened[-1]

    yield create
    for register in opened:
        register.close()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(line.split()) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run
