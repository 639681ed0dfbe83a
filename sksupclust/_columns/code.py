"""Codes, such as phones, postcodes and serial numbers: letters and digits in order."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from sksupclust._columns.base import (
    Settings,
    Values,
    are_strays,
    index_texts,
    nearly_all,
)
from sksupclust._columns.category import spell_values
from sksupclust._columns.cells import LARGEST_EXACT_FLOAT, Cells
from sksupclust._columns.date_formats import split_date
from sksupclust._columns.gaps import DOUBTFUL_WORDS, SEQUENCES
from sksupclust._columns.spell import fold, spell
from sksupclust._columns.text import TextColumn
from sksupclust._columns.tokens import squeeze

# It has a digit, and no word or comma, which would make it an address or a list.
_CODE = re.compile(r"(?=.*\d)(?!.*[^\W\d]{4})[\w ()+./#:-]{3,40}|[\da-f-]{32,64}")
# Calling codes are a prefix code: 1 and 7, these of two digits, and else three.
_CALLING_CODE = re.compile(
    r"[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|\d{3}"
)
_INTERNATIONAL = re.compile(r"\(?(\+|00(?=\d{1,3}[ ()-]))")
_SHORTEST_PHONE = 9  # digits, with its calling code
_DUMMY = re.compile(r"0+|(\w)\1{6,}")
_DECIMAL_MARK = "\N{ARABIC DECIMAL SEPARATOR}"  # which counts as no punctuation
_DECIMAL = re.compile(r"(?<=\d)\.(?=\d{1,2}[a-z])")
_ROUNDED = re.compile(r"\d[.,]\d+e\+\d\d")  # as a spreadsheet saves a long number


class CodeColumn(TextColumn):
    """Compared as a short text is, with no punctuation and no calling code."""

    @staticmethod
    def recognises(cells: Cells) -> bool:
        return nearly_all(cells.sample, _is_code)

    @staticmethod
    def parse(cells: Cells, settings: Settings) -> Values:
        values, codes = cells.distinct
        texts = spell_values(cells)
        rounded = [
            index
            for index, (value, text) in enumerate(zip(values, texts, strict=True))
            if (isinstance(value, float) and abs(value) > LARGEST_EXACT_FLOAT)
            or ("+" in text and _ROUNDED.fullmatch(text))
        ]
        is_alone = len(rounded) == 1 and "values beside" in settings
        if rounded and not (is_alone or are_strays(len(rounded), cells)):
            raise ValueError(
                f"{cells.describe_value(rounded[0])}, a code that has lost its last "
                "digits, as have others. Export or read the column from its source as "
                "text, or blank such cells."
            )
        for index in rounded:
            texts[index] = ""
        plain = spell_codes(texts, settings)
        return index_texts(["" if _is_dummy(code) else code for code in plain], codes)

    @staticmethod
    def new_settings(cells: Cells) -> Settings:
        return {"keeps decimals": True}

    @staticmethod
    def measure(values: Values) -> Settings:
        return {"short": True, "words": False, "items": False}


def spell_codes(texts: Sequence[str], settings: Settings) -> list[str]:
    """Keep the letters and digits of folded texts, less what only dials a country."""
    if settings.get("keeps decimals"):  # 1.5K is not 15K
        texts = [
            _DECIMAL.sub(_DECIMAL_MARK, text) if "." in text else text for text in texts
        ]
    codes = [text if text.isalnum() else _spell_code(text) for text in texts]
    lengths = Counter(len(code) for code in codes if code.isdigit())
    usual = min(lengths, key=lambda n: (-lengths[n], n), default=0)
    usual = settings.setdefault("length", usual)
    if usual < _SHORTEST_PHONE or max(lengths, default=0) <= usual:
        return codes
    # A calling code whose plus sign was lost, or never written.
    national = [_drop_calling_code(c) if len(c) > usual else c for c in codes]
    return [
        short if len(short) == usual and code.isdigit() else code
        for short, code in zip(national, codes, strict=True)
    ]


def _spell_code(text: str) -> str:
    code = squeeze(text)
    if not code.isdigit():
        return code
    if len(code) >= _SHORTEST_PHONE and _INTERNATIONAL.match(text):
        return _drop_calling_code(code.lstrip("0"))
    return code.lstrip("0") or "0"


def _drop_calling_code(digits: str) -> str:
    found = _CALLING_CODE.match(digits)
    return digits[found.end() if found else 0 :].lstrip("0")


def _is_dummy(code: str) -> bool:
    return code in DOUBTFUL_WORDS or bool(_DUMMY.fullmatch(code))


def _is_code(value: Any) -> bool:
    if isinstance(value, SEQUENCES):
        return False
    text = fold(value) if isinstance(value, str) else spell(value)
    # Without their punctuation, 1/11/2020 and 11/1/2020 would be one value.
    return bool(_CODE.fullmatch(text)) and (text.isdigit() or not split_date(text))
