"""What the rest of the package asks of a network."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from sksupclust._nn.chunks import in_chunks
from sksupclust._nn.losses import matrix_loss


class PairNetwork(nn.Module):
    """Maps ``(X, mask)`` to symmetric same-cluster logits of shape ``(B, n, n)``."""

    def loss(self, X: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        """Return the loss of a batch; by default, over all pairs of two elements."""
        return matrix_loss(self(X, mask), labels)


class RowNetwork(PairNetwork, ABC):
    """A network that encodes a set once, then answers with one row per anchor."""

    #: Whether filtering shows it only the elements still left, rather than all.
    sees_only_what_is_left = False

    @abstractmethod
    def encode(self, X: Tensor, mask: Tensor) -> Tensor:
        """Return ``(B, n, d)`` encoded elements."""

    @abstractmethod
    def decode(self, H: Tensor, mask: Tensor, anchors: Tensor) -> Tensor:
        """Return ``(B, A, n)`` logits of sharing a cluster with each anchor."""

    def rows(self, H: Tensor, mask: Tensor, anchors: Tensor) -> tuple[Tensor, Tensor]:
        """Answer a pass of filtering: return the anchors used, and their rows."""
        return anchors, self.decode_in_chunks(H, mask, anchors)

    def decode_in_chunks(self, H: Tensor, mask: Tensor, anchors: Tensor) -> Tensor:
        """Decode a few anchors at a time."""
        return in_chunks(
            lambda some: self.decode(H, mask, some), anchors, values_each=H.numel()
        )

    def forward(self, X: Tensor, mask: Tensor) -> Tensor:
        everything = torch.arange(X.shape[1], device=X.device).expand_as(mask)
        return symmetrize(self.rows(self.encode(X, mask), mask, everything)[1])


class UserNetwork(PairNetwork):
    """Check and symmetrise the logits of a user's module."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        if not isinstance(module, nn.Module):
            raise TypeError(
                f"build_module returned {module!r}. Return a torch.nn.Module instance."
            )
        self.module = module

    def forward(self, X: Tensor, mask: Tensor) -> Tensor:
        logits = self.module(X, mask)
        B, n = mask.shape
        if logits.shape != (B, n, n):
            raise ValueError(
                f"{type(self.module).__name__} returned shape {tuple(logits.shape)} "
                f"for {B} sets of {n} elements. Return one logit per pair: {(B, n, n)}."
            )
        return symmetrize(logits)


def symmetrize(logits: Tensor) -> Tensor:
    """Average the logits of ``(i, j)`` and ``(j, i)``."""
    return (logits + logits.mT).mul_(0.5)
