"""Put a trained network behind the interface that the assigners read."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sksupclust._arrays import Indices, group_rows
from sksupclust._batches import bucket
from sksupclust._neural.large_sets import partition_by_sample
from sksupclust._neural.networks.base import EncodedSets, PairNetwork, RowNetwork
from sksupclust._neural.networks.chunks import in_chunks
from sksupclust._neural.networks.encoded import EncodedNetwork
from sksupclust._neural.networks.relations import Compared
from sksupclust._neural.training.batching import pad_with_mask
from sksupclust._neural.training.devices import ready_to_predict, torch_defaults
from sksupclust.assign._scores import AnchorRows, PairScores, Probabilities, Query, Ties

Elements = NDArray[np.float32]

_ANCHORS_PER_CLUSTER = 4
# Past this many ties, the negligible ones are left out to keep memory linear.
_MOST_TIES, _NEGLIGIBLE = 2**22, 0.01


def score_pairs(
    network: PairNetwork,
    sets: Sequence[Elements],
    device: torch.device,
    compared: Compared = None,
    min_size: int = 1,
) -> PairScores:
    """Offer the network's scores for a batch of sets, in the shape it answers in.

    In the training labels, fewer elements than ``min_size`` were background.
    """
    ready_to_predict(network, device)
    if isinstance(network, EncodedNetwork):
        sets, network = encode(network, sets, device), network.network
    if isinstance(network, RowNetwork):
        return RowScores(network, sets, device, compared, min_size)
    return NetworkScores(network, sets, device, compared)


@torch.inference_mode()
@torch_defaults()
def encode(
    network: EncodedNetwork, sets: Sequence[Elements], device: torch.device
) -> list[Elements]:
    """Map each set's elements through the user's encoder."""
    padded, mask = pad_with_mask(sets)
    encoded = network.encode(padded[mask].to(device))
    ends = np.cumsum([len(elements) for elements in sets])
    return np.split(encoded.numpy(force=True), ends[:-1])


class NetworkScores(PairScores):
    """Scores from a network that answers with whole matrices."""

    def __init__(
        self,
        network: PairNetwork,
        sets: Sequence[Elements],
        device: torch.device,
        compared: Compared = None,
        min_size: int = 1,
    ) -> None:
        self.network = network
        self.sets = sets
        self.device = device
        self.compared = compared
        self.min_size = min_size
        self.sizes = [len(elements) for elements in sets]

    def matrices(self) -> Sequence[Probabilities]:
        return self._matrices

    @cached_property
    @torch_defaults()
    def _matrices(self) -> list[Probabilities]:
        more = {} if self.compared is None else {"compared": self.compared}
        with torch.inference_mode():
            logits = self.network(*self._pad(self.sets), **more)
        matrices = [
            to_probabilities(padded[:size, :size])
            for padded, size in zip(logits, self.sizes, strict=True)
        ]
        for matrix in matrices:
            np.fill_diagonal(matrix, 1)
        return matrices

    def _pad(self, arrays: Sequence[NDArray[np.generic]]) -> tuple[Tensor, Tensor]:
        padded, mask = pad_with_mask(arrays)
        return padded.to(self.device), mask.to(self.device)


class RowScores(NetworkScores):
    """Scores from a network that answers by rows, with no matrix built for them."""

    network: RowNetwork

    @torch.inference_mode()
    @torch_defaults()
    def rows(self, queries: Sequence[Query]) -> list[AnchorRows]:
        if self.network.decodes_what_is_left:
            sizes = np.array([len(query.left) for query in queries])
            anew = sizes <= self.network.most_encoded_anew()
            found: dict[int, AnchorRows] = {}
            for kind in group_rows(anew.astype(np.intp)):
                for group in (kind[some] for some in bucket(sizes[kind])):
                    asked = [queries[at] for at in group]
                    rows = self._rows_among_left(asked, anew[group[0]])
                    found.update(zip(group.tolist(), rows, strict=True))
            return [found[at] for at in range(len(queries))]
        sets = self._encoded.of_sets([query.set_index for query in queries])
        anchors, _ = self._pad([left[anchors] for _, left, anchors in queries])
        probabilities = to_probabilities(self.network.rows(sets, anchors)[1])
        return [
            AnchorRows(anchors, rows[: len(anchors), left])
            for rows, (_, left, anchors) in zip(probabilities, queries, strict=True)
        ]

    @torch.inference_mode()
    @torch_defaults()
    def anchor_rows(self, index: int, anchors: Indices) -> Probabilities:
        asked, _ = self._pad([anchors])
        logits = self.network.decode_in_chunks(self._encoded.of_sets([index]), asked)
        return to_probabilities(logits[0, :, : self.sizes[index]])

    @torch.inference_mode()
    @torch_defaults()
    def cluster_levels(self, index: int) -> Probabilities | None:
        if self.min_size == 1 or (n := self.sizes[index]) < self.min_size:
            return None
        encoded = self._encoded.of_sets([index])

        def rank(anchors: Tensor) -> Tensor:
            logits = self.network.guess(encoded, anchors)[..., :n]
            logits = logits.scatter(2, anchors[..., None], torch.inf)
            return logits.topk(self.min_size, dim=2).values[..., -1]

        everything = torch.arange(n, device=self.device)[None]
        found = in_chunks(rank, everything, values_each=encoded.H.numel())
        return to_probabilities(found[0])

    def partition_by_sample(
        self, index: int, partition: Callable[[PairScores], Indices]
    ) -> Indices | None:
        if self.compared is not None:
            return None
        return partition_by_sample(
            self.sets[index],
            lambda some: partition(
                RowScores(self.network, [some], self.device, None, self.min_size)
            ),
        )

    def ties(self, index: int, ids: Indices) -> Ties:
        """Let a few evenly spaced members stand for each cluster."""
        clusters = group_rows(ids)
        least = _NEGLIGIBLE if len(clusters) * len(ids) > _MOST_TIES else 0
        found = []
        for cluster, members in enumerate(clusters):
            parts = np.array_split(members, min(len(members), _ANCHORS_PER_CLUSTER))
            anchors = np.array([part[len(part) // 2] for part in parts])
            rows = self.anchor_rows(index, anchors)
            rows[np.arange(len(anchors)), anchors] = 0
            counts = len(anchors) - np.bincount(anchors, minlength=len(ids))
            means = rows.sum(axis=0) / np.maximum(counts, 1)
            kept = np.flatnonzero((counts > 0) & ((means >= least) | (ids == cluster)))
            found.append((kept, np.full(len(kept), cluster), means[kept]))
        return Ties(*map(np.concatenate, zip(*found, strict=True)))

    def _rows_among_left(
        self, queries: Sequence[Query], anew: bool
    ) -> list[AnchorRows]:
        asked, _ = self._pad([query.anchors for query in queries])
        anchors, logits = self.network.rows(self._encode_left(queries, anew), asked)
        answers = zip(
            anchors.numpy(force=True), to_probabilities(logits), queries, strict=True
        )
        return [
            AnchorRows(
                used[: len(query.anchors)],
                rows[: len(query.anchors), : len(query.left)],
            )
            for used, rows, query in answers
        ]

    def _encode_left(self, queries: Sequence[Query], anew: bool) -> EncodedSets:
        indices = [query.set_index for query in queries]
        if not anew:
            left, real = self._pad([query.left for query in queries])
            return self._encoded.of_sets(indices).of_elements(left, real)
        X, mask = self._pad([self.sets[index][left] for index, left, _ in queries])
        compared = self.compared and [self.compared[index] for index in indices]
        return self.network.encode(X, mask, compared)

    @cached_property
    def _encoded(self) -> EncodedSets:
        return self.network.encode(*self._pad(self.sets), self.compared)


def to_probabilities(logits: Tensor) -> Probabilities:
    """Turn logits into an array of probabilities, none of them NaN."""
    probabilities = logits.float().sigmoid().numpy(force=True)
    if np.isnan(probabilities).any():
        raise FloatingPointError(
            "The network gave NaN for a set. Check that its features are in the units "
            "of the training sets."
        )
    return probabilities
