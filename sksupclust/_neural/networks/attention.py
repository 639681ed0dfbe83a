"""Multi-head attention, and the blocks built on it (thesis, 2.4 and 2.5)."""

import torch
from torch import Tensor, nn

from sksupclust._neural.networks.chunks import by_rows
from sksupclust._neural.networks.compat import COMPATS, Multiplicative
from sksupclust._neural.networks.layers import FeedForward
from sksupclust._neural.networks.relations import PairRelations


class MultiHeadAttention(nn.Module):
    """Projections into heads, and attention in each. It has no output layer."""

    def __init__(
        self,
        width: int,
        n_heads: int,
        compat: str = "multiplicative",
        *,
        query_width: int | None = None,
        key_width: int | None = None,
    ) -> None:
        super().__init__()
        self.n_heads = n_heads
        self.query = nn.Linear(query_width or width, width)
        self.key = nn.Linear(key_width or width, width)
        self.value = nn.Linear(key_width or width, width)
        self.compat = COMPATS[compat](width // n_heads)

    def forward(self, Q: Tensor, K: Tensor, V: Tensor, mask: Tensor | None) -> Tensor:
        """Attend with projected ``(B, n, d)`` tensors; ``mask`` covers the keys."""
        Q, K, V = map(self.split_heads, (Q, K, V))
        key_mask = None if mask is None else mask[:, None, None]
        return self.compat.attend(Q, K, V, key_mask).transpose(1, 2).flatten(2)

    def split_heads(self, T: Tensor) -> Tensor:
        """Reshape ``(B, n, d)`` to ``(B, heads, n, d / heads)``."""
        return T.unflatten(2, (self.n_heads, -1)).transpose(1, 2)


class Steering(nn.Module):
    """Attention that the pairs' relations bias, and that pools those relations too."""

    def __init__(self, width: int, n_heads: int, size: int) -> None:
        super().__init__()
        self.steer = nn.Linear(width, n_heads * size)
        self.read = nn.Linear(n_heads * size, width, bias=False)
        # Each head starts with its own taste in pairs, which a row learns to vary.
        with torch.no_grad():
            self.steer.weight *= 0.3
            self.steer.bias.normal_(0, 0.5)
            self.read.weight.zero_()

    def forward(
        self,
        attention: MultiHeadAttention,
        normed: Tensor,
        K: Tensor,
        V: Tensor,
        mask: Tensor | None,
        pairs: PairRelations,
    ) -> tuple[Tensor, Tensor]:
        """Return the pooled values and the pooled relations, both ``(B, n, d)``."""
        Q, K, V = (
            attention.split_heads(T).contiguous()
            for T in (attention.query(normed), K, V)
        )
        tastes = self.steer(normed).unflatten(2, (attention.n_heads, -1))
        padding = 0 if mask is None else mask[:, None, None].float().log()

        def attend(some: slice, relations: Tensor) -> Tensor:
            scores = attention.compat(Q[:, :, some], K).add(padding).transpose(1, 2)
            weights = (tastes[:, some] @ relations + scores).softmax(dim=3)
            values = (weights.transpose(1, 2) @ V).transpose(1, 2)
            return torch.cat([values, weights @ relations.mT], dim=3)

        values, pooled = pairs.map_rows(attend).tensor_split([V.shape[3]], dim=3)
        return values.flatten(2), self.read(pooled.flatten(2))


class MAB(nn.Module):
    """A pre-norm block in which the rows of ``X`` attend to those of ``Y``.

    A row reads the others relative to itself: half of a head returns the mean
    difference of the values from its own, and the other half adds their mean squared
    difference. It thus sees the direction and the spread of what it attends to,
    wherever it lies, which plain attention is slow to learn. With ``n_relations``,
    it also reads that many relations of each pair.
    """

    def __init__(
        self,
        width: int,
        n_heads: int,
        compat: str = "multiplicative",
        n_relations: int = 0,
    ) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = MultiHeadAttention(width, n_heads, compat)
        self.out = nn.Linear(width, width)
        self.feed_forward = FeedForward(width)
        self.steering = Steering(width, n_heads, n_relations) if n_relations else None
        # Start as the identity, with each row attending to those that resemble it.
        with torch.no_grad():
            self.out.weight.zero_()
            self.attention.query.weight *= 2
            if isinstance(self.attention.compat, Multiplicative):
                self.attention.key.load_state_dict(self.attention.query.state_dict())

    def forward(
        self,
        X: Tensor,
        Y: Tensor,
        mask: Tensor | None = None,
        pairs: PairRelations | None = None,
    ) -> Tensor:
        # X (B, n, d), Y (B, m, d), mask (B, m) -> (B, n, d)
        attention = self.attention
        normed = self.norm(X)
        own_first, own_second = self._values(normed)
        if Y is X:
            K = attention.key(normed)
            V = torch.cat([own_first, own_second], dim=3).flatten(2)
        else:
            K, V = by_rows(self._keys_and_values, Y).chunk(2, dim=2)
        if self.steering is None:
            found = attention(attention.query(normed), K, V, mask)
        else:
            found, related = self.steering(attention, normed, K, V, mask, pairs)
            X = X + related
        found = found.unflatten(2, (attention.n_heads, -1))
        first, second = _halves(found)
        first = first - own_first
        # mean (v - own)^2 = mean v^2 - own^2 - 2 own mean (v - own)
        paired = (own_first * first)[..., : second.shape[3]]
        second = torch.sub(second - own_second, paired, alpha=2)
        return self.feed_forward(X + self.out(torch.cat([first, second], 3).flatten(2)))

    def _keys_and_values(self, Y: Tensor) -> Tensor:
        normed = self.norm(Y)
        values = torch.cat(self._values(normed), dim=3).flatten(2)
        return torch.cat([self.attention.key(normed).to(values.dtype), values], dim=2)

    def _values(self, normed: Tensor) -> tuple[Tensor, Tensor]:
        """Return each head's two halves, the second with the first's squares added."""
        heads = self.attention.value(normed).unflatten(2, (self.attention.n_heads, -1))
        first, second = _halves(heads)
        paired = first[..., : second.shape[3]]  # a head's width may be odd
        return first, torch.addcmul(second, paired, paired)


def _halves(heads: Tensor) -> tuple[Tensor, ...]:
    width = heads.shape[3]
    return heads.split([width - width // 2, width // 2], dim=3)
