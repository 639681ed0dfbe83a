"""Attention Based Clustering (3.2)."""

from torch import Tensor, nn

from sksupclust._neural.networks.base import PairNetwork, symmetrize
from sksupclust._neural.networks.compat import COMPATS
from sksupclust._neural.networks.layers import full_precision
from sksupclust._neural.networks.thesis.blocks import ThesisMAB


class CompatLogits(nn.Module):
    """Score a pair by the compatibility of a query and a key (3.6)."""

    def __init__(self, width: int, compat: str) -> None:
        super().__init__()
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.compat = COMPATS[compat](width)

    @full_precision
    def forward(self, H: Tensor) -> Tensor:
        return self.compat(self.query(H), self.key(H))


class ThesisABC(PairNetwork):
    """Two input layers, blocks of self-attention, and a compatibility a pair."""

    def __init__(
        self, n_features: int, *, width: int, n_layers: int, n_heads: int, compat: str
    ) -> None:
        super().__init__()
        self.embed = nn.Sequential(
            nn.Linear(n_features, width), nn.Tanh(), nn.Linear(width, width)
        )
        self.blocks = nn.ModuleList(
            ThesisMAB(width, n_heads, compat) for _ in range(n_layers)
        )
        self.logits = CompatLogits(width, compat)

    def forward(self, X: Tensor, mask: Tensor) -> Tensor:
        H = self.embed(X)  # (B, n, d)
        for block in self.blocks:
            H = block(H, H, mask)
        return symmetrize(self.logits(H))  # (B, n, n)
