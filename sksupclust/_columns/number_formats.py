"""Read a number as people write it: with a currency, separators or a decimal comma."""

import datetime
import re
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from sksupclust._columns.spell import fold

MARKS = (".", ",")

_CURRENCY_CODES = (
    "usd eur gbp jpy cny rmb chf cad aud nzd sek nok dkk pln czk huf ron rub uah try "
    "inr idr krw sgd hkd thb php myr vnd brl mxn ars zar aed ils kr zl kc ft rp rs"
)
_CURRENCY = (
    r"(?:[a-z]{0,2}\$|[¢£¤¥฿\u20a0-\u20c0元円]|"
    rf"(?:{_CURRENCY_CODES.replace(' ', '|')})\.?)"
)
_AMOUNT = re.compile(
    rf"(?P<before>[(+-]?) ?{_CURRENCY}? ?(?P<sign>-?)(?P<digits>[.,]?\d[\d.,' ]*?)"
    rf"(?P<power>e[+-]?\d+)?(?:[.,]-)? ?(?:{_CURRENCY}|(?P<percent>%))?(?P<after>[)-]?)"
)
_DIGITS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d{{2,3}})*[{other}' ]\d{{3}})"
        rf"(?:[{mark}](\d*))?"
    )
    for mark, other in (MARKS, MARKS[::-1])
}
_PLAIN = re.compile(r"-?\d+(?:\.\d\d?|\.\d{4,})?")  # the usual case, with one reading
_WORDS = {"true": 1.0, "false": 0.0, "inf": np.inf, "-inf": -np.inf}

#: A value as it reads with a decimal point and with a decimal comma; None if it cannot.
Readings = tuple[float | None, float | None]


def read_number(value: Any) -> Readings:
    """Read a cell of any type. Durations and times of day become seconds."""
    if isinstance(value, str):
        if _PLAIN.fullmatch(value):
            return float(value), None if "." in value else float(value)
        return _read_text(fold(value))
    number = None
    if isinstance(value, Real | Decimal | np.bool_):
        number = float(value)
    elif isinstance(value, datetime.timedelta):
        number = value / datetime.timedelta(seconds=1)
    elif isinstance(value, datetime.time):
        seconds = 3600 * value.hour + 60 * value.minute + value.second
        number = seconds + value.microsecond / 1e6
    return number, number


def _read_text(text: str) -> Readings:
    found = _AMOUNT.fullmatch(text)
    if not found or (found["before"] == "(") != (found["after"] == ")"):
        return _WORDS.get(text), _WORDS.get(text)
    is_negative = found["before"] in ("(", "-") or found["sign"] or found["after"]
    factor = (-1 if is_negative else 1) / (100 if found["percent"] else 1)

    def read(mark: str) -> float | None:
        if not (parts := _DIGITS[mark].fullmatch(found["digits"])):
            return None
        whole = re.sub(r"\D", "", parts[1])
        return factor * float(f"0{whole}.{parts[2] or ''}{found['power'] or ''}")

    return read("."), read(",")
