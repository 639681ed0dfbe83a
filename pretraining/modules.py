"""The pretrained networks as torch modules, and their loss."""

from itertools import pairwise
from typing import ClassVar

import torch
from torch import Tensor, nn

from sksupclust._records.hypernetwork import (
    GAP,
    UNIT,
    ColumnHypernetwork,
    ContextHypernetwork,
)
from sksupclust._records.refinement import SUREST, WIDTHS
from sksupclust._records.table_summary import Summary

_EARLIER_ROUND = 1 / 3  # its weight in the loss, beside that of the last


class TableModule(nn.Module):
    """Holds the layers of a pretrained network, and gives each round's log-odds."""

    #: The inputs and the outputs of each layer.
    shapes: ClassVar[dict[str, tuple[int, int]]]

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleDict(
            {name: nn.Linear(*shape) for name, shape in self.shapes.items()}
        )

    def stack_weights(self) -> dict[str, Tensor]:
        """Return each layer as one matrix, with its bias in the last row."""
        return {
            name: torch.vstack([layer.weight.T, layer.bias])
            for name, layer in self.layers.items()
        }


class ColumnModule(TableModule):
    """Judges pairs by their comparisons."""

    shapes = ColumnHypernetwork.layers

    def forward(self, **parts: Tensor) -> Tensor:
        tables = Summary(**parts)
        is_padding = tables.statistics[:, None, :, 0] == 0
        tables.columns[..., 0].masked_fill_(is_padding, GAP)
        rounds = ColumnHypernetwork(self.stack_weights(), torch).run(tables)
        return torch.stack([odds for _, odds in rounds])


class ContextModule(TableModule):
    """Corrects the log-odds of pairs by their contexts."""

    shapes = ContextHypernetwork.layers

    def forward(
        self, contexts: Tensor, odds: Tensor, weights: Tensor, n_rows: Tensor
    ) -> Tensor:
        network = ContextHypernetwork(self.stack_weights(), torch).write(
            contexts, weights, n_rows
        )
        return (odds + network.apply(contexts)[..., 0])[None]


class RefinementModule(TableModule):
    """Corrects the log-odds of pairs by their roles and their standing."""

    shapes: ClassVar = {
        f"{name} {at}": shape
        for name, widths in WIDTHS.items()
        for at, shape in enumerate(pairwise(widths))
    }

    def forward(
        self, features: Tensor, standing: Tensor, odds: Tensor, **_: Tensor
    ) -> Tensor:
        codes = 127 * self._run("pair", features.float()).tanh()
        change = self._run("standing", torch.cat([codes, standing.float()], dim=-1))
        return (odds.clamp(-SUREST, SUREST) + change[..., 0])[None]

    def _run(self, name: str, inputs: Tensor) -> Tensor:
        first, second, last = (self.layers[f"{name} {at}"] for at in range(3))
        return last(second(first(inputs / UNIT).relu()).relu())


class TableLoss(nn.Module):
    """The weighted cross-entropy of each table, over the rounds."""

    def forward(self, odds: Tensor, truth: Tensor) -> Tensor:
        same, weights = truth.unbind(dim=-1)
        losses = nn.functional.binary_cross_entropy_with_logits(
            odds, same.expand_as(odds), weights, reduction="none"
        ).sum(dim=-1)
        # The logarithm keeps a hopeless table from outweighing the others.
        *earlier, last = losses.log1p().mean(dim=-1)
        return (last + _EARLIER_ROUND * sum(earlier)) / (
            1 + _EARLIER_ROUND * len(earlier)
        )
