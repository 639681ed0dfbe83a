"""Read a table from a CSV, TSV, Excel or Parquet file, and change no cell."""

import csv
import datetime
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from sksupclust._columns.cells import LONGEST_CELL, shorten

EXCEL, PARQUET = (".xlsx", ".xlsm"), (".parquet", ".pq")

_DELIMITERS, _CHARACTERS_TO_SNIFF = ",;\t|", 20_000
_MOST_TITLE_ROWS, _ROWS_TO_MEASURE = 20, 1000
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum)\W*", re.IGNORECASE)


def read_table(path: Path) -> pd.DataFrame:
    """Read a file by its suffix. A text file's cells are text, or ``None`` if empty."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ValueError(f"{path} cannot be read. Save it as .xlsx or as .csv.")
    if suffix in PARQUET:
        with path.open("rb") as file, _refusing(path, "Parquet"):
            table = pd.read_parquet(file, dtype_backend="pyarrow")
        return table.reset_index(drop=not any(table.index.names))
    return _find_table(_read_sheet(path) if suffix in EXCEL else _read_text(path), path)


@contextmanager
def _refusing(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, SyntaxError, OSError, BadZipFile, csv.Error) as error:
        raise ValueError(
            f"{path} cannot be read as {kind} ({error}). Check the ending of its name, "
            "or save it again."
        ) from error


def _read_text(path: Path) -> list[Sequence[Any]]:
    import chardet
    from clevercsv import Detector

    data = path.read_bytes()
    in_use = chardet.EncodingEra.MODERN_WEB  # Unicode and Windows, but not DOS
    guess = chardet.detect(data, encoding_era=in_use, max_bytes=len(data) + 1)
    encoding = guess["encoding"]
    if encoding and not (data.isascii() or encoding.lower().startswith("utf")):
        _note(f"{path} is read as {encoding}. If accents look wrong, save it as UTF-8.")
    with _refusing(path, "text"):
        text = data.decode(encoding or "utf-8").lstrip("\ufeff")
        start = text[:_CHARACTERS_TO_SNIFF].replace("\0", "")
        dialect = Detector().detect(start, delimiters=list(_DELIMITERS))
        csv.field_size_limit(max(csv.field_size_limit(), 10 * LONGEST_CELL))
        delimiter = getattr(dialect, "delimiter", "") or ","
        first = start.partition("\n")[0]
        lines = csv.reader(
            io.StringIO(text, newline=""),
            delimiter=delimiter,
            skipinitialspace=0 < first.count(f"{delimiter} ") == first.count(delimiter),
            strict=True,
        )
        return [[cell or None for cell in line] for line in lines]


def _read_sheet(path: Path) -> list[Sequence[Any]]:
    import openpyxl

    with (
        path.open("rb") as file,
        _refusing(path, "a workbook"),
        warnings.catch_warnings(action="ignore"),
    ):
        sheets = {}
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True):
            sheet.reset_dimensions()  # which some programs state wrongly
            rows = [list(map(_read_cell, row)) for row in sheet.iter_rows()]
            if sheet.sheet_state == "visible" and any(map(_count_filled, rows)):
                sheets[sheet.title] = rows
    name = max(sheets, key=lambda n: sum(map(_count_filled, sheets[n])), default="")
    if len(sheets) > 1:
        _note(
            f"{path} has the sheets {list(sheets)}. Only the largest, {name!r}, is "
            "read; save any other that holds records as a file of its own."
        )
    return list(sheets.get(name, []))


def _read_cell(cell: Any) -> Any:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, str):
        return unescape(value) or None
    if type(value) is int and re.fullmatch("00+", cell.number_format):  # as a postcode
        return str(value).zfill(len(cell.number_format))
    is_day = isinstance(value, datetime.datetime) and value.time() == datetime.time()
    return value.date() if is_day else value


def _find_table(lines: list[Sequence[Any]], path: Path) -> pd.DataFrame:
    """Skip empty rows, empty columns with no name, and any title above the header."""
    numbered = [(at, line) for at, line in enumerate(lines, 1) if _count_filled(line)]
    if len(numbered) < 2:
        raise ValueError(f"{path} has no rows below a header. Give a table of records.")
    counts = [_count_filled(line) for _, line in numbered[:_ROWS_TO_MEASURE]]
    # A header fills as many cells as nearly any row, but perhaps not that of an index.
    full = np.quantile(counts, 0.9, method="higher")
    needed = full - max(full // 4, 1) if full > 3 else min(full, 2)
    first = next(
        (at for at, n in enumerate(counts[:_MOST_TITLE_ROWS]) if n >= needed), 0
    )
    header = ["" if cell is None else str(cell).strip() for cell in numbered[first][1]]
    body = [
        (at, line) for at, line in numbered[first + 1 :] if line != numbered[first][1]
    ]
    if first:
        _note(f"The header of {path} is taken to be line {numbered[first][0]}.")
    if body and _TOTAL.fullmatch(next(str(c) for c in body[-1][1] if c is not None)):
        _note(f"Line {body[-1][0]} of {path} looks like a total, but is read as a row.")
    for at, line in () if path.suffix.lower() in EXCEL else body:
        if _count_filled(line[len(header) :]):
            raise ValueError(
                f"Line {at} of {path} has {len(line)} cells, but its header has "
                f"{len(header)}. Put quotes around a cell that holds the separator."
            )
    table = pd.DataFrame([line for _, line in body], dtype=object)
    table = table.reindex(columns=range(max(len(header), table.shape[1])))
    header += [""] * (table.shape[1] - len(header))
    kept = [at for at, name in enumerate(header) if name or table[at].notna().any()]
    names = [header[at] or f"column {at + 1}" for at in kept]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"The header of {path}, on line {numbered[first][0]}, has several columns "
            f"named {shorten(repeated)}. Rename them."
        )
    return table[kept].set_axis(names, axis=1)


def _note(text: str) -> None:
    """Say what was taken for granted, since no file can prove it."""
    warnings.warn(text, stacklevel=2)


def _count_filled(line: Sequence[Any]) -> int:
    return sum(c is not None and not (isinstance(c, str) and c.isspace()) for c in line)
