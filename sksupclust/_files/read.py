"""Read a table from a CSV, TSV, Excel or Parquet file, and change no cell."""

import re
import warnings
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from sksupclust._columns.cells import shorten
from sksupclust._files.header import (
    ROWS_TO_MEASURE,
    count_filled,
    find_header,
    is_record,
)
from sksupclust._files.text import Dialect, Lines, read_text

EXCEL, PARQUET = (".xlsx", ".xlsm"), (".parquet", ".pq")

_TOTAL = re.compile(r"\s*(grand )?(totals?|sum)\W*", re.IGNORECASE)


class Layout(NamedTuple):
    """What a user states of a file. The rest is detected."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    no_header: bool = False


def read_table(path: Path, layout: Layout = Layout()) -> pd.DataFrame:  # noqa: B008
    """Read a file by its suffix. A text file's cells are text, or ``None`` if empty."""
    return read_file(path, layout)[0]


def read_file(path: Path, layout: Layout) -> tuple[pd.DataFrame, Dialect | None]:
    """Return too how a text file was written."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ValueError(f"{path} cannot be read. Save it as .xlsx or as .csv.")
    if suffix in PARQUET or path.is_dir():
        return _read_parquet(path), None
    if suffix in EXCEL:
        from sksupclust._files.workbook import read_workbook

        return _find_table(read_workbook(path, layout.sheet), path, layout), None
    lines, dialect = read_text(path, layout.encoding, layout.separator)
    return _find_table(lines, path, layout), dialect


def _read_parquet(path: Path) -> pd.DataFrame:
    path.stat()  # for the system's own words, if it is absent
    try:
        table = pd.read_parquet(path.resolve(), dtype_backend="pyarrow")
    except (ValueError, OSError, TypeError) as error:
        raise ValueError(
            f"{path} cannot be read as Parquet ({error}). Check the ending of its "
            "name, or save it again."
        ) from error
    if not len(table):
        raise ValueError(f"{path} has no rows. Give a table of records.")
    return table.reset_index(drop=not any(table.index.names))


def _find_table(lines: Lines, path: Path, layout: Layout) -> pd.DataFrame:
    """Skip empty rows, empty columns with no name, and any title above the header."""
    body = [(at, line) for at, line in lines.items() if count_filled(line)]
    number = 0
    header: list[Any] = []
    if body and not layout.no_header:
        first = find_header([line for _, line in body[:ROWS_TO_MEASURE]])
        (number, header), below = body[first], body[first + 1 :]
        if is_record(header, [line for _, line in below[:ROWS_TO_MEASURE]]):
            _note(
                f"Line {number} of {path} holds values, so it is read as a row and not "
                "as a header. --no-header says so."
            )
            header = []
        else:
            body = [(at, line) for at, line in below if line != header]
            if first:
                _note(f"The header of {path} is taken to be line {number}.")
    if not body:
        raise ValueError(f"{path} has no rows below a header. Give a table of records.")
    if _TOTAL.fullmatch(next(str(c) for c in body[-1][1] if c is not None)):
        _note(f"Line {body[-1][0]} of {path} looks like a total, but is read as a row.")
    width = max(map(len, [header, *(line for _, line in body)]))
    padded = [line + [None] * (width - len(line)) for _, line in body]
    table = pd.DataFrame(padded, dtype=object)
    given = ["" if cell is None else str(cell).strip() for cell in header]
    given += [""] * (table.shape[1] - len(given))
    kept = [at for at, name in enumerate(given) if name or table[at].notna().any()]
    names = [given[at] or f"column {at + 1}" for at in kept]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"The header of {path}, on line {number}, has several columns named "
            f"{shorten(repeated)}. Rename them, or if that is a row, add --no-header."
        )
    return table[kept].set_axis(names, axis=1)


def _note(text: str) -> None:
    """Say what was taken for granted, since no file can prove it."""
    warnings.warn(text, stacklevel=2)
