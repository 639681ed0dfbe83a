"""Find a register's rows by their keys, even if those have lost their zeros."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from sksupclust._answers.keys import (
    check_unique,
    show_key,
    spell_key,
    spell_keys,
    split_key,
)
from sksupclust._columns.cells import shorten
from sksupclust._input.frames import as_python
from sksupclust.register._file import LISTED, Transaction

_WHOLE = re.compile(r"(\d+)(?:\.0*)?")


def spell_batch_keys(db: Transaction, columns: Sequence[list[Any]]) -> list[str]:
    """Return the keys of a batch, given its key's columns; refuse gaps and repeats."""
    keys = spell_keys(db.settings["key"], columns, "the batch")
    padded = {
        len(t) for key in keys for t in split_key(key) if t[0] == "0" and t.isdecimal()
    }
    for at, cells in enumerate(zip(*columns, strict=True)) if _widths(db) else ():
        if not all(isinstance(cell, str) for cell in cells):  # zeros may have been lost
            found = _choose(list_matches(db, cells), cells)
            keys[at] = keys[at] if found is None else found
    check_unique(keys, "the batch")
    db.set(padded_widths=sorted({*_widths(db), *padded} - {1}))
    return keys


def list_matches(db: Transaction, parts: Sequence[Any]) -> dict[str, int]:
    """Find the keys that this one may be, once a spreadsheet has had it; with rows."""
    options = []
    for text in split_key(spell_key(parts)):
        own = {text, text.removeprefix("'")}
        if whole := _WHOLE.fullmatch(text):
            own |= {whole[1].zfill(width) for width in (0, *_widths(db))}
        options.append(own)
    keys = list(map(spell_key, product(*options)))
    return dict(db.run(f"SELECT key, id FROM rows WHERE key IN {LISTED}", keys))


def find_row(db: Transaction, key: Any) -> int:
    """Return the id of the row with a key: a value, or for several columns a tuple."""
    names = db.settings["key"]
    parts = tuple(key) if isinstance(key, tuple | list | np.ndarray) else (key,)
    if len(parts) != len(names):
        raise ValueError(
            f"A key has one value for each of the columns {names}, but {shorten(key)} "
            f"has {len(parts)}. Give a tuple for a key of several columns."
        )
    matches = list_matches(db, parts)
    if (found := _choose(matches, parts)) is None:
        raise KeyError(
            f"The register has no row with the key {show_key(spell_key(parts))}. Check "
            f"it against the columns {names} of the register's records."
        )
    return matches[found]


def list_keys(db: Transaction, keys: Any) -> list[Any]:
    """Read one key, several, or a table that has the key's columns."""
    names = db.settings["key"]
    if isinstance(keys, pd.DataFrame):
        return list(keys[names].itertuples(index=False, name=None))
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
