"""Name a row by a hash of some of its cells, wherever it stands in its table.

Files of answers keep these names, so the spelling here must never change. That is why
it shares nothing with the spelling by which cells are compared.
"""

import datetime
import re
import unicodedata
from collections.abc import Mapping, Sequence
from decimal import Decimal
from hashlib import blake2b
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sksupclust._columns.cells import Cells, shorten
from sksupclust._columns.gaps import is_missing
from sksupclust._input.frames import as_python, count_rows, find_columns, get_column

ROW_ID = re.compile(r"r([0-9a-f]{16})(?:-(\d+))?")

_NUMBER = re.compile(r"-?\d{1,38}(\.\d*)?")
# What one reader of a CSV file keeps as text, and another makes a gap.
_GAPS = {
    "nan",
    "NaN",
    "NaT",
    "<NA>",
    "None",
    "NULL",
    "null",
    "N/A",
    "n/a",
    "NA",
    "#N/A",
}
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class RowIds:
    """The ids of a table's rows by some columns, or by all that a row holds if none.

    The second of two equal rows has the first one's id, followed by "-2".
    """

    def __init__(self, table: Any, columns: Sequence[Any]) -> None:
        if columns:
            self.hashes = np.zeros(count_rows(table), dtype=np.uint64)
            for name in find_columns(table, columns, "The table"):
                values, codes = Cells(name, [get_column(table, name)], [0]).factorize()
                self.hashes = self.hashes * _MULTIPLIER + _hash(values)[codes]
        elif sparse.issparse(table):
            rows = sparse.lil_array(table)
            self.hashes = _hash(list(zip(rows.rows, rows.data, strict=True)))
        else:
            self.hashes = _hash(as_python(table))
        self._order = self.hashes.argsort(kind="stable")
        self._sorted = self.hashes[self._order]

    def name(self, row: int) -> str:
        """Return a row's id. Its first letter keeps it text in a spreadsheet."""
        copy = int(self._copies(self.hashes[row]).searchsorted(row))
        return f"r{self.hashes[row]:016x}" + (f"-{copy + 1}" if copy else "")

    def find(self, name: str) -> int | None:
        """Return the row with this id, or a copy of it; ``None`` if all are gone."""
        match = ROW_ID.fullmatch(name)
        assert match is not None
        rows = self._copies(np.uint64(int(match[1], 16)))[: int(match[2] or 1)]
        return int(rows[-1]) if len(rows) else None

    def _copies(self, hash_: np.uint64) -> NDArray[np.intp]:
        start, end = (self._sorted.searchsorted(hash_, s) for s in ("left", "right"))
        return self._order[start:end]


def check_key(table: Any, key: Sequence[Any]) -> None:
    """Refuse a key that is missing in a row, or that two rows share."""
    hashes = RowIds(table, key).hashes
    blank = RowIds([dict.fromkeys(key)], key).hashes[0]
    _, first, kind = np.unique(hashes, return_index=True, return_inverse=True)
    for row in np.flatnonzero(
        (first[kind] != np.arange(len(kind))) | (hashes == blank)
    ):
        value = shorten(
            [get_column(table, name)[row : row + 1].tolist()[0] for name in key]
        )
        cause = (
            "has no value"
            if hashes[row] == blank
            else f"repeats row {first[kind[row]]}"
        )
        raise ValueError(
            f"The key {list(key)} {cause} in row {row}: {value}. Give every row a key "
            "of its own, or name more columns."
        )


def _hash(values: Sequence[Any]) -> NDArray[np.uint64]:
    texts = (_spell(value).encode(errors="backslashreplace") for value in values)
    digests = b"".join(blake2b(text, digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, "<u8")


def _spell(value: Any) -> str:
    """Write a cell alike in every dtype that a table may have it in."""
    if isinstance(value, str):
        text = unicodedata.normalize("NFC", value.strip()).removesuffix(" 00:00:00")
        if _NUMBER.fullmatch(text):
            return _spell(Decimal(text))
        return "" if text in _GAPS else text
    if isinstance(value, Mapping):
        return _spell(sorted(value.items(), key=str))
    if isinstance(value, set | frozenset):
        return _spell(sorted(value, key=str))
    if isinstance(value, list | tuple | np.ndarray):
        return "\0".join(map(_spell, value))
    if is_missing(value):
        return ""
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        number: Any = value
        is_whole = float(number).is_integer() and int(number) == number
        # A parser of text may get the last of a float's digits wrong.
        return str(int(number)) if is_whole else f"{float(number):.12g}"
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    return _spell(str(value))
