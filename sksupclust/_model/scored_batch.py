"""Score a batch of sets, each distinct row once, and answer for all of their rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sksupclust._arrays import Floats, Indices, part_noise, renumber, unique_pairs
from sksupclust._input.read_set import ReadSet
from sksupclust._input.targets import Pairs
from sksupclust._scorer import PairScorer
from sksupclust.assign._base import assign_labels
from sksupclust.assign._confidence import confidence
from sksupclust.assign._constraints import Constraints
from sksupclust.assign._copies import Copies
from sksupclust.assign._edge_scores import LEAST_PROBABILITY
from sksupclust.assign._known import UNKNOWN
from sksupclust.assign._scores import PairScores

# Copies are judged among a few others, since a network reads each pair in context.
_COPIES_PER_DENSE_SET, _COPY_CONTEXT = 25, 4


class ScoredBatch(NamedTuple):
    """Some sets, with their pair scores. Answers are in the user's row order."""

    sets: list[ReadSet]
    scores: PairScores
    copies: list[Copies]  # with the rows in canonical order
    orders: list[Indices]  # the user's row at each of those positions
    constraints: list[Constraints | None]  # on the rows in canonical order

    def labels(self, assigner: Any) -> list[Indices]:
        """Cluster each set."""
        # Numbered before the order is restored, so that shuffling changes no label.
        return self._restore(
            assign_labels(assigner, self.scores, self.constraints, self.copies)
        )

    def confidences(self, assigner: Any) -> list[Floats]:
        """Rate the cluster of each row."""
        return self.rate(self.labels(assigner))

    def rate(self, partitions: Sequence[Indices]) -> list[Floats]:
        """Rate each row's cluster in any partition of each set."""
        ratings = []
        for at, (labels, order) in enumerate(zip(partitions, self.orders, strict=True)):
            ids, asked = renumber(part_noise(labels[order])), self.constraints[at]
            ties = self.copies[at].ties(partial(self.scores.ties, at), ids)
            is_known = False if asked is None else asked.known != UNKNOWN
            ratings.append(np.where(is_known, 1, confidence(ids, ties)))
        return self._restore(ratings)

    def affinities(self) -> list[Any]:
        """Return each set's matrix."""
        parts = zip(self.scores.affinities(), self.copies, self.orders, strict=True)
        return [
            copies.matrix(matrix, order.argsort()) for matrix, copies, order in parts
        ]

    def _restore(self, values: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        return [
            of_rows[order.argsort()]
            for of_rows, order in zip(values, self.orders, strict=True)
        ]


def score_batch(
    scorer: PairScorer,
    device: Any,
    sets: list[ReadSet],
    constraints: list[Constraints | None],
    focus: Pairs | None,
) -> ScoredBatch:
    """Score sets that have rows. With ``focus``, only those pairs of rows matter."""
    traits = scorer.traits
    sets = [_without_zero_rows(read, traits.zero_is_blank_in) for read in sets]
    sets = list(map(_mark_known, sets, constraints))
    if focus is not None and not traits.is_sparse:
        sets = [_require(read, focus) for read in sets]
    scores = scorer.score(sets, device)
    for index, read in enumerate(sets):
        if read.known is not None and (edges := scores.edges(index)) is not None:
            _decide_by_known_ids(edges, read)
    return make_batch(scorer, device, sets, scores, constraints)


def make_batch(
    scorer: PairScorer,
    device: Any,
    sets: list[ReadSet],
    scores: PairScores,
    constraints: list[Constraints | None],
) -> ScoredBatch:
    """Put sets beside their scores. The scorer judges only the copies of a row."""
    found = [find_copies(scorer, device, read) for read in sets]
    copies, orders = map(list, zip(*found, strict=True))
    asked = [
        None if one is None else one.reorder(order)
        for one, order in zip(constraints, orders, strict=True)
    ]
    return ScoredBatch(sets, scores, copies, orders, asked)


def _without_zero_rows(read: ReadSet, blank_in: tuple[type, ...]) -> ReadSet:
    if not isinstance(read.source.numbers, blank_in):
        return read
    return read.without(np.asarray(abs(read.numbers).sum(axis=1) == 0))


def _decide_by_known_ids(edges: sparse.csr_array, read: ReadSet) -> None:
    """Overwrite the score of each edge between two elements with known ids."""
    rows = np.arange(len(read), dtype=np.int32).repeat(np.diff(edges.indptr))
    decided, same = read.judge_known(rows, edges.indices)
    edges.data[decided] = np.maximum(same[decided], LEAST_PROBABILITY)


def _require(read: ReadSet, pairs: Pairs) -> ReadSet:
    left, right = (read.elements_of(rows).clip(min=0) for rows in pairs)
    return replace(read, required=unique_pairs(left, right, len(read)))


def _mark_known(read: ReadSet, asked: Constraints | None) -> ReadSet:
    """Tell the scorer the ids of the elements whose every copy has the same one."""
    if asked is None or not asked.names or read.element is None:
        return read
    rows = np.flatnonzero(read.element >= 0)
    known = asked.known[read.rows]
    known[read.element[rows[asked.known[rows] != known[read.element[rows]]]]] = UNKNOWN
    return replace(read, known=known)


def find_copies(
    scorer: PairScorer, device: Any, read: ReadSet
) -> tuple[Copies, Indices]:
    """Judge a set's copies; return too the order that sorts its rows by element."""
    assert read.element is not None
    order = read.element.argsort(kind="stable")
    element = read.element[order].astype(np.intp)
    counts = np.bincount(element + 1, minlength=len(read) + 1)[1:]
    together = np.ones(len(read))
    is_new = True if read.known is None else read.known == UNKNOWN
    doubtful = np.flatnonzero(read.gaps & (counts > 1) & is_new)
    if read.is_table and len(doubtful):
        doubtful = doubtful[read.records.is_nearly_blank(read.rows[doubtful])]
    size = len(read) if scorer.traits.is_sparse else _COPIES_PER_DENSE_SET
    for start in range(0, len(doubtful), size):
        some = doubtful[start : start + size]
        together[some] = _judge_copies(scorer, device, read, some).clip(max=1 - 1e-7)
    return Copies(element, scorer.judge_copies(read, together)), order


def _judge_copies(
    scorer: PairScorer, device: Any, read: ReadSet, elements: Indices
) -> Floats:
    """Score elements against their own copies, apart from the rest of the set."""
    doubled = ReadSet(read.source, read.rows[elements].repeat(2))
    if scorer.traits.is_sparse:
        first = np.arange(len(doubled)).repeat(_COPY_CONTEXT)
        second = first + 1 + np.arange(len(first)) % _COPY_CONTEXT
        doubled.candidates = first[second < len(doubled)], second[second < len(doubled)]
    (matrix,) = scorer.score([doubled], device).affinities()
    return matrix.diagonal(1)[::2]
