"""Put a trained network behind the interface that the assigners read."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sksupclust.assign._scores import PairScores, Probabilities
from sksupclust.nn.base import PairNetwork
from sksupclust.training.batching import pad

Elements = NDArray[np.float32]


def score_pairs(
    network: PairNetwork, sets: Sequence[Elements], device: torch.device
) -> PairScores:
    """Offer the network's scores for a batch of sets, in the shape it answers in."""
    return NetworkScores(network, sets, device)


class NetworkScores(PairScores):
    """Scores from a network that answers with whole matrices."""

    def __init__(
        self, network: PairNetwork, sets: Sequence[Elements], device: torch.device
    ) -> None:
        self.network = network
        self.sets = sets
        self.device = device
        self.sizes = [len(elements) for elements in sets]

    def matrices(self) -> Sequence[Probabilities]:
        return self._matrices

    @cached_property
    def _matrices(self) -> list[Probabilities]:
        with torch.no_grad():
            logits = self.network(*self._pad(self.sets))
        matrices = [
            _probabilities(padded[:size, :size])
            for padded, size in zip(logits, self.sizes, strict=True)
        ]
        for matrix in matrices:
            np.fill_diagonal(matrix, 1)
        return matrices

    def _pad(self, arrays: Sequence[NDArray[np.generic]]) -> tuple[Tensor, Tensor]:
        padded, mask = pad(arrays)
        return padded.to(self.device), mask.to(self.device)


def _probabilities(logits: Tensor) -> Probabilities:
    probabilities = logits.float().sigmoid().numpy(force=True)
    if np.isnan(probabilities).any():
        raise FloatingPointError(
            "The network gave NaN for a set. Check that its features are in the units "
            "of the training sets."
        )
    return probabilities
