"""Describe a pair of elements by how they differ, and by their comparisons."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from sksupclust._batches import chunk_size
from sksupclust._neural.networks.chunks import in_slices
from sksupclust._neural.networks.layers import full_precision
from sksupclust._neural.networks.sampling import take

#: A table for each set of a batch, or ``None``. Indexed by ``(A, 1)`` and ``(J,)``
#: positions, it gives ``(A, J, m)`` comparisons. A ``(B, n, n, m)`` tensor will do.
Compared = Any

_MOST_PLAIN_COLUMNS, _MOST_MIXED_COLUMNS, _LEARNED_AXES = 12, 64, 6
_MOST_CHUNKS_KEPT = 16
_PAIR_WIDTH = 16
_SCREEN_UNIT = 4  # of log-odds, to be of a size with the other relations


class Relations(nn.Module):
    """Map pairs of elements to ``size`` numbers, the same wherever the pair lies.

    Each of a few columns gives its difference, at two scales, with and without its
    sign. More columns give a weighted cosine and distance, and are mixed into a few
    axes. Embeddings give only their length as an axis: from any mixture of them, a
    network learns the training sets' own classes by heart.
    """

    def __init__(self, n_features: int) -> None:
        super().__init__()
        self.is_wide = n_features > _MOST_PLAIN_COLUMNS
        self.n_axes = 1 if self.is_wide else n_features
        self.mix: nn.Linear | None = None
        self.weigh_comparisons: nn.Linear | None = None
        if self.is_wide:
            self.log_weights = nn.Parameter(torch.zeros(n_features))
        if _MOST_PLAIN_COLUMNS < n_features <= _MOST_MIXED_COLUMNS:
            self.n_axes = _LEARNED_AXES
            self.mix = nn.Linear(n_features, self.n_axes, bias=False)
        self.size = 4 * self.n_axes + 2

    def read_comparisons(self, count: int) -> None:
        """Expect comparisons, and each element's place in them as its last column.

        They are added to the relations, whose last gives way to a linear screen.
        """
        self.weigh_comparisons = nn.Linear(count, self.size - 1, bias=False)
        self.screen = nn.Linear(count, 1)

    def add_screen(self, logits: Tensor, last_relation: Tensor) -> Tensor:
        """Add the screen's log-odds, if there is one, to a network's correction."""
        if self.weigh_comparisons is None:
            return logits
        return logits + _SCREEN_UNIT * last_relation

    @full_precision
    def locate(self, X: Tensor) -> Tensor:
        """Return ``(B, n, c)`` points: the axes, then all else that a pair needs."""
        if not self.is_wide:
            return X
        columns, place = X.tensor_split([len(self.log_weights)], dim=2)
        weighted = columns * self.log_weights.exp()
        length = (weighted.square().sum(dim=2, keepdim=True) + 1e-12).sqrt()
        rms = length / columns.shape[2] ** 0.5
        axes = rms.log1p() if self.mix is None else self.mix(weighted)
        return torch.cat([axes, rms, weighted / length, place], dim=2)

    def axes(self, points: Tensor) -> Tensor:
        """Return what a network may read of each element alone."""
        return points[..., : self.n_axes]

    @full_precision
    def forward(self, left: Tensor, right: Tensor, compared: Compared = None) -> Tensor:
        """Return ``(B, A, size, J)`` for ``(B, A, c)`` and ``(B, J, c)`` points."""
        steps = self.axes(right).mT.contiguous()[:, None] - self.axes(left)[..., None]
        coarse, fine = _two_scales(steps.abs())
        if self.is_wide:
            whole = self._compare_directions(left, right)
        else:
            squares = steps.square().mean(dim=2, keepdim=True)
            near, very_near = _two_scales((squares + 1e-12).sqrt())
            whole = [near - 1, 2 * very_near - 3]
        signs = steps.sign()
        parts = [coarse - 0.8, fine - 1.4, coarse * signs, fine * signs, *whole]
        relations = torch.cat(parts, dim=2)
        if self.weigh_comparisons is None:
            return relations
        places = zip(compared, left[..., -1].long(), right[..., -1].long(), strict=True)
        found = torch.stack([table[i[:, None], j] for table, i, j in places])
        found = found.to(relations)
        mixed = relations[:, :, :-1] + self.weigh_comparisons(found).mT
        return torch.cat([mixed, self.screen(found).mT / _SCREEN_UNIT], dim=2)

    def _compare_directions(self, left: Tensor, right: Tensor) -> list[Tensor]:
        width = len(self.log_weights)
        one, other = (
            points[..., self.n_axes : self.n_axes + 1 + width]
            for points in (left, right)
        )
        cosines = one[..., 1:] @ other[..., 1:].mT
        a, b = one[..., :1], other[..., :1].mT
        # Relative to the lengths, and with a floor that hides the product's rounding.
        squares = (a - b).square() + 2 * a * b * (1.001 - cosines)
        return [6 * cosines[:, :, None], (squares + 1e-8).log()[:, :, None] / 2]


def _two_scales(lengths: Tensor) -> tuple[Tensor, Tensor]:
    return (2 * lengths).log1p(), (40 * lengths).log1p() / 2


class PairRelations:
    """The relations of all ``left`` points with all ``right`` ones.

    They are kept if they are few, and else made anew for a few rows at a time.
    """

    def __init__(
        self, relations: Relations, left: Tensor, right: Tensor, compared: Compared
    ) -> None:
        self.relations, self.compared = relations, compared
        self.left, self.right = left, right

    def of_rows(self, some: slice) -> "PairRelations":
        """Keep some of the left points."""
        if some == slice(None):
            return self
        return PairRelations(
            self.relations, self.left[:, some], self.right, self.compared
        )

    def of_columns(self, columns: Tensor) -> "PairRelations":
        """Keep the ``(B, J)`` positions among the right points."""
        return PairRelations(
            self.relations, self.left, take(self.right, columns), self.compared
        )

    @cached_property
    def whole(self) -> Tensor:
        """All of the relations, as ``(B, A, size, J)``."""
        return self.relations(self.left, self.right, self.compared)

    def map_rows(self, function: Callable[[slice, Tensor], Tensor]) -> Tensor:
        """Apply a function of some rows and their relations; join the results."""
        (B, A, _), J = self.left.shape, self.right.shape[1]
        values_each = B * J * max(self.relations.size, _PAIR_WIDTH)
        size = chunk_size(values_each, on_gpu=self.left.is_cuda)
        if size * (1 if self.left.is_cuda else _MOST_CHUNKS_KEPT) >= A:
            return function(slice(None), self.whole)

        def work(some: slice) -> Tensor:
            return function(some, self.of_rows(some).whole)

        if torch.is_grad_enabled():
            return in_slices(
                partial(checkpoint, work, use_reentrant=False), A, size, dim=1
            )
        return in_slices(work, A, size, dim=1)


def mix_channels(layer: nn.Linear, relations: Tensor) -> Tensor:
    """Apply a layer with no bias along the third axis of ``(B, A, size, J)``."""
    flat = relations.flatten(0, 1)
    mixed = torch.bmm(layer.weight.expand(len(flat), -1, -1), flat)
    return mixed.unflatten(0, relations.shape[:2])


class RelationLogits(nn.Module):
    """Score a pair by one hidden layer on its relations and its two embeddings.

    It learns at once that near pairs belong together. A distance of embeddings that it
    is added to would then stop learning, unless that has a loss of its own.
    """

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.left = nn.Linear(width, _PAIR_WIDTH)
        self.right = nn.Linear(width, _PAIR_WIDTH, bias=False)
        self.pair = nn.Linear(size, _PAIR_WIDTH, bias=False)
        self.out = nn.Linear(_PAIR_WIDTH, 1, bias=False)

    def forward(self, left: Tensor, right: Tensor, pairs: PairRelations) -> Tensor:
        """Return ``(B, A, J)`` logits for ``(B, A, d)`` and ``(B, J, d)``."""
        one = self.left(self.norm(left))[..., None]
        other = self.right(self.norm(right)).mT.contiguous()[:, None]

        def score(some: slice, relations: Tensor) -> Tensor:
            # Not in place: on a view, the backward pass would copy the whole tensor.
            hidden = mix_channels(self.pair, relations) + one[:, some]
            logits = (F.silu(hidden.add_(other)) * self.out.weight.T).sum(dim=2).float()
            return pairs.relations.add_screen(logits, relations[:, :, -1])

        return pairs.map_rows(score)
