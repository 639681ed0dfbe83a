"""Row-wise layers whose weights come from a state, which PEM and MIL pool over.

Feeding a state and a row to one wide layer costs a matrix product for each row.
Here the state instead sets a few weight vectors, the probes, and each row pays only
for its products with them. Elements lie along the last axis, where pooling is fast.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sksupclust._batches import chunk_size
from sksupclust._kernels import probes as kernels
from sksupclust._neural.networks.chunks import in_slices
from sksupclust._neural.networks.layers import FeedForward, full_precision
from sksupclust._neural.networks.sampling import take


class _Bump(torch.autograd.Function):
    """``real / (1 + x^2)``, with fewer passes over memory than autograd makes."""

    @staticmethod
    def forward(ctx: Any, X: Tensor, real: Tensor) -> Tensor:
        bumps = torch.addcmul(X.new_ones(()), X, X)
        torch.div(real, bumps, out=bumps)
        ctx.save_for_backward(X, bumps)
        return bumps

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        X, bumps = ctx.saved_tensors
        slopes = torch.addcmul(X.new_zeros(()), X, grad, value=-2)
        return slopes.mul_(bumps).mul_(bumps), None


def respond(probes: Tensor, rows: Tensor, real: Tensor) -> Tensor:
    """Return ``(B, K, n)`` responses, near 1 where a probe and a row are orthogonal.

    ``probes`` is ``(B, K, r)``, ``rows`` is ``(B, r, n)``, and ``real`` is
    ``(B, 1, n)`` with 1 for an element and 0 for padding, which gets no response.
    """
    return _Bump.apply(probes @ rows, real)


class _SumResponses(torch.autograd.Function):
    """``respond``, summed over the elements by one compiled loop."""

    @staticmethod
    def forward(ctx: Any, probes: Tensor, rows: Tensor, real: Tensor) -> Tensor:
        ctx.arrays = [T.detach().contiguous().numpy() for T in (probes, rows, real)]
        sums = probes.new_empty(probes.shape[:2])
        kernels.sum_responses(*ctx.arrays, sums.numpy())
        return sums

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        slopes = [np.zeros_like(array) for array in ctx.arrays[:2]]
        kernels.differentiate_sums(*ctx.arrays, grad.contiguous().numpy(), *slopes)
        return torch.from_numpy(slopes[0]), torch.from_numpy(slopes[1]), None


def mean_response(probes: Tensor, rows: Tensor, real: Tensor) -> Tensor:
    """Return the ``(B, K)`` means of ``respond`` over the real elements."""
    if rows.is_cpu and rows.shape[1] == kernels.ROW_SIZE:
        return _SumResponses.apply(probes, rows, real[:, 0]) / real.sum(dim=2)
    size = chunk_size(probes.shape[1] * rows.shape[2], on_gpu=rows.is_cuda)
    sums = in_slices(
        lambda some: respond(probes[some], rows[some], real[some]).sum(dim=2),
        len(rows),
        len(rows) if torch.is_grad_enabled() else size,
        dim=0,
    )
    return sums / real.sum(dim=2)


class RelativeRows(nn.Module):
    """Describe each element by quadratic forms in its difference from an anchor."""

    def __init__(self, width: int, n_products: int, row_size: int) -> None:
        super().__init__()
        self.factors = nn.Linear(width, 2 * n_products)
        self.out = nn.Linear(n_products, row_size)
        nn.init.uniform_(self.factors.bias, -0.7, 0.7)

    @full_precision
    def forward(self, H: Tensor, anchors: Tensor) -> Tensor:
        """Return ``(B * A, row_size, n)`` for ``(B, n, d)`` and ``(B, A)``."""
        # A linear map of differences is a difference of maps: map each element once.
        mapped = F.linear(H, self.factors.weight)
        origins = take(mapped, anchors) - self.factors.bias
        first, second = (
            (elements.contiguous()[:, None] - origin[..., None]).flatten(0, 1)
            for elements, origin in zip(
                mapped.mT.chunk(2, dim=1), origins.chunk(2, dim=2), strict=True
            )
        )
        weight = self.out.weight.expand(len(first), -1, -1)
        return torch.baddbmm(self.out.bias[:, None], weight, first * second)


class Probes(nn.Module):
    """Map ``(..., d)`` states to ``(..., n_probes, row_size)`` probes."""

    def __init__(self, width: int, n_probes: int, row_size: int, spread: float) -> None:
        super().__init__()
        self.row_size = row_size
        self.norm = nn.LayerNorm(width)
        self.weights = nn.Linear(width, n_probes * row_size)
        # At first the probes are a fixed, varied bank; steering them is learned.
        with torch.no_grad():
            self.weights.weight *= 0.3
            self.weights.bias.normal_(0, spread)

    def forward(self, state: Tensor) -> Tensor:
        return self.weights(self.norm(state)).unflatten(-1, (-1, self.row_size))


class Absorb(nn.Module):
    """Update a state with its probes' pooled responses."""

    def __init__(self, width: int, n_probes: int, expansion: int = 2) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(n_probes)
        self.project = nn.Linear(n_probes, width)
        self.feed_forward = FeedForward(width, expansion)

    def forward(self, state: Tensor, pooled: Tensor) -> Tensor:
        return self.feed_forward(state + self.project(self.norm(pooled)))
