"""The typed columns of one set."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._columns.encoded import Encoded, encode
from sksupclust._columns.fields import Field, Prior
from sksupclust._columns.fillers import Fillers
from sksupclust._columns.roles import SOURCE

MOST_SOURCES = 8  # that are told apart
_NEARLY_BLANK = 0.25  # of what a full row tells
_CATEGORY_WIDTH, _TEXT_WIDTH = 8, 24  # of what a network reads for a value


class Whole(NamedTuple):
    """What is known of the larger table from which some rows come."""

    n_rows: int
    entropies: Floats  # of its columns
    #: Some sorted numbers of each column, if parts are to rank their numbers alike.
    numbers: Sequence[Floats | None] = ()
    sources: Sequence[int] = ()  # as ``Records.source_hashes``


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
        names = [name for name, field in self.fields.items() if field.role != SOURCE]
        return sorted(names, key=lambda n: -self.fields[n].settings["distinct"])

    @cached_property
    def source(self) -> Field | None:
        """The first column that says where rows come from."""
        return next((f for f in self.fields.values() if f.role == SOURCE), None)

    @cached_property
    def source_hashes(self) -> Sequence[int]:
        """The whole table's largest sources, in order. The others count as one more."""
        if self.whole is not None or self.source is None:
            return self.whole.sources if self.whole else ()
        values = self.source.values
        sizes = np.bincount(values.codes[self.distinct] + 1)[1:]
        order = np.argsort(-sizes, kind="stable")[: MOST_SOURCES - 1]
        return values.hash()[order].tolist()

    def number_sources(self, rows: Indices) -> NDArray[np.int32]:
        """Return the place of each row's source among those."""
        if self.source is None:
            return np.zeros(len(rows), dtype=np.int32)
        values, known = self.source.values, [*self.source_hashes]
        places = [known.index(h) if h in known else len(known) for h in values.hash()]
        return np.array([*places, len(known)], dtype=np.int32)[values.codes[rows]]

    @cached_property
    def order(self) -> Any:
        """The numeric column along which rows lie, or ``None``."""
        return next((n for n in self.varied if self.fields[n].kind.is_numeric), None)

    def is_nearly_blank(self, rows: Indices) -> Mask:
        """Mark the rows that say too little for their copies to be surely one."""
        fields = [self.fields[name] for name in self.varied]
        entropies = np.array([field.settings.get("entropy", 0) for field in fields])
        is_filled = np.array([field.values.codes[rows] >= 0 for field in fields])
        return (
            entropies @ is_filled.reshape(-1, len(rows))
            <= _NEARLY_BLANK * entropies.sum()
        )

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
