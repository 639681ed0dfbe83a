"""The answers that a register keeps, and the sheets on which they come back."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from sksupclust._answers.answers import NO, UNDO, UNSURE, YES, Answers, read_answer
from sksupclust._answers.keys import show_key, spell_key
from sksupclust._arrays import Indices, components
from sksupclust._columns.cells import as_objects, shorten
from sksupclust._files.cells import list_cells
from sksupclust._input.frames import find_columns, get_column, plain_name
from sksupclust.register._checks import refuse_other_sheet
from sksupclust.register._file import LISTED, Transaction
from sksupclust.register._keys import find_row, list_matches
from sksupclust.register._rows import match_columns

SIDES, SAME = ("left", "right"), "same"


def _list_answers(db: Transaction) -> tuple[Answers, dict[tuple[int, int], bool]]:
    """Return all answers, on the rows' ids and in their order; and which train."""
    stored = db.run("SELECT one, other, same, trains FROM answers ORDER BY rowid")
    answers = Answers(0)
    answers.update((one, other, YES if same else NO) for one, other, same, _ in stored)
    return answers, {(one, other): trains for one, other, _, trains in stored}


def _load_binding(db: Transaction) -> Indices:
    answers, trains = _list_answers(db)
    rows = sorted(answers.binding().as_pair_list().tolist())
    return np.array([(*row, trains[*row[:2]]) for row in rows], np.intp).reshape(-1, 4)


def load_answers(db: Transaction, ids: Indices) -> Indices:
    """Return what binds among some sorted rows: two positions, same, and trains."""
    answers = _load_binding(db)
    answers = answers[np.isin(answers[:, :2], ids).all(axis=1)]
    answers[:, :2] = ids.searchsorted(answers[:, :2])
    return answers


def count_asked(db: Transaction) -> int:
    """Count the answers that train, and that a model asked for."""
    (count,) = db.column(
        "SELECT count(*) FROM answers "
        "WHERE trains AND (one, other) IN (SELECT one, other FROM asked)"
    )
    return count


def store_sheet(
    db: Transaction, sheet: pd.DataFrame, *, were_asked: bool
) -> tuple[Indices, bool, int]:
    """Store a sheet's answers.

    Return the rows of what changed, whether that trains, and the number of answers.
    """
    (old, trains), before = _list_answers(db), _load_binding(db)
    audited = set(db.run("SELECT one, other FROM asked WHERE audit IS NOT NULL"))
    for pair, word in (given := _read_sheet(db, sheet)).items():
        same = None if word == UNDO else word == YES
        if were_asked and pair not in trains:
            db.run("INSERT INTO asked (one, other) VALUES (?, ?)", *pair)
        db.run("UPDATE asked SET same = ? WHERE one = ? AND other = ?", same, *pair)
        does_train = trains.get(pair, pair not in audited)
        db.run("REPLACE INTO answers VALUES (?, ?, ?, ?)", *pair, same, does_train)
    db.run("DELETE FROM answers WHERE same IS NULL")
    answers, known = _list_answers(db)[0], old.find_overruled()
    answers.warn_of_overruled(
        [pair for pair in answers.find_overruled() if pair not in known],
        lambda row: show_key(db.column("SELECT key FROM rows WHERE id = ?", row)[0]),
    )
    changed = {*map(tuple, before.tolist())} ^ {*map(tuple, _load_binding(db).tolist())}
    rows = np.unique(np.array([answer[:2] for answer in changed], dtype=np.intp))
    return rows, any(answer[3] for answer in changed), len(given)


def make_sheet_of_labeler(labeler: Any, key: list[str]) -> pd.DataFrame:
    """Write a labeler's answers as a sheet, by the key's columns in its table."""
    table, judged = labeler._table, labeler.judgements_
    names = find_columns(table, key, "For the register's key, the labeler's table")
    columns = {
        f"{side}_{name}": as_objects(get_column(table, own)[rows].tolist())
        for side, rows in zip(SIDES, judged[:, :2].T, strict=True)
        for name, own in zip(key, names, strict=True)
    }
    return pd.DataFrame(columns | {SAME: judged[:, 2] == 1})


def hand_on_answers(db: Transaction, gone: Indices) -> None:
    """Drop the answers on deleted rows, but keep what they imply for the others."""
    answers = _load_binding(db)
    rows, ends = np.unique(answers[:, :2], return_inverse=True)
    ends, is_gone = ends.reshape(-1, 2), np.isin(rows, gone)
    group = components(len(rows), *ends[answers[:, 2] == 1].T)
    heirs = dict(zip(group[~is_gone].tolist(), rows[~is_gone].tolist(), strict=True))
    db.run(
        f"DELETE FROM answers WHERE one IN {LISTED} OR other IN {LISTED}", gone, gone
    )
    for at in np.flatnonzero(is_gone[ends].any(axis=1)):
        pair = {heirs.get(group[e]) if is_gone[e] else int(rows[e]) for e in ends[at]}
        if len(pair - {None}) == 2:
            given = *sorted(pair), *answers[at, 2:].tolist()  # type: ignore[type-var]
            db.run("INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?)", *given)


def _read_sheet(db: Transaction, sheet: pd.DataFrame) -> dict[tuple[int, int], str]:
    """Return the answer for each pair of rows that has one."""
    key = db.settings["key"]
    needed = [*(f"{side}_{name}" for side in SIDES for name in key), SAME]
    known = [*needed, *(f"{SIDES[0]}_{name}" for name in db.settings["columns"])]
    plain = set(map(plain_name, known))
    is_used = [
        name in plain or name.startswith(f"{SIDES[0]} ")
        for name in map(plain_name, sheet.columns)
    ]
    sheet = sheet.loc[:, is_used]
    sheet = sheet.set_axis(match_columns(sheet.columns, known, "The sheet"), axis=1)
    if lacking := [name for name in needed if name not in sheet]:
        raise ValueError(
            f"The sheet lacks the columns {lacking}. Keep those that review gave it."
        )
    asked = set(db.run("SELECT one, other FROM asked"))
    answers: dict[tuple[int, int], str] = {}
    unasked: dict[int, int] = {}  # the left row of each line that is not of our making
    lines = zip(*(list_cells(sheet[name]) for name in needed), strict=True)
    for number, (*cells, given) in enumerate(lines):
        keys = cells[: len(key)], cells[len(key) :]
        line = (
            f"The sheet's line for {' and '.join(show_key(spell_key(k)) for k in keys)}"
        )
        if (word := read_answer(given)) is None:
            raise ValueError(
                f"{line} has the answer {shorten(given)}. Write yes or no, or leave it "
                "blank, and put notes into another column."
            )
        if word != UNSURE:
            one, other = _find_pair(db, keys, asked, line)
            pair = min(one, other), max(one, other)
            unasked |= {} if pair in asked else {number: one}
            if answers.setdefault(pair, word) != word:
                raise ValueError(f"{line} contradicts another for that pair. Drop one.")
    if len(unasked) > len(answers) / 2:
        shown = {
            name.removeprefix(f"{SIDES[0]}_"): list_cells(column.iloc[[*unasked]])
            for name, column in sheet.items()
            if name not in needed
        }
        refuse_other_sheet(db, shown, [*unasked.values()])
    return answers


def _find_pair(
    db: Transaction, keys: Any, asked: set[Any], line: str
) -> tuple[int, int]:
    matches = [list_matches(db, key).values() for key in keys]
    if not all(matches):
        raise ValueError(
            f"{line} has a key that is not in the register. Correct it, or if that row "
            "was deleted, clear the answer."
        )
    # Where lost zeros leave several rows, the pair that was asked about is meant.
    pairs = [ends for ends in product(*matches) if (min(ends), max(ends)) in asked]
    one, other = pairs[0] if len(pairs) == 1 else (find_row(db, k) for k in keys)
    if one == other:
        raise ValueError(f"{line} names one row twice. Correct a key.")
    return one, other
