"""A CSV file of answers, which only grows, so that a crash costs no earlier one."""

import codecs
import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from sksupclust._active.answers import Answer
from sksupclust._columns.cells import Cells, shorten, spell
from sksupclust._input.frames import as_python, column_names, get_column

_HEADER = b"left,right,answer,table"
_LINE = re.compile(rb"(\d+),(\d+),(yes|no|unsure|undo),(\w+)")


class AnswerFile:
    """Each line holds two row positions, an answer, and the table's fingerprint."""

    def __init__(self, path: str | os.PathLike[str], table: Any, n_rows: int) -> None:
        self.path, self.n_rows = Path(path).absolute(), n_rows
        digest = hashlib.sha256()
        for part in _describe(table):
            digest.update(part)
        # With a letter first, so that a spreadsheet does not take it for a number.
        self.table = f"t{digest.hexdigest()[:16]}"

    def load(self) -> list[Answer]:
        """Return the answers so far, and make the file ready for more."""
        contents = self.path.read_bytes() if self.path.exists() else b""
        lines = contents.removeprefix(codecs.BOM_UTF8).splitlines()
        last = lines[-1] if lines and not contents.endswith((b"\n", b"\r")) else b""
        if last and self._is_cut_short(last, is_first=len(lines) == 1):
            lines.pop()
        else:
            last = b""
        if lines and lines[0] != _HEADER:
            raise ValueError(
                f"{self.path} is not a file of answers: its first line is not "
                f"{_HEADER.decode()!r}. Give the labeler another path."
            )
        answers = [self._parse(*line) for line in enumerate(lines[1:], 2) if line[1]]
        if last:
            os.truncate(self.path, len(contents) - len(last))
        if not lines:
            self._write(_HEADER + b"\n")
        return answers

    def append(self, answers: Sequence[Answer]) -> None:
        """Add answers, and return only once they are on the disk."""
        lines = (f"{i},{j},{word},{self.table}\n" for i, j, word in answers)
        self._write("".join(lines).encode())

    def _write(self, lines: bytes) -> None:
        with self.path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            file.write(lines if file.read(1) in b"\r\n" else b"\n" + lines)
            file.flush()
            os.fsync(file.fileno())

    def _is_cut_short(self, line: bytes, *, is_first: bool) -> bool:
        if is_first:
            return line != _HEADER and _HEADER.startswith(line)
        table = b"".join(line.split(b",", 3)[3:]).decode(errors="replace")
        return table != self.table and self.table.startswith(table)

    def _parse(self, number: int, line: bytes) -> Answer:
        found = _LINE.fullmatch(line.strip())
        if found and found[4].decode() != self.table:
            raise ValueError(
                f"{self.path} holds answers for another table, or for other rows, "
                "columns or row order. Pass the table as it was when they were given, "
                "or give the labeler another path."
            )
        left, right = sorted(map(int, found.group(1, 2))) if found else (0, 0)
        if not found or not left < right < self.n_rows:
            raise ValueError(
                f"Line {number} of {self.path} is {shorten(line)[1:]}, which is no "
                "answer for two rows of the table. Correct or delete that line."
            )
        return left, right, found[3].decode()


def _describe(table: Any) -> Iterator[bytes]:
    """Yield a table's content, whatever its dtypes and the order of its columns."""
    if sparse.issparse(table):
        entries = sparse.csr_array(table).sorted_indices().tocoo()
        yield np.c_[entries.row, entries.col, entries.data].astype(float).tobytes()
        return
    if (names := column_names(table)) is None:
        yield from map(_spell_cell, as_python(table))
        return
    for name in sorted(names, key=str):
        values, codes = Cells(name, [get_column(table, name)], [0]).distinct
        spelled = [*map(_spell_cell, values), b"\0"]
        yield b"".join([_spell_cell(name), *(spelled[code] for code in codes.tolist())])


def _spell_cell(value: Any) -> bytes:
    if isinstance(value, list | np.ndarray) and np.asarray(value).dtype.kind == "f":
        return np.asarray(value, dtype=np.float32).tobytes()
    return spell(value).encode(errors="replace") + b"\0"
