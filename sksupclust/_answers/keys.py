"""Spell the key of a row, whichever dtype its cells come in."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from sksupclust._columns.cells import LARGEST_EXACT_FLOAT, shorten
from sksupclust._columns.gaps import is_missing
from sksupclust._subjects import name_table

_BETWEEN_PARTS = "\x1f"


def spell_key(parts: Sequence[Any]) -> str:
    """Return a key as one text. 7, 7.0 and "7" are one; "007" is not."""
    return _BETWEEN_PARTS.join(map(_spell_part, parts))


def show_key(text: str) -> str:
    """Quote a stored key in a message."""
    parts = text.split(_BETWEEN_PARTS)
    return shorten(tuple(parts) if len(parts) > 1 else text)


def spell_keys(names: Sequence[Any], columns: Sequence[Any], subject: str) -> list[str]:
    """Return the key of each row, given its columns; refuse a gap in one."""
    parts = [list(map(_spell_part, cells)) for cells in columns]
    for name, spelled in zip(names, parts, strict=True):
        if "" in spelled:
            raise ValueError(
                f"Row {spelled.index('')} of {name_table(subject)} has no value in "
                f"the key column {name!r}. Give every row a key."
            )
    return list(map(_BETWEEN_PARTS.join, zip(*parts, strict=True)))


def check_unique(keys: Sequence[str], subject: str) -> None:
    """Refuse a key that two rows share."""
    first: dict[str, int] = {}
    for at, key in enumerate(keys):
        if first.setdefault(key, at) != at:
            raise ValueError(
                f"Rows {first[key]} and {at} of {name_table(subject)} have the same "
                f"key, "
                f"{show_key(key)}. Keep one, or use a key that tells them apart."
            )


def split_key(key: str) -> list[str]:
    """Return the spelling of each of a key's cells."""
    return key.split(_BETWEEN_PARTS)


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
