"""Write a table as a CSV, TSV, Excel or Parquet file: whole, or not at all."""

import csv
import datetime
import re
import tempfile
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sksupclust._columns.cells import shorten
from sksupclust._files.cells import list_cells
from sksupclust._files.read import EXCEL, PARQUET

#: Before these cells of a text file, an apostrophe keeps a spreadsheet from computing:
#: all that it would take for a formula, or only those that could call something.
ANY_FORMULA = re.compile(r"^(?=\s*[-=+@])(?![-+][\d.,]+$)")
ACTIVE_FORMULA = re.compile(r"^(?=\s*(=|[-+@].*[A-Za-z].*[(|]))", re.DOTALL)

_TEXT = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_SHEET_ROWS, _SHEET_COLUMNS = 2**20 - 1, 2**14  # below the header
_SHEET_CELL, _SHEET_DIGITS = 2**15 - 1, 15  # characters; and digits of a number
# What XML cannot hold, and text that would read as such an escape.
_UNSTORABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[\da-fA-F]{4}_)")


def check_writable(path: Path, shape: tuple[int, int] = (0, 0)) -> None:
    """Refuse a path that ``write_table`` could not write a table of this shape to."""
    suffix = path.suffix.lower()
    if suffix not in (*_TEXT, EXCEL[0], *PARQUET):
        raise ValueError(f"End the name {path} in .csv, .tsv, .xlsx or .parquet.")
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Give the name of a file.")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise OSError(
            f"{path} cannot be written: {error.strerror}. Check its folder."
        ) from None
    if suffix in EXCEL and (shape[0] > _SHEET_ROWS or shape[1] > _SHEET_COLUMNS):
        raise ValueError(
            f"{path} would have {shape[0]:,} rows and {shape[1]:,} columns, but a "
            f"sheet holds {_SHEET_ROWS:,} and {_SHEET_COLUMNS:,}. Write a CSV file."
        )


def write_table(
    table: pd.DataFrame, path: Path, guarded: re.Pattern[str] | None = None
) -> None:
    """Replace a file in one step. ``guarded`` finds the formulas of a text file."""
    suffix, path = path.suffix.lower(), path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, path.name)
        if suffix in PARQUET:
            _as_one_type_each(table).to_parquet(draft, index=False)
        elif suffix in EXCEL:
            _write_sheet(table, draft)
        else:
            # The byte-order mark tells Excel the encoding, but trips some programs.
            encoding = "utf-8-sig" if guarded is ANY_FORMULA else "utf-8"
            with draft.open("w", encoding=encoding, newline="") as file:
                writer = csv.writer(file, delimiter=_TEXT[suffix])
                for row in _list_rows(table):
                    texts = map(_as_text, row)
                    writer.writerow(
                        [guarded.sub("'", t) for t in texts] if guarded else texts
                    )
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)


def _list_rows(table: pd.DataFrame) -> Iterator[Sequence[Any]]:
    yield list(table.columns)
    yield from zip(*(list_cells(column) for _, column in table.items()), strict=True)


def _as_text(cell: Any) -> str:
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    return "" if cell is None else str(cell)


def _as_one_type_each(table: pd.DataFrame) -> pd.DataFrame:
    """Write a column as text if Parquet has no type for all of its cells."""
    import pyarrow as pa

    table = table.copy()
    for name in table.columns[
        table.dtypes.map(pd.api.types.is_object_dtype).astype(bool)
    ]:
        cells = list_cells(table[name])
        try:
            pa.array(cells)
        except (pa.ArrowException, OverflowError):
            table[name] = [None if cell is None else _as_text(cell) for cell in cells]
    return table


def _write_sheet(table: pd.DataFrame, path: Path) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    rows = [list(map(_as_sheet_value, row)) for row in _list_rows(table)]
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"
    for row in rows:
        for at, value in enumerate(row):
            if isinstance(value, str):  # or else "=1+1" would be a formula
                row[at] = WriteOnlyCell(sheet, value)
                row[at].data_type, row[at].number_format = "s", "@"
        sheet.append(row)
    book.save(path)


def _as_sheet_value(cell: Any) -> Any:
    """Return a cell as it is if a sheet can hold it exactly, and else as text."""
    match cell:
        case None | datetime.timedelta():
            return cell
        case int() | Decimal() if sum(map(str.isdigit, str(cell))) <= _SHEET_DIGITS:
            return cell
        case float() if np.isfinite(cell):
            return cell
        case datetime.date() | datetime.time() if (
            getattr(cell, "tzinfo", None) is None and getattr(cell, "year", 9999) > 1900
        ):
            return cell
    text = _UNSTORABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", _as_text(cell))
    if len(text) > _SHEET_CELL:
        raise ValueError(
            f"The cell {shorten(text)} has {len(text):,} characters, but one of a "
            f"sheet holds {_SHEET_CELL:,}. Write .csv or .parquet."
        )
    return text
