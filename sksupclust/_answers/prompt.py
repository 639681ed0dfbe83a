"""Show two rows side by side, and read an answer, in a terminal or a notebook."""

import shutil
import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from sksupclust._answers.answers import NO, UNDO, UNSURE, YES
from sksupclust._arrays import dense
from sksupclust._columns.gaps import is_empty
from sksupclust._input.frames import as_python, column_names, get_column, take_rows
from sksupclust._terminal import printable

FINISH = "finish"
_QUESTION = "Same cluster? [y]es, [n]o, [u]nsure, [b]ack to undo, [f]inish: "
_WORDS = {word: word for word in (YES, NO, UNSURE, UNDO, FINISH)} | {
    "y": YES,
    "n": NO,
    "u": UNSURE,
    "b": UNDO,
    "back": UNDO,
    "f": FINISH,
}
_WIDEST_NAME, _MOST_LINES, _LONGEST_SHOWN = 20, 8, 2000
_LONGEST_SUMMARIZED = 200  # characters of one cell


def ask() -> str:
    """Return one of the answers, or ``FINISH`` at the end of the input too."""
    while True:
        try:
            typed = input(_QUESTION).strip().lower()
        except EOFError:
            return FINISH
        if typed in _WORDS:
            return _WORDS[typed]


def format_pair(table: Any, left: int, right: int, titles: Sequence[str] = ()) -> str:
    """Lay out two rows in two columns, by default under their positions."""
    fields = _show_rows(table, [left, right])
    margin = max(min(max(len(field[0]) for field in fields), _WIDEST_NAME), 1)
    width = max((shutil.get_terminal_size().columns - margin - 7) // 2, 10)
    lines = []
    for field in [("", *(titles or (f"row {left}", f"row {right}"))), *fields]:
        wrapped = [
            textwrap.wrap(text, size, max_lines=_MOST_LINES, placeholder="+")
            for text, size in zip(field, (margin, width, width), strict=True)
        ]
        for name, one, other in zip_longest(*wrapped, fillvalue=""):
            lines.append(f"{name:<{margin}} | {one:<{width}} | {other}".rstrip())
    return "\n".join(lines)


def summarize_row(table: Any, row: int, first: Sequence[Any]) -> str:
    """Write one row on a line, beginning with the columns ``first``."""
    leading = list(map(_show, first))
    fields = sorted(_show_rows(table, [row]), key=lambda f: f[0] not in leading)
    cells = (
        f"{name}: {text[:_LONGEST_SUMMARIZED]}" if name else text
        for name, text in fields
        if text
    )
    return " | ".join(cells)[:_LONGEST_SHOWN]


def _show_rows(table: Any, positions: list[int]) -> list[tuple[str, ...]]:
    """Return each column's name, followed by its cells in these rows."""
    rows = take_rows(table, np.array(positions))
    if (names := column_names(rows)) is None:
        values = dense(rows) if hasattr(rows, "toarray") else as_python(rows)
        return [("", *map(_show, values))]
    return [(_show(name), *map(_show, get_column(rows, name))) for name in names]


def _show(value: Any) -> str:
    """Write a cell, with whatever could steer a terminal spelled out."""
    return "" if is_empty(value) else printable(str(value)[:_LONGEST_SHOWN])
