"""Column types. One file each says how it is recognised, read and compared."""

from collections.abc import Mapping, Sequence
from typing import Any

from sksupclust._columns.base import Column
from sksupclust._columns.category import CategoryColumn
from sksupclust._columns.code import CodeColumn
from sksupclust._columns.date import DateColumn
from sksupclust._columns.meaning import MeaningColumn
from sksupclust._columns.number import NumberColumn
from sksupclust._columns.place import PlaceColumn
from sksupclust._columns.source import SourceColumn
from sksupclust._columns.text import TextColumn
from sksupclust._columns.vector import VectorColumn

#: A column gets the first type that recognises it.
COLUMN_TYPES: dict[str, type[Column]] = {
    "source": SourceColumn,
    "place": PlaceColumn,
    "vector": VectorColumn,
    "date": DateColumn,
    "number": NumberColumn,
    "code": CodeColumn,
    "category": CategoryColumn,
    "text": TextColumn,
    "meaning": MeaningColumn,
}
IGNORE = "ignore"
#: In place of a name, it stands for every column of free text that is not named.
FREE_TEXT = ()


def map_types(column_types: Mapping[Any, str] | str | None) -> dict[Any, str]:
    """Return ``column_types`` as a new dictionary."""
    if isinstance(column_types, str):
        return {FREE_TEXT: column_types}
    return dict(column_types or {})


def ignore_key(column_types: Any, key: Sequence[Any]) -> dict[Any, str]:
    """Return ``column_types`` such that a key's columns are ignored, but a source."""
    types = map_types(column_types)
    return types | {name: IGNORE for name in key if types.get(name) != "source"}


def is_column_type(stated: object) -> bool:
    """Check an entry of ``column_types``: a type, or a type and a format."""
    if not isinstance(stated, str):
        return False
    name, colon, format_ = stated.partition(":")
    if name not in COLUMN_TYPES:
        return stated == IGNORE
    return not colon or COLUMN_TYPES[name].accepts_format(format_)
