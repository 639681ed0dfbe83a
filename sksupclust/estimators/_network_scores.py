"""Put a trained network behind the interface that the assigners read."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sksupclust.assign._scores import PairScores, Probabilities, Query, Rows
from sksupclust.nn.base import PairNetwork, RowNetwork
from sksupclust.training.batching import pad

Elements = NDArray[np.float32]


def score_pairs(
    network: PairNetwork, sets: Sequence[Elements], device: torch.device
) -> PairScores:
    """Offer the network's scores for a batch of sets, in the shape it answers in."""
    if isinstance(network, RowNetwork):
        return RowScores(network, sets, device)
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


class RowScores(NetworkScores):
    """Scores from a network that answers by rows, with no matrix built for them."""

    network: RowNetwork

    @torch.no_grad()
    def rows(self, queries: Sequence[Query]) -> list[Rows]:
        if self.network.sees_only_what_is_left:
            return self._rows_among_left(queries)
        H, mask = self._encoded
        asked = [query.set_index for query in queries]
        anchors, _ = self._pad([left[anchors] for _, left, anchors in queries])
        probabilities = _probabilities(
            self.network.rows(H[asked], mask[asked], anchors)[1]
        )
        return [
            Rows(anchors, rows[: len(anchors), left])
            for rows, (_, left, anchors) in zip(probabilities, queries, strict=True)
        ]

    def _rows_among_left(self, queries: Sequence[Query]) -> list[Rows]:
        X, mask = self._pad([self.sets[index][left] for index, left, _ in queries])
        asked, _ = self._pad([query.anchors for query in queries])
        anchors, logits = self.network.rows(self.network.encode(X, mask), mask, asked)
        answers = zip(
            anchors.numpy(force=True), _probabilities(logits), queries, strict=True
        )
        return [
            Rows(
                used[: len(query.anchors)],
                rows[: len(query.anchors), : len(query.left)],
            )
            for used, rows, query in answers
        ]

    @cached_property
    def _encoded(self) -> tuple[Tensor, Tensor]:
        X, mask = self._pad(self.sets)
        return self.network.encode(X, mask), mask


def _probabilities(logits: Tensor) -> Probabilities:
    probabilities = logits.float().sigmoid().numpy(force=True)
    if np.isnan(probabilities).any():
        raise FloatingPointError(
            "The network gave NaN for a set. Check that its features are in the units "
            "of the training sets."
        )
    return probabilities
