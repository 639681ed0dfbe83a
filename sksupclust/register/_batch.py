"""Store a batch of rows by their keys."""

from collections.abc import Sequence
from itertools import compress, count
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Indices
from sksupclust._columns.cells import shorten
from sksupclust._columns.spell import spell
from sksupclust._files.cells import list_cells
from sksupclust._input.frames import is_dictionaries
from sksupclust._subjects import word_option
from sksupclust.register._checks import match_renamed_columns, refuse_strangers
from sksupclust.register._file import Transaction
from sksupclust.register._json import dumps, load_all
from sksupclust.register._keys import select_by_keys, spell_batch_keys
from sksupclust.register._rows import (
    LEFT_OUT,
    NONE,
    as_pandas,
    load_rows,
    match_columns,
)

#: The columns that a register adds to the user's.
OWN_COLUMNS = "entity", "confidence", "n_records"


class Batch(NamedTuple):
    """The ids of a batch's rows, by what became of them."""

    new: Indices
    edited: Indices
    unchanged: Indices

    @property
    def changed(self) -> Indices:
        return np.r_[self.edited, self.new]


def store_batch(db: Transaction, table: Any) -> Batch:
    """Add or replace rows. A stored row keeps the cells that the batch leaves out."""
    if not (given := _read_batch(db, table)):
        return Batch(*np.empty((3, 0), np.intp))
    key = db.settings["key"]
    keys = spell_batch_keys(db, [_fill(given[name]) for name in key])
    stored = select_by_keys(db, "id, cells", keys)
    ids, old = [row for _, row, _ in stored], load_all(text for *_, text in stored)
    sent = dict(zip(keys, count(), strict=False)) if stored else {}
    positions = [sent[one] for one, *_ in stored]
    given = match_renamed_columns(db, given, old, positions)
    names = [*dict.fromkeys([*db.settings["columns"], *given])]
    columns = [given.get(name, [LEFT_OUT] * len(keys)) for name in names]

    is_key, edited, after = [name in key for name in names], {}, []
    for row, at, before in zip(ids, positions, old, strict=True):
        before += [None] * (len(names) - len(before))
        cells = [
            cell if keeps or column[at] is LEFT_OUT else column[at]
            for column, cell, keeps in zip(columns, before, is_key, strict=True)
        ]
        after.append(cells)
        if not all(map(_is_same, cells, before)):
            edited[row] = dumps(cells)
    if edited:
        refuse_strangers(key, names, old, after)
    db.run_each("UPDATE rows SET cells = ? WHERE id = ?", edited.values(), edited)

    is_new = np.ones(len(keys), dtype=bool)
    is_new[positions] = False
    first = 1 + sum(db.column("SELECT seq FROM sqlite_sequence WHERE name = 'rows'"))
    added = np.arange(first, first + is_new.sum())
    rows = compress(zip(*map(_fill, columns), strict=True), is_new)
    db.run_each(
        "INSERT INTO rows VALUES (?, ?, ?)",
        added,
        compress(keys, is_new),
        map(dumps, map(list, rows)),
    )
    db.run_each(f"INSERT INTO members VALUES (?, {NONE}, {NONE}, 1)", added)
    db.set(columns=names, n_rows=db.settings["n_rows"] + len(added))
    unchanged = [row for row in ids if row not in edited]
    return Batch(added, np.array(sorted(edited), np.intp), np.array(unchanged, np.intp))


def find_departed(
    db: Transaction, batch: Batch, source: str | None, full: bool | str
) -> Indices:
    """Return the rows of the batch's sources that it lacks, unless they are most."""
    rows = load_rows(db)
    if not (is_sent := np.isin(rows.ids, np.concatenate(batch))).any():
        raise ValueError("A full batch has no rows. To empty a register, delete them.")
    cells = (
        rows.list_columns(db.settings["columns"], [source])[source] if source else ()
    )
    names, sources = np.unique([*map(spell, cells)] or [""] * len(is_sent), False, True)
    is_gone = ~is_sent & np.isin(sources, sources[is_sent])
    n_gone, n_before = (
        np.bincount(sources, counted)
        for counted in (is_gone, ~np.isin(rows.ids, batch.new))
    )
    for at in np.flatnonzero(2 * n_gone > n_before) if full != "force" else ():
        subject = f"the source {shorten(str(names[at]))}" if source else "the register"
        insist = word_option('pass full="force"', "add --force")
        raise ValueError(
            f"This full batch would delete {n_gone[at]:,.0f} of the "
            f"{n_before[at]:,.0f} "
            f"rows of {subject}. Check that the export is whole, and that its keys are "
            f"as they were. To insist, {insist}."
        )
    return rows.ids[is_gone]


def _read_batch(db: Transaction, batch: Any) -> dict[str, list[Any]]:
    table, key = as_pandas(batch, "The batch"), db.settings["key"]
    if set(key) & set(table.index.names) - set(table.columns):
        table = table.reset_index()
    names = match_columns(table.columns, [*db.settings["columns"], *key], "The batch")
    columns = [list_cells(column) for _, column in table.items()]
    for name, cells in (
        zip(table, columns, strict=True) if is_dictionaries(batch) else ()
    ):
        cells[:] = (
            cell if name in row else LEFT_OUT
            for row, cell in zip(batch, cells, strict=True)
        )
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


def _fill(cells: Sequence[Any]) -> list[Any]:
    return [None if cell is LEFT_OUT else cell for cell in cells]


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, np.ndarray | list) or isinstance(other, np.ndarray | list):
        return dumps(one) == dumps(other)
    return bool(one == other)
