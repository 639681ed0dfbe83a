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
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sksupclust._answers.keys import spell_key
from sksupclust._columns.cells import Cells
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


class KeyIds(RowIds):
    """The ids of rows by their key. "007" and "7" differ in the number that follows."""

    def __init__(self, table: Any, columns: Sequence[Any]) -> None:
        super().__init__(table, columns)
        self._cells = [
            get_column(table, n) for n in find_columns(table, columns, "The table")
        ]

    def name(self, row: int) -> str:
        variant = self._hash_spelling(row)
        return f"r{self.hashes[row]:016x}" + (f"-{variant}" if variant else "")

    def find(self, name: str) -> int | None:
        match = ROW_ID.fullmatch(name)
        assert match is not None
        rows = self._copies(np.uint64(int(match[1], 16))).tolist()
        if len(rows) > 1:  # and else the only one is meant, even if it lost its zeros
            rows = [
                row for row in rows if self._hash_spelling(row) == int(match[2] or 0)
            ]
        return rows[0] if rows else None

    def _hash_spelling(self, row: int) -> int:
        cells = [column[row : row + 1].tolist()[0] for column in self._cells]
        exact = spell_key(cells)
        is_plain = exact == spell_key(list(map(_spell, cells)))
        return 0 if is_plain else 1 + crc32(exact.encode(errors="replace")) % 10**6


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
