"""The typed columns of one set."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.encoded import Encoded, encode
from sksupclust._columns.fields import Field, Prior
from sksupclust._columns.fillers import Fillers

_CATEGORY_WIDTH, _TEXT_WIDTH = 8, 24  # of what a network reads for a value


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
    def encoded(self) -> Encoded:
        """The distinct rows, as the kernels read them."""
        table = encode(list(self.fields.values()), self.distinct)
        return table.rate(table.own_counts(), self.prior)

    @cached_property
    def columns(self) -> list[Any]:
        """The user's column that each field comes from."""
        return [field.settings.get("column", n) for n, field in self.fields.items()]

    @property
    def fillers(self) -> Fillers:
        """The hashes of the values that were blanked in each column."""
        fields = zip(self.columns, self.fields.values(), strict=True)
        return {name: list(f.values.fillers) for name, f in fields if f.values.fillers}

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
