"""Find the header among a file's first lines."""

import datetime
import re
from collections.abc import Sequence
from statistics import median_high
from typing import Any

ROWS_TO_MEASURE = 1000

_MOST_TITLE_ROWS = 20
#: An e-mail address; and a phone, a date or the like. No header is one of these.
_VALUES = re.compile(r"\S+@\S+\.\w+"), re.compile(r"\W*(\d\W{0,2}){6,}")


def find_header(lines: Sequence[Sequence[Any]]) -> int:
    """Skip a title, which fills far fewer cells than a usual row."""
    usual = median_high(map(count_filled, lines))
    needed = usual - max(usual // 4, 1) if usual > 3 else min(usual, 2)
    width = max(max(at for at, c in enumerate(line) if c is not None) for line in lines)
    for at, line in enumerate(lines[:_MOST_TITLE_ROWS]):
        names_all_but_an_index = count_filled(line[1:]) >= max(width, 1)
        if count_filled(line) >= needed or names_all_but_an_index:
            return at
    return 0


def is_record(line: Sequence[Any], below: Sequence[Sequence[Any]]) -> bool:
    """Recognise a first line with a value of the kind that its column holds."""
    for at, cell in enumerate(line):
        for pattern in _VALUES:
            if pattern.fullmatch(_as_text(cell)):
                cells = [row[at] for row in below if at < len(row) and row[at]]
                n_alike = sum(bool(pattern.fullmatch(_as_text(c))) for c in cells)
                if n_alike > 0.8 * len(cells):
                    return True
    return False


def _as_text(cell: Any) -> str:
    return str(cell)[:200] if isinstance(cell, str | int | datetime.date) else ""


def count_filled(line: Sequence[Any]) -> int:
    """Count the cells that hold more than spaces."""
    return sum(c is not None and not (isinstance(c, str) and c.isspace()) for c in line)
