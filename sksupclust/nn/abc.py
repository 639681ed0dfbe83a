"""Attention Based Clustering (Coward et al., 2020; thesis, 3.2)."""

from torch import Tensor, nn

from sksupclust.nn.attention import MAB, ThesisMAB
from sksupclust.nn.base import PairNetwork, symmetrize
from sksupclust.nn.compat import COMPATS
from sksupclust.nn.layers import DistanceLogits, Embedding, full_precision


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

    def forward(self, X: Tensor, mask: Tensor) -> Tensor:
        H = self.embed(X)
        for block in self.blocks:
            H = block(H, H, mask)
        return symmetrize(self.logits(H, H))
