"""Deep Amortized Clustering (Lee, Lee and Teh, 2019; thesis, 3.1)."""

from abc import abstractmethod

import torch
from torch import Tensor, nn

from sksupclust._nn.attention import MAB
from sksupclust._nn.base import RowNetwork, symmetrize
from sksupclust._nn.chunks import by_row_slices, by_rows
from sksupclust._nn.induced import ISAB, PMA, ElementISAB
from sksupclust._nn.layers import DistanceLogits, Embedding
from sksupclust._nn.losses import (
    easiest_cluster_loss,
    labelled,
    names_clusters,
    row_loss,
)
from sksupclust._nn.sampling import draw, take

_DISTANCE_ANCHORS = 64
_DECODER_POINTS = 8
_POOL_EVERY = 4
_THINNED_SHARE = 0.5
_LEFTOVER_SHARE = 0.02


class DACNetwork(RowNetwork):
    """Encode a set with ISAB blocks, then decode one cluster from a summary of it.

    Distance from the summary gives a first guess, which the decoder corrects. That
    guess is cheap, so it is also trained on many anchors per set.
    """

    sees_only_what_is_left = True

    def __init__(
        self, n_features: int, *, width: int, n_layers: int, n_heads: int, n_points: int
    ) -> None:
        super().__init__()
        self.embed = Embedding(n_features, width)
        self.encoder = nn.ModuleList(
            ElementISAB(width, n_heads, n_points, shift=i, pool=i % _POOL_EVERY == 1)
            for i in range(n_layers)
        )
        self.distance = DistanceLogits(width)
        self.condition = MAB(width, n_heads)
        self.hint = nn.Linear(1, width, bias=False)
        self.decoder = ISAB(width, n_heads, _DECODER_POINTS)
        self.correction = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))

    def encode(self, X: Tensor, mask: Tensor) -> Tensor:
        H = by_rows(self.embed, X)  # (B, n, features) -> (B, n, d)
        for block in self.encoder:
            H = block(H, mask)
        return H

    def loss(self, X: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        if self.training and names_clusters(labels):
            mask = mask & _keep_some_clusters(labels)
            labels = labels.where(mask, -1)
        H = self.encode(X, mask)
        anchors = draw(labelled(labels), _DISTANCE_ANCHORS, random=self.training)
        guess_loss = row_loss(self.distance(take(H, anchors), H), labels, anchors)
        return guess_loss + self._decoder_loss(H, mask, labels, anchors[:, :1])

    @abstractmethod
    def _decoder_loss(
        self, H: Tensor, mask: Tensor, labels: Tensor, anchor: Tensor
    ) -> Tensor:
        """Return the loss of decoding one cluster from each set."""

    def _members(self, H: Tensor, mask: Tensor, summaries: Tensor) -> Tensor:
        """Return ``(B, A, n)`` logits for the clusters of ``(B, A, d)`` summaries."""
        B, A, width = summaries.shape
        guess = by_rows(lambda rows: self.distance(summaries, rows).mT, H).mT

        def condition(some: slice) -> Tensor:
            hints = self.hint(guess[:, :, some, None].sigmoid())
            G = (H[:, None, some] + hints).flatten(0, 1)  # (B * A, n, d)
            return self.condition(G, summaries.reshape(B * A, 1, width))

        G = by_row_slices(condition, H)
        corrections = self.decoder(G, mask.repeat_interleave(A, dim=0), self.correction)
        return guess + corrections.view(B, A, -1)


class AnchoredDAC(DACNetwork):
    """Decodes the cluster of a given anchor."""

    def decode(self, H: Tensor, mask: Tensor, anchors: Tensor) -> Tensor:
        return self._members(H, mask, take(H, anchors))  # (B, A) -> (B, A, n)

    def _decoder_loss(
        self, H: Tensor, mask: Tensor, labels: Tensor, anchor: Tensor
    ) -> Tensor:
        return row_loss(self.decode(H, mask, anchor), labels, anchor)


class MinLossDAC(DACNetwork):
    """Decodes whichever cluster it finds easiest.

    It has no anchors, so its pair logits are the encoder's distances alone.
    """

    def __init__(
        self, n_features: int, *, width: int, n_layers: int, n_heads: int, n_points: int
    ) -> None:
        super().__init__(
            n_features,
            width=width,
            n_layers=n_layers,
            n_heads=n_heads,
            n_points=n_points,
        )
        self.choose = PMA(width, n_heads, n_seeds=1)

    def decode(self, H: Tensor, mask: Tensor, anchors: Tensor) -> Tensor:
        return self.distance(take(H, anchors), H)

    def rows(self, H: Tensor, mask: Tensor, anchors: Tensor) -> tuple[Tensor, Tensor]:
        """Offer the network's own cluster, with its likeliest member as the anchor."""
        logits = self._members(H, mask, self.choose(H, mask))
        return logits.where(mask[:, None], -torch.inf).argmax(dim=2), logits

    def forward(self, X: Tensor, mask: Tensor) -> Tensor:
        H = self.encode(X, mask)
        return symmetrize(self.distance(H, H))

    def _decoder_loss(
        self, H: Tensor, mask: Tensor, labels: Tensor, anchor: Tensor
    ) -> Tensor:
        return easiest_cluster_loss(self.rows(H, mask, anchor)[1][:, 0], labels)


def _keep_some_clusters(labels: Tensor) -> Tensor:
    """Mimic a later pass of filtering: clusters gone, but for a few members."""
    by_cluster, by_element, by_set = torch.rand(3, *labels.shape, device=labels.device)
    removed_share = by_set[:, :1] * (by_set[:, -1:] < _THINNED_SHARE)
    kept = take(by_cluster, labels.clamp(min=0)) >= removed_share
    spared = take(labels, draw(labels >= 0, 1, random=True))
    return kept | (labels == spared) | (labels < 0) | (by_element < _LEFTOVER_SHARE)
