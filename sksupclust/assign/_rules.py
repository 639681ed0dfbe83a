"""A model's rules for every cluster: its size, and what its columns may hold."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Indices, Mask


class RuleColumns(NamedTuple):
    """The columns that one rule names, with a row of codes for each."""

    names: Sequence[Any] = ()
    codes: Indices = np.empty((0, 0), dtype=np.intp)  # with -1 for a gap

    def take(self, rows: Indices) -> "RuleColumns":
        """Return the codes of some of the rows."""
        return self._replace(codes=self.codes[:, rows]) if self.names else self

    def items(self) -> Iterator[tuple[Any, Indices]]:
        """Yield each column's name and codes."""
        return zip(self.names, self.codes, strict=True)


class Rules(NamedTuple):
    """The rules for one set. They hold a code per row, never the pairs it implies."""

    columns: Sequence[Any]
    codes: Indices  # (n, len(columns)), with -1 for a missing value
    min_size: int = 1
    max_size: float = inf
    #: The same for the columns in which a cluster has at most one value.
    uniform: RuleColumns = RuleColumns()
    #: And for those in which rows of one value share a cluster.
    linking: RuleColumns = RuleColumns()

    @property
    def limit_merges(self) -> bool:
        """Whether some rows may not share a cluster."""
        return bool(self.columns or self.uniform.names) or self.max_size < len(
            self.codes
        )

    def take(self, rows: Indices) -> "Rules":
        """Return the rules for some of the rows, in that order."""
        uniform, linking = self.uniform.take(rows), self.linking.take(rows)
        return self._replace(codes=self.codes[rows], uniform=uniform, linking=linking)

    def list_links(self) -> dict[Any, Indices]:
        """Return pairs of rows whose chains join what each linking column joins."""
        return {
            name: np.column_stack(_find_repeats(0 * codes, codes))
            for name, codes in self.linking.items()
        }

    def leave_open(self, left: Indices, right: Indices) -> Mask:
        """Mark the pairs that no rule by column joins or parts."""
        is_open = ~self.find_parted(left, right)
        for codes in self.linking.codes:
            is_open &= (codes[left] != codes[right]) | (codes[left] < 0)
        return is_open

    def find_parted(self, left: Indices, right: Indices) -> Mask:
        """Mark the pairs that a rule by column parts."""
        is_parted = np.zeros(np.broadcast_shapes(left.shape, right.shape), dtype=bool)
        for codes in self.codes.T:
            is_parted |= (codes[left] == codes[right]) & (codes[left] >= 0)
        for codes in self.uniform.codes:
            one, other = codes[left], codes[right]
            is_parted |= (one != other) & (one >= 0) & (other >= 0)
        return is_parted

    def find_broken(self, ids: Indices) -> Mask:
        """Mark the clusters that are too large, or hold values that they may not."""
        broken = np.bincount(ids) > self.max_size
        for codes in self.codes.T:
            broken[ids[_find_repeats(ids, codes)[0]]] = True
        for codes in self.uniform.codes:
            broken[ids[_find_differences(ids, codes)[0]]] = True
        return broken

    def check_groups(
        self, group: Indices, links: str, call: Callable[[int], Any], remedy: str
    ) -> None:
        """Refuse must-links and known ids that no cluster could honour."""
        cause = f"{'must_link_on or ' * bool(self.linking.names)}{links} joins"
        sizes = np.bincount(group, minlength=1)
        if sizes.max() > self.max_size:
            first = call(int((group == sizes.argmax()).argmax()))
            raise ValueError(
                f"{cause} {sizes.max()} rows, row {first} "
                f"among them, but max_cluster_size={self.max_size}. Raise that, or "
                f"join fewer rows.{remedy}"
            )
        for column, codes in zip(self.columns, self.codes.T, strict=True):
            for i, j in np.column_stack(_find_repeats(group, codes))[:1]:
                raise ValueError(
                    f"{cause} rows {call(i)} and {call(j)}, which have the same value "
                    f"in the distinct column {column!r}. Part them, or change "
                    f"distinct.{remedy}"
                )
        for column, codes in self.uniform.items():
            for i, j in np.column_stack(_find_differences(group, codes))[:1]:
                raise ValueError(
                    f"{cause} rows {call(i)} and {call(j)}, which differ in the "
                    f"cannot_link_on column {column!r}. Correct or blank a cell, or "
                    f"change the rule.{remedy}"
                )

    def explain_count(self, k: int, rows: Indices) -> str:
        """Say why ``k`` clusters may be too few for these rows."""
        if k * self.max_size < len(rows):
            return f"max_cluster_size={self.max_size} cannot hold {len(rows)} rows"
        for column, codes in zip(self.columns, self.codes[rows].T, strict=True):
            if (most := np.bincount(codes + 1)[1:].max(initial=0)) > k:
                return f"{most} rows have one value in the distinct column {column!r}"
        return "the rules and the steering together keep rows apart"


@dataclass(slots=True)
class Contents:
    """What the rules count of one cluster."""

    size: int
    values: set[int]
    #: The rows that hold each value of the uniform columns, as (column, code).
    uniform: Counter[tuple[int, int]]

    def fits(self, other: "Contents", max_size: float) -> bool:
        """Say whether the two may be one cluster."""
        both = self.uniform.keys() | other.uniform.keys()
        return (
            self.size + other.size <= max_size
            and self.values.isdisjoint(other.values)
            and len(dict(both)) == len(both)
        )

    def add(self, other: "Contents") -> None:
        """Take in a cluster that fits."""
        self.size += other.size
        self.values |= other.values
        self.uniform += other.uniform

    def remove(self, other: "Contents") -> None:
        """Undo ``add``."""
        self.size -= other.size
        self.values -= other.values
        self.uniform -= other.uniform


class ContentsByCluster(dict[int, Contents]):
    """The contents of each cluster, worked out when first asked for."""

    def __init__(self, rules: Rules, ids: Indices) -> None:
        width = len(rules.columns)
        values = np.where(rules.codes < 0, -1, rules.codes * width + np.arange(width))
        order = ids.argsort(kind="stable")
        self._values, self._uniform = values[order], rules.uniform.take(order).codes
        self._ends = np.r_[0, np.bincount(ids).cumsum()]

    def __missing__(self, cluster: int) -> Contents:
        rows = slice(self._ends[cluster], self._ends[cluster + 1])
        values, columns = self._values[rows], enumerate(self._uniform[:, rows].tolist())
        uniform = Counter((at, c) for at, codes in columns for c in codes if c >= 0)
        self[cluster] = Contents(
            len(values), set(values.ravel().tolist()) - {-1}, uniform
        )
        return self[cluster]


def _find_repeats(ids: Indices, codes: Indices) -> tuple[Indices, Indices]:
    """Return pairs of rows that share a cluster and a value."""
    order = np.lexsort((codes, ids))
    one, other = order[:-1], order[1:]
    same = (ids[one] == ids[other]) & (codes[one] == codes[other]) & (codes[one] >= 0)
    return one[same], other[same]


def _find_differences(ids: Indices, codes: Indices) -> tuple[Indices, Indices]:
    """Return pairs of rows that share a cluster and have unequal values."""
    order = np.lexsort((codes, ids))
    one, other = order[:-1], order[1:]
    found = (ids[one] == ids[other]) & (codes[one] != codes[other]) & (codes[one] >= 0)
    return one[found], other[found]
