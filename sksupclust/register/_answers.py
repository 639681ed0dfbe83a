"""The answers that a register keeps, and the sheets on which they come back."""

import re
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from sksupclust._answers.answers import UNDO, UNSURE, YES, read_answer
from sksupclust._arrays import Indices, components
from sksupclust._columns.cells import shorten
from sksupclust._files.cells import list_cells
from sksupclust._input.frames import plain_name
from sksupclust.register._file import LISTED, Transaction
from sksupclust.register._keys import find_row, list_matches, show_key, spell_key
from sksupclust.register._rows import match_columns

SIDES, SAME = ("left", "right"), "same"

_NOTE = re.compile(r"(?<=\w)(?:[,;:.!(]|\s+[-\u2013\u2014(])")  # as in "yes, she moved"


def load_answers(db: Transaction, ids: Indices) -> Indices:
    """Return the answers among some sorted rows: two positions, same, and trains."""
    found = db.run("SELECT one, other, same, trains FROM answers ORDER BY one, other")
    answers = np.array(found, dtype=np.intp).reshape(-1, 4)
    answers = answers[np.isin(answers[:, :2], ids).all(axis=1)]
    answers[:, :2] = ids.searchsorted(answers[:, :2])
    return answers


def store_sheet(db: Transaction, sheet: pd.DataFrame) -> tuple[Indices, bool]:
    """Store a sheet's new answers; return their rows, and whether any trains."""
    rows: set[int] = set()
    any_trains, stored = False, db.run("SELECT one, other, same, trains FROM answers")
    old = {(one, other): rest for one, other, *rest in stored}
    audited = set(db.run("SELECT one, other FROM asked WHERE audit IS NOT NULL"))
    for pair, word in _read_sheet(db, sheet).items():
        same = None if word == UNDO else word == YES
        was_same, trains = old.get(pair, (None, pair not in audited))
        db.run("UPDATE asked SET same = ? WHERE one = ? AND other = ?", same, *pair)
        if same != was_same:
            db.run("REPLACE INTO answers VALUES (?, ?, ?, ?)", *pair, same, trains)
            rows, any_trains = rows | {*pair}, any_trains or bool(trains)
    db.run("DELETE FROM answers WHERE same IS NULL")
    return np.array(sorted(rows), dtype=np.intp), any_trains


def hand_on_answers(db: Transaction, gone: Indices) -> None:
    """Drop the answers on deleted rows, but keep what they imply for the others."""
    found = db.run("SELECT one, other, same, trains FROM answers")
    answers = np.array(found, dtype=np.intp).reshape(-1, 4)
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
    plain = set(map(plain_name, needed))
    sheet = sheet.loc[:, [plain_name(name) in plain for name in sheet.columns]]
    sheet = sheet.set_axis(match_columns(sheet.columns, needed, "The sheet"), axis=1)
    if lacking := [name for name in needed if name not in sheet]:
        raise ValueError(
            f"The sheet lacks the columns {lacking}. Keep those that review gave it."
        )
    asked = set(db.run("SELECT one, other FROM asked"))
    found: dict[tuple[int, int], str] = {}
    for *cells, given in zip(*(list_cells(sheet[n]) for n in needed), strict=True):
        keys = cells[: len(key)], cells[len(key) :]
        line = (
            f"The sheet's line for {' and '.join(show_key(spell_key(k)) for k in keys)}"
        )
        word = read_answer(given) or read_answer(_NOTE.split(str(given).strip())[0])
        if word is None:
            raise ValueError(
                f"{line} has the answer {shorten(given)}. Write yes or no, or leave it "
                "blank, and put notes into another column."
            )
        if word != UNSURE:
            pair = _find_pair(db, keys, asked, line)
            if found.setdefault(pair, word) != word:
                raise ValueError(f"{line} contradicts another for that pair. Drop one.")
    return found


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
    pairs = {(min(ends), max(ends)) for ends in product(*matches)} & asked
    one, other = (
        pairs.pop() if len(pairs) == 1 else sorted(find_row(db, k) for k in keys)
    )
    if one == other:
        raise ValueError(f"{line} names one row twice. Correct a key.")
    return one, other
