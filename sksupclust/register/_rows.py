"""Store the user's rows cell for cell, and give them back as a table."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress, count, zip_longest
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.cells import as_objects
from sksupclust._files.cells import list_cells
from sksupclust._input.frames import is_dictionaries, is_frame, plain_name
from sksupclust._threads import cut
from sksupclust.register._file import LISTED, Transaction
from sksupclust.register._json import dumps, load_all
from sksupclust.register._keys import spell_batch_keys

#: The columns that a register adds to the user's.
OWN_COLUMNS = "entity", "confidence", "n_records"
#: In place of the id of an entity or a reading, which start from 1.
NONE = 0

_ROWS_PER_CHUNK = 256


class Rows(NamedTuple):
    """Some stored rows, in the order in which they first came."""

    ids: Indices
    keys: NDArray[np.object_]
    cells: NDArray[np.object_]  # a JSON list for each
    readings: Indices
    entities: Indices
    confidences: Floats

    def take(self, positions: Indices) -> "Rows":
        """Return some of the rows."""
        return Rows._make(part[positions] for part in self)

    def list_columns(
        self, names: Sequence[str], wanted: Sequence[str] | None = None
    ) -> dict[str, Sequence[Any]]:
        """Return the cells of the register's columns, with ``None`` for gaps."""
        found: dict[str, Any] = {name: [] for name in wanted or names}
        # In chunks, since Python's collector would visit each row's list many times.
        for some in cut(len(self.ids), _ROWS_PER_CHUNK):
            columns = zip_longest(*load_all(self.cells[some]))
            for name in names:
                cells = next(columns, (None,) * (some.stop - some.start))
                found.get(name, []).extend(cells)
        return found

    def as_table(self, names: Sequence[str]) -> pd.DataFrame:
        """Return those as a table."""
        return make_table(self.list_columns(names))


def make_table(columns: dict[str, Sequence[Any]]) -> pd.DataFrame:
    """Give each column its natural dtype. No whole number becomes a float."""
    found = {}
    for name, cells in columns.items():
        kinds, column = (
            set(map(type, cells)),
            pd.Series(as_objects(cells), dtype=object),
        )
        found[name] = column if kinds > {int} else column.infer_objects()
    return pd.DataFrame(found)


def load_rows(db: Transaction, by: str | None = None, values: Any = None) -> Rows:
    """Load all rows, or those whose "row", "reading" or "entity" is in ``values``."""
    statement = (
        "SELECT id, key, cells, reading, entity, confidence "
        "FROM members JOIN rows ON id = row"
    )
    if by is None:
        found = db.run(f"{statement} ORDER BY row")
    else:
        found = sorted(db.run(f"{statement} WHERE {by} IN {LISTED}", values))
    ids, keys, cells, readings, entities, confidences = (
        list(zip(*found, strict=True)) or [()] * 6
    )
    return Rows(
        np.array(ids, np.intp),
        as_objects(keys),
        as_objects(cells),
        np.array(readings, np.intp),
        np.array(entities, np.intp),
        np.array(confidences, np.float64),
    )


def store_batch(db: Transaction, table: Any) -> Indices:
    """Add or replace rows by key; return the ids of those that are new or differ.

    A stored row keeps its cells in the columns that the batch lacks.
    """
    if not (given := _read_batch(db, table)):
        return np.empty(0, np.intp)
    names = [*dict.fromkeys([*db.settings["columns"], *given])]
    keys = spell_batch_keys(db, [given[name] for name in db.settings["key"]])
    found = db.run(f"SELECT key, id, cells FROM rows WHERE key IN {LISTED}", keys)
    old = {key: (row, text) for key, row, text in found}
    first = 1 + sum(db.column("SELECT seq FROM sqlite_sequence WHERE name = 'rows'"))
    columns = [given.get(name, [None] * len(keys)) for name in names]
    is_new = [key not in old for key in keys]
    added = np.arange(first, first + sum(is_new))
    texts = map(dumps, map(list, compress(zip(*columns, strict=True), is_new)))
    db.run_each(
        "INSERT INTO rows VALUES (?, ?, ?)", added, compress(keys, is_new), texts
    )
    db.run_each(f"INSERT INTO members VALUES (?, {NONE}, {NONE}, 1)", added)

    kept = {
        at for at, n in enumerate(names) if n not in given or n in db.settings["key"]
    }
    sent, edited = dict(zip(keys, count(), strict=False)) if old else {}, {}
    for key, stored in zip(old, load_all(t for _, t in old.values()), strict=True):
        stored += [None] * (len(names) - len(stored))
        cells = [
            stored[at] if at in kept else own[sent[key]]
            for at, own in enumerate(columns)
        ]
        if not all(map(_is_same, cells, stored)):
            edited[old[key][0]] = dumps(cells)
    db.run_each("UPDATE rows SET cells = ? WHERE id = ?", edited.values(), edited)
    db.set(columns=names, n_rows=db.settings["n_rows"] + len(added))
    return np.r_[sorted(edited), added].astype(np.intp)


def match_columns(given: Sequence[Any], stored: Sequence[str], what: str) -> list[str]:
    """Give columns the stored names from which only case and spacing part them."""
    names = list(map(str, given))
    spare = {plain_name(name): name for name in stored if name not in names}
    names = [n if n in stored else spare.get(plain_name(n), n) for n in names]
    if repeated := [name for name, n in Counter(names).items() if n > 1]:
        raise ValueError(f"{what} has several columns named {repeated}. Rename them.")
    return names


def as_pandas(table: Any, what: str) -> pd.DataFrame:
    """Take any kind of frame, or a list of dictionaries, and change no cell."""
    if isinstance(table, pd.DataFrame):
        return table
    if is_frame(table):
        table = nw.from_native(table, eager_only=True).to_dict(as_series=False)
    elif not (is_dictionaries(table) or (isinstance(table, list) and not table)):
        raise TypeError(
            f"{what} is a {type(table).__name__}. Pass a DataFrame, or a list with a "
            "dictionary for each row."
        )
    return pd.DataFrame(table, dtype=object)


def _read_batch(db: Transaction, table: Any) -> dict[str, list[Any]]:
    table, key = as_pandas(table, "The batch"), db.settings["key"]
    if set(key) & set(table.index.names) - set(table.columns):
        table = table.reset_index()
    names = match_columns(table.columns, [*db.settings["columns"], *key], "The batch")
    columns = (list_cells(column) for _, column in table.items())
    given = dict(zip(names, columns, strict=True)) if len(table) else {}
    if taken := [name for name in given if name in OWN_COLUMNS]:
        raise ValueError(
            f"The batch has the columns {taken}, whose names a register gives to its "
            "results. Drop or rename them."
        )
    if given and (lacking := [name for name in key if name not in given]):
        raise ValueError(
            f"The batch lacks the key columns {lacking}. Add them; it has {names}."
        )
    return given


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, np.ndarray | list) or isinstance(other, np.ndarray | list):
        return dumps(one) == dumps(other)
    return bool(one == other)
