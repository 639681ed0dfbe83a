"""The typed columns of one set."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.base import Column, Settings, Values
from sksupclust._columns.vector import VectorColumn

if TYPE_CHECKING:
    from sksupclust._columns.encoded import Encoded

_CATEGORY_WIDTH, _TEXT_WIDTH = 8, 24  # of what a network reads for a value


class Field(NamedTuple):
    """One column of one set."""

    kind: type[Column]
    settings: Settings
    values: Values

    @property
    def tokens(self) -> list[str]:
        """The kinds of token into which its values are cut."""
        return self.kind.tokens(self.settings)

    def split(self, name: Any) -> dict[Any, "Field"]:
        """Name this field. A text's vectors become a second, with the same codes."""
        if not self.kind.is_string or self.values.numbers is None:
            return {name: self}
        settings = {**self.settings, "column": name}
        return {
            name: self._replace(values=self.values._replace(numbers=None)),
            f"{name} (meaning)": Field(
                VectorColumn, settings, self.values._replace(texts=())
            ),
        }

    @property
    def is_vector(self) -> bool:
        """Whether each value is several numbers."""
        return not (self.kind.is_numeric or self.kind.is_string)

    def vectors(self, rows: Indices) -> Floats:
        """Return the vector of each of some rows, with zeros for a gap."""
        assert self.values.numbers is not None
        codes, vectors = self.values.codes[rows], self.values.numbers
        if not len(vectors):
            return np.zeros((len(codes), vectors.shape[1]), vectors.dtype)
        return vectors[codes] * (codes >= 0)[:, None]


class Prior(NamedTuple):
    """The training frequencies of some tokens, worth ``weight`` further rows."""

    weight: float = 0
    keys: NDArray[np.uint64] = np.empty(0, np.uint64)  # sorted
    shares: Floats = np.empty(0, np.float32)

    def add_to(self, counts: NDArray[Any], keys: NDArray[np.uint64]) -> Floats:
        """Return the counts of some tokens, with those of the further rows."""
        if not (self.weight and len(self.keys)):
            return counts.astype(np.float64)
        at = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return counts + self.weight * self.shares[at] * (self.keys[at] == keys)


class Whole(NamedTuple):
    """What is known of the larger table from which some rows come."""

    n_rows: int
    entropies: Floats  # of its columns
    #: Some sorted numbers of each column, if parts are to rank their numbers alike.
    numbers: Sequence[Floats | None] = ()


class Records:
    """One set's columns. Rows are numbered as the user gave them.

    ``distinct`` lists the rows that frequencies count, and ``element`` gives each row's
    place in that list, or -1 if it is blank.
    """

    def __init__(
        self,
        fields: Mapping[Any, Field],
        distinct: Indices,
        element: Indices,
        prior: Prior,
    ) -> None:
        self.fields, self.prior = fields, prior
        self.distinct, self.element = distinct, element
        self.whole: Whole | None = None

    @cached_property
    def encoded(self) -> "Encoded":
        """The distinct rows, as the kernels read them."""
        from sksupclust._columns.encoded import encode  # which loads numba

        table = encode(list(self.fields.values()), self.distinct)
        return table.rate(table.own_counts(), self.prior)

    @cached_property
    def columns(self) -> list[Any]:
        """The user's column that each field comes from."""
        return [field.settings.get("column", n) for n, field in self.fields.items()]

    @cached_property
    def varied(self) -> list[Any]:
        """The columns, from the one that had the most values in training."""
        return sorted(self.fields, key=lambda n: -self.fields[n].settings["distinct"])

    @cached_property
    def order(self) -> Any:
        """The numeric column along which rows lie, or ``None``."""
        return next((n for n in self.varied if self.fields[n].kind.is_numeric), None)

    def positions(self, rows: Indices) -> NDArray[np.int32]:
        """Return where rows stand in ``encoded``, or else its blank row."""
        found = self.element[rows].astype(np.int32, copy=False)
        return np.where(found < 0, np.int32(len(self.distinct)), found)

    def embed(self, rows: Indices) -> Floats:
        """Return the numbers that stand for all but the numeric columns' values."""
        parts = []
        for at, field in enumerate(self.fields.values()):
            if field.is_vector:
                parts.append(field.vectors(rows))
            elif field.kind.is_numeric:
                gaps = np.isnan(field.values.of_rows()[rows, None])
                parts.append(gaps[:, : field.settings["gaps"]] * 1.0)
            else:
                parts.append(self._projections[at][field.values.codes[rows]])
        return np.hstack(parts)

    @cached_property
    def _projections(self) -> dict[int, Floats]:
        return {
            at: self.encoded.project(at, "trigrams", _TEXT_WIDTH)
            if "trigrams" in field.tokens
            else self.encoded.project(at, "whole", _CATEGORY_WIDTH)
            for at, field in enumerate(self.fields.values())
            if field.kind.is_string
        }
