"""A network that scores the edges of a neighbour graph."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sksupclust._neural.networks.base import PairNetwork
from sksupclust._neural.networks.edges import EdgeFeatures, EdgeInputs, Wiring
from sksupclust._neural.networks.layers import FeedForward, full_precision
from sksupclust._neural.networks.losses import (
    judge,
    mean_over_pairs,
    names_clusters,
    pair_loss,
)

_GATES = 4
_MOST_EDGES_IN_FLOAT32 = 2**22
_TEMPERATURE = 0.1
_LARGEST_SCREEN_COST = 9  # as log-odds, so that the network can still overturn it
_UNJUDGED_WEIGHT = 4


class Round(nn.Module):
    """Nodes pool their edges; each edge then reads its two nodes and nearby edges."""

    def __init__(self, width: int, *, triangles: bool) -> None:
        super().__init__()
        nodes, hidden = 2 * width, 3 * width // 2
        self.gates = nn.Linear(width, _GATES)
        self.absorb = nn.Linear(_GATES * (width + 1), nodes)
        self.node = FeedForward(nodes, expansion=1)
        self.norm = nn.LayerNorm(nodes)
        self.source = nn.Linear(nodes, hidden)
        self.target = nn.Linear(nodes, hidden, bias=False)
        self.itself = nn.Linear(width, hidden, bias=False)
        self.reverse = nn.Linear(width, hidden, bias=False)
        self.tie = nn.Linear(width, 1) if triangles else None
        if triangles:
            self.across = nn.Linear(width, hidden, bias=False)
            self.support = nn.Linear(1, hidden, bias=False)
        self.out = nn.Linear(hidden, width, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, E: Tensor, H: Tensor, wiring: Wiring) -> tuple[Tensor, Tensor]:
        # E (N, K, d), H (N, 2 d)
        H = wiring.by_nodes(
            lambda some: self._pool(E[some].float(), H[some], wiring.real[some])
        )
        ties = None
        if self.tie is not None:
            ties = F.pad(_each_edge(self.tie, E, wiring).sigmoid().flatten(), (0, 1))
        normed = self.norm(H)
        ends = self.source(normed), self.target(normed)  # (N, hidden) each
        return wiring.by_nodes(partial(self._update, E, ends, ties, wiring)), H

    def _pool(self, E: Tensor, H: Tensor, real: Tensor) -> Tensor:
        gates = self.gates(E).sigmoid() * real
        totals = gates.sum(dim=1)
        means = (gates.mT @ E) / (totals[:, :, None] + 0.5)
        pooled = torch.cat([means.flatten(1), totals.log1p() - 1.5], dim=1)
        return self.node(H + self.absorb(pooled))

    def _update(
        self,
        E: Tensor,
        ends: tuple[Tensor, Tensor],
        ties: Tensor | None,
        wiring: Wiring,
        some: slice,
    ) -> Tensor:
        own = E[some].float()  # (m, K, d)
        Z = ends[1].index_select(0, wiring.targets[some].flatten())  # (m K, hidden)
        Z += ends[0][some].repeat_interleave(own.shape[1], dim=0)
        terms = [(self.itself, own), (self.reverse, wiring.reverse(E, some))]
        if ties is not None:
            # Edge i -> j reads each i -> k, as far as j and k are tied to each other.
            across = wiring.across(some)
            weights = ties.index_select(0, across.flatten()).view_as(across)
            weights = weights + weights.mT  # (m, K, K)
            totals = weights.sum(dim=2, keepdim=True)
            terms.append((self.across, (weights / (totals + 1)) @ own))
            terms.append((self.support, totals.log1p() - 1))
        for layer, values in terms:  # in place, since memory traffic is the cost here
            Z.addmm_(values.flatten(0, 1).to(Z.dtype), layer.weight.T.to(Z.dtype))
        change = torch.addmm(own.flatten(0, 1), F.silu(Z), self.out.weight.T)
        return change.view_as(own).to(E.dtype)


def _each_edge(layer: nn.Linear, E: Tensor, wiring: Wiring) -> Tensor:
    return wiring.by_nodes(lambda some: layer(E[some].float()))[:, :, 0]


class GraphNetwork(PairNetwork):
    """Maps a batch of graphs to a logit for each directed edge.

    With ``corrects_screen``, it learns what to add to the linear screen's logits.
    """

    def __init__(
        self,
        features: EdgeFeatures,
        *,
        width: int,
        n_rounds: int,
        corrects_screen: bool = False,
    ) -> None:
        super().__init__()
        self.features = features
        self.corrects_screen = corrects_screen
        self.embed = nn.Sequential(
            nn.Linear(features.size, 2 * width),
            nn.SiLU(),
            nn.Linear(2 * width, width),
            nn.LayerNorm(width),
        )
        self.rounds = nn.ModuleList(
            Round(width, triangles=(n_rounds - index) % 2 == 1)
            for index in range(n_rounds)
        )
        self.logit = nn.Linear(width, 1)
        if corrects_screen:
            nn.init.zeros_(self.logit.weight)

    def forward(
        self,
        X: Tensor,
        neighbours: Tensor,
        edge_values: Tensor,
        remainders: Tensor | None = None,
        compared: Tensor | None = None,
    ) -> Tensor:
        # X (B, n, c), neighbours (B, n, K), edge_values (B, n, K, r) -> (B, n, K)
        wiring = Wiring(neighbours)
        inputs = (
            X,
            torch.zeros_like(X) if remainders is None else remainders,
            edge_values,
            edge_values[..., :0] if compared is None else compared,
        )
        describe = self.features(wiring, EdgeInputs(*(t.flatten(0, 1) for t in inputs)))
        # The edges' states are most of a huge set's memory.
        kind = (
            torch.half if neighbours.numel() > _MOST_EDGES_IN_FLOAT32 else torch.float
        )
        E = wiring.by_nodes(lambda some: self.embed(describe(some)).to(kind))
        H = edge_values.new_zeros(len(E), 2 * E.shape[2])
        for one_round in self.rounds:
            E, H = one_round(E, H, wiring)
        logits = _each_edge(self.logit, E, wiring)
        logits = (
            torch.zeros_like(logits).scatter(1, wiring.rank, logits).view_as(neighbours)
        )
        if not self.corrects_screen:
            return logits
        return logits + _screen_logits(edge_values)

    def loss(self, X: Tensor, mask: Tensor, labels: Tensor, **graph: Tensor) -> Tensor:
        neighbours, counted = graph["neighbours"], graph.pop("counted", mask)
        logits = self(X, **graph)
        nodes = torch.arange(X.shape[1], device=X.device)[:, None]
        same, known = judge(labels, nodes, neighbours.long())
        known = known & (neighbours >= 0) & counted[:, :, None]
        if self.training and self.corrects_screen and not names_clusters(labels):
            # A few judged pairs say little of the other edges: keep those as they are.
            screen = _screen_logits(graph["edge_values"]).sigmoid()
            unjudged = pair_loss(logits, screen, ~known & (neighbours >= 0))
            return pair_loss(logits, same, known) + _UNJUDGED_WEIGHT * unjudged
        return pair_loss(logits, same, known, absolute=not self.training)


def _screen_logits(edge_values: Tensor) -> Tensor:
    # With a screen, an edge's length is minus the log of its probability.
    return -edge_values[..., 0].clamp(1e-4, _LARGEST_SCREEN_COST).expm1().log()


class EmbeddingGraph(PairNetwork):
    """Train on the graph of an encoder's output, which changes at every step."""

    def __init__(self, edges: GraphNetwork, connect: Callable[[Any], Any]) -> None:
        super().__init__()
        self.edges = edges
        self.connect = connect  # from an array of points to their neighbours

    @full_precision
    def loss(self, X: Tensor, mask: Tensor, labels: Tensor, **graph: Tensor) -> Tensor:
        points = F.normalize(X, dim=2)
        cosines = points @ points.mT
        neighbours = graph["neighbours"] if graph else self._neighbours(points, mask)
        lengths = (2 - 2 * cosines.gather(2, neighbours.long().clamp(min=0)))[..., None]
        edge_values = lengths.clamp(min=1e-4).sqrt()
        if graph:
            edge_values = torch.cat([edge_values, graph["edge_values"][..., 1:]], dim=3)
        loss = self.edges.loss(
            X[..., :0], mask, labels, neighbours=neighbours, edge_values=edge_values
        )
        return loss + _contrastive_loss(cosines, labels) if self.training else loss

    def _neighbours(self, points: Tensor, mask: Tensor) -> Tensor:
        sets = zip(
            points.nan_to_num().numpy(force=True), mask.sum(dim=1).tolist(), strict=True
        )
        found = [torch.from_numpy(self.connect(rows[:size])) for rows, size in sets]
        padded = torch.full((*mask.shape, max(one.shape[1] for one in found)), -1)
        for slot, one in zip(padded, found, strict=True):
            slot[: len(one), : one.shape[1]] = one
        return padded.to(points.device)


def _contrastive_loss(cosines: Tensor, labels: Tensor) -> Tensor:
    """Rank each match above all other elements, which edges alone teach slowly."""
    everything = torch.arange(cosines.shape[1], device=cosines.device)
    same, known = judge(labels, everything[:, None], everything)
    logits = cosines / _TEMPERATURE
    others = logits.where(known & ~same, -1e4).logsumexp(dim=2, keepdim=True)
    return mean_over_pairs(F.softplus(others - logits), known & same)
