"""The Permutation Equivariant Model (thesis, 4.2)."""

from typing import Any

import torch
from torch import Tensor, nn

from sksupclust._neural.networks.base import EncodedSets, RowNetwork
from sksupclust._neural.networks.equivariant import EquivariantEncoder
from sksupclust._neural.networks.losses import labelled, row_loss
from sksupclust._neural.networks.probes import Absorb, Probes, RelativeRows, respond
from sksupclust._neural.networks.relations import (
    Compared,
    RelationLogits,
    Relations,
    mix_channels,
)
from sksupclust._neural.networks.sampling import draw, take

_ANCHORS_PER_SET = 8
_ENCODER_LAYERS = 1


class AnchoredLayer(nn.Module):
    """An equivariant layer that updates the rows, and the anchor's state by pooling."""

    def __init__(self, width: int, n_probes: int, row_size: int, pooling: str) -> None:
        super().__init__()
        self.pooling = pooling
        self.probes = Probes(width, n_probes, row_size, spread=1)
        self.absorb = Absorb(width, n_probes)
        self.write = nn.Linear(n_probes, row_size, bias=False)

    def forward(
        self, state: Tensor, rows: Tensor, real: Tensor
    ) -> tuple[Tensor, Tensor]:
        # state (B * A, d), rows (B * A, r, n), real (B * A, 1, n)
        responses = respond(self.probes(state), rows, real)  # (B * A, probes, n)
        if self.pooling == "max":
            pooled = responses.max(dim=2).values
        else:
            pooled = responses.sum(dim=2) / real.sum(dim=2)
        write = self.write.weight.expand(len(rows), -1, -1)
        return self.absorb(state, pooled), torch.baddbmm(
            rows, write, responses, alpha=0.3
        )


class PEMNetwork(RowNetwork):
    """Encode a set once, then find each anchor's cluster with equivariant layers."""

    def __init__(
        self,
        n_features: int,
        *,
        width: int,
        n_layers: int,
        pooling: str,
        relational: bool,
    ) -> None:
        super().__init__(Relations(n_features) if relational else None)
        n_probes, row_size = max(16, 3 * width // 8), max(8, width // 8)
        n_inputs = self.count_inputs(n_features)
        self.encoder = EquivariantEncoder(n_inputs, width, _ENCODER_LAYERS, pooling)
        self.relative = RelativeRows(width, 2 * row_size, row_size)
        self.anchor = nn.Linear(width, width)
        self.layers = nn.ModuleList(
            AnchoredLayer(width, n_probes, row_size, pooling) for _ in range(n_layers)
        )
        self.last_probes = Probes(width, n_probes, row_size, spread=1)
        self.votes = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1 + n_probes))
        with torch.no_grad():
            self.anchor.weight *= 0.1
            self.relative.factors.weight *= 2
        if relational:
            self.related = nn.Linear(self.n_relations, row_size, bias=False)
            self.pair_logits = RelationLogits(width, self.n_relations)
            with torch.no_grad():
                self.related.weight *= 0.3

    def encode(self, X: Tensor, mask: Tensor, compared: Compared = None) -> EncodedSets:
        inputs, points = self.locate(X)
        return EncodedSets(self.encoder(inputs, mask), mask, points, compared)

    def decode(self, sets: EncodedSets, anchors: Tensor) -> Tensor:
        (B, A), H = anchors.shape, sets.H
        rows = self.relative(H, anchors)  # (B * A, row_size, n)
        if pairs := self.relate(take(sets.points, anchors), sets.points, sets.compared):
            rows = rows + mix_channels(self.related, pairs.whole).flatten(0, 1)
        real = sets.mask.repeat_interleave(A, dim=0)[:, None].float()
        state = self.anchor(take(H, anchors)).flatten(0, 1)  # (B * A, d)
        for layer in self.layers:
            state, rows = layer(state, rows, real)
        votes = self.votes(state)[:, None]  # (B * A, 1, 1 + probes)
        responses = respond(self.last_probes(state), rows, real)
        logits = torch.baddbmm(votes[..., :1], votes[..., 1:], responses).view(B, A, -1)
        if pairs is None:
            return logits
        return logits + self.pair_logits(state.view(B, A, -1), H, pairs)

    def loss(self, X: Tensor, mask: Tensor, labels: Tensor, **more: Any) -> Tensor:
        anchors = draw(labelled(labels), _ANCHORS_PER_SET, random=self.training)
        logits = self.decode(self.encode(X, mask, **more), anchors)
        return row_loss(logits, labels, anchors, absolute=self.reports_error)
