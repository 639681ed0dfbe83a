"""Group sets of similar size, and pad them into tensors."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from time import monotonic
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from sksupclust._neural.training.budget import Budget

Inputs = dict[str, Tensor]
Batch = tuple[Inputs, Tensor]


class TrainingData(Dataset[Any], ABC):
    """Training data that knows how it is best batched."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def plan(self, batch_size: int, rng: np.random.Generator) -> Sequence[Any]:
        """Split the examples' indices into shuffled batches."""

    @abstractmethod
    def load(self, indices: Any) -> Inputs:
        """Return the arguments of the network's ``loss`` for one batch."""


def pad(arrays: Sequence[NDArray[Any]], fill: int = 0) -> Tensor:
    """Stack arrays of different shapes, filling each axis out to its longest."""
    if len(arrays) == 1 and arrays[0].flags.writeable:
        return torch.from_numpy(np.ascontiguousarray(arrays[0]))[None]
    shape = map(max, zip(*(array.shape for array in arrays), strict=True))
    padded = np.full((len(arrays), *shape), fill, dtype=arrays[0].dtype)
    for slot, array in zip(padded, arrays, strict=True):
        slot[tuple(map(slice, array.shape))] = array
    return torch.from_numpy(padded)


def pad_with_mask(arrays: Sequence[NDArray[Any]]) -> tuple[Tensor, Tensor]:
    """Pad with zeros; the mask is true where the arrays have rows."""
    sizes = np.array([len(array) for array in arrays])
    return pad(arrays), torch.from_numpy(np.arange(sizes.max()) < sizes[:, None])


def _load(examples: TrainingData, indices: Any) -> Batch:
    inputs = examples.load(indices)
    # skorch wants a target, whose length weighs the batch in an epoch's loss.
    return inputs, inputs.get("labels", torch.zeros(len(indices)))


class TrainingBatches:
    """One shuffled pass for each iteration, from where the budget stands to its end."""

    def __init__(
        self, examples: TrainingData, *, batch_size: int, budget: Budget, seed: int
    ) -> None:
        self.examples = examples
        self.batch_size = batch_size
        self.budget = budget
        self.seed = seed

    def __len__(self) -> int:
        return len(self._plan())

    def __iter__(self) -> Iterator[Batch]:
        batches = self._plan()
        for indices in batches[self.budget.begin_epoch(len(batches)) :]:
            yield _load(self.examples, indices)
            self.budget.count_step()
            if self.budget.is_spent():
                return

    def _plan(self) -> Sequence[Any]:
        # Seeded by the epoch, so that a resumed fit sees the same batches.
        rng = np.random.default_rng([self.seed, self.budget.position.epoch])
        return self.examples.plan(self.batch_size, rng)


class ValidationBatches:
    """The same batches at each iteration: those that first fitted in ``max_time``."""

    def __init__(
        self, examples: TrainingData, *, batch_size: int, max_time: float
    ) -> None:
        self.examples = examples
        self.max_time = max_time
        # Shuffled, so that a cut does not keep only the small sets.
        self.batches = examples.plan(batch_size, np.random.default_rng(0))

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[Batch]:
        deadline, self.max_time = monotonic() + self.max_time, np.inf
        for done, indices in enumerate(self.batches, start=1):
            yield _load(self.examples, indices)
            if monotonic() > deadline:
                self.batches = self.batches[:done]
                return
