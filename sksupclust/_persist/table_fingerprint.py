"""The fingerprint by which a file of answers of version 2 names its table.

It spells cells as that release did, and so must never change.
"""

import datetime
import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

_SEQUENCES = (list, tuple, set, frozenset, np.ndarray)
_ACCENTS = re.compile("[\u0300-\u036f]")
_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:\.0*)?")


def fingerprint_columns(columns: Mapping[Any, Any]) -> str:
    """Fingerprint a table, given each of its columns as an array."""
    parts = []
    for name in sorted(columns, key=str):
        values = columns[name]
        if values.dtype.kind in "mM":
            values = values.astype(f"{values.dtype.kind}8[us]")
        elif values.dtype == np.float32:
            values = values.astype(str).astype(float)
        cells = (b"\0" if _is_empty(v) else _spell_cell(v) for v in values.tolist())
        parts += [_spell_cell(name), *cells]
    return _digest(parts)


def fingerprint_rows(rows: Any) -> str:
    """Fingerprint a sparse matrix, or a list of rows with no column names."""
    if not sparse.issparse(rows):
        return _digest(map(_spell_cell, rows))
    entries = sparse.csr_array(rows).sorted_indices().tocoo()
    return _digest(
        [np.c_[entries.row, entries.col, entries.data].astype(float).tobytes()]
    )


def _digest(parts: Iterable[bytes]) -> str:
    return f"t{hashlib.sha256(b''.join(parts)).hexdigest()[:16]}"


def _spell_cell(value: Any) -> bytes:
    if isinstance(value, list | np.ndarray) and np.asarray(value).dtype.kind == "f":
        return np.asarray(value, dtype=np.float32).tobytes()
    return _spell(value).encode(errors="replace") + b"\0"


def _spell(value: Any) -> str:
    if isinstance(value, str):
        if not value.isascii():
            value = _ACCENTS.sub("", unicodedata.normalize("NFKD", value).casefold())
            value = unicodedata.normalize("NFC", value)
        text = " ".join(value.lower().split()).removesuffix(" 00:00:00")
        whole = _WHOLE_NUMBER.fullmatch(text) if len(text) < 40 else None
        return whole[1] if whole else text
    if isinstance(value, _SEQUENCES):
        items = [_spell(item) for item in value if not _is_empty(item)]
        return ", ".join(sorted(items) if isinstance(value, set | frozenset) else items)
    if isinstance(value, bytes):
        return _spell(value.decode(errors="replace"))
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        return _spell(value.astimezone(datetime.UTC).replace(tzinfo=None))
    if isinstance(value, Real | Decimal) and not isinstance(value, Integral):
        number = float(value)
        return str(int(number) if number.is_integer() else number)
    return _spell(str(value))


def _is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip() in {"", "nan", "NaN", "NaT", "<NA>"}
    if isinstance(value, _SEQUENCES):
        return not len(value)
    equal = value == value
    return value is None or not (isinstance(equal, bool | np.bool_) and equal)
