"""Feed labelled sets to the trainer."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from sksupclust._input.labels import UNLABELLED
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._training.batching import Examples, Inputs, bucket, pad, pad_with_mask


class TrainingSets(Examples):
    """The user's sets, prepared as they are read so that none is copied."""

    def __init__(
        self,
        examples: Sequence[Example],
        prepare: Callable[[ReadSet], NDArray[np.float32]],
    ) -> None:
        self.examples = examples
        self.prepare = prepare
        self.sizes = np.array([len(target) for _, target in examples], dtype=np.intp)

    def __len__(self) -> int:
        return len(self.examples)

    def plan(self, batch_size: int, rng: np.random.Generator) -> list[list[int]]:
        return bucket(self.sizes, max_sets=batch_size, rng=rng)

    def load(self, indices: list[int]) -> Inputs:
        sets, targets = zip(*(self.examples[index] for index in indices), strict=True)
        X, mask = pad_with_mask(list(map(self.prepare, sets)))
        labels = pad([target.for_loss() for target in targets], UNLABELLED)
        return {"X": X, "mask": mask, "labels": labels}
