"""Recognise a cell that holds no value, from that cell alone."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

SEQUENCES = (list, tuple, set, frozenset, np.ndarray)

#: What ``str()`` makes of the missing values of NumPy and pandas.
PRINTED_GAPS = frozenset({"", "nan", "NaN", "NaT", "<NA>"})
#: Words for a gap that are also names or codes, so that only the table can tell.
DOUBTFUL_WORDS = frozenset(
    {"null", "none", "na", "nan", "nil", "blank", "empty", "unk"}
)

_NOT = "applicable available given known provided recorded set specified stated"
_GAP_WORDS = frozenset(
    {"n/a", "n.a.", "n.a", "n\\a", "\\n", "unknown", "missing", "no data", "tbd"}
    | {"undefined", "unspecified", "unavailable"}
    | {"#n/a", "#na", "#null!", "#value!", "#ref!", "#name?", "#num!", "#div/0!"}
    | {f"not {word}" for word in _NOT.split()}
)
_GAPS = _GAP_WORDS | {
    f"{opening}{word}{closing}"
    for word in _GAP_WORDS | DOUBTFUL_WORDS
    for opening, closing in ("()", "[]", "<>")
}
# Dashes and question marks stand for a gap in any number.
_FILLING = " \t\r\n\xa0-\u2013\u2014?._"
# It spares nearly every real value the full test.
_BEGINNINGS = "|".join(
    sorted({re.escape(word[:3]) for word in _GAP_WORDS} | {"nan", "nat"})
)
_may_be_empty = re.compile(rf"[\W_]|$|{_BEGINNINGS}", re.IGNORECASE).match


def is_missing(value: Any) -> bool:
    """Recognise ``None`` and whatever is unequal to itself: NaN, NaT, pandas' NA."""
    equal = value == value
    return value is None or not (isinstance(equal, bool | np.bool_) and equal)


def is_empty(value: Any) -> bool:
    """Recognise a missing value, an empty list, or text that can only mean a gap."""
    if isinstance(value, str):
        text = value.strip()
        return text in PRINTED_GAPS or text.lower() in _GAPS or not text.strip(_FILLING)
    if isinstance(value, dict):
        return all(map(is_empty, value.values()))
    return not len(value) if isinstance(value, SEQUENCES) else is_missing(value)


def find_empty(values: Sequence[Any]) -> list[int]:
    """Return the positions of the values that ``is_empty`` recognises."""
    return [
        at
        for at, value in enumerate(values)
        if (type(value) is not str or _may_be_empty(value)) and is_empty(value)
    ]
