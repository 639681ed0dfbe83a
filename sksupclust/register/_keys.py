"""Name a row by the cells of its key, whichever dtype they come in."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from sksupclust._columns.cells import LARGEST_EXACT_FLOAT, shorten
from sksupclust._columns.gaps import is_missing
from sksupclust._input.frames import as_python
from sksupclust.register._file import LISTED, Transaction

_BETWEEN_PARTS = "\x1f"
_WHOLE = re.compile(r"(\d+)(?:\.0*)?")


def spell_key(parts: Sequence[Any]) -> str:
    """Return a key as the register stores it. 7, 7.0 and "7" are one; "007" is not."""
    return _BETWEEN_PARTS.join(map(_spell_part, parts))


def show_key(text: str) -> str:
    """Quote a stored key in a message."""
    parts = text.split(_BETWEEN_PARTS)
    return shorten(tuple(parts) if len(parts) > 1 else text)


def spell_batch_keys(db: Transaction, columns: Sequence[list[Any]]) -> list[str]:
    """Return the keys of a batch, given its key's columns; refuse gaps and repeats."""
    parts = [list(map(_spell_part, cells)) for cells in columns]
    for name, own in zip(db.settings["key"], parts, strict=True):
        if "" in own:
            raise ValueError(
                f"Row {own.index('')} of the batch has no value in the key column "
                f"{name!r}. Give every row a key."
            )
    keys = list(map(_BETWEEN_PARTS.join, zip(*parts, strict=True)))
    for at, cells in enumerate(zip(*columns, strict=True)) if _widths(db) else ():
        if not all(isinstance(cell, str) for cell in cells):  # zeros may have been lost
            found = _choose(list_matches(db, cells), cells)
            keys[at] = keys[at] if found is None else found
    first: dict[str, int] = {}
    for at, key in enumerate(keys):
        if first.setdefault(key, at) != at:
            raise ValueError(
                f"Rows {first[key]} and {at} of the batch have the same key, "
                f"{show_key(key)}. Keep one, or use a key that tells them apart."
            )
    padded = {len(t) for own in parts for t in own if t[0] == "0" and t.isdecimal()}
    db.set(padded_widths=sorted({*_widths(db), *padded} - {1}))
    return keys


def list_matches(db: Transaction, parts: Sequence[Any]) -> dict[str, int]:
    """Find the keys that this one may be, once a spreadsheet has had it; with rows."""
    options = []
    for text in map(_spell_part, parts):
        own = {text, text.removeprefix("'")}
        if whole := _WHOLE.fullmatch(text):
            own |= {whole[1].zfill(width) for width in (0, *_widths(db))}
        options.append(own)
    keys = list(map(_BETWEEN_PARTS.join, product(*options)))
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


def _spell_part(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if is_missing(value):
        return ""
    if (
        isinstance(value, float | np.floating)
        and abs(float(value)) >= LARGEST_EXACT_FLOAT
    ):
        raise ValueError(
            f"The key {value} is a float that has lost its last digits. Read the key's "
            "column from its source as text, as with dtype=str."
        )
    is_whole = isinstance(value, float | np.floating | Decimal) and value == int(value)
    return str(int(value)) if is_whole else str(value).removesuffix(" 00:00:00")
