"""Write a table as a CSV, TSV, Excel or Parquet file: whole, or not at all.

A file is made in memory, so that no temporary copy of its cells outlasts a kill.
"""

import csv
import datetime
import io
import os
import re
import tempfile
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sksupclust._columns.cells import shorten
from sksupclust._files.cells import list_cells
from sksupclust._files.read import EXCEL, PARQUET
from sksupclust._files.text import COMPRESSORS, Dialect, plain_suffix

#: Before these cells of a text file, an apostrophe keeps a spreadsheet from computing:
#: all that it would take for a formula, or all but those that read like a phone.
ANY_FORMULA = re.compile(r"\s*[-=+@](?<![-+])|\s*[-+](?![\d.,]+$)")
ACTIVE_FORMULA = re.compile(r"\s*(=|[-+@].*[A-Za-z].*[(|!]|[-+]\d+[+*^]\d)", re.DOTALL)

_TEXT = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_SHEET_ROWS, _SHEET_COLUMNS = 2**20 - 1, 2**14  # below the header
_SHEET_CELL, _SHEET_DIGITS = 2**15 - 1, 15  # characters; and digits of a number
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


class Style(NamedTuple):
    """How a text file is written."""

    dialect: Dialect = Dialect()
    suffix: str = ""  # of the files that had this dialect
    formula: re.Pattern[str] = ACTIVE_FORMULA
    #: Texts that came from a text file, in which they were formulas already.
    unguarded: Collection[str] = ()


def check_writable(path: Path, shape: tuple[int, int] = (0, 0)) -> None:
    """Refuse a path that ``write_table`` could not write a table of this shape to."""
    suffix = path.suffix.lower()
    is_packed = suffix in COMPRESSORS and plain_suffix(path) in _TEXT
    if suffix not in (*_TEXT, EXCEL[0], *PARQUET) and not is_packed:
        raise ValueError(f"End the name {path} in .csv, .tsv, .xlsx or .parquet.")
    check_folder(path)
    if suffix in EXCEL and (shape[0] > _SHEET_ROWS or shape[1] > _SHEET_COLUMNS):
        raise ValueError(
            f"{path} would have {shape[0]:,} rows and {shape[1]:,} columns, but a "
            f"sheet holds {_SHEET_ROWS:,} and {_SHEET_COLUMNS:,}. Write a CSV file."
        )


def check_folder(path: Path) -> None:
    """Refuse a path at which no file can be made."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Give the name of a file.")
    with _naming(path):
        tempfile.TemporaryFile(dir=path.parent).close()


def write_table(table: pd.DataFrame, path: Path, style: Style = Style()) -> None:  # noqa: B008
    """Replace a file in one step."""
    check_writable(path, table.shape)
    suffix, file = path.suffix.lower(), io.BytesIO()
    if suffix in PARQUET:
        _write_parquet(table, file)
    elif suffix in EXCEL:
        with new_workbook(file) as book:
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            write_rows(book, sheet, _list_rows(table))
    else:
        data = _format_text(table, path, style)
        file.write(
            COMPRESSORS[suffix].compress(data) if suffix in COMPRESSORS else data
        )
    replace_file(path, file.getvalue())


def replace_file(path: Path, data: bytes) -> None:
    """Put these bytes in a file's place, and keep its permissions."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        with _naming(path):
            draft.touch()
            if target.exists():
                draft.chmod(target.stat().st_mode | 0o200)
            draft.write_bytes(data)
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def new_workbook(file: io.BytesIO) -> Any:
    """Start a workbook, which is written when it is closed."""
    import xlsxwriter

    return xlsxwriter.Workbook(file, {"in_memory": True, "use_zip64": True})


def write_rows(book: Any, sheet: Any, rows: Iterator[Sequence[Any]]) -> None:
    """Fill a sheet. Text stays text, whatever it begins with."""
    formats = {k: book.add_format({"num_format": f}) for k, f in _TIME_FORMATS.items()}
    as_text = book.add_format({"num_format": "@"})
    for number, row in enumerate(rows):
        for at, value in enumerate(map(as_sheet_value, row)):
            if isinstance(value, str):
                sheet.write_string(number, at, value, as_text)
            elif kinds := [kind for kind in formats if isinstance(value, kind)]:
                sheet.write_datetime(number, at, value, formats[kinds[0]])
            elif value is not None:
                sheet.write(number, at, value)


def as_sheet_value(cell: Any) -> Any:
    """Return a cell as it is if a sheet can hold it exactly, and else as text."""
    match cell:
        case None | datetime.timedelta():
            return cell
        case int() | Decimal() if sum(map(str.isdigit, str(cell))) <= _SHEET_DIGITS:
            return cell
        case float() if np.isfinite(cell) and float(f"{cell:.16g}") == cell:
            return cell
        case datetime.date() | datetime.time() if (
            getattr(cell, "tzinfo", None) is None and getattr(cell, "year", 9999) > 1900
        ):
            return cell
    if len(text := as_text(cell)) > _SHEET_CELL:
        raise ValueError(
            f"The cell {shorten(text)} has {len(text):,} characters, but one of a "
            f"sheet holds {_SHEET_CELL:,}. Write .csv or .parquet."
        )
    return text


def as_text(cell: Any) -> str:
    """Write a cell of any kind in full."""
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    return "" if cell is None else str(cell)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            f"{path} cannot be written: {error.strerror}. Check its folder, and that "
            "no other program has it open."
        ) from None


def _list_rows(table: pd.DataFrame) -> Iterator[Sequence[Any]]:
    yield list(table.columns)
    yield from zip(*(list_cells(column) for _, column in table.items()), strict=True)


def _format_text(table: pd.DataFrame, path: Path, style: Style) -> bytes:
    (encoding, separator, quote, newline), suffix = style.dialect, plain_suffix(path)
    if suffix != style.suffix:
        separator = _TEXT[suffix]
    file, is_formula = io.StringIO(newline=""), style.formula.match
    # Both line ends, so that a cell with either is quoted.
    writer = csv.writer(_Lines(file, newline), delimiter=separator, quotechar=quote)
    for row in _list_rows(table):
        writer.writerow(
            f"'{text}" if is_formula(text) and text not in style.unguarded else text
            for text in map(as_text, row)
        )
    try:
        return file.getvalue().encode(encoding)
    except UnicodeEncodeError:
        warnings.warn(
            f"{path} is written in UTF-8, since {encoding} lacks some of its letters.",
            stacklevel=2,
        )
        return file.getvalue().encode("utf-8-sig")


class _Lines(NamedTuple):
    """Gives each row that ``csv`` writes another line end."""

    file: io.StringIO
    newline: str

    def write(self, line: str) -> None:
        self.file.write(line.removesuffix("\r\n") + self.newline)


def _write_parquet(table: pd.DataFrame, file: io.BytesIO) -> None:
    """Write a column as text if Parquet has no type for all of its cells."""
    import pyarrow as pa
    from pyarrow import parquet

    columns = {}
    for name, column in table.items():
        try:
            columns[name] = pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            cells = list_cells(column)
            columns[name] = pa.array([c if c is None else as_text(c) for c in cells])
    parquet.write_table(pa.table(columns), file)
