"""The edges of a batch of graphs: how they meet, and what a network reads of them."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from sksupclust._nn.chunks import chunk_size, in_slices

_FINE = 20  # how much smaller than usual a difference may be and still be told apart
_NEAREST = 3
_MOST_RATIO = 4
_VALUES_AN_EDGE = 32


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
        self._looked_up: tuple[slice, Tensor, Tensor] | None = None

    def by_nodes(self, function: Callable[[slice], Tensor]) -> Tensor:
        """Apply a function of some nodes to all; in pieces, when not training."""
        N, K = self.targets.shape
        size = chunk_size(K * max(K, _VALUES_AN_EDGE), on_gpu=self.targets.is_cuda)
        return in_slices(function, N, N if torch.is_grad_enabled() else size, dim=0)

    def far_ends(self, values: Tensor, some: slice) -> Tensor:
        """Return the ``(m, K, d)`` values of the nodes at which edges end."""
        targets = self.targets[some]
        return values.index_select(0, targets.flatten()).view(*targets.shape, -1)

    def look_up(self, some: slice) -> tuple[Tensor, Tensor]:
        """Return the indices of edges j -> i and j -> k, for neighbours j, k of i."""
        if self._looked_up is None or self._looked_up[0] != some:
            targets, real = self.targets[some], self.real[some]
            K = targets.shape[1]
            theirs = self.far_ends(self.targets, some)
            wanted = torch.cat([self.nodes[some], targets], dim=1)
            wanted = wanted[:, None].expand(-1, K, -1).contiguous()
            slots = torch.searchsorted(theirs, wanted).clamp_(max=K - 1)
            found = (theirs.gather(2, slots) == wanted) & real
            edges = torch.where(found, slots + K * targets[:, :, None], self.missing)
            others = real.mT & (targets[:, :, None] != targets[:, None])
            across = edges[:, :, 1:].where(others, self.missing)
            self._looked_up = some, edges[:, :, 0], across
        return self._looked_up[1:]


class EdgeFeatures(nn.Module):
    """Describe an edge by differences and relations, on a coarse and a fine scale.

    Values are clipped to the range of the training edges, so that an edge in a far
    larger set reads as merely long.
    """

    absolute: Tensor  # the columns whose values are read, beside their differences
    typical: Tensor
    largest: Tensor
    mean: Tensor
    spread: Tensor

    def __init__(self, n_columns: int, n_relations: int, n_absolute: int) -> None:
        super().__init__()
        self.n_columns = n_columns
        n_raw = n_columns + n_relations
        self.size = 4 * n_raw + 2 * n_absolute + 3
        self.register_buffer("absolute", torch.zeros(n_absolute, dtype=torch.long))
        self.register_buffer("typical", torch.ones(n_raw))
        self.register_buffer("largest", torch.full((n_raw,), 1e4))
        self.register_buffer("mean", torch.zeros(self.size))
        self.register_buffer("spread", torch.ones(self.size))

    def calibrate(
        self, graphs: Iterable[tuple[Tensor, Tensor, Tensor]], absolute: Tensor
    ) -> None:
        """Measure the edges of some ``(columns, neighbours, relations)`` batches."""
        self.absolute = absolute
        wired = [(Wiring(nb), X.flatten(0, 1), R.flatten(0, 1)) for X, nb, R in graphs]
        everything = slice(None)
        raw = torch.cat(
            [self._raw(*graph, everything)[graph[0].real[..., 0]] for graph in wired]
        ).abs()
        if len(raw) < 2:
            return
        self.typical = raw.where(raw > 0, torch.nan).nanmedian(0).values.nan_to_num(1)
        self.largest = raw.amax(dim=0)
        features = torch.cat(
            [self(*graph)(everything)[graph[0].real[..., 0]] for graph in wired]
        )
        self.mean, self.spread = features.mean(dim=0), features.std(dim=0) + 1e-2

    def forward(
        self, wiring: Wiring, columns: Tensor, relations: Tensor
    ) -> Callable[[slice], Tensor]:
        """Return a function from some nodes to their ``(m, K, size)`` features."""
        c = self.n_columns
        # How crowded it is around each node: the length of its first few edges.
        first = (wiring.real[..., 0] & (wiring.rank < _NEAREST)).float()
        lengths = relations[..., 0].gather(1, wiring.rank).minimum(self.largest[c])
        room = (first * lengths).sum(1, True) / first.sum(1, True).clamp(min=1)
        room = room + self.typical[c] / 50
        own = columns[:, self.absolute].clamp(-5, 5)

        def describe(some: slice) -> Tensor:
            raw = self._raw(wiring, columns, relations, some)
            raw = raw.clamp(-self.largest, self.largest)
            coarse, fine = (
                (raw.abs() * (zoom / self.typical)).log1p() for zoom in (1, _FINE)
            )
            length, sign = raw[..., c : c + 1], raw.sign()
            features = [
                *(coarse, fine, coarse * sign, fine * sign),
                (length / room[some, None]).log1p().clamp(max=_MOST_RATIO),
                (length / wiring.far_ends(room, some)).log1p().clamp(max=_MOST_RATIO),
                wiring.rank[some, :, None].float().log1p(),
                own[some, None].expand(-1, raw.shape[1], -1),
                own[wiring.targets[some]],
            ]
            return (torch.cat(features, dim=2) - self.mean) / self.spread

        return describe

    def _raw(
        self, wiring: Wiring, columns: Tensor, relations: Tensor, some: slice
    ) -> Tensor:
        rank = wiring.rank[some, :, None].expand(-1, -1, relations.shape[2])
        differences = columns[wiring.targets[some]] - columns[some, None]
        return torch.cat([differences, relations[some].gather(1, rank)], dim=2)
