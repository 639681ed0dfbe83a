"""The cells of one column, whichever library held them."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Indices

LONGEST_CELL = 100_000  # characters
SEQUENCES = (list, tuple, set, frozenset, np.ndarray)

# What str() makes of a missing value.
_SPELLED_MISSING = {"", "nan", "NaN", "NaT", "<NA>"}
_ACCENTS = re.compile("[\u0300-\u036f]")
_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:\.0*)?")


class Cells:
    """One column of all the sets in a call, end to end."""

    def __init__(
        self, name: Any, parts: Sequence[NDArray[Any]], sets: Sequence[int]
    ) -> None:
        self.name = name
        self._sets = sets
        self._starts = np.cumsum([0, *map(len, parts)])
        parts = [_in_common_units(part) for part in parts]
        kinds = {"f" if p.dtype.kind in "biuf" else p.dtype.kind for p in parts}
        if len(kinds) > 1 or len({part.shape[1:] for part in parts}) > 1:
            parts = [as_objects(part.tolist()) for part in parts]
        self.values: NDArray[Any] = np.concatenate(parts)
        self.kind = self.values.dtype.kind if self.values.ndim == 1 else "O"

    @cached_property
    def distinct(self) -> tuple[list[Any], Indices]:
        """The distinct values as Python objects, and each cell's index; -1 if blank."""
        cells = self.values.tolist()
        if self.values.dtype == np.float32:  # so that 0.1 is spelled 0.1
            cells = self.values.astype(str).astype(float).tolist()
        seen: dict[Any, int] = {}
        try:
            codes = np.array([seen.setdefault(c, len(seen)) for c in cells], np.intp)
            values = list(seen)
        except TypeError:  # lists
            values, codes = cells, np.arange(len(cells))
        filled = np.array([not is_empty(value) for value in values], dtype=bool)
        codes = np.where(filled, filled.cumsum() - 1, -1)[codes]
        return [
            value for value, kept in zip(values, filled, strict=True) if kept
        ], codes

    def describe(self, position: int) -> str:
        """Say what one cell holds and where it is, for a message."""
        part = int(self._starts.searchsorted(position, side="right")) - 1
        (value,) = self.values[position : position + 1].tolist()
        return (
            f"Set {self._sets[part]} holds {shorten(value)} in column {self.name!r}, "
            f"row {position - self._starts[part]}"
        )


def is_missing(value: Any) -> bool:
    """Recognise ``None`` and whatever is unequal to itself: NaN, NaT, pandas' NA."""
    equal = value == value
    return value is None or not (isinstance(equal, bool | np.bool_) and equal)


def as_objects(values: Sequence[Any]) -> NDArray[Any]:
    """Return a 1-D array of objects, even if those are lists of one length."""
    return np.fromiter(values, dtype=object, count=len(values))


def shorten(value: Any, length: int = 80) -> str:
    """Quote a value of any size in a message."""
    text = repr(value)
    return text if len(text) <= length else f"{text[:length]}..."


def spell(value: Any) -> str:
    """Write a value as text that its dtype, case, accents and spacing do not change."""
    if isinstance(value, str):
        if not value.isascii():
            value = _ACCENTS.sub("", unicodedata.normalize("NFKD", value).casefold())
            value = unicodedata.normalize("NFC", value)
        text = " ".join(value.lower().split()).removesuffix(" 00:00:00")
        whole = _WHOLE_NUMBER.fullmatch(text) if len(text) < 40 else None
        return whole[1] if whole else text
    if isinstance(value, SEQUENCES):
        items = [spell(item) for item in value if not is_empty(item)]
        return ", ".join(sorted(items) if isinstance(value, set | frozenset) else items)
    if isinstance(value, bytes):
        return spell(value.decode(errors="replace"))
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        return spell(value.astimezone(datetime.UTC).replace(tzinfo=None))
    if isinstance(value, Real | Decimal) and not isinstance(value, Integral):
        return (
            str(int(float(value))) if float(value).is_integer() else str(float(value))
        )
    return spell(str(value))


def is_empty(value: Any) -> bool:
    """Recognise a gap in a cell: a missing value, blank text or an empty list."""
    if isinstance(value, str):
        return value.strip() in _SPELLED_MISSING
    return not len(value) if isinstance(value, SEQUENCES) else is_missing(value)


def _in_common_units(part: NDArray[Any]) -> NDArray[Any]:
    if part.dtype.kind in "mM":
        return part.astype(f"{part.dtype.kind}8[us]")
    return part.astype(object) if part.dtype.kind in "US" else part
