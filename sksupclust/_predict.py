"""Take checked sets down the road: batch, model, probabilities, assigner, labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config

from sksupclust._input.read_set import CheckedSet, PreparedSet
from sksupclust._training.batching import bucket
from sksupclust.assign._base import Assigner
from sksupclust.assign._confidence import confidence
from sksupclust.assign._linkage import Indices
from sksupclust.assign._repair import repair
from sksupclust.assign._scores import PairScores, Probabilities, renumber
from sksupclust.assign._steering import Steering

# A CPU is fastest while a batch stays in its cache; a GPU wants to be filled.
_CPU_BATCH_ELEMENTS, _GPU_BATCH_ELEMENTS = 2**12, 2**15
# A bound on an element's features, pairs and activations, for sizing a batch.
_BYTES_A_VALUE, _LEAST_VALUES_AN_ELEMENT = 32, 1024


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
    """Some of the sets, with their pair scores in canonical order.

    Its methods answer in the user's row order.
    """

    indices: list[int]
    sets: list[PreparedSet]
    scores: PairScores

    def labels(
        self, assigner: Assigner, steerings: Sequence[Steering | None] | None = None
    ) -> list[Indices]:
        """Cluster each set; ``steerings`` has an entry for every set of the call."""
        demands = [steerings[index] if steerings else None for index in self.indices]
        found = self._partition(
            assigner, [d.n_clusters if d else None for d in demands]
        )
        for at, (prepared, steering) in enumerate(zip(self.sets, demands, strict=True)):
            if steering:
                steering = steering.reorder(prepared.order)
                tie = partial(self.scores.ties, at)
                ids = renumber(repair(found[at], steering, tie, prepared.twin))
                found[at] = steering.name_clusters(ids)
        return self._restore(found)

    def confidences(self, assigner: Assigner) -> list[Probabilities]:
        """Rate the cluster of each element."""
        found = self._partition(assigner, [None] * len(self.sets))
        return self._restore(
            [confidence(ids, self.scores.ties(at, ids)) for at, ids in enumerate(found)]
        )

    def affinities(self) -> list[Any]:
        """Return each set's matrix."""
        positions = (prepared.order.argsort() for prepared in self.sets)
        return [
            matrix[at][:, at]
            for matrix, at in zip(self.scores.affinities(), positions, strict=True)
        ]

    def _partition(self, assigner: Assigner, counts: list[int | None]) -> list[Indices]:
        if getattr(type(assigner), "assign", None) is Assigner.assign:
            found = assigner._partition(self.scores, counts)
        else:  # the user's own ``assign``
            found = [np.asarray(assigner.assign(P)) for P in self.scores.matrices()]
        # Numbered before the order is restored, so that shuffling changes no label.
        return [
            renumber(ids[prepared.twin])
            for ids, prepared in zip(found, self.sets, strict=True)
        ]

    def _restore(self, values: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        return [
            of_rows[prepared.order.argsort()]
            for of_rows, prepared in zip(values, self.sets, strict=True)
        ]


@dataclass(frozen=True)
class Predictor:
    """A fitted model, as the two steps that it adds to the road."""

    prepare: Callable[[CheckedSet], PreparedSet]
    score: Callable[[Sequence[PreparedSet]], PairScores]
    on_gpu: bool = False

    def batches(
        self,
        sets: Sequence[CheckedSet],
        *,
        max_elements: int | None = None,
        rng: np.random.Generator | None = None,
    ) -> Iterator[ScoredBatch]:
        """Score the sets that have rows, a batch at a time."""
        sizes = np.array([checked.size for checked in sets], dtype=np.intp)
        filled = np.flatnonzero(sizes)
        if not len(filled):
            return
        values = max(prod(sets[filled[0]].table.shape[1:]), _LEAST_VALUES_AN_ELEMENT)
        room = min(
            max_elements
            or (_GPU_BATCH_ELEMENTS if self.on_gpu else _CPU_BATCH_ELEMENTS),
            get_config()["working_memory"] * 2**20 / (_BYTES_A_VALUE * values),
        )
        for batch in bucket(sizes[filled], max_elements=room, rng=rng):
            indices = filled[batch].tolist()
            prepared = [self.prepare(sets[index]) for index in indices]
            yield ScoredBatch(indices, prepared, self.score(prepared))

    def collect(
        self,
        sets: Sequence[CheckedSet],
        read: Callable[[ScoredBatch], Sequence[Any]],
        empty: Any,
    ) -> PerSetList:
        """Return what ``read`` finds for each set, or ``empty`` if it has no rows."""
        found: dict[int, Any] = {}
        for batch in self.batches(sets):
            found.update(zip(batch.indices, read(batch), strict=True))
        return PerSetList(found.get(index, empty) for index in range(len(sets)))
