"""What is known of a training set: its clusters, or judgements on some of its pairs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sksupclust._arrays import Floats, Indices, Mask, rank_in_group
from sksupclust._input.labels import UNLABELLED, Codes, Labels
from sksupclust._input.nesting import check_lengths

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
    #: The rows that are labelled -1, if there are any. Each is a cluster of its own.
    noise: Mask | None = None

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

    @abstractmethod
    def for_loss(self) -> NDArray[Any]:
        """Return the array that a network's loss reads."""

    def agreement(self, predicted: Indices) -> float:
        """Return the adjusted Rand index, counted over the judged pairs."""
        return adjusted_rand(self.count_agreements(predicted).sum(axis=1))


@dataclass(frozen=True)
class ClusterLabels(Target):
    """A cluster code for each row, which stands for ``weights`` copies."""

    array: Codes
    weights: Floats | None = None
    counted: Mask | None = None
    noise: Mask | None = None

    @classmethod
    def of(cls, labels: Labels) -> "ClusterLabels":
        """Return the target of a set with these labels."""
        return cls(labels.codes, noise=labels.noise if labels.noise.any() else None)

    @classmethod
    def blank(cls, n_rows: int) -> "ClusterLabels":
        """Return the target of a set with no labels."""
        return cls(np.full(n_rows, UNLABELLED))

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
        noise = None if self.noise is None else self.noise[rows]
        return ClusterLabels(self.array[rows], weights, noise=noise)

    def with_noise_apart(self) -> "ClusterLabels":
        """Return the target in which even copies of a row of noise are apart."""
        if self.noise is None:
            return self
        fresh = self.array.max() + self.noise.cumsum()
        return replace(self, array=np.where(self.noise, fresh, self.array))

    def with_noise_as_one(self) -> "ClusterLabels":
        """Return the target in which all of the noise is one cluster."""
        if self.noise is None:
            return self
        return replace(self, array=Labels(self.array, self.noise).with_noise_as_one())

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
        target = replace(self.take(rows[kept[few]]), weights=weights[few] * 1.0)
        return element[kept[few]], target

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
