"""Column types. One file each says how it is recognised, encoded and compared."""

from sksupclust._columns.base import Column
from sksupclust._columns.category import CategoryColumn
from sksupclust._columns.date import DateColumn
from sksupclust._columns.number import NumberColumn
from sksupclust._columns.text import TextColumn
from sksupclust._columns.vector import VectorColumn

#: A column gets the first type that recognises it.
COLUMN_TYPES: dict[str, type[Column]] = {
    "vector": VectorColumn,
    "number": NumberColumn,
    "date": DateColumn,
    "category": CategoryColumn,
    "text": TextColumn,
}
IGNORE = "ignore"
