"""The attention blocks of the Set Transformer (thesis, 2.4 and 2.5)."""

import torch
from torch import Tensor, nn

from sksupclust.nn.chunks import by_rows
from sksupclust.nn.compat import COMPATS, Multiplicative
from sksupclust.nn.layers import FeedForward
from sksupclust.nn.sampling import spread, take


class MultiHeadAttention(nn.Module):
    """Projections into heads, and attention in each. It has no output layer."""

    def __init__(
        self, width: int, n_heads: int, compat: str = "multiplicative"
    ) -> None:
        super().__init__()
        self.n_heads = n_heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.compat = COMPATS[compat](width // n_heads)

    def forward(self, Q: Tensor, K: Tensor, V: Tensor, mask: Tensor | None) -> Tensor:
        """Attend with projected ``(B, n, d)`` tensors; ``mask`` covers the keys."""
        # (B, n, d) -> (B, heads, n, d / heads)
        Q, K, V = (
            T.unflatten(2, (self.n_heads, -1)).transpose(1, 2) for T in (Q, K, V)
        )
        key_mask = None if mask is None else mask[:, None, None]
        return self.compat.attend(Q, K, V, key_mask).transpose(1, 2).flatten(2)


class MAB(nn.Module):
    """A pre-norm block in which the rows of ``X`` attend to those of ``Y``.

    It starts out attending to similar rows, and reads what it finds as a difference
    from the row's own value. Both speed up learning on spatial data.
    """

    def __init__(
        self, width: int, n_heads: int, compat: str = "multiplicative"
    ) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = MultiHeadAttention(width, n_heads, compat)
        self.out = nn.Linear(width, width)
        self.feed_forward = FeedForward(width)
        with torch.no_grad():
            self.out.weight.zero_()
            self.attention.query.weight *= 2
            if isinstance(self.attention.compat, Multiplicative):
                self.attention.key.load_state_dict(self.attention.query.state_dict())

    def forward(self, X: Tensor, Y: Tensor, mask: Tensor | None = None) -> Tensor:
        attention = self.attention
        asking = self.norm(X)
        asked = asking if Y is X else self.norm(Y)
        V = attention.value(asked)
        own = V if Y is X else attention.value(asking)
        found = attention(attention.query(asking), attention.key(asked), V, mask)
        return self.feed_forward(X + self.out(found - own))


class PMA(nn.Module):
    """Pool a set into a few rows, by attention from learned seeds."""

    def __init__(self, width: int, n_heads: int, n_seeds: int) -> None:
        super().__init__()
        self.seeds = nn.Parameter(torch.randn(1, n_seeds, width) / 2)
        self.block = MAB(width, n_heads)

    def forward(self, H: Tensor, mask: Tensor) -> Tensor:
        return self.block(self.seeds.expand(len(H), -1, -1), H, mask)


class ElementPMA(nn.Module):
    """Pool a set into a few rows, seeded by evenly spaced elements of the set itself.

    Learned seeds must cover every place where a set might have elements; these are
    always where the elements are. The rows must be in canonical order.
    """

    def __init__(self, width: int, n_heads: int, n_seeds: int, turn: int) -> None:
        super().__init__()
        self.n_seeds = n_seeds
        self.turn = turn
        self.block = MAB(width, n_heads)

    def forward(self, H: Tensor, mask: Tensor) -> Tensor:
        return self.block(take(H, spread(mask, self.n_seeds, self.turn)), H, mask)


class ISAB(nn.Module):
    """Self-attention in O(n): the elements attend to a pooling of their set."""

    def __init__(self, width: int, n_heads: int, pool: PMA | ElementPMA) -> None:
        super().__init__()
        self.pool = pool
        self.block = MAB(width, n_heads)

    def forward(self, H: Tensor, mask: Tensor) -> Tensor:
        pooled = self.pool(H, mask)
        return by_rows(lambda rows: self.block(rows, pooled), H)


class ThesisMAB(nn.Module):
    """The block of the thesis's code: no normalisation, and one feed-forward layer."""

    def __init__(self, width: int, n_heads: int, compat: str) -> None:
        super().__init__()
        self.attention = MultiHeadAttention(width, n_heads, compat)
        self.out = nn.Linear(width, width)

    def forward(self, X: Tensor, Y: Tensor, mask: Tensor | None = None) -> Tensor:
        attention = self.attention
        Q = attention.query(X)
        H = Q + attention(Q, attention.key(Y), attention.value(Y), mask)
        return H + self.out(H).relu()
