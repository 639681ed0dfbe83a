"""The Permutation Equivariant Model (4.2)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sksupclust._neural.networks.base import EncodedSets, RowNetwork
from sksupclust._neural.networks.equivariant import pool
from sksupclust._neural.networks.losses import labelled, row_loss
from sksupclust._neural.networks.relations import Compared
from sksupclust._neural.networks.sampling import draw, take
from sksupclust._neural.networks.thesis.blocks import Stack, row_layers


class ThesisEquivariantLayer(nn.Module):
    """A map of each row, less a map of the pooled set (2.8 and 2.9), and an ELU."""

    def __init__(self, n_inputs: int, width: int, pooling: str) -> None:
        super().__init__()
        self.pooling = pooling
        self.own = nn.Linear(n_inputs, width)
        self.pooled = nn.Linear(n_inputs, width, bias=False)
        nn.init.kaiming_normal_(self.own.weight, nonlinearity="linear")

    def forward(self, H: Tensor, mask: Tensor) -> Tensor:
        return F.elu(self.own(H) - self.pooled(pool(H, mask, self.pooling)))


class ThesisPEM(RowNetwork):
    """Encode the set and the anchor apart, join them row by row, and decode."""

    def __init__(
        self, n_features: int, *, width: int, n_layers: int, pooling: str
    ) -> None:
        super().__init__()
        self.encoder = Stack(
            ThesisEquivariantLayer(width if i else n_features, width, pooling)
            for i in range(n_layers)
        )
        self.anchor = row_layers(n_features, width, n_layers)
        self.decoder = Stack(
            ThesisEquivariantLayer(2 * width, 2 * width, pooling)
            for _ in range(n_layers)
        )
        self.logit = nn.Linear(2 * width, 1)
        # From torch's default weights, little signal survives so many plain layers.
        for layer in self.anchor:
            if isinstance(layer, nn.Linear):
                nn.init.kaiming_normal_(layer.weight)

    def encode(self, X: Tensor, mask: Tensor, compared: Compared = None) -> EncodedSets:
        return EncodedSets(self.encoder(X, mask), mask, X)

    def decode(self, sets: EncodedSets, anchors: Tensor) -> Tensor:
        B, A = anchors.shape
        H, mask = (T.repeat_interleave(A, dim=0) for T in (sets.H, sets.mask))
        anchor = self.anchor(take(sets.points, anchors)).view(B * A, 1, -1)
        H = self.decoder(torch.cat([H, anchor.expand_as(H)], dim=2), mask)
        return self.logit(H).view(B, A, -1)

    def loss(self, X: Tensor, mask: Tensor, labels: Tensor, **more: Any) -> Tensor:
        anchor = draw(labelled(labels), 1, random=self.training)
        return row_loss(self.decode(self.encode(X, mask), anchor), labels, anchor)
