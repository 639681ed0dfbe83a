"""What is known of a training set: its clusters, or verdicts on some of its pairs."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from sksupclust._input.arrays import check_lengths, depth
from sksupclust._input.labels import UNLABELLED, encode_label_sets, is_missing

# A vector of cluster codes, or a symmetric matrix of verdicts.
Target: TypeAlias = NDArray[np.signedinteger[Any]]
# 1 for the same cluster, 0 for different ones, UNLABELLED for unknown.
Verdicts: TypeAlias = NDArray[np.int8]


def read_targets(y: Any, kind: str) -> tuple[list[Target], bool]:
    """Return one target a set, and whether ``y`` was that of a single set."""
    if kind == "labels":
        return encode_label_sets(y)
    one_set = depth(y) <= 2
    matrices = [y] if one_set else y
    return [_read_verdicts(m, index) for index, m in enumerate(matrices)], one_set


def judge(target: Target, left: NDArray[Any], right: NDArray[Any]) -> Verdicts:
    """Return the verdicts on pairs of positions, which broadcast."""
    if target.ndim == 2:
        return target[left, right]
    one, other = target[left], target[right]
    known = (one != UNLABELLED) & (other != UNLABELLED) & (left != right)
    return np.where(known, one == other, UNLABELLED).astype(np.int8)


def labelled_rows(target: Target) -> NDArray[np.intp]:
    """Return the rows that have a label or a verdict."""
    known = target != UNLABELLED
    return np.flatnonzero(known.any(axis=1) if target.ndim == 2 else known)


def take_target(target: Target, rows: NDArray[np.intp]) -> Target:
    """Return the target of some of the rows, in that order."""
    return target[rows] if target.ndim == 1 else target[np.ix_(rows, rows)]


def agreement(target: Target, predicted: NDArray[np.intp]) -> float:
    """Return the adjusted Rand index, counted over the pairs with a verdict."""
    if target.ndim == 2:
        joined = predicted[:, None] == predicted
        counts = [
            target >= 0,
            target == 1,
            joined & (target >= 0),
            joined & (target == 1),
        ]
        total, true, found, both = (float(count.sum()) for count in counts)
    else:
        rows = labelled_rows(target)
        one, other = target[rows], predicted[rows]
        sizes = [
            np.unique(ids, return_counts=True)[1]
            for ids in (0 * one, one, other, one * len(target) + other)
        ]
        total, true, found, both = (float(size @ (size - 1)) for size in sizes)
    if true == found == both:
        return 1.0
    chance = true * found / total
    return (both - chance) / ((true + found) / 2 - chance)


def mean_agreement(
    targets: Sequence[Target], predicted: Sequence[Any], weights: ArrayLike | None
) -> float:
    """Average the agreement over the sets that have a verdict."""
    check_lengths(predicted, targets)
    judged = [index for index, target in enumerate(targets) if (target >= 0).any()]
    if not judged:
        raise ValueError("No set has a judged pair. Judge some to score them.")
    scores = [agreement(targets[index], predicted[index]) for index in judged]
    return float(
        np.average(
            scores, weights=None if weights is None else np.asarray(weights)[judged]
        )
    )


def _read_verdicts(given: Any, index: int) -> Verdicts:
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
    verdicts = np.full(matrix.shape, UNLABELLED, dtype=np.int8)
    verdicts[same | same.T], verdicts[different | different.T] = 1, 0
    np.fill_diagonal(verdicts, UNLABELLED)
    return verdicts
