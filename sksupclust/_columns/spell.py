"""Write any value as text that its dtype, case, accents and spacing do not change."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from functools import cache
from numbers import Integral, Real
from typing import Any

from anyascii import anyascii

from sksupclust._columns.gaps import SEQUENCES, is_empty

_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:\.0*)?")
# One that starts with a digit is no number and no time if it ends with a letter.
_is_plain = re.compile(
    r"(?:[!-/:-~]|[0-9](?=.*[A-Za-z]\Z))[!-~]*+(?: [!-~]++)*+"
).fullmatch
_LONGEST_NUMBER = 40  # digits; SQL's widest numeric type has 38
_ACCENTS = range(0x300, 0x370)
# Letters and marks that Unicode does not decompose, and how people type them.
_TYPED_AS = {
    **dict(zip("łøđðħŧƶǥɨƀ\u0131", "loddhtzgibi", strict=True)),
    **{"æ": "ae", "œ": "oe", "þ": "th"},
    **dict.fromkeys("\u2018\u2019\u02bc", "'"),
    **dict.fromkeys("\u201c\u201d\u201e", '"'),
    **dict.fromkeys("\u2010\u2012\u2013\u2014\u2212", "-"),
    "\u0640": "",  # which only stretches an Arabic word
}


class _PlainCharacters(dict[int, str]):
    """A table for ``str.translate``, filled as characters are met."""

    def __missing__(self, point: int) -> str:
        character = chr(point)
        category = unicodedata.category(character)
        is_selector = "VARIATION SELECTOR" in unicodedata.name(character, "")
        if point in _ACCENTS or category == "Cf" or is_selector:
            plain = ""
        elif category == "Cc":
            plain = " " if character.isspace() else ""
        elif category == "Nd":
            plain = str(unicodedata.digit(character))
        else:
            plain = _TYPED_AS.get(character, character)
        self[point] = plain
        return plain


_PLAIN = _PlainCharacters()


def fold(text: str) -> str:
    """Remove the case, accents, invisible characters and stray spaces of a text."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)
        text = unicodedata.normalize("NFC", text)
    return " ".join(text.lower().split())


def romanize(text: str, below: int) -> str:
    """Write a folded text's letters in Latin ones, up to some code point."""
    return text.translate(_list_latin_letters(below)).strip() or text


class _LatinLetters(dict[int, str]):
    def __init__(self, below: int) -> None:
        self.below = below

    def __missing__(self, point: int) -> str:
        character = chr(point)
        is_letter = point < self.below and unicodedata.category(character)[0] in "LM"
        self[point] = anyascii(character).lower() if is_letter else character
        return self[point]


_list_latin_letters = cache(_LatinLetters)


def spell_all(values: Sequence[Any]) -> list[str]:
    """Spell many values. Plain words, which most are, need only their case removed."""
    return [
        value.lower() if type(value) is str and _is_plain(value) else spell(value)
        for value in values
    ]


def spell(value: Any) -> str:
    """Write a value as folded text. No digit of a whole number is lost."""
    if isinstance(value, str):
        text = fold(value)
        if not text[:1].isdigit():
            return text
        whole = _WHOLE_NUMBER.fullmatch(text) if len(text) < _LONGEST_NUMBER else None
        return whole[1] if whole else text.removesuffix(" 00:00:00")
    if isinstance(value, SEQUENCES):
        items = [spell(item) for item in value if not is_empty(item)]
        return ", ".join(sorted(items) if isinstance(value, set | frozenset) else items)
    if isinstance(value, bytes):
        return spell(value.decode(errors="backslashreplace"))
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        return spell(value.astimezone(datetime.UTC).replace(tzinfo=None))
    if isinstance(value, Real | Decimal) and not isinstance(value, Integral):
        is_whole = float(value).is_integer() and int(value) == value  # type: ignore[arg-type]
        return str(int(value) if is_whole else float(value))  # type: ignore[arg-type]
    return spell(str(value))
