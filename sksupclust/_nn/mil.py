"""Multiple Instance Learning with the pair representation (thesis, 4.1)."""

from functools import partial

import torch
from torch import Tensor, nn

from sksupclust._nn.base import PairNetwork, symmetrize
from sksupclust._nn.chunks import in_chunks
from sksupclust._nn.layers import FeedForward, full_precision
from sksupclust._nn.losses import judge, labelled, pair_loss
from sksupclust._nn.probes import Absorb, Probes, RelativeRows, respond
from sksupclust._nn.sampling import draw, take

_ANCHORS_PER_SET, _PARTNERS_PER_ANCHOR = 4, 8


class PoolingRound(nn.Module):
    """Probe every row ``[x_k, x_i, x_j]`` of a pair, and pool over k into its state."""

    def __init__(
        self, width: int, n_probes: int, row_size: int, n_heads: int | None
    ) -> None:
        super().__init__()
        self.probes = Probes(width, n_probes, row_size, spread=5)
        # One learned seed's scores are linear in a row: seed and key fold into this.
        self.scores = nn.Linear(n_probes, n_heads, bias=False) if n_heads else None
        self.absorb = Absorb(width, n_probes * (n_heads or 1))

    @full_precision
    def forward(
        self, state: Tensor, rows: Tensor, axis: Tensor, real: Tensor
    ) -> Tensor:
        # state (B, J, d), rows (B, r, n), axis (B, J, r), real (B, 1, n)
        probes = self.probes(state)
        # With the axis from i to j removed, a probe responds fully to both. Pooled,
        # it counts the elements that resemble the two in the way that they agree.
        probes = probes - (probes * axis[:, :, None]).sum(3, True) * axis[:, :, None]
        responses = respond(probes.flatten(1, 2), rows, real)
        if self.scores is None:
            pooled = responses.sum(dim=2) / real.sum(dim=2)
        else:
            responses = responses.view(-1, probes.shape[2], rows.shape[2])
            padding = real.log().repeat_interleave(state.shape[1], dim=0)
            weight = self.scores.weight.expand(len(responses), -1, -1)
            pooled = (
                torch.baddbmm(padding, weight, responses).softmax(dim=2) @ responses.mT
            )
        return self.absorb(state, pooled.view(*state.shape[:2], -1))


class MILNetwork(PairNetwork):
    """Score a pair (i, j) by pooling over all elements k in the light of that pair.

    The rows of (4.2) are never built: k enters as seen from i, which all the
    partners j of one anchor i share, and j enters through the pair's probes.
    """

    def __init__(
        self, n_features: int, *, width: int, n_layers: int, n_heads: int | None
    ) -> None:
        super().__init__()
        self.n_probes, row_size = max(16, width // 4), max(4, width // 12)
        self.relative = RelativeRows(n_features, max(16, width // 4), row_size)
        self.anchor = nn.Linear(n_features, width, bias=False)
        self.offset = nn.Linear(n_features, width)
        self.pair = FeedForward(width)
        self.rounds = nn.ModuleList(
            PoolingRound(width, self.n_probes, row_size, n_heads)
            for _ in range(n_layers)
        )
        self.logit = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))
        with torch.no_grad():
            self.anchor.weight *= 0.1

    def forward(self, X: Tensor, mask: Tensor) -> Tensor:
        # X (B, n, features), mask (B, n) -> (B, n, n)
        B, n = mask.shape
        everything = torch.arange(n, device=X.device).expand(B, n)
        score = partial(self._score_with_all, X, mask)
        return symmetrize(
            in_chunks(score, everything, values_each=B * n * n * self.n_probes)
        )

    def loss(self, X: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        A, J = _ANCHORS_PER_SET, _PARTNERS_PER_ANCHOR
        anchors = draw(labelled(labels), A, random=self.training)
        everything = torch.arange(X.shape[1], device=X.device)
        _, known = judge(labels, anchors[..., None], everything)
        partners = draw(known.flatten(0, 1), J, random=self.training).view(-1, A, J)
        logits = self._score(X, self._rows(X, anchors), mask, anchors, partners)
        return pair_loss(logits, *judge(labels, anchors[..., None], partners))

    def _rows(self, X: Tensor, anchors: Tensor) -> Tensor:
        """Return ``(B * A, r, n)`` descriptions that are zero at the anchor."""
        rows = self.relative(X, anchors)
        return rows - take(rows.mT, anchors.reshape(-1, 1)).mT

    def _score_with_all(self, X: Tensor, mask: Tensor, anchors: Tensor) -> Tensor:
        (B, A), n = anchors.shape, mask.shape[1]
        partners = torch.arange(n, device=X.device).expand(B, A, n)
        score = partial(self._score, X, self._rows(X, anchors), mask, anchors)
        return in_chunks(score, partners, values_each=B * A * n * self.n_probes, dim=2)

    @full_precision
    def _score(
        self, X: Tensor, rows: Tensor, mask: Tensor, anchors: Tensor, partners: Tensor
    ) -> Tensor:
        """Return the logits of ``(B, A)`` anchors with their ``(B, A, J)`` partners."""
        B, A, J = partners.shape
        origins = take(X, anchors)[:, :, None]  # (B, A, 1, features)
        offsets = take(X, partners.flatten(1)).view(B, A, J, -1) - origins
        state = self.pair((self.offset(offsets) + self.anchor(origins)).flatten(0, 1))
        axis = take(rows.mT, partners.flatten(0, 1))  # (B * A, J, r)
        axis = axis * (axis.square().sum(dim=2, keepdim=True) + 1e-4).rsqrt()
        real = mask.repeat_interleave(A, dim=0)[:, None].float()
        for pooling_round in self.rounds:
            state = pooling_round(state, rows, axis, real)
        return self.logit(state).view(B, A, J)
