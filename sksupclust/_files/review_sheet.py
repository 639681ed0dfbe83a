"""A file of pairs, on which someone who does not code writes yes or no."""

import io
import warnings
from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from sksupclust._differences import split_differences
from sksupclust._files.cells import list_cells
from sksupclust._files.read import EXCEL, Layout, read_table
from sksupclust._files.text import Dialect
from sksupclust._files.write import (
    ANY_FORMULA,
    Style,
    as_sheet_value,
    as_text,
    new_workbook,
    replace_file,
    write_table,
)

_INSTRUCTIONS = (
    "Are the left and the right record the same person or thing? Choose yes or no in "
    "column A. Differences are red. Leave the last columns as they are."
)
_NARROWEST, _WIDEST = 10, 40  # characters


def write_review_sheet(
    sheet: pd.DataFrame, compared: Sequence[str], key: Sequence[str], path: Path
) -> None:
    """Write the answer first, then the compared columns side by side, then the keys."""
    names = dict.fromkeys([*compared, *key])
    sheet = sheet[["same", *(f"{s}_{n}" for n in names for s in ("left", "right"))]]
    if path.suffix.lower() not in EXCEL:
        # The byte-order mark tells Excel the encoding.
        write_table(sheet, path, Style(Dialect("utf-8-sig"), formula=ANY_FORMULA))
        return
    with new_workbook(file := io.BytesIO()) as book:
        _lay_out(book, sheet, n_compared=len(compared))
    replace_file(path, file.getvalue())


def read_review_sheet(path: Path, layout: Layout = Layout()) -> pd.DataFrame:  # noqa: B008
    """Read a sheet of any release, with or without its line of instructions."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The header of .* is taken to be line")
        return read_table(path, layout)


def _lay_out(book: Any, table: pd.DataFrame, n_compared: int) -> None:
    sheet, red = book.add_worksheet(), {"font_color": "#C00000", "bold": True}
    new_format = cache(lambda **properties: book.add_format(properties))
    sheet.write_string(0, 0, _INSTRUCTIONS, new_format(italic=True))
    columns = [list(map(as_text, list_cells(cells))) for _, cells in table.items()]
    for at, (name, texts) in enumerate(zip(table, columns, strict=True)):
        width = max(_NARROWEST, *map(len, [name, *texts])) + 2
        sheet.set_column(at, at, min(width, _WIDEST))
        sheet.write_string(1, at, name, new_format(bold=True, bg_color="#E8ECF1"))
        is_compared, is_left = 0 < at <= 2 * n_compared, at % 2
        others = columns[at + 1 if is_left else at - 1] if is_compared else texts
        for row, (text, other) in enumerate(zip(texts, others, strict=True), 2):
            pieces = split_differences(as_sheet_value(text), other)
            style = {
                "num_format": "@",
                "valign": "top",
                "text_wrap": 1,
                "left": is_left,
            }
            if text and other and text.casefold() != other.casefold():
                style["bg_color"] = "#FFF2E5"
            if len({lacks for _, lacks in pieces}) > 1:
                marked = ([new_format(**red)] * lacks + [s] for s, lacks in pieces)
                sheet.write_rich_string(row, at, *chain(*marked), new_format(**style))
            elif text:
                style |= red if pieces[0][1] else {}
                sheet.write_string(row, at, text, new_format(**style))
            else:
                sheet.write_blank(row, at, None, new_format(**style))
    answers = {
        "validate": "list",
        "source": ["yes", "no", "unsure"],
        "show_error": False,
    }
    sheet.data_validation(2, 0, len(table) + 1, 0, answers)
    sheet.freeze_panes(2, 1)
