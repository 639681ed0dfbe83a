"""A model's rules for every cluster: its size, and columns whose values must differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Indices, Mask


class Rules(NamedTuple):
    """The rules for one set. They hold a code per row, never the pairs it implies."""

    columns: Sequence[Any]
    codes: Indices  # (n, len(columns)), with -1 for a missing value
    min_size: int = 1
    max_size: float = inf

    @property
    def limit_merges(self) -> bool:
        """Whether some rows may not share a cluster."""
        return bool(self.columns) or self.max_size < len(self.codes)

    def take(self, rows: Indices) -> "Rules":
        """Return the rules for some of the rows, in that order."""
        return self._replace(codes=self.codes[rows])

    def find_broken(self, ids: Indices) -> Mask:
        """Mark the clusters that are too large, or that repeat a value."""
        broken = np.bincount(ids) > self.max_size
        for codes in self.codes.T:
            broken[ids[_find_repeats(ids, codes)[0]]] = True
        return broken

    def check_groups(self, group: Indices, name: str) -> None:
        """Refuse must-links and known ids that no cluster could honour."""
        cause = f"must_link or known for {name} joins"
        sizes = np.bincount(group, minlength=1)
        if sizes.max() > self.max_size:
            raise ValueError(
                f"{cause} {sizes.max()} rows, row {(group == sizes.argmax()).argmax()} "
                f"among them, but max_cluster_size={self.max_size}. Raise that, or "
                "join fewer rows."
            )
        for column, codes in zip(self.columns, self.codes.T, strict=True):
            for i, j in np.column_stack(_find_repeats(group, codes))[:1]:
                raise ValueError(
                    f"{cause} rows {i} and {j}, which have the same value in the "
                    f"distinct column {column!r}. Part them, or change distinct."
                )

    def explain_count(self, k: int, rows: Indices) -> str:
        """Say why ``k`` clusters may be too few for these rows."""
        if k * self.max_size < len(rows):
            return f"max_cluster_size={self.max_size} cannot hold {len(rows)} rows"
        for column, codes in zip(self.columns, self.codes[rows].T, strict=True):
            if (most := np.bincount(codes + 1)[1:].max(initial=0)) > k:
                return f"{most} rows have one value in the distinct column {column!r}"
        return "distinct, max_cluster_size and the steering together keep rows apart"


@dataclass(slots=True)
class Contents:
    """What the rules count of one cluster."""

    size: int
    values: set[int]

    def fits(self, other: "Contents", max_size: float) -> bool:
        """Say whether the two may be one cluster."""
        return self.size + other.size <= max_size and self.values.isdisjoint(
            other.values
        )

    def add(self, other: "Contents") -> None:
        """Take in a cluster that fits."""
        self.size += other.size
        self.values |= other.values

    def remove(self, other: "Contents") -> None:
        """Undo ``add``."""
        self.size -= other.size
        self.values -= other.values


class ContentsByCluster(dict[int, Contents]):
    """The contents of each cluster, worked out when first asked for."""

    def __init__(self, rules: Rules, ids: Indices) -> None:
        width = len(rules.columns)
        values = np.where(rules.codes < 0, -1, rules.codes * width + np.arange(width))
        self._values = values[ids.argsort(kind="stable")]
        self._ends = np.r_[0, np.bincount(ids).cumsum()]

    def __missing__(self, cluster: int) -> Contents:
        values = self._values[self._ends[cluster] : self._ends[cluster + 1]]
        self[cluster] = Contents(len(values), set(values.ravel().tolist()) - {-1})
        return self[cluster]


def _find_repeats(ids: Indices, codes: Indices) -> tuple[Indices, Indices]:
    """Return pairs of rows that share a cluster and a value."""
    order = np.lexsort((codes, ids))
    one, other = order[:-1], order[1:]
    same = (ids[one] == ids[other]) & (codes[one] == codes[other]) & (codes[one] >= 0)
    return one[same], other[same]
