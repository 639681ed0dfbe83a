"""Find a register's rows by their keys, even if those have lost their zeros."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from sksupclust._answers.keys import (
    check_unique,
    show_key,
    spell_key,
    spell_keys,
    split_key,
)
from sksupclust._columns.cells import shorten
from sksupclust._input.frames import (
    as_python,
    find_columns,
    get_column,
    is_dictionaries,
    is_frame,
)
from sksupclust.register._file import LISTED, Transaction

_FRACTION, _PADDING = re.compile(r"(?<=\d)\.0+\b"), re.compile(r"(?<!\d)0+(?=\d)|[\W_]")
_WHOLE = re.compile(r"(\d+)(?:\.0*)?")


def spell_batch_keys(db: Transaction, columns: Sequence[list[Any]]) -> list[str]:
    """Return the keys of a batch, given its key's columns; refuse gaps and repeats."""
    keys = spell_keys(db.settings["key"], columns, "the batch")
    numerals = [text for key in keys for text in split_key(key) if text.isdecimal()]
    padded = {len(text) for text in numerals if text[0] == "0"}
    for at, cells in enumerate(zip(*columns, strict=True)) if _widths(db) else ():
        if not all(isinstance(cell, str) for cell in cells):  # zeros may have been lost
            found = _choose(list_matches(db, cells), cells)
            keys[at] = keys[at] if found is None else found
    check_unique(keys, "the batch")
    widths = {len(t) for key in keys for t in split_key(key) if t.isdecimal()}
    db.set(
        padded_widths=sorted({*_widths(db), *padded} - {1}),
        key_widths=sorted({*db.settings.get("key_widths", ()), *widths}),
    )
    return keys


def list_matches(db: Transaction, parts: Sequence[Any]) -> dict[str, int]:
    """Find the keys that this one may be, once a spreadsheet has had it; with rows."""
    options = []
    for text in split_key(spell_key(parts)):
        own = {text, text.removeprefix("'")}
        if whole := _WHOLE.fullmatch(text):
            own |= {whole[1].zfill(width) for width in (0, *_widths(db))}
        options.append(own)
    return dict(select_by_keys(db, "id", list(map(spell_key, product(*options)))))


def select_by_keys(db: Transaction, columns: str, keys: list[str]) -> list[Any]:
    """Return the key and some columns of the rows that have these keys."""
    statement = f"SELECT key, {columns} FROM rows WHERE key"
    rows = db.run(f"{statement} IN {LISTED}", [key for key in keys if "\0" not in key])
    for key in (key for key in keys if "\0" in key):  # at which JSON lists cut a text
        rows += db.run(f"{statement} = ?", key)
    return rows


def loosen(key: str) -> str:
    """Spell a key without what spreadsheets change: case, padding and punctuation."""
    return _PADDING.sub("", _FRACTION.sub("", key.casefold()))


def find_row(db: Transaction, key: Any, *, may_guess: bool = True) -> int:
    """Return the id of the row with a key: a value, or for several columns a tuple.

    Unless it ``may_guess``, a text is taken as it is. A number is padded only if no key
    was ever as short.
    """
    names = db.settings["key"]
    parts = tuple(key) if isinstance(key, tuple | list | np.ndarray) else (key,)
    if len(parts) != len(names):
        raise ValueError(
            f"A key has one value for each of the columns {names}, but {shorten(key)} "
            f"has {len(parts)}. Give a tuple for a key of several columns."
        )
    matches = list_matches(db, parts)
    given, found = spell_key(parts), _choose(matches, parts)
    if found not in (None, given) and not may_guess:
        widths = db.settings.get("key_widths", ())
        changes = zip(parts, split_key(given), split_key(found or ""), strict=True)
        if any(
            a != b and (isinstance(p, str) or len(a) in widths) for p, a, b in changes
        ):
            found = None
    if found is None:
        remedy = (
            f"If you mean {show_key(next(iter(matches)))}, write it so."
            if matches
            else f"Check it against the columns {names} of the register's records."
        )
        raise KeyError(
            f"The register has no row with the key {show_key(given)}. {remedy}"
        )
    return matches[found]


def list_keys(db: Transaction, keys: Any) -> list[Any]:
    """Read one key, several, or a table that has the key's columns."""
    names = db.settings["key"]
    if is_frame(keys) or is_dictionaries(keys):
        own = find_columns(keys, names, "For the register's key, the table")
        return list(zip(*(get_column(keys, n).tolist() for n in own), strict=True))
    is_one = isinstance(keys, tuple) and len(names) > 1 and np.ndim(keys) == 1
    is_one = is_one or isinstance(keys, str | bytes) or not np.iterable(keys)
    return [keys] if is_one else list(as_python(keys))


def _choose(matches: dict[str, int], parts: Sequence[Any]) -> str | None:
    given = spell_key(parts)
    if given in matches and all(isinstance(part, str) for part in parts):
        return given
    if len(matches) > 1:
        raise ValueError(
            f"The key {given} may have lost leading zeros, and stand for any of "
            f"{', '.join(map(show_key, matches))}. Give the key as text, in full."
        )
    return next(iter(matches), None)


def _widths(db: Transaction) -> list[int]:
    """Return the lengths of the stored keys that begin with a zero."""
    return db.settings.get("padded_widths", [])
