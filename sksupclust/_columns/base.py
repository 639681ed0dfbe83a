"""What every column type provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import chain, compress
from operator import ne
from typing import Any, ClassVar, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.cells import Cells
from sksupclust._subjects import word_type

#: What ``fit`` learns of a column, as plain values.
Settings = dict[str, Any]

#: A format with so many times the values of its rival wins; the others are typos.
CLEAR_MAJORITY = 10
# So many of a column's distinct values may be of another type.
_FEW_VALUES, _FEW_SHARE = 2, 0.1
_STRAY_SHARE = 0.01
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Values(NamedTuple):
    """A column that has been read: its distinct values in order, and each row's."""

    codes: Indices  # with -1 for gaps
    texts: Sequence[str] = ()  # the spelling of each value, if the type needs it
    #: The number or vector of each value; NaN for one that is only spelled.
    numbers: Floats | None = None
    fillers: Sequence[int] = ()  # the hashes of the values that were made gaps

    def take(self, rows: slice | Indices) -> "Values":
        """Return some of the rows, with only the values that those hold."""
        codes = self.codes[rows]
        count = len(self.texts if self.numbers is None else self.numbers)
        if len(codes) < count:
            used, codes = rank_values(codes, codes >= 0)
        else:  # the same, with no sort
            held = np.bincount(codes + 1, minlength=count + 1)[1:] > 0
            used, codes = np.flatnonzero(held), np.append(held.cumsum() - 1, -1)[codes]
        if len(used) == count:
            return self._replace(codes=codes)
        texts = [self.texts[code] for code in used.tolist()] if self.texts else ()
        numbers = None if self.numbers is None else self.numbers[used]
        return Values(codes, texts, numbers, self.fillers)

    def hash(self) -> NDArray[np.int64]:
        """Hash each value into 32 bits, alike in every part of a table."""
        if self.numbers is None or (self.numbers.ndim > 1 and self.texts):
            hashes = np.empty(len(self.texts), dtype=np.int64)
            spelled = list(range(len(hashes)))
        else:
            hashes = hash_numbers(self.numbers)
            is_spelled = np.isnan(self.numbers)  # which no vector is
            spelled = np.flatnonzero(is_spelled).tolist()
        hashes[spelled] = [
            crc32(self.texts[at].encode(errors="replace")) for at in spelled
        ]
        return hashes

    def of_rows(self) -> Floats:
        """Return the number of each row, with NaN for gaps."""
        assert self.numbers is not None
        return np.append(self.numbers, np.nan)[self.codes]


class Column(ABC):
    """A type of column: how it is recognised and read, and what compares it."""

    #: Whether it is one of the set's numeric columns, which every model reads.
    is_numeric: ClassVar[bool] = False
    #: Whether its values are strings, whose words may also stand in other columns.
    is_string: ClassVar[bool] = False

    @staticmethod
    @abstractmethod
    def recognises(cells: Cells) -> bool:
        """Say whether a training column is of this type."""

    @staticmethod
    @abstractmethod
    def parse(cells: Cells, settings: Settings) -> Values:
        """Read the cells. What they show of their format is added to ``settings``."""

    @staticmethod
    def accepts_format(format_: str) -> bool:
        """Say whether this may follow the type's name in ``column_types``."""
        return False

    @staticmethod
    def new_settings(cells: Cells) -> Settings:
        """Say how a new model reads the column, where stored ones read it otherwise."""
        return {}

    @staticmethod
    def measure(values: Values) -> Settings:
        """Learn from the training values which comparisons suit them."""
        return {}

    @staticmethod
    @abstractmethod
    def comparisons(settings: Settings) -> list[str]:
        """Name the comparisons of two values that the estimators read."""

    @staticmethod
    def tokens(settings: Settings) -> list[str]:
        """Name the kinds of token into which a value is cut."""
        return []

    @staticmethod
    def spellings(values: Values, settings: Settings) -> Sequence[str]:
        """Return each value's text, or nothing if the values are not spelled."""
        return values.texts


def hash_numbers(numbers: NDArray[Any]) -> NDArray[np.int64]:
    """Hash each number, or each row of them, into 32 bits."""
    bits = (numbers.astype(np.float64) + 0).view(np.uint64)
    bits = (bits ^ bits >> np.uint64(32)) * _MIX
    if bits.ndim > 1:
        bits = (bits * np.arange(1, 2 * bits.shape[1], 2, dtype=np.uint64)).sum(axis=1)
    return (bits >> np.uint64(32)).view(np.int64)


def rank_values(keys: Any, filled: Any) -> tuple[Any, Indices]:
    """Return the sorted distinct keys, and each row's index; -1 where not filled."""
    codes = np.full(len(filled), -1)
    distinct, codes[filled] = np.unique(keys[filled], return_inverse=True)
    return distinct, codes


def index_texts(texts: Sequence[str], codes: Indices) -> Values:
    """Merge equal texts and sort them. An empty one is a gap."""
    order = sorted(range(len(texts)), key=texts.__getitem__)
    ordered = list(map(texts.__getitem__, order))
    is_new = list(map(ne, ordered, chain([""], ordered)))
    found = np.full(len(texts) + 1, -1)
    found[np.array(order, dtype=np.intp)] += np.cumsum(is_new, dtype=np.intp)
    return Values(found[codes], list(compress(ordered, is_new)))


def index_numbers(numbers: Floats, texts: Sequence[str], codes: Indices) -> Values:
    """Merge equal values and sort them, by number and then by spelling.

    A value with neither is a gap, and those that are only spelled come last.
    """
    spelled = index_texts(texts, np.arange(len(texts)))
    rank = np.unique(numbers, return_inverse=True)[1]
    keys = rank * (len(texts) + 1) + spelled.codes
    distinct, found = rank_values(keys, ~np.isnan(numbers) | (spelled.codes >= 0))
    first = np.empty(len(distinct), dtype=np.intp)
    first[found[found >= 0]] = np.flatnonzero(found >= 0)
    kept = [texts[at] for at in first.tolist()] if spelled.texts else ()
    return Values(np.append(found, -1)[codes], kept, numbers[first])


def nearly_all(values: Sequence[Any], test: Callable[[Any], Any]) -> bool:
    """Say whether all but a few of some distinct values pass a test."""
    failures = 0
    for value in values:
        failures += not test(value)
        if not _are_few(failures, len(values), _FEW_SHARE):
            return False
    return bool(values)


def check_readable(
    cells: Cells, unreadable: Sequence[int], settings: Settings, kind: str
) -> None:
    """Refuse a column with many distinct values that are not of its type."""
    total = len(cells.distinct[0])
    # Beyond training's share, so that no part of the training table is refused.
    allowed = _FEW_SHARE + 2 * settings.get("unreadable", _FEW_SHARE / 2)
    settings.setdefault("unreadable", len(unreadable) / max(total, 1))
    beside = settings.get("values beside", 0)  # if these cells join a stored column
    if unreadable and not _are_few(len(unreadable), total + beside, allowed):
        raise ValueError(
            f"{cells.describe_value(unreadable[0])}, which is not a {kind} "
            f"({len(unreadable)} of the column's {total} distinct values). Correct the "
            f"column, or give it another type or format, as in "
            f"{word_type(cells.name, 'text')}."
        )


def are_strays(count: int, cells: Cells) -> bool:
    """Say whether so many odd values are too few to speak for their column."""
    total = len(cells.distinct[0])
    return (
        count <= max(_FEW_VALUES, _STRAY_SHARE * total) and _FEW_SHARE * total > count
    )


def _are_few(count: int, total: int, share: float) -> bool:
    return count <= max(_FEW_VALUES, share * total) and 2 * count < total
