"""Feed labelled sets to the trainer."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sksupclust._arrays import Mask, renumber
from sksupclust._batches import bucket
from sksupclust._input.labels import UNLABELLED
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.targets import Target
from sksupclust._neural.training.batching import (
    Inputs,
    TrainingData,
    pad,
    pad_with_mask,
)
from sksupclust._neural.training.budget import Budget

_MOST_KEPT_BYTES = 2**30
_MOST_THINNED_SHARE, _EPOCHS_TO_REACH_IT = 0.7, 20
_MOST_REMOVED_SHARE = 0.5


class TrainingSets(TrainingData):
    """The user's sets, prepared as they are read so that none is copied.

    With a ``budget``, sets lose random clusters. That makes new sets, which the
    network cannot have memorised. ``compare`` returns a set's ``(n, n, m)``
    comparisons. A set larger than ``elements_per_set`` counts as several in a batch.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        prepare: Callable[[ReadSet], NDArray[np.float32]],
        budget: Budget | None = None,
        compare: Callable[[ReadSet], NDArray[np.float16]] | None = None,
        elements_per_set: float = inf,
    ) -> None:
        self.examples, self.prepare, self.budget = examples, prepare, budget
        self.compare, self.compares = compare, compare is not None
        self.elements_per_set = elements_per_set
        self.sizes = np.array([len(target) for _, target in examples], dtype=np.intp)
        self._kept: dict[tuple[str, int], Any] = {}
        self._kept_bytes = 0

    def __len__(self) -> int:
        return len(self.examples)

    def plan(self, batch_size: int, rng: np.random.Generator) -> list[list[int]]:
        capacity = self.elements_per_set * batch_size
        return bucket(self.sizes, max_sets=batch_size, max_elements=capacity, rng=rng)

    def load(self, indices: list[int]) -> Inputs:
        sets, labels, compared = zip(*map(self._load_set, indices), strict=True)
        X, mask = pad_with_mask(sets)
        inputs = {"X": X, "mask": mask, "labels": pad(labels, UNLABELLED)}
        return inputs if self.compare is None else {**inputs, "compared": pad(compared)}

    def _load_set(self, index: int) -> tuple[Any, Any, Any]:
        (read, target), compare = self.examples[index], self.compare
        X, kept = self.prepare(read), self._thin(target)
        if kept is not None:
            X, target = X[kept], target.take(np.flatnonzero(kept))
        compared = compare and self._keep("compared", index, lambda: compare(read))
        return X, target.for_loss(), compared

    def _thin(self, target: Target) -> Mask | None:
        """Choose the elements to keep, or return ``None`` for all."""
        if self.budget is None or target.clusters is None:
            return None
        # From torch's generator, which a checkpoint saves.
        chance, share = torch.rand(2).tolist()
        ramp = min(self.budget.position.epoch / _EPOCHS_TO_REACH_IT, 1)
        if not self.compares and chance >= _MOST_THINNED_SHARE * ramp:
            return None
        draws = torch.rand(len(target)).numpy()
        kept = draws[renumber(target.clusters)] > _MOST_REMOVED_SHARE * share
        kept |= target.clusters == UNLABELLED
        return kept if kept.sum() > 3 else None

    def _keep(self, kind: str, index: int, make: Callable[[], Any]) -> Any:
        """Make something once, if it fits in memory."""
        found = self._kept.get((kind, index))
        if found is None:
            found = make()
            if self._kept_bytes < _MOST_KEPT_BYTES:
                self._kept[kind, index] = found
                self._kept_bytes += _count_bytes(found)
        return found


def _count_bytes(arrays: Any) -> int:
    if isinstance(arrays, tuple):
        return sum(map(_count_bytes, arrays))
    return np.asarray(arrays).nbytes
