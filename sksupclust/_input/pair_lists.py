"""Judgements on a few pairs of a set of any size, as rows ``(i, j, same)``."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices, Mask, components, rank_in_group
from sksupclust._columns.cells import is_missing, shorten
from sksupclust._input.frames import is_frame
from sksupclust._input.labels import UNLABELLED
from sksupclust._input.nesting import check_set_count, depth
from sksupclust._input.targets import Judgements, Pairs, Target


@dataclass(frozen=True)
class PairList(Target):
    """Each judged pair once, sorted, with the lower position first."""

    array: Indices  # (m, 3)
    n_rows: int

    @classmethod
    def of(cls, one: Indices, other: Indices, same: Any, n_rows: int) -> "PairList":
        """Sort pairs, and drop those with an end of -1. Of repeats, "same" wins."""
        left, right = np.minimum(one, other), np.maximum(one, other)
        rows = np.c_[left, right, same][(left >= 0) & (left < right)].astype(np.intp)
        rows = rows[np.lexsort((-rows[:, 2], rows[:, 1], rows[:, 0]))]
        return cls(rows[rank_in_group(rows[:, 0] * n_rows + rows[:, 1]) == 0], n_rows)

    def __len__(self) -> int:
        return self.n_rows

    def judge(self, left: Indices, right: Indices) -> Judgements:
        asked = np.minimum(left, right) * self.n_rows + np.maximum(left, right)
        at = self._keys.searchsorted(asked)
        answers = np.append(self.array[:, 2], UNLABELLED)[at]
        return np.where(self._keys[at] == asked, answers, UNLABELLED).astype(np.int8)

    def labelled_rows(self) -> Indices:
        return np.unique(self.array[:, :2])

    def listed_pairs(self) -> Pairs:
        return self.array[:, 0], self.array[:, 1]

    def take(self, rows: Indices) -> "PairList":
        position = np.full(self.n_rows, -1)
        position[rows] = np.arange(len(rows))
        return self._move(position, len(rows))

    def merge_copies(self, element: Indices, twice: Mask) -> tuple[Indices, Target]:
        left, right = self.listed_pairs()
        second = right[(element[left] == element[right]) & (element[left] >= 0)]
        second = second[twice[element[second]]]
        counts = np.ones(len(twice), dtype=np.intp)
        counts[element[second]] = 2
        position = np.append(counts.cumsum() - counts, -1)[element]
        position[second] += 1
        return np.arange(len(twice)).repeat(counts), self._move(position, counts.sum())

    def groups(self) -> Indices:
        joined = components(self.n_rows, *self.array[self.array[:, 2] == 1, :2].T)
        groups, rows = np.full(self.n_rows, UNLABELLED), self.labelled_rows()
        groups[rows] = joined[rows]
        return groups

    def count_pairs(self) -> tuple[int, int]:
        return len(self.array), int(self.array[:, 2].sum())

    def pairs(self, chosen: Indices, *, together: bool = False) -> Pairs:
        left, right, _ = self.array[self.array[:, 2] >= together][chosen].T
        return left, right

    def count_agreements(self, predicted: Indices) -> Floats:
        left, right, same = self.array.T
        joined = predicted[left] == predicted[right]
        kinds = np.ones(len(same)), same, joined, same * joined
        return np.array([np.bincount(left, kind, self.n_rows) for kind in kinds])

    def for_loss(self) -> Judgements:
        """Return a matrix, which only the small sets that networks train on need."""
        rows = np.arange(self.n_rows)
        return self.judge(rows[:, None], rows)

    @cached_property
    def _keys(self) -> Indices:
        left, right = self.listed_pairs()
        return np.append(left * self.n_rows + right, self.n_rows**2)

    def _move(self, position: Indices, n_rows: int) -> "PairList":
        left, right, same = self.array.T
        return PairList.of(position[left], position[right], same, int(n_rows))


def is_one_pair_list(y: Any) -> bool:
    """Tell the pair list of one set from a sequence of them."""
    return depth(y) <= 2


def read_pair_lists(y: Any, sizes: Sequence[int]) -> list[Target]:
    """Check the pair list of each set, which has the given number of rows."""
    lists = [y] if is_one_pair_list(y) else list(y)
    check_set_count(len(sizes), len(lists))
    return list(map(_read_pair_list, lists, sizes, range(len(sizes))))


def _read_pair_list(given: Any, n: int, index: int) -> PairList:
    name, rows = f"The pair list of set {index}", _as_numbers(given)
    if rows is None:
        raise ValueError(
            f"With target='pair_list', the label of set {index} must be numbers of "
            f"shape (n_pairs, 3), each row (i, j, same); got {shorten(given)}."
        )
    ends, same = rows[:, :2], rows[:, 2]
    for i, j in ends[~((ends % 1 == 0) & (ends >= 0) & (ends < n)).all(axis=1)][:1]:
        raise ValueError(
            f"{name} holds the pair ({i:g}, {j:g}), but there are {n} rows. Use "
            f"positions from 0 to {n - 1}, not index labels."
        )
    for i, j, value in rows[~np.isin(same, (0, 1)) & ~np.isnan(same)][:1]:
        raise ValueError(
            f"{name} holds {value:g} for the pair ({i:g}, {j:g}). Use 1 for the same "
            "cluster, 0 for different ones, and NaN for unknown."
        )
    left, right, same = rows[~np.isnan(same)].astype(np.intp).T
    pairs = PairList.of(left, right, same, n)
    wrong = (same == 0) & (pairs.judge(left, right) != 0)
    for i, j in np.c_[left, right][wrong][:1]:
        raise ValueError(
            f"{name} parts ({i}, {j}), which it also joins, or which is one row. "
            "Remove one of these judgements."
        )
    return pairs


def _as_numbers(given: Any) -> NDArray[np.float64] | None:
    rows = np.asarray(given) if is_frame(given) else np.asarray(given, dtype=object)
    if rows.ndim and not len(rows):
        return np.empty((0, 3))
    if rows.ndim != 2 or rows.shape[1] != 3:
        return None
    cells = np.array([np.nan if is_missing(cell) else cell for cell in rows.flat])
    return cells.astype(float).reshape(-1, 3) if cells.dtype.kind in "biuf" else None
