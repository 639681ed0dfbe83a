"""Attention Based Clustering (Coward et al., 2020; thesis, 3.2)."""

import torch
from torch import Tensor, nn

from sksupclust._nn.attention import MAB, ThesisMAB
from sksupclust._nn.base import PairNetwork, symmetrize
from sksupclust._nn.compat import COMPATS
from sksupclust._nn.layers import DistanceLogits, Embedding, full_precision
from sksupclust._nn.losses import matrix_loss
from sksupclust._nn.refine import Refinement

_SETS_PER_REFINED = 4
# Small, so that its steep gradient takes no share of the clipped norm.
_FLATNESS_WEIGHT = 1e-4


class CompatLogits(nn.Module):
    """Score a pair by the compatibility of a query and a key (thesis, 3.6)."""

    def __init__(self, width: int, compat: str) -> None:
        super().__init__()
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.compat = COMPATS[compat](width)

    @full_precision
    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        return self.compat(self.query(left), self.key(right.float()))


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
        as_in_thesis: bool,
        n_refinements: int = 0,
    ) -> None:
        super().__init__()
        self.embed: nn.Module
        if as_in_thesis:
            self.embed = nn.Sequential(
                nn.Linear(n_features, width), nn.Tanh(), nn.Linear(width, width)
            )
        else:
            self.embed = Embedding(n_features, width)
        block = ThesisMAB if as_in_thesis else MAB
        self.blocks = nn.ModuleList(
            block(width, n_heads, compat) for _ in range(n_layers)
        )
        self.logits = (
            CompatLogits(width, compat) if as_in_thesis else DistanceLogits(width)
        )
        self.refine = Refinement(n_features, n_refinements) if n_refinements else None

    def forward(self, X: Tensor, mask: Tensor) -> Tensor:
        # X (B, n, features), mask (B, n) -> (B, n, n)
        logits = self._attend(X, mask)
        return logits if self.refine is None else self.refine(X, mask, logits)

    def loss(self, X: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        """Train the attention on its own logits, and the refinement on top of them."""
        logits = self._attend(X, mask)
        loss = matrix_loss(logits, labels)
        if self.refine is None:
            return loss
        # The refinement has few weights, so a part of the batch trains it.
        some = slice(None, None, _SETS_PER_REFINED if self.training else 1)
        X, mask, labels = X[some].detach(), mask[some], labels[some]
        refined = matrix_loss(self.refine(X, mask, logits[some].detach()), labels)
        if not torch.is_grad_enabled():
            return refined
        flatness = _FLATNESS_WEIGHT * self.refine.flatness_loss(X, mask, labels)
        # Only their gradients count: the loss shown stays a cross-entropy.
        others = loss + flatness
        return refined + (others - others.detach())

    def _attend(self, X: Tensor, mask: Tensor) -> Tensor:
        H = self.embed(X)  # (B, n, d)
        for block in self.blocks:
            H = block(H, H, mask)
        return symmetrize(self.logits(H, H))  # (B, n, n)
