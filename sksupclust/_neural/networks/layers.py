"""Row-wise layers that the networks share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def full_precision(forward: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Exempt a method from mixed precision, whose 8 bits would blur positions."""

    @wraps(forward)
    def exempt(self: nn.Module, X: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if not torch.amp.is_autocast_available(X.device.type):
            return forward(self, X, *args, **kwargs)
        with torch.autocast(X.device.type, enabled=False):
            return forward(self, X.float(), *args, **kwargs)

    return exempt


class FeedForward(nn.Module):
    """A residual, gated layer. Its products suit geometry better than a ReLU does."""

    def __init__(self, width: int, expansion: int = 2) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.gate = nn.Linear(width, expansion * width)
        self.value = nn.Linear(width, expansion * width)
        self.out = nn.Linear(expansion * width, width)
        nn.init.zeros_(self.out.weight)

    def forward(self, H: Tensor) -> Tensor:
        normed = self.norm(H)
        return H + self.out(F.silu(self.gate(normed)) * self.value(normed))


class Embedding(nn.Module):
    """Map each element's features to the network's width."""

    def __init__(self, n_features: int, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(n_features, width)
        self.feed_forward = FeedForward(width)
        # Small beside the bias, so that normalising a row barely bends the geometry.
        with torch.no_grad():
            self.project.weight *= 0.15
            self.project.bias.uniform_(-0.7, 0.7)

    @full_precision
    def forward(self, X: Tensor) -> Tensor:
        return self.feed_forward(self.project(X))


class DistanceLogits(nn.Module):
    """Score a pair by a constant less the squared distance of its embeddings."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, width, bias=False)
        self.offset = nn.Parameter(torch.full((), 2.0))
        self.log_scale = nn.Parameter(torch.zeros(()))

    @full_precision
    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        """Return ``(B, A, n)`` logits for ``(B, A, d)`` and ``(B, n, d)``."""
        scale = self.log_scale.exp()
        unit = scale.sqrt() * left.shape[-1] ** -0.25
        U, V = (self.project(self.norm(H.float())) * unit for H in (left, right))
        u, v = (Z.square().sum(dim=-1, keepdim=True) for Z in (U, V))
        # With the norms as extra columns, one product gives the only large tensor.
        U = torch.cat([2 * U, self.offset * scale - u, torch.ones_like(u)], dim=-1)
        V = torch.cat([V, torch.ones_like(v), -v], dim=-1)
        return U @ V.mT
