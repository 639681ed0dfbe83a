"""The two compatibility functions of attention (thesis, 2.11 and 2.12)."""

from contextlib import nullcontext
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

from sksupclust._neural.networks.chunks import in_chunks

# Past this many values of tanh(q + k), the backward pass recomputes them.
_MOST_KEPT_FOR_BACKWARD = 2**25
# Not cuDNN's, which compiles anew for each of the batches' hundreds of shapes.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Multiplicative(nn.Module):
    """The scaled dot product of a query and a key."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.scale = width**-0.5

    def forward(self, Q: Tensor, K: Tensor) -> Tensor:
        """Score every query against every key."""
        return (Q * self.scale) @ K.mT

    def attend(self, Q: Tensor, K: Tensor, V: Tensor, mask: Tensor | None) -> Tensor:
        """Average the values by the softmax of the scores, in O(n) memory."""
        with sdpa_kernel(_KERNELS) if Q.is_cuda else nullcontext():
            return F.scaled_dot_product_attention(Q, K, V, attn_mask=mask)


class Additive(nn.Module):
    """``w . tanh(query + key)``, worked out for a few queries at a time."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(width) * width**-0.5)

    def forward(self, Q: Tensor, K: Tensor) -> Tensor:
        """Score every query against every key."""
        return self._in_chunks(Q, K, None, None)

    def attend(self, Q: Tensor, K: Tensor, V: Tensor, mask: Tensor | None) -> Tensor:
        """Average the values by the softmax of the scores."""
        return self._in_chunks(Q, K, V, mask)

    def _in_chunks(
        self, Q: Tensor, K: Tensor, V: Tensor | None, mask: Tensor | None
    ) -> Tensor:
        work = partial(self._chunk, K=K, V=V, mask=mask)
        if Q.requires_grad and Q.shape[-2] * K.numel() > _MOST_KEPT_FOR_BACKWARD:
            work = partial(checkpoint, work, use_reentrant=False)
        return in_chunks(work, Q, values_each=K.numel(), dim=-2)

    def _chunk(
        self, Q: Tensor, K: Tensor, V: Tensor | None, mask: Tensor | None
    ) -> Tensor:
        # tanh(x) = 2 sigmoid(2x) - 1, and the sigmoid is faster on a CPU.
        halves = (
            2 * Q[..., None, :] + (2 * K).contiguous()[..., None, :, :]
        ).sigmoid_()
        scores = halves @ (2 * self.weight) - self.weight.sum()
        if V is None:
            return scores
        if mask is not None:
            scores = scores.masked_fill(~mask, -torch.inf)
        return scores.softmax(dim=-1) @ V


Compat = Multiplicative | Additive
COMPATS: dict[str, type[Compat]] = {
    "multiplicative": Multiplicative,
    "additive": Additive,
}
