"""Dates and times, in any unit or time zone, or written as text."""

import datetime
import re
from collections import Counter
from contextlib import suppress
from statistics import median_low
from typing import Any

import numpy as np

from sksupclust._columns.base import (
    CLEAR_MAJORITY,
    Settings,
    Values,
    are_strays,
    check_readable,
    index_numbers,
    nearly_all,
    rank_values,
)
from sksupclust._columns.cells import Cells, is_doubtful_word
from sksupclust._columns.date_formats import WrittenDate, split_date
from sksupclust._columns.number import NumberColumn
from sksupclust._columns.spell import spell
from sksupclust._subjects import word_type

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_DAY = 86_400  # seconds
_DAY_COUNT = re.compile(r"\d{1,5}(\.\d+)?")  # as a spreadsheet stores a date
_DAY_ZERO = WrittenDate(1899, 12, 30)  # of those counts
_YEAR_OR_MONTH = re.compile(r"(1\d|20)\d\d(-\d\d?)?")
# What databases and spreadsheets write for no date.
_NO_DATES = frozenset({"0000-00-00", "0001-01-01", "1899-12-30", "9999-12-31"})
_USUAL_YEAR = 2000  # around which a year of two digits falls, if no other shows


class DateColumn(NumberColumn):
    """Compared as seconds, and by the digits of the day, where typos show.

    A time with no zone is taken to be in UTC.
    """

    @staticmethod
    def recognises(cells: Cells) -> bool:
        if cells.kind not in "Oiuf":
            return cells.kind == "M"
        if not nearly_all(cells.sample, _may_be_date):
            return False
        dates = [date for date in map(_split, cells.sample) if date]
        real = [date for date in dates if date.as_time() or date.swapped().as_time()]
        # Bare numbers are dates only beside enough that are written as dates.
        if 5 * len(real) < len(cells.sample) or 2 * len(real) <= len(dates):
            return False
        # Dates in one doubtful order compare rightly as text.
        is_one_style = len({date.style for date in dates}) == 1
        return not is_one_style or not all(map(_fits_both_orders, dates))

    @staticmethod
    def accepts_format(format_: str) -> bool:
        with suppress(ValueError, re.error):
            datetime.datetime.strptime(_EPOCH.strftime(format_), format_)
            return "%" in format_
        return False

    @staticmethod
    def parse(cells: Cells, settings: Settings) -> Values:
        if cells.kind == "M":
            moments, codes = rank_values(cells.values, ~np.isnat(cells.values))
            seconds = (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
            texts = moments.astype("M8[D]").astype(str).tolist()
        else:
            seconds, texts = _parse_objects(cells, settings)
            codes = cells.distinct[1]
        for at in [at for at, text in enumerate(texts) if text in _NO_DATES]:
            seconds[at], texts[at] = np.nan, ""
        return index_numbers(seconds, texts, codes)

    @staticmethod
    def measure(values: Values) -> Settings:
        return {**NumberColumn.measure(values), "digits": True}


def _parse_objects(cells: Cells, settings: Settings) -> tuple[Any, list[str]]:
    """Return each distinct value's seconds or NaN, and its day or else its spelling."""
    values, format_ = cells.distinct[0], settings.get("format")
    # Most are plain days, which need none of the steps below.
    days = [None if format_ else _read_plain_day(value) for value in values]
    texts = [day.isoformat() if day else "" for day in days]
    ordinals = np.array([day.toordinal() if day else np.nan for day in days])
    seconds = (ordinals - float(_EPOCH.toordinal())) * _DAY
    dates = {
        at: _read_as_stated(values[at], format_)
        or _split(values[at])
        or _count_days(values[at])
        for at in np.flatnonzero(np.isnan(ordinals)).tolist()
    }
    years = [day.year for day in (*days, *dates.values()) if day and day.year >= 100]
    settings["year"] = median_low(years) if years else settings.get("year", _USUAL_YEAR)
    dates = {at: d and _with_century(d, settings["year"]) for at, d in dates.items()}
    day_first, unreadable = _choose_orders(cells, dates, settings), []
    for at, date in dates.items():
        if date is None:
            texts[at] = "" if is_doubtful_word(values[at]) else spell(values[at])
            unreadable += [at] * bool(
                texts[at] and not _YEAR_OR_MONTH.fullmatch(texts[at])
            )
            continue
        date = date.swapped() if date.style in day_first else date
        time = date.as_time() or (date.swapped().as_time() if date.style else None)
        if time is not None:
            seconds[at] = (time - _EPOCH).total_seconds()
        texts[at] = "{:04}-{:02}-{:02}".format(*(time.timetuple() if time else date))
    check_readable(cells, unreadable, settings, "date")
    return seconds, texts


def _choose_orders(
    cells: Cells, dates: dict[int, WrittenDate | None], settings: Settings
) -> set[str]:
    """Return the styles with the day first: as stated, or as the values show."""
    styled = [date for date in dates.values() if date and date.style]
    styles = {date.style for date in styled}
    if stated := re.findall("%[dm]", settings.get("format", "")):
        return styles if stated[0] == "%d" else set()
    shown = Counter(
        (date.style, date.as_time() is None)
        for date in styled
        if (date.as_time() is None) != (date.swapped().as_time() is None)
    )
    orders, trained = {}, settings.get("day_first")
    for style in sorted(styles):
        by_day, by_month = shown[style, True], shown[style, False]
        if not by_day + by_month:
            orders[style] = trained
        elif max(by_day, by_month) >= CLEAR_MAJORITY * min(by_day, by_month):
            orders[style] = settings["day_first"] = by_day > by_month
    doubtful = [
        at
        for at, d in dates.items()
        if d and orders.get(d.style) is None and _is_doubtful(d)
    ]
    if doubtful and not are_strays(len(doubtful), cells):
        raise ValueError(
            f"{cells.describe_value(doubtful[0])}, in which the order of day and month "
            f"is doubtful. State it, as in {word_type(cells.name, 'date:%d/%m/%Y')} or "
            "with 'date:%m/%d/%Y', or write it as year-month-day."
        )
    dates.update(dict.fromkeys(doubtful))  # which are then compared as they are spelled
    return {style for style, day_first in orders.items() if day_first}


def _fits_both_orders(date: WrittenDate) -> bool:
    return bool(date.style and date.as_time() and date.swapped().as_time())


def _is_doubtful(date: WrittenDate) -> bool:
    return date.month != date.day and _fits_both_orders(date)


def _with_century(date: WrittenDate, usual: int) -> WrittenDate:
    if date.year >= 100 or date[:3] in ((0, 0, 0), (1, 1, 1)):
        return date
    return date._replace(year=date.year + 100 * round((usual - date.year) / 100))


def _may_be_date(value: Any) -> bool:
    text = spell(value)
    return bool(_split(value) or _count_days(text) or _YEAR_OR_MONTH.fullmatch(text))


def _read_plain_day(value: Any) -> datetime.date | None:
    if type(value) is str and len(value) == 10 and value[4] == value[7] in "-/":
        try:
            return datetime.date.fromisoformat(value.replace("/", "-"))
        except ValueError:
            return None
    return None


def _split(value: Any) -> WrittenDate | None:
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]").item()
    return split_date(spell(value))


def _count_days(value: Any) -> WrittenDate | None:
    text = spell(value)
    if not _DAY_COUNT.fullmatch(text) or _YEAR_OR_MONTH.fullmatch(text):
        return None
    return _DAY_ZERO._replace(seconds=round(_DAY * float(text)))


def _read_as_stated(value: Any, format_: str | None) -> WrittenDate | None:
    # Names of months would depend on the locale, and need no format.
    if format_ is None or isinstance(value, datetime.date) or "%b" in format_.lower():
        return None
    text = value.strip() if isinstance(value, str) else spell(value)
    if text.isdigit():  # a number has lost its leading zero
        text = text.zfill(len(_EPOCH.strftime(format_)))
    try:
        time = datetime.datetime.strptime(text, format_)
    except ValueError:
        return None
    date = _split(time)
    return date._replace(year=date.year % 100) if date and "%y" in format_ else date
