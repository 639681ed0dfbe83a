"""A set as every scorer reads it: its distinct rows, in canonical order."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Indices, Mask, Table
from sksupclust._columns.records import Records
from sksupclust._input.frames import list_rows, take_rows
from sksupclust._input.ordering import spell_row
from sksupclust._input.targets import ClusterLabels, Pairs, Target


class Source(NamedTuple):
    """All that was read of one set, with its rows as the user gave them."""

    number: int  # its place in the user's list, for errors
    numbers: Table  # the numeric columns, with NaN for gaps
    raw: Any = None  # the user's own rows, if a function of theirs reads them
    records: Records | None = None  # the typed columns, if the model compares them
    gaps: Mask | None = None
    rules: Any = None  # those of a training set, which hold when a fit is tuned on it
    group: int | None = None  # training sets of one group are held out together
    is_padded: bool = False  # whether its elements differ in length; see sequences.py


@dataclass(eq=False, slots=True)
class ReadSet:
    """Some rows of a source, called the set's elements. No table is kept twice."""

    source: Source
    rows: NDArray[Any]
    #: Each of the user's rows' element, or -1 if it is blank; None in a subset.
    element: NDArray[Any] | None = None
    #: What scorers have derived from these elements, and may need again.
    cache: dict[Any, Any] = field(default_factory=dict)
    #: Pairs of elements, sorted, that stand in for the automatic candidates.
    candidates: Pairs | None = None
    #: Pairs of elements, sorted, that a scorer of few pairs must not leave out.
    required: Pairs | None = None
    #: The code of each element's known id, or -1. Two known ones need no score.
    known: Indices | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def number(self) -> int:
        """The set's place in the user's list."""
        return self.source.number

    @property
    def is_table(self) -> bool:
        """Whether it has columns to compare, or else is plain numbers."""
        return self.source.records is not None

    @property
    def records(self) -> Records:
        """The typed columns of a table."""
        assert self.source.records is not None
        return self.source.records

    @property
    def numbers(self) -> Table:
        """The numeric columns, unscaled."""
        return self.source.numbers[self.rows]

    @property
    def table(self) -> Table:
        """The numeric columns, then the encodings of the others."""
        if not self.is_table:
            return self.numbers
        return np.hstack([self.numbers, self.records.embed(self.rows)])

    @property
    def raw(self) -> Any:
        """The user's own rows."""
        return take_rows(self.source.raw, self.rows.astype(np.intp))

    @property
    def gaps(self) -> Mask:
        """Whether each element has a missing value."""
        gaps = self.source.gaps
        return np.zeros(len(self), dtype=bool) if gaps is None else gaps[self.rows]

    def elements_of(self, rows: Indices | slice = slice(None)) -> Indices:
        """Return the element of each of some of the user's rows; -1 for a blank one."""
        assert self.element is not None
        return self.element[rows].astype(np.intp)

    def list_first_copies(self) -> Indices:
        """Return the row that stands for each of the user's; a blank one is its own."""
        element = self.elements_of()
        return np.where(element < 0, np.arange(len(element)), self.rows[element])

    def judge_known(self, left: Indices, right: Indices) -> tuple[Mask, Mask]:
        """Mark the pairs in which both have a known id, and those where it is one."""
        if self.known is None:
            return (np.zeros(len(left), dtype=bool),) * 2
        one, other = self.known[left], self.known[right]
        decided = (one >= 0) & (other >= 0)
        return decided, decided & (one == other)

    def take(self, elements: Indices) -> "ReadSet":
        """Return a subset. Its frequencies stay those of the whole set."""
        return ReadSet(self.source, self.rows[elements])

    def without(self, blank: Mask) -> "ReadSet":
        """Count some elements as blank; one stays, so that there is a set to score."""
        assert self.element is not None
        if not blank.any():
            return self
        element = np.append(np.where(blank, -1, (~blank).cumsum() - 1), -1)
        rows = self.rows[:1] if blank.all() else self.rows[~blank]
        return ReadSet(self.source, rows, element[self.element])

    def hash_rows(self) -> NDArray[np.uint32]:
        """Hash each element, alike in every process."""
        table = self.table
        table = table.reshape(len(self), int(np.prod(table.shape[1:])))
        weights = np.sin(1 + np.arange(table.shape[1]))
        table = (
            np.nan_to_num(table, nan=np.pi) if self.source.gaps is not None else table
        )
        bits = np.asarray((table * weights).sum(axis=1), np.float64).view(np.uint64)
        hashes = (bits ^ bits >> np.uint64(32)).astype(np.uint32)
        if self.source.raw is not None:
            spelled = (spell_row(row).encode() for row in list_rows(self.raw))
            hashes ^= np.fromiter(map(crc32, spelled), np.uint32)
        return hashes


class Example(NamedTuple):
    """A training set, and what is known of its elements' grouping."""

    read: ReadSet
    target: Target

    @classmethod
    def unlabelled(cls, read: ReadSet) -> "Example":
        """Return a set of which nothing is known."""
        return cls(read, ClusterLabels.blank(len(read)))

    def read_with_pairs(self) -> ReadSet:
        """Return the set such that each pair of a pair list is scored."""
        listed = self.target.listed_pairs()
        return self.read if listed is None else replace(self.read, required=listed)

    def take(self, elements: Indices) -> "Example":
        """Return some of the elements, in canonical order."""
        elements = np.sort(elements)
        return Example(self.read.take(elements), self.target.take(elements))


def first_examples(examples: Sequence[Example], n_elements: int) -> Sequence[Example]:
    """Return as many of the first sets as hold this many elements, or else all."""
    ends = np.cumsum([len(example.read) for example in examples])
    return examples[: 1 + int(ends.searchsorted(n_elements))]
