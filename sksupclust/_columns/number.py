"""Numbers, booleans and durations."""

import datetime
import re
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.base import (
    Column,
    Comparisons,
    Settings,
    Values,
    rank_values,
    report_unreadable,
)
from sksupclust._columns.cells import Cells
from sksupclust._columns.spelling import shortened, similarity

_WORDS = {"true": 1.0, "false": 0.0, "none": np.nan}
# A leading zero, or more digits than a float holds.
_CODE = re.compile(r"\s*(0\d+|\d{16,})\s*")
_SMALLEST_CODE = 1000


class NumberColumn(Column):
    """Compared by their gap, and whole numbers by their digits too."""

    is_numeric = True

    @staticmethod
    def recognises(cells: Cells) -> bool:
        return cells.kind in "biufmc" or all(
            _read(value) is not None
            and not (isinstance(value, str) and _CODE.fullmatch(value))
            for value in cells.distinct[0]
        )

    @staticmethod
    def parse(cells: Cells, settings: Settings) -> Values:
        if cells.kind in "biuf":
            numbers = cells.values.astype(np.float64)
        elif cells.kind == "m":
            numbers = cells.values / np.timedelta64(1, "s")
        else:
            values, codes = cells.distinct
            read = [*map(_read, values), np.nan]
            unreadable = np.array([number is None for number in read])[codes]
            report_unreadable(cells, unreadable, codes >= 0, "number")
            numbers = np.array(read, dtype=np.float64)[codes]
        for position in np.flatnonzero(np.isinf(numbers))[:1]:
            raise ValueError(
                f"{cells.describe(position)}. Replace infinity with a number or a gap."
            )
        return Values(numbers)

    @staticmethod
    def measure(values: Values) -> Settings:
        assert values.numbers is not None
        filled = values.numbers[~np.isnan(values.numbers)]
        steps = np.diff(np.unique(filled))
        whole = len(filled) and (filled % 1 == 0).all()
        return {
            "step": float(np.quantile(steps, 0.1)) if len(steps) else 1.0,
            "digits": bool(whole and np.median(abs(filled)) >= _SMALLEST_CODE),
            "gaps": len(filled) < len(values.numbers),
        }

    def encode(self, rows: Indices) -> Floats:
        return np.isnan(self.numbers[rows, None])[:, : self.settings["gaps"]] * 1.0

    def compare(self, left: Indices, right: Indices) -> Comparisons:
        one, other = self.codes[left], self.codes[right]
        gap = abs(self.numbers[left] - self.numbers[right])
        counts = np.append(self.counts, 1)
        rarity = np.log((len(self.distinct) + self.prior.weight) / counts[one])
        found = {
            "equal": one == other,
            "rare match": (one == other) * rarity,
            "gap": np.log1p(gap / self.settings["step"]),
            "values between": np.log1p(abs(one - other)),
        }
        found = {k: np.where(np.isnan(gap), np.nan, v) for k, v in found.items()}
        if self.settings["digits"]:
            texts, codes = self._spelled
            one, other = codes[left], codes[right]
            typos = similarity(texts, one, other)
            found["typos"] = np.where((one < 0) | (other < 0), np.nan, typos)
        return found

    @property
    def numbers(self) -> Floats:
        """The value of each row."""
        assert self.values.numbers is not None
        return self.values.numbers

    @cached_property
    def codes(self) -> Indices:
        return rank_values(self.numbers, ~np.isnan(self.numbers))[1]

    @cached_property
    def _spelled(self) -> tuple[Any, Indices]:
        numbers, codes = rank_values(self.numbers, ~np.isnan(self.numbers))
        return shortened(f"{number:.0f}" for number in numbers.tolist()), codes


def _read(value: Any) -> float | None:
    if isinstance(value, Real | Decimal | np.bool_):
        return float(value)
    if isinstance(value, datetime.timedelta):
        return value / datetime.timedelta(seconds=1)
    if isinstance(value, datetime.time):
        seconds = 3600 * value.hour + 60 * value.minute + value.second
        return seconds + value.microsecond / 1e6
    if not isinstance(value, str) or "_" in value:  # float() accepts "1_2"
        return None
    try:
        return float(value)
    except ValueError:
        return _WORDS.get(value.strip().lower())
