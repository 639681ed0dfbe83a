"""The Set Transformer's blocks as the thesis uses them (2.4 and 2.5)."""

import torch
from torch import Tensor, nn

from sksupclust._neural.networks.attention import MultiHeadAttention
from sksupclust._neural.networks.chunks import by_rows


class ThesisMAB(nn.Module):
    """The rows of ``X`` attend to those of ``Y``, with no normalisation."""

    def __init__(
        self, width: int, n_heads: int, compat: str = "multiplicative", **widths: int
    ) -> None:
        super().__init__()
        self.attention = MultiHeadAttention(width, n_heads, compat, **widths)
        self.out = nn.Linear(width, width)

    def forward(self, X: Tensor, Y: Tensor, mask: Tensor | None = None) -> Tensor:
        attention = self.attention
        Q = attention.query(X).expand(len(Y), -1, -1)  # seeds serve every set
        H = Q + attention(Q, attention.key(Y), attention.value(Y), mask)
        return H + self.out(H).relu()


class ThesisPMA(nn.Module):
    """Pool a set into a few rows, by attention from learned seeds."""

    def __init__(self, n_inputs: int, width: int, n_heads: int, n_seeds: int) -> None:
        super().__init__()
        self.seeds = nn.Parameter(nn.init.xavier_uniform_(torch.empty(n_seeds, width)))
        self.block = ThesisMAB(width, n_heads, key_width=n_inputs)

    def forward(self, H: Tensor, mask: Tensor) -> Tensor:
        return self.block(self.seeds[None], H, mask)


class ThesisISAB(nn.Module):
    """The elements attend to a pooling of their set."""

    def __init__(self, n_inputs: int, width: int, n_heads: int, n_points: int) -> None:
        super().__init__()
        self.pool = ThesisPMA(n_inputs, width, n_heads, n_points)
        self.block = ThesisMAB(width, n_heads, query_width=n_inputs)

    def forward(self, H: Tensor, mask: Tensor) -> Tensor:
        points = self.pool(H, mask)
        return by_rows(lambda rows: self.block(rows, points), H)


class Stack(nn.ModuleList):
    """Layers in sequence, each of which reads the mask."""

    def forward(self, H: Tensor, mask: Tensor) -> Tensor:
        for layer in self:
            H = layer(H, mask)
        return H


def row_layers(n_inputs: int, width: int, n_layers: int) -> nn.Sequential:
    """Return row-wise layers, each followed by a ReLU."""
    widths = [n_inputs, *[width] * (n_layers - 1)][:n_layers]
    return nn.Sequential(
        *(part for n_in in widths for part in (nn.Linear(n_in, width), nn.ReLU()))
    )
