"""The SQLite file of a register: its tables, and transactions on it.

It has a rollback journal and no write-ahead log. So the one file is always whole, can
be read from a read-only folder, and is clear of the log's races between checkpoints.
"""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sksupclust._persist import FORMAT_VERSION
from sksupclust.register._json import dumps, loads

_APPLICATION_ID = int.from_bytes(b"skSC")
_PATIENCE = 60  # seconds that one waits for another
_NAP = 0.05  # seconds in SQLite, where Python sees no Ctrl-C
_TABLES = """
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE rows (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, cells);
    CREATE TABLE members (row INTEGER PRIMARY KEY, reading, entity, confidence);
    CREATE INDEX members_by_reading ON members (reading);
    CREATE INDEX members_by_entity ON members (entity);
    CREATE TABLE merges (entity INTEGER PRIMARY KEY, survivor);
    CREATE TABLE changes (id INTEGER PRIMARY KEY, time, action);
    CREATE TABLE history (change, row, before, after);
    CREATE TABLE answers (one, other, same, trains, PRIMARY KEY (one, other));
    CREATE TABLE audits (id INTEGER PRIMARY KEY, sizes);
    CREATE TABLE asked (one, other, audit, stratum, same);
    CREATE TABLE readings (id INTEGER PRIMARY KEY, digest, cells, best, last);
    CREATE INDEX readings_by_digest ON readings (digest);
    CREATE TABLE counts (key INTEGER PRIMARY KEY, count);
    CREATE TABLE postings (key INTEGER PRIMARY KEY, readings);
    CREATE TABLE models (name TEXT PRIMARY KEY, value TEXT NOT NULL)
"""
_PRAGMAS = (
    "trusted_schema = OFF",  # so that a foreign file's triggers and views call nothing
    "secure_delete = ON",
    "synchronous = FULL",
    "cache_size = -262144",  # KiB at most, beside the changed pages
    "cache_spill = OFF",  # so that readers wait only while a writer commits
    "temp_store = MEMORY",  # so that no cell reaches another file
)
#: Follows IN, and takes a list of any length as one parameter.
LISTED = "(SELECT value FROM json_each(?))"


class Transaction:
    """The file as it stands at one moment, with any changes of our own."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        stored = _wait_for(connection, "SELECT name, value FROM settings")
        self.settings: dict[str, Any] = {name: loads(value) for name, value in stored}

    def run(self, statement: str, *values: Any) -> list[Any]:
        """Run a statement, and return its rows. A vector becomes a JSON list."""
        plain = (v.tolist() if hasattr(v, "tolist") else v for v in values)
        bound = [json.dumps(v) if isinstance(v, list) else v for v in plain]
        return self._connection.execute(statement, bound).fetchall()

    def column(self, statement: str, *values: Any) -> Any:
        """Run a statement, and return its first column."""
        return [row[0] for row in self.run(statement, *values)]

    def run_each(self, statement: str, *columns: Iterable[Any]) -> None:
        """Run a statement for each row of some columns."""
        plain = (c.tolist() if hasattr(c, "tolist") else c for c in columns)
        self._connection.executemany(statement, zip(*plain, strict=False))

    def set(self, **settings: Any) -> None:
        """Store some settings."""
        self.settings |= settings
        texts = map(dumps, settings.values())
        self.run_each("REPLACE INTO settings VALUES (?, ?)", settings, texts)


class File:
    """Lends a connection to each transaction, so that threads need no lock."""

    def __init__(self, path: Path | None) -> None:
        """With no path, it is in memory, and has one connection."""
        self.path, self._is_closed = path, False
        self._idle: list[sqlite3.Connection] = []

    def is_new(self) -> bool:
        """Say whether the file is absent or empty; refuse one that we cannot read."""
        if self.path is None or not self.path.exists():
            return True
        with self._connect() as connection:
            connection.execute("BEGIN")  # or another could create it between these
            found = [
                _wait_for(connection, f"PRAGMA {name}")[0][0]
                for name in ("application_id", "user_version", "schema_version")
            ]
        if any(found) and found[0] != _APPLICATION_ID:
            raise ValueError(self._no_register)
        if found[1] > FORMAT_VERSION:
            raise ValueError(
                f"{self.path} is a register of format version {found[1]}, and this "
                f"release reads versions up to {FORMAT_VERSION}. Upgrade sksupclust."
            )
        return not any(found)

    @contextmanager
    def create(self) -> Iterator[Transaction | None]:
        """Make the tables, and yield the same transaction; ``None`` if another did."""
        with self._connect() as connection:
            _wait_for(connection, "BEGIN IMMEDIATE")
            if connection.execute("PRAGMA application_id").fetchone()[0]:
                yield None
                return
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            for statement in _TABLES.split(";"):
                connection.execute(statement)
            yield Transaction(connection)
            _wait_for(connection, "COMMIT")

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """Yield the last state that was committed."""
        with self._connect() as connection:
            connection.execute("BEGIN")
            yield Transaction(connection)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Keep all that the block changes, or if it fails nothing."""
        with self._connect() as connection:
            _wait_for(connection, "BEGIN IMMEDIATE")
            yield Transaction(connection)
            _wait_for(connection, "COMMIT")

    def erase(self) -> None:
        """Remove what is left of deleted cells."""
        self.drop_log()
        with self._connect() as connection:
            # secure_delete misses the copies that moving a row between pages leaves.
            _wait_for(connection, "VACUUM")

    def drop_log(self) -> None:
        """Fold in the write-ahead log that a file of an earlier release has."""
        with self._connect() as connection:
            _wait_for(connection, "PRAGMA journal_mode = DELETE")

    def copy_to(self, path: Path) -> None:
        """Write the last state that was committed, to a new file or over a register."""
        if self.path and path.exists() and path.samefile(self.path):
            raise ValueError(f"{path} is the register itself. Give another path.")
        with closing(File(path)) as target:
            target.is_new()  # which refuses any other kind of file
            with self.read() as db, target._connect() as connection:
                db._connection.backup(connection, progress=_give_up_later())
            target.erase()

    def close(self) -> None:
        """Close the idle connections. Those that are in use close as they return."""
        self._is_closed = True
        while self._idle:
            self._idle.pop().close()

    @property
    def _no_register(self) -> str:
        return f"{self.path} is not a register. Give the path of one, or of a new file."

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        if self._is_closed:
            raise ValueError(f"The register {self.path} is closed. Open it again.")
        connection = None
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._open()
            yield connection
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error
        finally:
            if connection is not None:
                connection.rollback()
                self._idle.append(connection)
            if self._is_closed:
                self.close()

    def _open(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path or ":memory:", _NAP, isolation_level=None, check_same_thread=False
        )
        try:
            for pragma in _PRAGMAS:
                _wait_for(connection, f"PRAGMA {pragma}")
        except BaseException:
            connection.close()
            raise
        return connection

    def _explain(self, error: sqlite3.DatabaseError) -> Exception:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_NOTADB:
                return ValueError(self._no_register)
            case sqlite3.SQLITE_CORRUPT:
                return ValueError(f"{self.path} is damaged. Restore it from a copy.")
            case sqlite3.SQLITE_BUSY:
                return TimeoutError(
                    f"Another program has been using {self.path} for {_PATIENCE} "
                    "seconds. Try again when it has finished."
                )
        return OSError(
            f"The register {self.path} cannot be used: {error}. Check that its folder "
            "exists, may be written to and has room. Nothing was half done."
        )


def _wait_for(connection: sqlite3.Connection, statement: str) -> list[Any]:
    """Run a statement that needs a lock, as soon as other programs let it."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return connection.execute(statement).fetchall()
        except sqlite3.OperationalError as error:
            is_busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
            if not is_busy or time.monotonic() > deadline:
                raise
        time.sleep(_NAP / 10)


def _give_up_later() -> Callable[..., None]:
    """Return what stops a backup, which by itself waits for its target for ever."""
    deadline = time.monotonic() + _PATIENCE

    def check(status: int, *_: int) -> None:
        if status == sqlite3.SQLITE_BUSY and time.monotonic() > deadline:
            raise TimeoutError("Another program is using the file to be replaced.")

    return check
