"""Deep Amortized Clustering (3.1)."""

from typing import Any

from torch import Tensor, nn

from sksupclust._neural.networks.base import EncodedSets, RowNetwork
from sksupclust._neural.networks.dac import thin, with_likeliest
from sksupclust._neural.networks.losses import easiest_cluster_loss, labelled, row_loss
from sksupclust._neural.networks.relations import Compared
from sksupclust._neural.networks.sampling import draw, take
from sksupclust._neural.networks.thesis.blocks import (
    Stack,
    ThesisISAB,
    ThesisMAB,
    ThesisPMA,
)


class ThesisDAC(RowNetwork):
    """ISABs, a block in which each element attends to the anchor, and more ISABs."""

    decodes_what_is_left = True

    def __init__(
        self, n_features: int, *, width: int, n_layers: int, n_heads: int, n_points: int
    ) -> None:
        super().__init__()
        self.encoder = Stack(
            ThesisISAB(width if i else n_features, width, n_heads, n_points)
            for i in range(n_layers)
        )
        self.condition = ThesisMAB(width, n_heads)
        self.decoder = Stack(
            ThesisISAB(width, width, n_heads, n_points) for _ in range(n_layers)
        )
        self.logit = nn.Linear(width, 1)

    def encode(self, X: Tensor, mask: Tensor, compared: Compared = None) -> EncodedSets:
        return EncodedSets(self.encoder(X, mask), mask, X)

    def decode(self, sets: EncodedSets, anchors: Tensor) -> Tensor:
        return self._members(sets, take(sets.H, anchors))

    def loss(self, X: Tensor, mask: Tensor, labels: Tensor, **more: Any) -> Tensor:
        if self.training:
            mask, labels = thin(mask, labels)
        return self._pass_loss(self.encode(X, mask), labels)

    def _pass_loss(self, sets: EncodedSets, labels: Tensor) -> Tensor:
        anchor = draw(labelled(labels), 1, random=self.training)
        return row_loss(self.decode(sets, anchor), labels, anchor)

    def _members(self, sets: EncodedSets, summaries: Tensor) -> Tensor:
        """Return ``(B, A, n)`` logits for the clusters of ``(B, A, d)`` summaries."""
        B, A, width = summaries.shape
        H, mask = (T.repeat_interleave(A, dim=0) for T in (sets.H, sets.mask))
        H = self.condition(H, summaries.reshape(B * A, 1, width))
        return self.logit(self.decoder(H, mask)).view(B, A, -1)


class ThesisMinLossDAC(ThesisDAC):
    """The same, with a pooling of the set in place of the anchor."""

    def __init__(
        self, n_features: int, *, width: int, n_heads: int, **sizes: int
    ) -> None:
        super().__init__(n_features, width=width, n_heads=n_heads, **sizes)
        self.choose = ThesisPMA(width, width, n_heads, n_seeds=1)

    def rows(self, sets: EncodedSets, anchors: Tensor) -> tuple[Tensor, Tensor]:
        """Offer the network's own cluster, with its likeliest member as the anchor."""
        return with_likeliest(self._easiest(sets), sets.mask)

    def decode(self, sets: EncodedSets, anchors: Tensor) -> Tensor:
        """Filter the sets: a pair gets its logit in the pass that takes either end."""
        left, X = sets.mask, sets.points
        rows = X.new_zeros(*anchors.shape, left.shape[1])
        while left.gather(1, anchors).any():
            shown = left.where(left.any(dim=1, keepdim=True), sets.mask)
            first, found = with_likeliest(self._easiest(self.encode(X, shown)), shown)
            logits = found[:, 0].float()
            taken = (logits > 0).scatter(1, first, True) & left
            is_taken, is_left = (T.gather(1, anchors)[..., None] for T in (taken, left))
            decided = is_taken & left[:, None] | is_left & taken[:, None]
            lower = logits[:, None].minimum(logits.gather(1, anchors)[..., None])
            rows, left = lower.where(decided, rows), left & ~taken
        return rows

    def decode_in_chunks(self, sets: EncodedSets, anchors: Tensor) -> Tensor:
        return self.decode(sets, anchors)  # all anchors share the passes

    def _pass_loss(self, sets: EncodedSets, labels: Tensor) -> Tensor:
        logits = self._easiest(sets)[:, 0]
        return easiest_cluster_loss(logits, labels, per_member=self.training)

    def _easiest(self, sets: EncodedSets) -> Tensor:
        return self._members(sets, self.choose(sets.H, sets.mask))
