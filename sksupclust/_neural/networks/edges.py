"""The edges of a batch of graphs: how they meet, and what a network reads of them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sksupclust._batches import chunk_size
from sksupclust._neural.networks.chunks import in_slices

_FINE = 20  # how much smaller than usual a difference may be and still be told apart
_NEAREST = 3
_MOST_RATIO = 4
_VALUES_PER_EDGE = 32
_COMPARISON_DROPOUT = 0.4


class _Reverse(torch.autograd.Function):
    """Gather the reverse edges: its own transpose, so backward needs no scatter."""

    @staticmethod
    def forward(ctx: Any, E: Tensor, back: Tensor, exists: Tensor) -> Tensor:
        ctx.save_for_backward(back, exists)
        return E.index_select(0, back).mul_(exists)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        back, exists = ctx.saved_tensors
        return grad.index_select(0, back).mul_(exists), None, None


class Wiring:
    """A batch's graphs as one, of N nodes with K edges each, sorted by their target.

    A missing edge points at its own node, and is not ``real``.
    """

    def __init__(self, neighbours: Tensor) -> None:
        B, n, K = neighbours.shape
        self.nodes = torch.arange(B * n, device=neighbours.device)[:, None]
        flat = neighbours.flatten(0, 1)
        targets = torch.where(flat >= 0, flat + self.nodes // n * n, self.nodes)
        self.targets, self.rank = targets.sort(dim=1, stable=True)
        self.real = (self.targets != self.nodes)[:, :, None]
        self.missing = B * n * K  # the index of an edge that does not exist
        # In training, every round asks for the same slice.
        self._back: tuple[slice, Tensor] | None = None
        self._across: tuple[slice, Tensor] | None = None

    def by_nodes(self, function: Callable[[slice], Tensor]) -> Tensor:
        """Apply a function of some nodes to all; in pieces, when not training."""
        N, K = self.targets.shape
        size = chunk_size(K * max(K, _VALUES_PER_EDGE), on_gpu=self.targets.is_cuda)
        return in_slices(function, N, N if torch.is_grad_enabled() else size, dim=0)

    def far_ends(self, values: Tensor, some: slice) -> Tensor:
        """Return the ``(m, K, d)`` values of the nodes at which edges end."""
        targets = self.targets[some]
        return values.index_select(0, targets.flatten()).unflatten(0, targets.shape)

    def sort(self, values: Tensor, some: slice) -> Tensor:
        """Return some nodes' ``(m, K, d)`` edge values, in the order of ``targets``."""
        rank = self.rank[some]
        slots = rank + rank.shape[1] * self.nodes[some]
        return (
            values.flatten(0, 1)
            .index_select(0, slots.flatten())
            .unflatten(0, rank.shape)
        )

    def reverse(self, E: Tensor, some: slice) -> Tensor:
        """Return the ``(m, K, d)`` state of j -> i for each i -> j, or else zeros."""
        back = self.back(some)
        exists = (back != self.missing).view(-1, 1)
        found = _Reverse.apply(
            E.flatten(0, 1), back.flatten() * exists[:, 0], exists.to(E.dtype)
        )
        return found.unflatten(0, back.shape)

    def back(self, some: slice) -> Tensor:
        """Return the ``(m, K)`` index of edge j -> i, for each neighbour j of i."""
        if self._back is None or self._back[0] != some:
            self._back = some, self._find(some, self.nodes[some])[:, :, 0]
        return self._back[1]

    def across(self, some: slice) -> Tensor:
        """Return the ``(m, K, K)`` index of edge j -> k, for neighbours j, k of i."""
        if self._across is None or self._across[0] != some:
            targets = self.targets[some]
            others = self.real[some].mT & (targets[:, :, None] != targets[:, None])
            self._across = some, self._find(some, targets).where(others, self.missing)
        return self._across[1]

    def _find(self, some: slice, wanted: Tensor) -> Tensor:
        """Return the index of the edge from each neighbour to each ``wanted`` node."""
        targets, theirs = self.targets[some], self.far_ends(self.targets, some)
        K = targets.shape[1]
        wanted = wanted[:, None].expand(-1, K, -1).contiguous()
        slots = torch.searchsorted(theirs, wanted).clamp_(max=K - 1)
        found = (theirs.gather(2, slots) == wanted) & self.real[some]
        return torch.where(found, slots + K * targets[:, :, None], self.missing)


class EdgeInputs(NamedTuple):
    """What the edges of N nodes are described from."""

    columns: Tensor  # (N, c), with NaN for gaps
    remainders: Tensor  # (N, c): what float32 lost of the columns
    edge_values: Tensor  # (N, K, r), the length first
    compared: Tensor  # (N, K, m)


class EdgeFeatures(nn.Module):
    """Describe an edge by differences and its own values, on a coarse and a fine scale.

    Values are clipped to the range of the training edges, so that an edge in a far
    larger set reads as merely long.
    """

    absolute: Tensor  # the columns whose values are read, beside their differences
    typical: Tensor
    largest: Tensor
    mean: Tensor
    spread: Tensor

    def __init__(
        self, n_columns: int, n_edge_values: int, n_absolute: int, n_compared: int = 0
    ) -> None:
        super().__init__()
        self.n_columns = n_columns
        n_raw = n_columns + n_edge_values
        n_scaled = 4 * n_raw + 2 * n_absolute + 3
        self.size = n_scaled + n_compared  # comparisons come standardised
        self.register_buffer("absolute", torch.zeros(n_absolute, dtype=torch.long))
        self.register_buffer("typical", torch.ones(n_raw))
        self.register_buffer("largest", torch.full((n_raw,), 1e4))
        self.register_buffer("mean", torch.zeros(n_scaled))
        self.register_buffer("spread", torch.ones(n_scaled))

    def calibrate(
        self, batches: Iterable[Mapping[str, Tensor]], absolute: Tensor
    ) -> None:
        """Measure the edges of some batches of graphs."""
        self.absolute = absolute
        names = "X", "remainders", "edge_values", "compared"
        wired = [
            (
                Wiring(batch["neighbours"]),
                EdgeInputs(*(batch[k].flatten(0, 1) for k in names)),
            )
            for batch in batches
        ]
        everything = slice(None)
        raw = torch.cat(
            [self._raw(*graph, everything)[graph[0].real[..., 0]] for graph in wired]
        ).abs()
        if len(raw) < 2:
            return
        self.typical = raw.where(raw > 0, torch.nan).nanmedian(0).values.nan_to_num(1)
        self.largest = raw.nan_to_num().amax(dim=0)
        features = torch.cat(
            [self(*graph)(everything)[graph[0].real[..., 0]] for graph in wired]
        )[:, : len(self.mean)]
        self.mean, self.spread = features.mean(dim=0), features.std(dim=0) + 1e-2

    def forward(self, wiring: Wiring, inputs: EdgeInputs) -> Callable[[slice], Tensor]:
        """Return a function from some nodes to their ``(m, K, size)`` features."""
        c = self.n_columns
        # The density around each node: the length of its first few edges.
        first = (wiring.real[..., 0] & (wiring.rank < _NEAREST)).float()
        lengths = (
            inputs.edge_values[..., 0].gather(1, wiring.rank).minimum(self.largest[c])
        )
        radius = (first * lengths).sum(1, True) / first.sum(1, True).clamp(min=1)
        radius = radius + self.typical[c] / 50  # (N, 1)
        own = inputs.columns[:, self.absolute].nan_to_num().clamp(-5, 5)

        def describe(some: slice) -> Tensor:
            raw = self._raw(wiring, inputs, some)  # (m, K, c + r)
            sign = raw.sign().nan_to_num()
            # A gap is neither equal nor far: it reads as a usual difference.
            size = raw.abs().where(raw == raw, self.typical).minimum(self.largest)
            coarse, fine = (
                (size * (zoom / self.typical)).log1p() for zoom in (1, _FINE)
            )
            length = size[..., c : c + 1]
            features = [
                *(coarse, fine, coarse * sign, fine * sign),
                (length / radius[some, None]).log1p().clamp(max=_MOST_RATIO),
                (length / wiring.far_ends(radius, some)).log1p().clamp(max=_MOST_RATIO),
                wiring.rank[some, :, None].float().log1p(),
                own[some, None].expand(-1, raw.shape[1], -1),
                own[wiring.targets[some]],
            ]
            scaled = (torch.cat(features, dim=2) - self.mean) / self.spread
            if self.size == len(self.mean):
                return scaled
            compared = wiring.sort(inputs.compared, some).float()
            # Few entities and many comparisons overfit. One mask per node is cheap.
            kept = torch.ones_like(compared[:, :1])
            compared = compared * F.dropout(kept, _COMPARISON_DROPOUT, self.training)
            return torch.cat([scaled, compared], dim=2)

        return describe

    def _raw(self, wiring: Wiring, inputs: EdgeInputs, some: slice) -> Tensor:
        # Two parts, so that a small difference between large values keeps its digits.
        rounded, rest = (
            wiring.far_ends(part, some) - part[some, None] for part in inputs[:2]
        )
        return torch.cat([rounded + rest, wiring.sort(inputs.edge_values, some)], dim=2)
