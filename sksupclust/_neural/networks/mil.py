"""Multiple Instance Learning with the pair representation (thesis, 4.1)."""

from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sksupclust._batches import chunk_size
from sksupclust._neural.networks.base import PairNetwork, symmetrize
from sksupclust._neural.networks.chunks import in_chunks, in_slices
from sksupclust._neural.networks.layers import FeedForward, full_precision
from sksupclust._neural.networks.losses import judge, labelled, pair_loss
from sksupclust._neural.networks.probes import (
    Absorb,
    Probes,
    RelativeRows,
    mean_response,
    respond,
)
from sksupclust._neural.networks.relations import Compared, Relations, mix_channels
from sksupclust._neural.networks.sampling import draw, take

_ANCHORS_PER_SET, _PARTNERS_PER_ANCHOR = 4, 8


class PoolingRound(nn.Module):
    """Probe every row ``[x_k, x_i, x_j]`` of a pair, and pool over k into its state."""

    def __init__(
        self,
        width: int,
        n_probes: int,
        row_size: int,
        n_heads: int | None,
        expansion: int,
    ) -> None:
        super().__init__()
        self.probes = Probes(width, n_probes, row_size, spread=5)
        # One learned seed's scores are linear in a row: seed and key fold into this.
        self.scores = nn.Linear(n_probes, n_heads, bias=False) if n_heads else None
        self.absorb = Absorb(width, n_probes * (n_heads or 1), expansion)

    @full_precision
    def forward(
        self, state: Tensor, rows: Tensor, axis: Tensor, real: Tensor
    ) -> Tensor:
        # state (B, J, d), rows (B, r, n), axis (B, J, r), real (B, 1, n)
        probes = self.probes(state)
        # With the axis from i to j removed, a probe responds fully to both. Pooled,
        # it counts the elements that resemble the two in the way that they agree.
        probes = probes - (probes * axis[:, :, None]).sum(3, True) * axis[:, :, None]
        if self.scores is None:
            pooled = mean_response(probes.flatten(1, 2), rows, real)
        else:
            responses = respond(probes.flatten(1, 2), rows, real)
            responses = responses.view(-1, probes.shape[2], rows.shape[2])
            padding = real.log().repeat_interleave(state.shape[1], dim=0)
            weight = self.scores.weight.expand(len(responses), -1, -1)
            pooled = (
                torch.baddbmm(padding, weight, responses).softmax(dim=2) @ responses.mT
            )
        return self.absorb(state, pooled.view(*state.shape[:2], -1))


class Seen(NamedTuple):
    """Sets as their ``(B, A)`` anchors see them."""

    inputs: Tensor  # (B, n, features)
    mask: Tensor
    anchors: Tensor
    rows: Tensor  # (B * A, r, n), zero at the anchor
    relations: Tensor | None  # (B * A, size, n)


class MILNetwork(PairNetwork):
    """Score a pair (i, j) by pooling over all elements k in the light of that pair.

    The rows of (4.2) are never built: k enters as seen from i, which all the
    partners j of one anchor i share, and j enters through the pair's probes.
    """

    def __init__(
        self,
        n_features: int,
        *,
        width: int,
        n_layers: int,
        n_heads: int | None,
        relational: bool,
    ) -> None:
        super().__init__(Relations(n_features) if relational else None)
        n_inputs = self.count_inputs(n_features)
        # The pair's relations do some of the work of probes and wide layers.
        fewest_probes, expansion = (12, 1) if relational else (16, 2)
        self.n_probes, row_size = max(fewest_probes, width // 4), max(4, width // 12)
        self.relative = RelativeRows(n_inputs, max(16, width // 4), row_size)
        self.anchor = nn.Linear(n_inputs, width, bias=False)
        self.offset = nn.Linear(n_inputs, width)
        self.pair = FeedForward(width, expansion)
        self.rounds = nn.ModuleList(
            PoolingRound(width, self.n_probes, row_size, n_heads, expansion)
            for _ in range(n_layers)
        )
        self.logit = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))
        with torch.no_grad():
            self.anchor.weight *= 0.1
        self.related: nn.Linear | None = None
        if relational:
            self.related = nn.Linear(self.n_relations, row_size, bias=False)
            self.related_pair = nn.Linear(self.n_relations, width, bias=False)
            with torch.no_grad():
                self.related.weight *= 0.1

    def for_much_data(self) -> PairNetwork:
        self.related = None  # so that only the pair's own state reads its relations
        return self

    def forward(self, X: Tensor, mask: Tensor, compared: Compared = None) -> Tensor:
        # X (B, n, features), mask (B, n) -> (B, n, n)
        logits = X.new_zeros(*mask.shape, mask.shape[1])
        # Set by set, since padding would cost its cube.
        for at, real in enumerate(mask):
            kept = real.nonzero()[:, 0]
            tables = None if compared is None else compared[at : at + 1]
            logits[at, kept[:, None], kept] = self._matrix(X[None, at, kept], tables)
        return logits

    def loss(self, X: Tensor, mask: Tensor, labels: Tensor, **more: Any) -> Tensor:
        A, J = _ANCHORS_PER_SET, _PARTNERS_PER_ANCHOR
        anchors = draw(labelled(labels), A, random=self.training)
        everything = torch.arange(X.shape[1], device=X.device)
        _, known = judge(labels, anchors[..., None], everything)
        partners = draw(known.flatten(0, 1), J, random=self.training).view(-1, A, J)
        seen = self._see(*self.locate(X), mask, more.get("compared"), anchors)
        judged = judge(labels, anchors[..., None], partners)
        logits = self._score(seen.rows, seen, partners)
        return pair_loss(logits, *judged, absolute=self.reports_error)

    def _matrix(self, X: Tensor, compared: Compared) -> Tensor:
        """Score one set. With relations, one order of each pair is enough."""
        n, (inputs, points) = X.shape[1], self.locate(X)
        mask = X.new_ones(1, n, dtype=torch.bool)
        everything = torch.arange(n).to(X.device)
        steps = everything if self.relations is None else everything[: n // 2 + 1]
        partners = (everything[:, None] + steps) % n
        # A mean takes its responses in chunks of its own.
        by_mean = self.rounds[0].scores is None and not torch.is_grad_enabled()
        values_each = (
            max(n, 8 * self.offset.out_features) if by_mean else n * self.n_probes
        )

        def score(some: slice) -> Tensor:
            seen = self._see(inputs, points, mask, compared, everything[None, some])
            work = partial(self._score, seen.rows, seen)
            values = len(seen.rows) * values_each
            return in_chunks(work, partners[None, some], values_each=values, dim=2)[0]

        size = chunk_size(len(steps) * values_each, on_gpu=X.is_cuda)
        logits = X.new_zeros(n, n).scatter(
            1, partners, in_slices(score, n, size, dim=0)
        )
        scored = X.new_zeros(n, n).scatter(1, partners, 1)
        return symmetrize(logits) / symmetrize(scored)

    def _see(
        self,
        inputs: Tensor,
        points: Tensor,
        mask: Tensor,
        compared: Compared,
        anchors: Tensor,
    ) -> Seen:
        rows, relations = self.relative(inputs, anchors), None
        if pairs := self.relate(take(points, anchors), points, compared):
            relations = pairs.whole.flatten(0, 1)
            if self.related is not None:
                rows = rows + mix_channels(self.related, pairs.whole).flatten(0, 1)
        rows = rows - take(rows.mT, anchors.reshape(-1, 1)).mT
        return Seen(inputs, mask, anchors, rows, relations)

    @full_precision
    def _score(self, rows: Tensor, seen: Seen, partners: Tensor) -> Tensor:
        """Return the logits of ``(B, A)`` anchors with their ``(B, A, J)`` partners."""
        B, A, J = partners.shape
        origins = take(seen.inputs, seen.anchors)[:, :, None]  # (B, A, 1, features)
        offsets = take(seen.inputs, partners.flatten(1)).view(B, A, J, -1) - origins
        state = (self.offset(offsets) + self.anchor(origins)).flatten(0, 1)
        partners = partners.flatten(0, 1)
        if seen.relations is not None:
            of_pairs = take(seen.relations.mT, partners)
            state = state + self.related_pair(of_pairs)
        state = self.pair(state)
        axis = take(rows.mT, partners)  # (B * A, J, r)
        axis = axis * (axis.square().sum(dim=2, keepdim=True) + 1e-4).rsqrt()
        real = seen.mask.repeat_interleave(A, dim=0)[:, None].float()
        for pooling_round in self.rounds:
            state = pooling_round(state, rows, axis, real)
        logits = self.logit(state)[..., 0]
        if self.relations is not None:
            logits = self.relations.add_screen(logits, of_pairs[..., -1])
        return logits.view(B, A, J)
