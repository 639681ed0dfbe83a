"""Take read sets through a scorer and an assigner, a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn import get_config

from sksupclust._arrays import Floats, Indices, part_noise, renumber, unique_pairs
from sksupclust._input.read_set import ReadSet
from sksupclust._matching.candidates import compare_adjacent
from sksupclust._neural.training.batching import bucket
from sksupclust._progress import progress
from sksupclust._scorer import PairScorer
from sksupclust.assign._base import assign_labels
from sksupclust.assign._confidence import confidence
from sksupclust.assign._constraints import Constraints
from sksupclust.assign._copies import Copies, no_copies
from sksupclust.assign._known import UNKNOWN
from sksupclust.assign._scores import PairScores

# A CPU is fastest while a batch stays in its cache; a GPU wants to be filled.
_CPU_BATCH_ELEMENTS, _GPU_BATCH_ELEMENTS = 2**12, 2**15
# A bound on an element's features, pairs and activations, for sizing a batch.
_BYTES_PER_VALUE, _LEAST_VALUES_PER_ELEMENT = 32, 1024
_COPIES_PER_DENSE_SET, _COPY_CONTEXT = 25, 4


class PerSetList(list[Any]):
    """A list with one array per set, which NumPy reads as a 1-D array of objects.

    ``cross_val_predict`` concatenates predictions, which a plain ragged list fails.
    """

    __module__ = "sksupclust.estimators._predictor"  # which stored predictions name

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if dtype is not None and np.dtype(dtype) != object:
            return np.array(list(self), dtype=dtype)
        return np.fromiter(self, dtype=object, count=len(self))


class ScoredBatch(NamedTuple):
    """Some of the sets, with their pair scores. Answers are in the user's row order."""

    indices: list[int]
    scores: PairScores
    copies: list[Copies]  # with the rows in canonical order
    orders: list[Indices]  # the user's row at each of those positions
    constraints: list[Constraints | None]  # on the rows in canonical order

    def labels(self, assigner: Any) -> list[Indices]:
        """Cluster each set."""
        # Numbered before the order is restored, so that shuffling changes no label.
        return self._restore(self._assign(assigner))

    def confidences(self, assigner: Any) -> list[Floats]:
        """Rate the cluster of each row."""
        ratings = []
        for at, labels in enumerate(self._assign(assigner)):
            ids, asked = renumber(part_noise(labels)), self.constraints[at]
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

    def _assign(self, assigner: Any) -> list[Indices]:
        return assign_labels(assigner, self.scores, self.constraints, self.copies)

    def _restore(self, values: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        return [
            of_rows[order.argsort()]
            for of_rows, order in zip(values, self.orders, strict=True)
        ]


@dataclass(frozen=True)
class Predictor:
    """A fitted scorer on a device."""

    scorer: PairScorer
    device: torch.device

    def batches(
        self,
        sets: Sequence[ReadSet],
        constraints: Sequence[Constraints | None] | None = None,
    ) -> Iterator[ScoredBatch]:
        """Score the sets that have rows, a batch at a time."""
        sizes = np.array(list(map(len, sets)), dtype=np.intp)
        filled = np.flatnonzero(sizes)
        if not len(filled):
            return
        width = prod(sets[filled[0]].source.numbers.shape[1:])
        on_cpu = self.device.type == "cpu"
        capacity = min(
            _CPU_BATCH_ELEMENTS if on_cpu else _GPU_BATCH_ELEMENTS,
            get_config()["working_memory"]
            * 2**20
            / (_BYTES_PER_VALUE * max(width, _LEAST_VALUES_PER_ELEMENT)),
        )
        for batch in progress(
            bucket(sizes[filled], max_elements=capacity), "Clustering"
        ):
            indices = filled[batch].tolist()
            some = [
                read
                if read.element is None
                else read.without(self.scorer.find_blanks(read))
                for read in (sets[index] for index in indices)
            ]
            asked = [constraints[index] if constraints else None for index in indices]
            some = list(map(_mark_known, some, asked))
            copies, orders = map(list, zip(*map(self._find_copies, some), strict=True))
            scores = self.scorer.score(some, self.device)
            asked = [
                None if one is None else one.reorder(order)
                for one, order in zip(asked, orders, strict=True)
            ]
            yield ScoredBatch(indices, scores, copies, orders, asked)

    def collect(
        self,
        sets: Sequence[ReadSet],
        constraints: Sequence[Constraints | None] | None,
        answer: Callable[[ScoredBatch], Sequence[Any]],
        empty: Any,
    ) -> PerSetList:
        """Return the ``answer`` for each set, or ``empty`` if it has no rows."""
        found: dict[int, Any] = {}
        for batch in self.batches(sets, constraints):
            found.update(zip(batch.indices, answer(batch), strict=True))
        return PerSetList(found.get(index, empty) for index in range(len(sets)))

    def score_pairs(self, read: ReadSet, left: Indices, right: Indices) -> Floats:
        """Return the probabilities of any pairs of different elements."""
        found = np.full(len(left), np.nan)
        # A graph takes only a few further edges for each element at a time.
        while len(waiting := np.flatnonzero(np.isnan(found))):
            required = unique_pairs(left[waiting], right[waiting], len(read))
            scores = self.scorer.score([replace(read, required=required)], self.device)
            found[waiting] = scores.look_up(0, left[waiting], right[waiting])
        return found

    def _find_copies(self, read: ReadSet) -> tuple[Copies, Indices]:
        if read.element is None:
            return no_copies(len(read)), np.arange(len(read))
        order = read.element.argsort(kind="stable")
        element = read.element[order].astype(np.intp)
        counts = np.bincount(element + 1, minlength=len(read) + 1)[1:]
        together = np.ones(len(read))
        is_new = True if read.known is None else read.known == UNKNOWN
        doubtful = np.flatnonzero(read.gaps & (counts > 1) & is_new)
        size = len(read) if self.scorer.is_sparse else _COPIES_PER_DENSE_SET
        for start in range(0, len(doubtful), size):
            some = doubtful[start : start + size]
            together[some] = self._judge_copies(read, some)
        return Copies(element, together), order

    def _judge_copies(self, read: ReadSet, elements: Indices) -> Floats:
        """Score elements against their own copies, apart from the rest of the set."""
        doubled = ReadSet(read.source, read.rows[elements].repeat(2))
        if self.scorer.is_sparse:
            doubled.compared = compare_adjacent(doubled, _COPY_CONTEXT)
        (matrix,) = self.scorer.score([doubled], self.device).affinities()
        return matrix.diagonal(1)[::2]


def _mark_known(read: ReadSet, asked: Constraints | None) -> ReadSet:
    """Tell the scorer the ids of the elements whose every copy has the same one."""
    if asked is None or not asked.names or read.element is None:
        return read
    rows = np.flatnonzero(read.element >= 0)
    known = asked.known[read.rows]
    known[read.element[rows[asked.known[rows] != known[read.element[rows]]]]] = UNKNOWN
    return replace(read, known=known)
