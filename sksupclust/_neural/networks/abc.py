"""Attention Based Clustering (Coward et al., 2020; thesis, 3.2)."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from sksupclust._neural.networks.attention import MAB
from sksupclust._neural.networks.base import PairNetwork, symmetrize
from sksupclust._neural.networks.layers import DistanceLogits, Embedding
from sksupclust._neural.networks.losses import (
    also_training,
    labelled,
    matrix_loss,
    row_loss,
)
from sksupclust._neural.networks.refine import Refinement
from sksupclust._neural.networks.relations import Compared, RelationLogits, Relations
from sksupclust._neural.networks.sampling import draw, take

_ANCHORS_PER_SET = 24
# The refinement has few weights, so a share of the steps trains it.
_REFINED_SHARE = 0.25
# Small, so that its steep gradient takes no share of the clipped norm.
_FLATNESS_WEIGHT = 1e-4


def _refines_this_step() -> bool:
    return torch.rand(()).item() < _REFINED_SHARE


class ABCNetwork(PairNetwork):
    """Embed each element in the context of its set, then score all pairs."""

    def __init__(
        self,
        n_features: int,
        *,
        width: int,
        n_layers: int,
        n_heads: int,
        compat: str,
        relational: bool,
        n_refinements: int,
    ) -> None:
        super().__init__(Relations(n_features) if relational else None)
        n_inputs, size = self.count_inputs(n_features), self.n_relations
        self._without_relations = partial(
            ABCNetwork,
            n_features,
            width=width,
            n_layers=2 * n_layers,
            n_heads=n_heads,
            compat=compat,
            relational=False,
            n_refinements=n_refinements,
        )
        self.embed = Embedding(n_inputs, width)
        self.blocks = nn.ModuleList(
            MAB(width, n_heads, compat, size) for _ in range(n_layers)
        )
        self.logits = DistanceLogits(width)
        self.pair_logits = RelationLogits(width, size) if relational else None
        self.refine = Refinement(n_inputs, n_refinements) if n_refinements else None

    def for_much_data(self) -> PairNetwork:
        return self._without_relations()

    def forward(self, X: Tensor, mask: Tensor, compared: Compared = None) -> Tensor:
        # X (B, n, features), mask (B, n) -> (B, n, n)
        inputs, points = self.locate(X)
        logits = symmetrize(self.by_sets(self._score, inputs, points, mask, compared))
        if self.refine is None or self.refine.is_off():
            return logits
        return self.refine(inputs, mask, logits)

    def loss(self, X: Tensor, mask: Tensor, labels: Tensor, **more: Any) -> Tensor:
        """Train the attention on its own logits, and the refinement on top of them."""
        if not self.training:
            logits = self(X, mask, **more)
            return matrix_loss(logits, labels, absolute=self.reports_error)
        (inputs, points), compared = self.locate(X), more.get("compared")
        refine = self.refine if _refines_this_step() else None
        anchors = torch.arange(mask.shape[1], device=X.device).expand_as(mask)
        drawn = None
        if refine is None and self.relations and mask.shape[1] > _ANCHORS_PER_SET:
            anchors = drawn = draw(labelled(labels), _ANCHORS_PER_SET, random=True)
        distances, logits = self._rows(inputs, points, mask, compared, drawn)
        loss = row_loss(logits, labels, anchors)
        if self.relations is not None and compared is None:
            loss = also_training(loss, row_loss(distances, labels, anchors))
        if refine is None:
            return loss
        inputs, logits = inputs.detach(), symmetrize(logits.detach())
        refined = matrix_loss(refine(inputs, mask, logits), labels)
        flatness = refine.flatness_loss(inputs, mask, labels)
        return also_training(loss, refined + _FLATNESS_WEIGHT * flatness)

    def _score(
        self, inputs: Tensor, points: Tensor, mask: Tensor, compared: Compared
    ) -> Tensor:
        return self._rows(inputs, points, mask, compared, None)[1]

    def _rows(
        self,
        inputs: Tensor,
        points: Tensor,
        mask: Tensor,
        compared: Compared,
        anchors: Tensor | None,
    ) -> tuple[Tensor, Tensor]:
        """Return logits of anchors, or all: by distance, and with relations."""
        pairs = self.relate(points, points, compared)
        left = H = self.embed(inputs)  # (B, n, d)
        for block in self.blocks:
            left = H = block(H, H, mask, pairs)
        if anchors is not None:
            left = take(H, anchors)
            pairs = self.relate(take(points, anchors), points, compared)
        distances = self.logits(left, H)
        if self.pair_logits is None:
            return distances, distances
        return distances, self.pair_logits(left, H, pairs).add_(distances)
