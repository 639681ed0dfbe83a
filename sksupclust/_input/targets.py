"""What is known of a training set: its clusters, or judgements on some of its pairs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from sksupclust._arrays import Floats, Indices, Mask, components, rank_in_group
from sksupclust._columns.cells import is_missing
from sksupclust._input.labels import UNLABELLED, Codes, encode_label_sets
from sksupclust._input.nesting import check_lengths, depth

#: 1 for the same cluster, 0 for different ones, UNLABELLED for unknown.
Judgements: TypeAlias = NDArray[np.int8]
Pairs: TypeAlias = tuple[Indices, Indices]

_MOST_LABELS_PER_ROW = 4


class Target(ABC):
    """The known grouping of one set."""

    array: NDArray[Any]
    #: Each row's cluster, if whole clusters are known.
    clusters: Codes | None = None
    #: The rows that scores count, if the others were trained on.
    counted: Mask | None = None

    def __len__(self) -> int:
        return len(self.array)

    @abstractmethod
    def judge(self, left: Indices, right: Indices) -> Judgements:
        """Return the judgements on pairs of positions, which broadcast."""

    @abstractmethod
    def labelled_rows(self) -> Indices:
        """Return the rows that have a label or a judgement."""

    @abstractmethod
    def take(self, rows: Indices) -> "Target":
        """Return the target of some of the rows, in that order."""

    @abstractmethod
    def merge_copies(self, element: Indices, twice: Mask) -> tuple[Indices, "Target"]:
        """Return the elements to train on, and their target.

        ``element`` maps each row to its element, or to -1 if it is blank. The
        elements marked ``twice`` keep two copies, from which a model learns whether
        such copies belong together.
        """

    @abstractmethod
    def groups(self) -> Indices:
        """Label the rows by what is known to be together; -1 for unlabelled ones."""

    @abstractmethod
    def count_pairs(self) -> tuple[int, int]:
        """Return the number of judged pairs, and of those that are together."""

    @abstractmethod
    def pairs(self, chosen: Indices, *, together: bool = False) -> Pairs:
        """Return some of the judged pairs, or of those together, by their numbers."""

    @abstractmethod
    def count_agreements(self, predicted: Indices) -> Floats:
        """Count each row's pairs: judged, together, joined, and rightly joined."""

    def listed_pairs(self) -> Pairs | None:
        """Return the judged pairs, sorted, if they came as a list."""
        return None

    def for_loss(self) -> NDArray[Any]:
        """Return the array that a network's loss reads."""
        return self.array

    def agreement(self, predicted: Indices) -> float:
        """Return the adjusted Rand index, counted over the judged pairs."""
        return adjusted_rand(self.count_agreements(predicted).sum(axis=1))


@dataclass(frozen=True)
class ClusterLabels(Target):
    """A cluster code for each row, which stands for ``weights`` copies."""

    array: Codes
    weights: Floats | None = None
    counted: Mask | None = None

    @property
    def clusters(self) -> Codes:  # type: ignore[override]
        return self.array

    def judge(self, left: Indices, right: Indices) -> Judgements:
        one, other = self.array[left], self.array[right]
        known = (one != UNLABELLED) & (other != UNLABELLED) & (left != right)
        return np.where(known, one == other, UNLABELLED).astype(np.int8)

    def labelled_rows(self) -> Indices:
        return np.flatnonzero(self.array != UNLABELLED)

    def take(self, rows: Indices) -> "ClusterLabels":
        weights = None if self.weights is None else self.weights[rows]
        return ClusterLabels(self.array[rows], weights)

    def merge_copies(self, element: Indices, twice: Mask) -> tuple[Indices, Target]:
        rows = np.flatnonzero(element >= 0)
        rows = rows[np.lexsort((-self.array[rows], element[rows]))]
        element, codes = element[rows], self.array[rows]
        # An unlabelled copy of a labelled row says nothing.
        copy = rank_in_group(element * (len(self) + 1) + codes + 1)
        first = (codes != UNLABELLED) | (rank_in_group(element) == copy)
        kept = np.flatnonzero(first & (copy <= twice[element]))
        weights = np.bincount(kept.searchsorted(first.nonzero()[0], "right") - 1)
        few = rank_in_group(element[kept]) < _MOST_LABELS_PER_ROW
        return element[kept[few]], ClusterLabels(codes[kept[few]], weights[few] * 1.0)

    def for_loss(self) -> Codes:
        if self.array.max() < len(self):
            return self.array
        dense = np.unique(self.array, return_inverse=True)[1]  # a loss indexes by code
        return np.where(self.array == UNLABELLED, UNLABELLED, dense)

    def groups(self) -> Indices:
        return self.array

    def count_pairs(self) -> tuple[int, int]:
        sizes = np.bincount(self.array + 1)[1:]
        n = int(sizes.sum())
        return n * (n - 1) // 2, int(sizes @ (sizes - 1)) // 2

    def pairs(self, chosen: Indices, *, together: bool = False) -> Pairs:
        # Each row is paired with those before it, so no pair need be listed.
        rows = self.labelled_rows()
        before = np.arange(len(rows))
        if together:
            rows = rows[self.array[rows].argsort(kind="stable")]
            before = rank_in_group(self.array[rows])
        ends = before.cumsum()
        right = ends.searchsorted(chosen, side="right")
        return rows[right - (ends[right] - chosen)], rows[right]

    def count_agreements(self, predicted: Indices) -> Floats:
        weights = (self.array != UNLABELLED) * (
            1.0 if self.weights is None else self.weights
        )
        true = self.array + 1
        both = np.unique(true * (predicted.max() + 1) + predicted, return_inverse=True)[
            1
        ]
        others = [
            np.bincount(ids, weights)[ids] - 1
            for ids in (0 * true, true, predicted, both)
        ]
        return np.array(others) * (
            weights if self.counted is None else weights * self.counted
        )


@dataclass(frozen=True)
class PairMatrix(Target):
    """A symmetric matrix of judgements."""

    array: Judgements

    def judge(self, left: Indices, right: Indices) -> Judgements:
        return self.array[left, right]

    def labelled_rows(self) -> Indices:
        return np.flatnonzero((self.array != UNLABELLED).any(axis=1))

    def take(self, rows: Indices) -> "PairMatrix":
        return PairMatrix(self.array[np.ix_(rows, rows)])

    def merge_copies(self, element: Indices, twice: Mask) -> tuple[Indices, Target]:
        rows = np.flatnonzero(element >= 0)
        rows = rows[element[rows].argsort(kind="stable")]
        element, matrix = element[rows], self.take(rows).array
        starts = np.flatnonzero(rank_in_group(element) <= twice[element])
        for axis in (0, 1):
            matrix = np.maximum.reduceat(matrix, starts, axis=axis)
        np.fill_diagonal(matrix, UNLABELLED)
        return element[starts], PairMatrix(matrix)

    def groups(self) -> Indices:
        joined = components(len(self), *np.nonzero(self.array == 1))
        return np.where((self.array != UNLABELLED).any(axis=1), joined, UNLABELLED)

    def count_pairs(self) -> tuple[int, int]:
        return int((self.array >= 0).sum()) // 2, int((self.array == 1).sum()) // 2

    def pairs(self, chosen: Indices, *, together: bool = False) -> Pairs:
        left, right = np.triu(self.array >= together).nonzero()
        return left[chosen], right[chosen]

    def count_agreements(self, predicted: Indices) -> Floats:
        judged, together = self.array >= 0, self.array == 1
        joined = predicted[:, None] == predicted
        pairs = judged, together, joined & judged, joined & together
        return np.array([some.sum(axis=1) for some in pairs], dtype=np.float64)


def read_targets(y: Any, kind: str) -> tuple[list[Target], bool]:
    """Read labels or matrices; say too whether ``y`` was that of a single set."""
    if kind == "labels":
        codes, one_set = encode_label_sets(y)
        return list(map(ClusterLabels, codes)), one_set
    one_set = depth(y) <= 2
    matrices = enumerate([y] if one_set else y)
    return [PairMatrix(_read_matrix(m, index)) for index, m in matrices], one_set


def adjusted_rand(counts: Floats) -> float:
    """Return the adjusted Rand index, from the totals of ``count_agreements``."""
    total, true, found, both = counts.tolist()
    if true == found == both:
        return 1.0
    chance = true * found / total
    return (both - chance) / ((true + found) / 2 - chance)


def mean_agreement(
    targets: Sequence[Target], predicted: Sequence[Any], weights: ArrayLike | None
) -> float:
    """Average the agreement over the sets that have a judgement."""
    check_lengths(predicted, targets)
    judged = [index for index, target in enumerate(targets) if target.count_pairs()[0]]
    if not judged:
        raise ValueError("No set has a judged pair. Judge some to score them.")
    scores = [targets[index].agreement(predicted[index]) for index in judged]
    return float(
        np.average(
            scores, weights=None if weights is None else np.asarray(weights)[judged]
        )
    )


def _read_matrix(given: Any, index: int) -> Judgements:
    matrix = np.asarray(None if sparse.issparse(given) else given)
    if np.ma.isMaskedArray(given):
        matrix = np.ma.filled(given.astype(float), np.nan)
    if matrix.shape == (0,):
        matrix = matrix.reshape(0, 0)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"With target='pairs', the label of set {index} must be a dense n x n "
            f"matrix; got shape {np.shape(given)}. For label vectors, use "
            "target='labels'."
        )
    if matrix.dtype == object:
        missing = np.vectorize(is_missing, otypes=[bool])(matrix)
        matrix = np.where(missing, np.nan, matrix)
    same, different = matrix == 1, matrix == 0
    for i, j in np.argwhere(~same & ~different & (matrix == matrix))[:1]:
        raise ValueError(
            f"The label of set {index} holds {matrix[i, j]} at ({i}, {j}). Use 1 for "
            "the same cluster, 0 for different ones, and NaN for unknown."
        )
    for i, j in np.argwhere(same & different.T)[:1]:
        raise ValueError(
            f"The label of set {index} holds 1 at ({i}, {j}) but 0 at ({j}, {i}). "
            "Make them agree, or set one to NaN."
        )
    judgements = np.full(matrix.shape, UNLABELLED, dtype=np.int8)
    judgements[same | same.T], judgements[different | different.T] = 1, 0
    np.fill_diagonal(judgements, UNLABELLED)
    return judgements
