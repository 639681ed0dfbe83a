"""What every column type provides."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._columns.cells import Cells
from sksupclust._columns.tokens import Prior, Tokens, count_values

#: What ``fit`` learns of a column, as plain values.
Settings = dict[str, Any]
#: Named comparisons, each with one value per pair and NaN for unknown.
Comparisons = dict[str, Floats]

_FEW_CELLS, _FEW_SHARE = 2, 0.1


class Values(NamedTuple):
    """A parsed column: as numbers with NaN for gaps, as text, or as both."""

    numbers: Floats | None = None
    codes: Indices | None = None  # into ``texts``, with -1 for gaps
    texts: Sequence[str] = ()  # sorted

    def take(self, rows: slice | Indices) -> "Values":
        """Return some of the rows."""
        numbers = None if self.numbers is None else self.numbers[rows]
        codes = None if self.codes is None else self.codes[rows]
        return Values(numbers, codes, self.texts)


class Column(ABC):
    """One column of one set. ``distinct`` lists the rows that frequencies count."""

    #: Whether it is one of the set's numeric columns, which every model reads.
    is_numeric: ClassVar[bool] = False

    def __init__(
        self, values: Values, settings: Settings, distinct: Indices, prior: Prior
    ) -> None:
        self.values, self.settings = values, settings
        self.distinct, self.prior = distinct, prior

    @staticmethod
    @abstractmethod
    def recognises(cells: Cells) -> bool:
        """Say whether a training column is of this type."""

    @staticmethod
    @abstractmethod
    def parse(cells: Cells, settings: Settings) -> Values:
        """Read the cells. At ``fit``, ``settings`` is empty and may be filled."""

    @staticmethod
    def measure(values: Values) -> Settings:
        """Learn from the training values which comparisons suit them."""
        return {}

    @abstractmethod
    def encode(self, rows: Indices) -> Floats:
        """Return the ``(n, d)`` numbers that a network reads beside numeric columns."""

    @abstractmethod
    def compare(self, left: Indices, right: Indices) -> Comparisons:
        """Compare pairs of rows, alike in both directions."""

    @property
    @abstractmethod
    def codes(self) -> Indices:
        """Number the set's values from 0 in sorted order, with -1 for gaps."""

    def tokens(self) -> dict[str, Tokens]:
        """Return whatever has frequencies that a small set should borrow."""
        return {}

    @cached_property
    def counts(self) -> Indices:
        """The number of distinct rows that hold each value."""
        return count_values(self.codes, self.distinct)

    def both_filled(self, left: Indices, right: Indices) -> Mask:
        """Mark the pairs in which neither value is missing."""
        return (self.codes[left] >= 0) & (self.codes[right] >= 0)


def rank_values(keys: Any, filled: Any) -> tuple[Any, Indices]:
    """Return the sorted distinct keys, and each row's index; -1 where not filled."""
    codes = np.full(len(filled), -1)
    distinct, codes[filled] = np.unique(keys[filled], return_inverse=True)
    return distinct, codes


def report_unreadable(cells: Cells, unreadable: Mask, filled: Mask, kind: str) -> None:
    """Warn of a few cells that will be read as gaps, and refuse many."""
    count, total = int(unreadable.sum()), int(filled.sum())
    if not count:
        return
    cause = (
        f"{cells.describe(int(unreadable.argmax()))}, which is not a {kind} "
        f"({count} of the column's {total} values)."
    )
    remedy = f"Correct the column, or fit with column_types={{{cells.name!r}: 'text'}}."
    if count > max(_FEW_CELLS, _FEW_SHARE * total) or 2 * count >= total:
        raise ValueError(f"{cause} {remedy}")
    warnings.warn(f"{cause} Such cells are read as missing. {remedy}", stacklevel=2)
