"""Attention in O(n), through a bounded number of inducing points (thesis, 2.5)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from sksupclust._neural.networks.attention import MAB
from sksupclust._neural.networks.chunks import by_row_slices, by_rows
from sksupclust._neural.networks.relations import PairRelations
from sksupclust._neural.networks.sampling import spread, take


class PMA(nn.Module):
    """Pool a set into a few rows, by attention from learned seeds."""

    def __init__(self, width: int, n_heads: int, n_seeds: int) -> None:
        super().__init__()
        self.seeds = nn.Parameter(torch.randn(1, n_seeds, width) / 2)
        self.block = MAB(width, n_heads)

    def forward(self, H: Tensor, mask: Tensor) -> Tensor:
        return self.block(self.seeds.expand(len(H), -1, -1), H, mask)


class ISAB(nn.Module):
    """The elements attend to a pooling of their set."""

    def __init__(self, width: int, n_heads: int, n_points: int) -> None:
        super().__init__()
        self.pool = PMA(width, n_heads, n_points)
        self.block = MAB(width, n_heads)

    def forward(
        self,
        H: Tensor,
        mask: Tensor,
        head: Callable[[Tensor], Tensor] = lambda rows: rows,
    ) -> Tensor:
        """Update the rows; a row-wise ``head`` spares storing them all."""
        points = self.pool(H, mask)
        return by_rows(lambda rows: head(self.block(rows, points)), H)


class ElementISAB(nn.Module):
    """An ISAB whose inducing points are evenly spaced elements of the set itself.

    Learned points must cover every place where a set might have elements; these are
    always where the elements are. Each ``shift`` picks other ones. Only with ``pool``
    do they first attend to the whole set. The rows must be in canonical order.
    """

    def __init__(
        self,
        width: int,
        n_heads: int,
        n_points: int,
        *,
        shift: int,
        pool: bool,
        n_relations: int = 0,
    ) -> None:
        super().__init__()
        self.n_points = n_points
        self.shift = shift
        self.pool = MAB(width, n_heads) if pool else None
        self.block = MAB(width, n_heads, n_relations=n_relations)

    def forward(
        self, H: Tensor, mask: Tensor, pairs: PairRelations | None = None
    ) -> Tensor:
        points, real = H, mask
        if H.shape[1] > self.n_points:
            positions, real = spread(mask, self.n_points, self.shift)
            points = take(H, positions)
            pairs = pairs and pairs.of_columns(positions)
        if self.pool is not None:
            points = self.pool(points, H, mask)

        def attend(some: slice) -> Tensor:
            rows = H if some == slice(None) else H[:, some]
            return self.block(rows, points, real, pairs and pairs.of_rows(some))

        return by_row_slices(attend, H)
