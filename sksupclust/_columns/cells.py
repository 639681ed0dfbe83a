"""The cells of one column, whichever library held them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Indices
from sksupclust._columns.gaps import DOUBTFUL_WORDS, find_empty, is_empty
from sksupclust._subjects import begin_with_set

LONGEST_CELL = 100_000  # characters
LARGEST_EXACT_FLOAT = 2**53  # past this, a float64 skips whole numbers

_VALUES_TO_INSPECT = 2000  # enough to know a share within two points
_CAPITAL_WORDS = frozenset(word.upper() for word in DOUBTFUL_WORDS)


class Factorized(NamedTuple):
    """A column of strings whose library has found its distinct values."""

    values: list[str]
    codes: Indices  # with -1 for gaps


class Cells:
    """One column of all the sets in a call, end to end."""

    def __init__(self, name: Any, parts: Sequence[Any], sets: Sequence[int]) -> None:
        self.name = name
        self._sets = sets
        self._starts = np.cumsum([0, *(len(getattr(p, "codes", p)) for p in parts)])
        self._parts = parts
        is_text = all(isinstance(part, Factorized) for part in parts)
        self.kind = "O" if is_text or self.values.ndim != 1 else self.values.dtype.kind

    @cached_property
    def values(self) -> NDArray[Any]:
        """Every cell."""
        parts = list(map(_as_array, self._parts))
        if not _can_be_joined(parts):
            parts = [as_objects(part.tolist()) for part in parts]
        return np.concatenate(parts)

    @cached_property
    def distinct(self) -> tuple[list[Any], Indices]:
        """The distinct values as Python objects, and each cell's index; -1 if blank."""
        values, codes = self.factorize()
        filled = np.ones(len(values), dtype=bool)
        filled[find_empty(values) + _find_capital_gaps(values)] = False
        if filled.all():
            return values, codes
        kept = list(compress(values, filled.tolist()))
        return kept, np.where(filled, filled.cumsum() - 1, -1)[codes]

    @cached_property
    def sample(self) -> list[Any]:
        """Some of the distinct values, from which to infer the column's type."""
        values = self.distinct[0]
        values = values[:: 1 + len(values) // _VALUES_TO_INSPECT]
        return [value for value in values if not is_doubtful_word(value)] or values

    def describe(self, position: int) -> str:
        """Say what one cell holds and where it is, for a message."""
        part = int(self._starts.searchsorted(position, side="right")) - 1
        (value,) = self.values[position : position + 1].tolist()
        return (
            f"{begin_with_set(self._sets[part])} holds {shorten(value)} in column "
            f"{self.name!r}, row {position - self._starts[part]}"
        )

    def describe_value(self, index: int) -> str:
        """Describe the first cell that holds one of the distinct values."""
        return self.describe(int((self.distinct[1] == index).argmax()))

    def factorize(self) -> tuple[list[Any], Indices]:
        """Return the distinct values, gaps included, and each cell's index."""
        if len(self._parts) == 1 and isinstance(only := self._parts[0], Factorized):
            return [*only.values, None], only.codes % (len(only.values) + 1)
        if self.kind != "O":
            values, codes = np.unique(self.values, return_inverse=True)
            if values.dtype == np.float32:  # so that 0.1 is spelled 0.1
                values = values.astype(str).astype(float)
            return values.tolist(), codes
        cells = self.values.tolist()
        try:
            first: dict[Any, int] = {}
            rows = np.fromiter(map(first.setdefault, cells, range(len(cells))), np.intp)
        except TypeError:  # lists
            return cells, np.arange(len(cells))
        return list(first), ((rows == np.arange(len(rows))).cumsum() - 1)[rows]


def as_objects(values: Sequence[Any]) -> NDArray[Any]:
    """Return a 1-D array of objects, even if those are lists of one length."""
    return np.fromiter(values, dtype=object, count=len(values))


def shorten(value: Any, length: int = 80) -> str:
    """Quote a value of any size in a message."""
    text = repr(value)
    return text if len(text) <= length else f"{text[:length]}..."


def is_doubtful_word(value: Any) -> bool:
    """Recognise a word that is a gap, unless the column holds names."""
    return isinstance(value, str) and value.strip().lower() in DOUBTFUL_WORDS


def has_long_integers(values: NDArray[Any]) -> bool:
    """Say whether an array holds integers that a float64 would round."""
    if values.dtype.kind not in "iu" or not values.size:
        return False
    return max(int(values.max()), -int(values.min())) > LARGEST_EXACT_FLOAT


def _find_capital_gaps(values: list[Any]) -> list[int]:
    """Find NULL and its like, where no other value is written in capitals."""
    found = [
        at for at, v in enumerate(values) if type(v) is str and v in _CAPITAL_WORDS
    ]
    others = (v for v in values if isinstance(v, str) and v not in _CAPITAL_WORDS)
    if not found or any(v.isupper() and not is_empty(v) for v in others):
        return []
    return [at for at in found if len(values) > 1 or values[at] == "NULL"]


def _can_be_joined(parts: list[NDArray[Any]]) -> bool:
    """Say whether NumPy can join the parts and leave every value as it is."""
    kinds = {part.dtype.kind for part in parts}
    if len({part.shape[1:] for part in parts}) > 1:
        return False
    return len(kinds) == 1 or (
        kinds <= set("biuf") and not any(map(has_long_integers, parts))
    )


def _as_array(part: Any) -> NDArray[Any]:
    if isinstance(part, Factorized):
        return as_objects([*part.values, None])[part.codes]
    if part.dtype.kind in "mM":
        return part.astype(f"{part.dtype.kind}8[us]")
    return part.astype(object) if part.dtype.kind in "UST" else part
