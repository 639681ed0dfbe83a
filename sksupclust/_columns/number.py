"""Numbers, amounts of money, booleans and durations."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from sksupclust._arrays import Floats
from sksupclust._columns.base import (
    CLEAR_MAJORITY,
    Column,
    Settings,
    Values,
    are_strays,
    check_readable,
    index_numbers,
    nearly_all,
    rank_values,
)
from sksupclust._columns.cells import (
    LARGEST_EXACT_FLOAT,
    Cells,
    has_long_integers,
    is_doubtful_word,
)
from sksupclust._columns.code import spell_codes
from sksupclust._columns.number_formats import MARKS, Readings, read_number
from sksupclust._columns.spell import spell
from sksupclust._subjects import word_type

# A leading zero, a phone's plus sign, or more digits than a float holds.
_CODE = re.compile(r"\s*(0\d+|\+[\d ]{9,}|\d{16,})\s*")
_PUNCTUATED_DIGITS = re.compile(r"[(+]*\d[\d ()./-]{4,}\d")
_SMALLEST_CODE = 1000  # smaller whole numbers are mostly counts, which have no typos


class NumberColumn(Column):
    """Compared by their gap, and whole numbers by their digits too."""

    is_numeric = True

    @staticmethod
    def recognises(cells: Cells) -> bool:
        if cells.kind in "bfmc":
            return True
        if cells.kind in "iu" or nearly_all(cells.sample, _is_number):
            return not rounding_merges_values(cells)
        return False

    @staticmethod
    def accepts_format(format_: str) -> bool:
        return format_ in MARKS

    @staticmethod
    def parse(cells: Cells, settings: Settings) -> Values:
        if cells.kind in "biufm" and not has_long_integers(cells.values):
            unit = np.timedelta64(1, "s") if cells.kind == "m" else np.float64(1)
            numbers = cells.values / unit
            distinct, codes = rank_values(numbers, ~np.isnan(numbers))
            values = Values(codes, (), distinct.astype(np.float64))
        else:
            values = _parse_objects(cells, settings)
        for position in np.flatnonzero(np.isinf(values.of_rows()))[:1]:
            raise ValueError(
                f"{cells.describe(position)}. Replace infinity with a number or a gap."
            )
        return values

    @staticmethod
    def measure(values: Values) -> Settings:
        numbers = values.of_rows()
        filled = numbers[~np.isnan(numbers)]
        steps = np.diff(np.unique(filled))
        whole = len(filled) and (filled % 1 == 0).all()
        return {
            "step": float(np.quantile(steps, 0.1)) if len(steps) else 1.0,
            "digits": bool(whole and np.median(abs(filled)) >= _SMALLEST_CODE),
            "spelled": bool(whole or values.texts),
            "gaps": len(filled) < len(numbers),
        }

    @staticmethod
    def comparisons(settings: Settings) -> list[str]:
        names = ["equal", "rare match", "gap", "values between"]
        return names + ["typos"] * settings["digits"]

    @staticmethod
    def tokens(settings: Settings) -> list[str]:
        # A year or a postcode may stand in another source's text.
        return (
            ["words", "trigrams"]
            if settings["digits"] and settings.get("spelled")
            else []
        )

    @staticmethod
    def spellings(values: Values, settings: Settings) -> Sequence[str]:
        assert values.numbers is not None
        if not (settings["digits"] or settings.get("spelled")):
            return ()
        pattern = "{:.0f}" if settings["digits"] else "{:.12g}"
        numbers = values.numbers.tolist()
        texts = values.texts or [""] * len(numbers)
        return [t or pattern.format(n) for t, n in zip(texts, numbers, strict=True)]


def rounding_merges_values(cells: Cells) -> bool:
    """Say whether some long whole numbers of a column are one and the same float."""
    if cells.kind != "O" and not has_long_integers(cells.values):
        return False
    long = [value for value in cells.distinct[0] if _is_long(value)]
    return len(set(map(float, long))) < len(long)


def _is_long(value: Any) -> bool:
    is_exact = isinstance(value, int | np.integer | Decimal)
    return is_exact and abs(value) > LARGEST_EXACT_FLOAT


def _is_number(value: Any) -> bool:
    is_code = isinstance(value, str) and _CODE.fullmatch(value)
    return not is_code and read_number(value) != (None, None)


def _parse_objects(cells: Cells, settings: Settings) -> Values:
    values, codes = cells.distinct
    readings = list(map(read_number, values))
    comma = _choose_mark(cells, readings, settings) == ","
    chosen = [r[not comma] if r[comma] is None else r[comma] for r in readings]
    numbers, texts = np.array(chosen, dtype=np.float64), [""] * len(values)
    if are_strays(np.isinf(numbers).sum(), cells):  # such as the text 1e999
        numbers[np.isinf(numbers) & [isinstance(v, str) for v in values]] = np.nan
    is_inexact = np.isfinite(numbers) & (abs(numbers) >= LARGEST_EXACT_FLOAT)
    for at in np.flatnonzero(np.isnan(numbers) | is_inexact).tolist():
        texts[at] = "" if is_doubtful_word(values[at]) else spell(values[at])
    if _holds_identifiers(numbers, settings):
        _read_punctuated_digits(values, numbers, texts, settings)
    unreadable = [at for at in np.flatnonzero(np.isnan(numbers)).tolist() if texts[at]]
    check_readable(cells, unreadable, settings, "number")
    return index_numbers(numbers, texts, codes)


def _holds_identifiers(numbers: Floats, settings: Settings) -> bool:
    if "digits" in settings:
        return settings["digits"]
    return NumberColumn.measure(Values(np.arange(len(numbers)), (), numbers))["digits"]


def _read_punctuated_digits(
    values: Sequence[Any], numbers: Floats, texts: list[str], settings: Settings
) -> None:
    """Read phones and the like in place, in a column that holds them as numbers."""
    written = [
        at
        for at, value in enumerate(values)
        if isinstance(value, str)
        and (texts[at] or value.startswith("+"))
        and _PUNCTUATED_DIGITS.fullmatch(value.strip())
    ]
    if not written:
        return
    bare = [f"{number:.0f}" for number in numbers[~np.isnan(numbers)].tolist()]
    codes = spell_codes([*(spell(values[at]) for at in written), *bare], dict(settings))
    for at, code in zip(written, codes, strict=False):
        numbers[at] = float(code or 0)
        texts[at] = code if numbers[at] >= LARGEST_EXACT_FLOAT else ""


def _choose_mark(cells: Cells, readings: list[Readings], settings: Settings) -> str:
    """Return the decimal mark: as stated, or as the values or training show."""
    if "format" in settings:
        return settings["format"]
    votes = Counter(MARKS[r[0] is None] for r in readings if r.count(None) == 1)
    shown = {
        mark for mark in votes if CLEAR_MAJORITY * votes[mark] > max(votes.values())
    }
    values = cells.distinct[0]
    doubtful = [at for at, r in enumerate(readings) if None not in r and r[0] != r[1]]
    if not shown and doubtful:
        if "mark" in settings:
            return settings["mark"]
        # Alone, 1.234 reads as Python writes it. So does 1,234 in training, where
        # its scale does not matter, and after a dollar or pound sign.
        commas = [at for at in doubtful if "," in values[at]]
        is_alone = len(commas) == len(doubtful) and "step" not in settings
        if is_alone or all({*values[at]} & {*"$£"} for at in commas):
            shown = {"."}
        doubtful = commas
    if len(shown) == 1:
        (settings["mark"],) = shown
    elif doubtful and are_strays(len(doubtful), cells):
        for at in doubtful:  # which are then compared as they are spelled
            readings[at] = None, None
    elif doubtful:
        raise ValueError(
            f"{cells.describe_value(doubtful[0])}, in which the decimal mark is "
            f"doubtful. State it, as in {word_type(cells.name, 'number:,')} or with "
            "'number:.', or convert the column to numbers."
        )
    return settings.get("mark", ".")
