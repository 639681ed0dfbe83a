"""What all assigners share: checking their input, and applying the constraints."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator

from sksupclust._arrays import Indices
from sksupclust._params import Allowed, check_params
from sksupclust.assign._constraints import Constraints, read_constraints
from sksupclust.assign._copies import Copies, no_copies
from sksupclust.assign._edge_scores import EdgeScores, average_directions
from sksupclust.assign._repair import repair
from sksupclust.assign._scores import MatrixScores, PairScores, Probabilities

Partition = Callable[[PairScores, Sequence[int | None]], list[Indices]]

_ROUNDING = 1e-6


class Assigner(BaseEstimator, ABC):
    """Base of the assigners. A subclass writes ``_partition``."""

    _allowed: ClassVar[Mapping[str, Allowed]]
    # Comparing with a threshold needs all the digits that the user gave.
    _precision: ClassVar[type[np.floating[Any]]] = np.float64

    def assign(
        self,
        P: ArrayLike,
        *,
        n_clusters: int | tuple[int, int] | None = None,
        must_link: ArrayLike | None = None,
        cannot_link: ArrayLike | None = None,
    ) -> Indices:
        """Cluster one set, given the probability that each pair belongs together.

        Parameters
        ----------
        P : array-like or sparse matrix of shape (n_elements, n_elements)
            Same-cluster probabilities. ``P[i, j]`` and ``P[j, i]`` are averaged, and
            the diagonal is taken to be 1. A pair that a sparse matrix does not store
            is unscored, not zero.
        n_clusters : int or (int, int), default=None
            Return exactly this many clusters, from 1 to ``n_elements``, or a number
            in this range, ends included. By default the number is inferred.
        must_link : array-like of shape (n_pairs, 2), default=None
            Pairs of row positions that must share a cluster.
        cannot_link : array-like of shape (n_pairs, 2), default=None
            Pairs of row positions that must not.

        Returns
        -------
        ndarray of shape (n_elements,)
            Labels ``0..k-1``, in order of first appearance.
        """
        self._check_params()
        scores = read_scores(P, self._precision)
        (n,) = scores.sizes
        constraints = read_constraints(
            n, "P", n_clusters=n_clusters, must_link=must_link, cannot_link=cannot_link
        )
        if not n:
            return np.empty(0, dtype=np.intp)
        return apply_constraints(
            self._partition, scores, [constraints], [no_copies(n)]
        )[0]

    def _check_params(self) -> None:
        check_params(self, self._allowed)

    @abstractmethod
    def _partition(
        self, scores: PairScores, counts: Sequence[int | None]
    ) -> list[Indices]:
        """Return cluster ids, in any numbering, for each set of a batch.

        ``counts`` gives the number of clusters wanted in each. An assigner that
        misses it is corrected afterwards.
        """


def assign_labels(
    assigner: Any,
    scores: PairScores,
    constraints: Sequence[Constraints | None],
    copies: Sequence[Copies],
) -> list[Indices]:
    """Label the rows of a batch with one of our assigners, or with a user's own."""

    def by_matrices(scores: PairScores, _: Any) -> list[Indices]:
        return [np.asarray(assigner.assign(P)) for P in scores.matrices()]

    ours = getattr(type(assigner), "assign", None) is Assigner.assign
    partition = assigner._partition if ours else by_matrices
    threshold = getattr(assigner, "threshold", 0.5) if ours else 0.5
    return apply_constraints(partition, scores, constraints, copies, threshold)


def apply_constraints(
    partition: Partition,
    scores: PairScores,
    constraints: Sequence[Constraints | None],
    copies: Sequence[Copies],
    threshold: float = 0.5,
) -> list[Indices]:
    """Partition the scored elements, then label every row and meet the constraints.

    Copies with gaps share a cluster if their probability is above ``threshold``.
    """
    found: list[Any] = [None] * len(copies)
    counts = [_count_to_ask(asked, None) for asked in constraints]
    waiting = list(range(len(copies)))
    while waiting:  # a second time for the sets whose count was outside its range
        of_elements = list(map(Copies.count_for_elements, copies, counts))
        partitions, again = partition(scores, of_elements), []
        for at in waiting:
            found[at] = copies[at].expand(partitions[at], threshold, counts[at])
            if counts[at] is None:
                counts[at] = _count_to_ask(constraints[at], found[at][0].max() + 1)
                again += [] if counts[at] is None else [at]
        waiting = again
    labels = []
    for index, (asked, rows) in enumerate(zip(constraints, copies, strict=True)):
        ids, first_copy = found[index]
        if asked is not None:
            ties = partial(rows.ties, partial(scores.ties, index))
            ids = asked.name_clusters(*repair(ids, asked, ties, first_copy, threshold))
        labels.append(ids)
    return labels


def _count_to_ask(asked: Constraints | None, inferred: int | None) -> int | None:
    """Return the number of clusters to ask an assigner for, if any."""
    # An assigner would spend its count on clusters that then turn out to be noise.
    if asked is None or asked.n_clusters is None or asked.min_size > 1:
        return None
    low, high = asked.n_clusters
    if inferred is None:
        return low if low == high else None
    return None if low <= inferred <= high else min(max(inferred, low), high)


def read_scores(P: Any, precision: type[np.floating[Any]]) -> PairScores:
    """Check a user's matrix of one set, and make it symmetric."""
    matrix = sparse.coo_array(P, copy=True) if sparse.issparse(P) else np.asarray(P)
    if matrix.dtype != np.float32:
        matrix = matrix.astype(precision, copy=False)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"P has shape {matrix.shape}. Pass the square matrix of one set."
        )
    if isinstance(matrix, np.ndarray):
        matrix = _check_range(matrix)
        matrix = matrix + matrix.T
        matrix *= 0.5
        np.fill_diagonal(matrix, 1)
        return MatrixScores([matrix])
    matrix.sum_duplicates()
    off = matrix.row != matrix.col
    entries = _check_range(matrix.data)[off], (matrix.row[off], matrix.col[off])
    return EdgeScores([average_directions(sparse.csr_array(entries, matrix.shape))])


def _check_range(values: Probabilities) -> Probabilities:
    low, high = values.min(initial=1), values.max(initial=0)
    if not (low >= -_ROUNDING and high <= 1 + _ROUNDING):
        raise ValueError(
            f"P holds values from {low} to {high}. Pass probabilities in [0, 1], "
            "with no NaN; logits need a sigmoid first."
        )
    return values.clip(0, 1) if low < 0 or high > 1 else values
