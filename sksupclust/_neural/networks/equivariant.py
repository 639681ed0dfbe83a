"""Permutation-equivariant layers: elements meet only in a mean or a maximum."""

import torch
from torch import Tensor, nn

from sksupclust._neural.networks.layers import FeedForward, full_precision


def pool(H: Tensor, mask: Tensor, pooling: str) -> Tensor:
    """Return the ``(B, 1, d)`` mean or maximum of the real rows."""
    real = mask[:, :, None]
    if pooling == "max":
        return H.where(real, -torch.inf).amax(dim=1, keepdim=True)
    return H.where(real, 0).sum(dim=1, keepdim=True) / real.sum(dim=1, keepdim=True)


class EquivariantLayer(nn.Module):
    """A residual form of the thesis's (2.8) and (2.9): each row less the pooled set."""

    def __init__(self, width: int, pooling: str) -> None:
        super().__init__()
        self.pooling = pooling
        self.norm = nn.LayerNorm(width)
        self.context = nn.Linear(width, width)
        self.feed_forward = FeedForward(width, expansion=1)

    def forward(self, H: Tensor, mask: Tensor) -> Tensor:
        context = self.context(pool(self.norm(H), mask, self.pooling))
        return self.feed_forward(H - context) + context


class EquivariantEncoder(nn.Module):
    """Embed each element linearly, and add what equivariant layers make of its set."""

    def __init__(
        self, n_features: int, width: int, n_layers: int, pooling: str
    ) -> None:
        super().__init__()
        self.project = nn.Linear(n_features, width)
        self.layers = nn.ModuleList(
            EquivariantLayer(width, pooling) for _ in range(n_layers)
        )

    @full_precision
    def forward(self, X: Tensor, mask: Tensor) -> Tensor:
        H = self.project(X)
        for layer in self.layers:
            H = layer(H, mask)
        return H
