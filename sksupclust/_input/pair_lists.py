"""Read ``y``. Judgements on pairs, in a matrix too, become rows ``(i, j, same)``."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sksupclust._arrays import Floats, Indices, Mask, components, rank_in_group
from sksupclust._columns.cells import shorten
from sksupclust._columns.gaps import is_missing
from sksupclust._input.frames import count_rows, is_frame
from sksupclust._input.labels import UNLABELLED, read_label_sets
from sksupclust._input.nesting import (
    check_indexes,
    check_set_count,
    depth,
    holds_one_set,
    list_sets,
)
from sksupclust._input.targets import ClusterLabels, Judgements, Pairs, Target
from sksupclust._subjects import name_set


@dataclass(frozen=True)
class PairList(Target):
    """Each judged pair once, sorted, with the lower position first."""

    array: Indices  # (m, 3)
    n_rows: int
    #: A matrix may judge every pair, so a scorer of few pairs need not score them all.
    from_matrix: bool = False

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
        asked = np.minimum(left, right, dtype=np.int64) * self.n_rows
        asked += np.maximum(left, right)
        at = self._keys.searchsorted(asked)
        answers = np.append(self.array[:, 2], UNLABELLED)[at]
        return np.where(self._keys[at] == asked, answers, UNLABELLED).astype(np.int8)

    def labelled_rows(self) -> Indices:
        return np.unique(self.array[:, :2])

    def listed_pairs(self) -> Pairs | None:
        return None if self.from_matrix else (self.array[:, 0], self.array[:, 1])

    def take(self, rows: Indices) -> "PairList":
        position = np.full(self.n_rows, -1)
        position[rows] = np.arange(len(rows))
        return self._move(position, len(rows))

    def merge_copies(self, element: Indices, twice: Mask) -> tuple[Indices, Target]:
        left, right, _ = self.array.T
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
        left, right, same = self.array.T
        matrix = np.full((self.n_rows, self.n_rows), UNLABELLED, dtype=np.int8)
        matrix[left, right] = matrix[right, left] = same
        return matrix

    @cached_property
    def _keys(self) -> Indices:
        left, right, _ = self.array.T
        return np.append(left * self.n_rows + right, self.n_rows**2)

    def _move(self, position: Indices, n_rows: int) -> "PairList":
        left, right, same = self.array.T
        moved = PairList.of(position[left], position[right], same, int(n_rows))
        return replace(moved, from_matrix=self.from_matrix)


def read_labelled_sets(
    X: Any, y: Any, kind: str, owner: str
) -> tuple[list[Any], Sequence[Target], bool]:
    """Return the sets, their targets of this ``kind``, and whether ``X`` is one set."""
    if y is None:
        raise ValueError(
            f"{owner} requires y to be passed, but the target y is None. Pass the true "
            "cluster of each element."
        )
    if kind == "labels":
        labels, one_set = read_label_sets(y)
        sets = list_sets(X, one_set=one_set)
        check_indexes(sets, y, "y", one_set=one_set)
        return sets, list(map(ClusterLabels.of, labels)), one_set
    one_set = depth(y) <= 2
    sets, given = list_sets(X, one_set=one_set), [y] if one_set else list(y)
    if kind == "pairs":
        return sets, list(map(_read_matrix, given, count())), one_set
    check_set_count(len(sets), len(given))
    targets = map(_read_pair_list, given, map(count_rows, sets), count())
    return sets, list(targets), one_set


def read_unlabelled_sets(X: Any) -> tuple[list[Any], Sequence[Target], bool]:
    """Do the same with no ``y``, so that ``X`` alone says whether it is one set."""
    one_set = holds_one_set(X, 1)
    sets = list_sets(X, one_set=one_set)
    return sets, [ClusterLabels.blank(count_rows(data)) for data in sets], one_set


def _read_matrix(given: Any, index: int) -> PairList:
    matrix = np.asarray(None if sparse.issparse(given) else given)
    if np.ma.isMaskedArray(given):
        matrix = np.ma.filled(given.astype(float), np.nan)
    if matrix.shape == (0,):
        matrix = matrix.reshape(0, 0)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"With target='pairs', the label of {name_set(index)} must be a dense n x "
            f"n matrix; got shape {np.shape(given)}. For label vectors, use "
            "target='labels'."
        )
    if matrix.dtype == object:
        missing = np.vectorize(is_missing, otypes=[bool])(matrix)
        matrix = np.where(missing, np.nan, matrix)
    same, different = matrix == 1, matrix == 0
    for i, j in np.argwhere(~same & ~different & (matrix == matrix))[:1]:
        raise ValueError(
            f"The label of {name_set(index)} holds {matrix[i, j]} at ({i}, {j}). Use 1 "
            "for the same cluster, 0 for different ones, and NaN for unknown."
        )
    for i, j in np.argwhere(same & different.T)[:1]:
        raise ValueError(
            f"The label of {name_set(index)} holds 1 at ({i}, {j}) but 0 at ({j}, "
            f"{i}). Make them agree, or set one to NaN."
        )
    same, different = same | same.T, different | different.T
    left, right = np.triu(same | different, 1).nonzero()
    return PairList(
        np.c_[left, right, same[left, right]], len(matrix), from_matrix=True
    )


def _read_pair_list(given: Any, n: int, index: int) -> PairList:
    name, rows = f"The pair list of {name_set(index)}", _as_numbers(given)
    if rows is None:
        raise ValueError(
            f"With target='pair_list', the label of {name_set(index)} must be numbers "
            f"of shape (n_pairs, 3), each row (i, j, same); got {shorten(given)}."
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
