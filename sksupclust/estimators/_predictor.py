"""Take checked sets down the road: batch, network, probabilities, assigner, labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from sksupclust._validation import Table
from sksupclust.assign._base import Assigner, renumber
from sksupclust.assign._scores import Indices, PairScores, Probabilities
from sksupclust.estimators._elements import PreparedSet, Units, prepare
from sksupclust.estimators._network_scores import score_pairs
from sksupclust.nn.base import PairNetwork
from sksupclust.training.batching import bucket

# A CPU is fastest while a batch stays in its cache; a GPU wants to be filled.
_CPU_BATCH_ELEMENTS, _GPU_BATCH_ELEMENTS = 2**12, 2**15
_BATCH_VALUES = 2**24  # wide sparse sets are made dense


# Pickled cross-validation results refer to this class by name.
class PerSetList(list[Any]):
    """A list with one array a set, which NumPy reads as a 1-D array of objects.

    ``cross_val_predict`` concatenates predictions, which a plain ragged list fails.
    """

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if dtype is not None and np.dtype(dtype) != object:
            return np.array(list(self), dtype=dtype)
        return np.fromiter(self, dtype=object, count=len(self))


class ScoredBatch(NamedTuple):
    """Some of the sets, with their pair scores in canonical order."""

    indices: list[int]
    sets: list[PreparedSet]
    scores: PairScores

    def labels(self, assigner: Assigner) -> list[Indices]:
        """Cluster each set, and return its labels in the user's row order."""
        if getattr(type(assigner), "assign", None) is Assigner.assign:
            ids = assigner._partition(self.scores)
        else:  # the user's own ``assign``
            ids = [np.asarray(assigner.assign(P)) for P in self.scores.matrices()]
        # Numbered before the order is restored, so that shuffling changes no label.
        return [
            renumber(found[prepared.twin])[prepared.order.argsort()]
            for found, prepared in zip(ids, self.sets, strict=True)
        ]

    def affinities(self) -> list[Probabilities]:
        """Return each set's matrix in the user's row order."""
        positions = (prepared.order.argsort() for prepared in self.sets)
        return [
            matrix[np.ix_(position, position)]
            for matrix, position in zip(self.scores.matrices(), positions, strict=True)
        ]


@dataclass(frozen=True)
class Predictor:
    """A trained network, with the units of its input and the device to run on."""

    network: PairNetwork
    units: Units | None
    device: torch.device

    def batches(
        self,
        tables: Sequence[Table],
        *,
        max_elements: int | None = None,
        rng: np.random.Generator | None = None,
    ) -> Iterator[ScoredBatch]:
        """Score the sets that have rows, a batch at a time."""
        self.network.to(self.device).eval()
        sizes = np.array([table.shape[0] for table in tables], dtype=np.intp)
        filled = np.flatnonzero(sizes)
        on_cpu = self.device.type == "cpu"
        room = max_elements or (_CPU_BATCH_ELEMENTS if on_cpu else _GPU_BATCH_ELEMENTS)
        if len(filled):
            room = min(room, _BATCH_VALUES // tables[filled[0]].shape[1])
        for batch in bucket(sizes[filled], max_elements=room, rng=rng):
            indices = filled[batch].tolist()
            sets = [prepare(tables[index], self.units, index) for index in indices]
            elements = [prepared.elements for prepared in sets]
            scores = score_pairs(self.network, elements, self.device)
            yield ScoredBatch(indices, sets, scores)

    def labels(self, tables: Sequence[Table], assigner: Assigner) -> PerSetList:
        """Return the labels of every set."""
        results = PerSetList(np.empty(0, dtype=np.intp) for _ in tables)
        for batch in self.batches(tables):
            for index, labels in zip(
                batch.indices, batch.labels(assigner), strict=True
            ):
                results[index] = labels
        return results

    def affinities(self, tables: Sequence[Table]) -> PerSetList:
        """Return the probability matrix of every set."""
        results = PerSetList(np.empty((0, 0), dtype=np.float32) for _ in tables)
        for batch in self.batches(tables):
            for index, matrix in zip(batch.indices, batch.affinities(), strict=True):
                results[index] = matrix
        return results
