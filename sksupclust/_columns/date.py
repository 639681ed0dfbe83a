"""Dates and times, in any unit or time zone, or written as text."""

import datetime
import re
import warnings
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from sksupclust._arrays import Indices
from sksupclust._columns.base import Settings, Values, rank_values, report_unreadable
from sksupclust._columns.category import index_texts
from sksupclust._columns.cells import Cells
from sksupclust._columns.number import NumberColumn
from sksupclust._columns.spelling import shortened

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[ T]+(\d.*))?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})(?:[ T]+(\d.*))?")
_WITH_MONTH_NAME = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


class DateColumn(NumberColumn):
    """Compared as seconds, and by the digits of the day, where typos show.

    A time with no zone is taken to be in UTC.
    """

    @staticmethod
    def recognises(cells: Cells) -> bool:
        if cells.kind == "M":
            return True
        values = cells.distinct[0]
        readable = [
            day_first
            for day_first in (True, False)
            if all(_read(value, day_first) is not None for value in values)
        ]
        return len(readable) == 1 or (len(readable) == 2 and not _doubtful(values))

    @staticmethod
    def parse(cells: Cells, settings: Settings) -> Values:
        if cells.kind == "M":
            seconds = (cells.values - np.datetime64(0, "us")) / np.timedelta64(1, "s")
            days, codes = rank_values(cells.values.astype("M8[D]"), ~np.isnan(seconds))
            return Values(seconds, *index_texts(days.astype(str).tolist(), codes))
        values, codes = cells.distinct
        day_first = _choose_order(cells, settings)
        times = [_read(value, day_first) for value in values]
        days = list(map(_spell_day, values, times))
        unreadable = np.array([*(not day for day in days), False])[codes]
        report_unreadable(cells, unreadable, codes >= 0, "date")
        seconds = [np.nan if t is None else (t - _EPOCH).total_seconds() for t in times]
        numbers = np.array([*seconds, np.nan])[codes]
        for position in np.flatnonzero(np.isnan(numbers) & (codes >= 0) & ~unreadable)[
            :1
        ]:
            warnings.warn(
                f"{cells.describe(position)}, a day that does not exist. Such dates "
                "are compared by their digits alone. Correct them if you can.",
                stacklevel=2,
            )
        return Values(numbers, *index_texts(days, codes))

    @staticmethod
    def measure(values: Values) -> Settings:
        return {**NumberColumn.measure(values), "digits": True}

    @cached_property
    def _spelled(self) -> tuple[Any, Indices]:
        assert self.values.codes is not None
        used, codes = rank_values(self.values.codes, self.values.codes >= 0)
        return shortened(self.values.texts[code] for code in used), codes


def _choose_order(cells: Cells, settings: Settings) -> bool:
    """Say whether the day precedes the month: as the values or training show."""
    values, codes = cells.distinct
    written = [v for v in values if isinstance(v, str) and _YEAR_LAST.match(v.strip())]
    by_day, by_month = (
        sum(_read(value, order) is not None for value in written)
        for order in (True, False)
    )
    day_first = settings.get("day_first")
    if by_day != by_month and (
        day_first is None or max(by_day, by_month) == len(written)
    ):
        day_first = settings["day_first"] = by_day > by_month
    if day_first is None and (doubtful := _doubtful(written)):
        position = int((codes == values.index(doubtful)).argmax())
        raise ValueError(
            f"{cells.describe(position)}, in which the order of day and month is "
            "doubtful. Convert the column to dates, or write it as year-month-day."
        )
    return bool(day_first)


def _doubtful(values: list[Any]) -> str | None:
    return next((v for v in values if _read(v, True) != _read(v, False)), None)


def _read(value: Any, day_first: bool) -> datetime.datetime | None:
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]").item()
    if isinstance(value, str):
        value = _read_text(value.strip().upper(), day_first)
    if not isinstance(value, datetime.date):
        return None
    if not isinstance(value, datetime.datetime):
        value = datetime.datetime.combine(value, datetime.time())
    return value if value.tzinfo else value.replace(tzinfo=datetime.UTC)


def _read_text(text: str, day_first: bool) -> datetime.datetime | None:
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day, time = found.groups()
    elif found := _YEAR_LAST.fullmatch(text):
        month, day, year, time = found.groups()
        month, day = (day, month) if day_first else (month, day)
    else:
        words = " ".join(re.split(r"[-,\s]+", text))
        for pattern in _WITH_MONTH_NAME if len(text) < 20 else ():
            with suppress(ValueError):
                return datetime.datetime.strptime(words, pattern)
        return None
    time = re.sub(r"^(\d:)", r"0\1", time or "00:00").replace(" UTC", "Z")
    with suppress(ValueError):
        return datetime.datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{time}")
    return None


def _spell_day(value: Any, time: datetime.datetime | None) -> str:
    if time is not None:
        return time.astimezone(datetime.UTC).date().isoformat()
    found = _YEAR_FIRST.fullmatch(value.strip()) if isinstance(value, str) else None
    return "{}-{:0>2}-{:0>2}".format(*found.groups()) if found and not found[4] else ""
