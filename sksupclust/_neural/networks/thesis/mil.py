"""Multiple Instance Learning with the pair representation (4.1)."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from sksupclust._neural.networks.base import PairNetwork, symmetrize
from sksupclust._neural.networks.chunks import in_chunks
from sksupclust._neural.networks.equivariant import pool
from sksupclust._neural.networks.losses import judge, labelled, pair_loss
from sksupclust._neural.networks.sampling import draw, take
from sksupclust._neural.networks.thesis.blocks import ThesisPMA, row_layers

_PAIRS_PER_SET = 50


class ThesisMIL(PairNetwork):
    """Map each row ``[x_k, x_i, x_j]`` of a pair, pool over k, and classify that."""

    def __init__(
        self, n_features: int, *, width: int, n_layers: int, n_heads: int | None
    ) -> None:
        super().__init__()
        self.first = nn.Linear(3 * n_features, width)
        self.before = row_layers(width, width, n_layers - 1)
        self.attend = ThesisPMA(width, width, n_heads, n_seeds=1) if n_heads else None
        self.after = row_layers(width, width, n_layers - 1)
        self.logit = nn.Linear(width, 1)

    def forward(self, X: Tensor, mask: Tensor) -> Tensor:
        B, n = mask.shape
        pairs = torch.arange(n * n, device=X.device).expand(B, -1)
        values_each = B * n * self.first.out_features
        logits = in_chunks(
            partial(self._score, X, mask), pairs, values_each=values_each
        )
        return symmetrize(logits.view(B, n, n))

    def loss(self, X: Tensor, mask: Tensor, labels: Tensor, **more: Any) -> Tensor:
        n = mask.shape[1]
        left = draw(labelled(labels), _PAIRS_PER_SET, random=self.training)[..., None]
        _, known = judge(labels, left, torch.arange(n, device=X.device))
        # One partner each; of these many draws, so that fixed ones differ too.
        drawn = draw(known.flatten(0, 1), _PAIRS_PER_SET, random=self.training)
        right = drawn.view(len(X), _PAIRS_PER_SET, -1).flip(2).diagonal(0, 1, 2)
        logits = self._score(X, mask, left[..., 0] * n + right)
        return pair_loss(logits[..., None], *judge(labels, left, right[..., None]))

    def _score(self, X: Tensor, mask: Tensor, pairs: Tensor) -> Tensor:
        """Return the logits of ``(B, P)`` pairs, each numbered ``i * n + j``."""
        (B, P), n = pairs.shape, mask.shape[1]
        # The first layer splits into three products, so its input is never built.
        of_k, of_i, of_j = self.first.weight.chunk(3, dim=1)
        ends = take(X, pairs // n) @ of_i.T + take(X, pairs % n) @ of_j.T
        H = (X @ of_k.T + self.first.bias)[:, None] + ends[:, :, None]
        H, mask = self.before(H.flatten(0, 1).relu_()), mask.repeat_interleave(P, dim=0)
        pooled = pool(H, mask, "mean") if self.attend is None else self.attend(H, mask)
        return self.logit(self.after(pooled)).view(B, P)
