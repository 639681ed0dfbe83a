"""Group sets of similar size, and pad them into tensors."""

from collections.abc import Iterator, Sequence
from time import monotonic
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from sksupclust._labels import UNLABELLED, Codes
from sksupclust.training.budget import Budget

Batch = tuple[dict[str, Tensor], Tensor]

# Padded pairs in a batch. A set above this is still processed, alone.
_MAX_PAIRS = 2**22


class LabelledSets(Dataset[tuple[NDArray[np.float32], Codes]]):
    """A data set of ``(elements, labels)`` whose sizes are known without loading."""

    sizes: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.sizes)


def bucket(
    sizes: NDArray[np.intp],
    *,
    max_sets: float = np.inf,
    max_elements: float = np.inf,
    rng: np.random.Generator | None = None,
) -> list[list[int]]:
    """Split the sets' indices into batches that need little padding.

    With ``rng``, both the batches' members and their order vary.
    """
    keys = sizes if rng is None else sizes * rng.uniform(0.85, 1.15, len(sizes))
    batches: list[list[int]] = []
    smallest = longest = 0
    for index in np.argsort(keys, kind="stable").tolist():
        size = int(sizes[index])
        longest = max(longest, size)
        count = len(batches[-1]) + 1 if batches else 1
        if (
            not batches
            or count > max_sets
            or count * longest > max_elements
            or count * longest**2 > _MAX_PAIRS
            or longest > 2 * smallest + 16
        ):
            batches.append([])
            smallest = longest = size
        batches[-1].append(index)
    return (
        batches if rng is None else [batches[i] for i in rng.permutation(len(batches))]
    )


def pad(arrays: Sequence[NDArray[Any]], fill: int = 0) -> tuple[Tensor, Tensor]:
    """Stack arrays of different lengths; the mask is true where they have rows."""
    sizes = np.array([len(array) for array in arrays])
    mask = np.arange(sizes.max()) < sizes[:, None]
    padded = np.full(mask.shape + arrays[0].shape[1:], fill, dtype=arrays[0].dtype)
    padded[mask] = np.concatenate(arrays)
    return torch.from_numpy(padded), torch.from_numpy(mask)


def _collate(sets: LabelledSets, indices: list[int]) -> Batch:
    elements, codes = zip(*(sets[index] for index in indices), strict=True)
    X, mask = pad(elements)
    labels, _ = pad(codes, fill=UNLABELLED)
    return {"X": X, "mask": mask, "labels": labels}, labels


class TrainingBatches:
    """One shuffled pass over the sets for each iteration, cut short by the budget."""

    def __init__(
        self,
        sets: LabelledSets,
        *,
        batch_size: int,
        budget: Budget,
        rng: np.random.Generator,
    ) -> None:
        self.sets = sets
        self.batch_size = batch_size
        self.budget = budget
        self.rng = rng

    def __len__(self) -> int:
        return len(bucket(self.sets.sizes, max_sets=self.batch_size))

    def __iter__(self) -> Iterator[Batch]:
        batches = bucket(self.sets.sizes, max_sets=self.batch_size, rng=self.rng)
        self.budget.begin_epoch(len(batches))
        for indices in batches:
            yield _collate(self.sets, indices)
            self.budget.count_step()
            if self.budget.is_spent():
                return


class ValidationBatches:
    """The same batches at each iteration: those that first fitted in ``max_time``."""

    def __init__(self, sets: LabelledSets, *, batch_size: int, max_time: float) -> None:
        self.sets = sets
        self.max_time = max_time
        # Shuffled, so that a cut does not keep only the small sets.
        self.batches = bucket(
            sets.sizes, max_sets=batch_size, rng=np.random.default_rng(0)
        )

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[Batch]:
        deadline, self.max_time = monotonic() + self.max_time, np.inf
        for done, indices in enumerate(self.batches, start=1):
            yield _collate(self.sets, indices)
            if monotonic() > deadline:
                self.batches = self.batches[:done]
                return
