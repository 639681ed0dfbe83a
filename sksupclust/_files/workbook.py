"""Read one sheet of an Excel workbook, with each cell as the sheet shows it."""

import datetime
import re
import warnings
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils.escape import unescape

# The public reader pads each row to its last formatted cell, and hides what it changes.
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

from sksupclust._files.text import Lines

#: The filled cells of each row, by their numbers from 1.
Grid = dict[int, dict[int, Any]]

_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|([-0 ()/+])|(.)')
_CONTROL = re.compile(r"_x(00[01][\dA-F]|FFF[EF])_")


def read_workbook(path: Path, name: str | None) -> Lines:
    """Read the sheet of that name, or else the largest that is visible."""
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {
                sheet.title: _Parser(sheet)
                for sheet in book.worksheets
                if sheet.title == name or (not name and sheet.sheet_state == "visible")
            }
    except (ValueError, KeyError, SyntaxError, BadZipFile) as error:
        raise ValueError(
            f"{path} cannot be read as a workbook ({error}). Check the ending of its "
            "name, or save it again."
        ) from error
    if name and not sheets:
        raise ValueError(f"--sheet is {name!r}, but {path} has {book.sheetnames}.")
    sizes = {n: sum(map(len, sheet.grid.values())) for n, sheet in sheets.items()}
    name = max(sizes, key=sizes.__getitem__, default=None)
    if len(filled := [n for n in sizes if sizes[n]]) > 1:
        warnings.warn(
            f"{path} has the sheets {filled}. Only the largest, {name!r}, is read; "
            "--sheet names another.",
            stacklevel=2,
        )
    if name is None:
        return {}
    if uncomputed := sheets[name].uncomputed:
        raise ValueError(
            f"Cell {uncomputed} of {path} has a formula that was never computed. Open "
            "the workbook in a spreadsheet, and save it."
        )
    return _list_lines(sheets[name].grid, sheets[name].merged)


class _Parser(WorkSheetParser):
    """Reads a sheet at once, and keeps its filled cells."""

    def __init__(self, sheet: Any) -> None:
        self.sheet, book = sheet, sheet.parent
        self.grid: Grid = {}
        self.uncomputed: str | None = None  # the first formula with no value
        with sheet._get_source() as source:
            super().__init__(
                source, sheet._shared_strings, True, book.epoch, book._date_formats
            )
            self.timedelta_formats = book._timedelta_formats
            for number, cells in self.parse():
                row = {c["column"]: c["value"] for c in cells if c["value"] is not None}
                self.grid |= {number: row} if row else {}
        self.merged = list(self.merged_cells.mergeCell) if self.merged_cells else []

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell, kind = super().parse_cell(element), element.get("t", "n")
        value = cell["value"]
        if value is None and kind != "str" and element.find(FORMULA_TAG) is not None:
            self.uncomputed = self.uncomputed or element.get("r", "?")
        elif cell["data_type"] == "e" and kind == "n":  # a number that is no date
            number = float(element.findtext(VALUE_TAG))
            value = int(number) if number.is_integer() else number
        elif isinstance(value, str):
            # Of a shared string, openpyxl has undone all but the control characters.
            escapes = _CONTROL if kind == "s" else re.compile(r"_x[\dA-Fa-f]{4}_")
            value = escapes.sub(lambda match: unescape(match[0]), value) or None
        elif type(value) is int and value >= 0 and cell["style_id"]:
            value = _show_digits(value, ReadOnlyCell(self.sheet, **cell).number_format)
        elif isinstance(value, datetime.datetime) and value.time() == datetime.time():
            value = value.date()
        return cell | {"value": value}


def _show_digits(number: int, format_: str) -> int | str:
    """Write a number as a format of zeros does, such as that of a postcode."""
    if (template := _read_format(format_)) is None:
        return number
    count = template.count("{}")
    digits = str(number).zfill(count)
    split = len(digits) - count + 1
    return template.format(digits[:split], *digits[split:])


@cache
def _read_format(format_: str) -> str | None:
    parts = _FORMAT_PART.findall(format_.partition(";")[0])
    if any(other for *_, other in parts) or sum(p[2] == "0" for p in parts) < 2:
        return None
    return "".join(
        "{}" if part[2] == "0" else re.sub("([{}])", r"\1\1", "".join(part))
        for part in parts
    )


def _list_lines(grid: Grid, merged: list[Any]) -> Lines:
    """Lay the filled columns side by side, as the merged cells show them."""
    top = next((number for number, row in grid.items() if len(row) > 1), 0)
    spans = {cells.min_col: cells for cells in merged if cells.min_row == top}
    header, below = grid.get(top, {}), grid.get(top + 1, {})
    is_wide = {column: cells.max_col > column for column, cells in spans.items()}
    if any(is_wide.values()) and all(is_wide.get(c) or c not in below for c in header):
        for column, name in grid.pop(top + 1, {}).items():
            above = next((c for c in spans if c <= column <= spans[c].max_col), None)
            below[column] = f"{header[above]} {name}" if above in header else name
        header |= below
    for cells in merged:
        value = grid.get(cells.min_row, {}).get(cells.min_col)
        if cells.min_row > top and value is not None:
            for number in range(cells.min_row, min(cells.max_row, max(grid)) + 1):
                grid.get(number, {})[cells.min_col] = value
    columns = sorted({column for row in grid.values() for column in row})
    return {number: list(map(row.get, columns)) for number, row in grid.items()}
