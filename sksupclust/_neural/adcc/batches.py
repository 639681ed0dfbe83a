"""Feed the rows of one table, or the edges between them, to the trainer."""

from collections.abc import Callable

import numpy as np
import torch
from sklearn.utils import gen_batches
from torch import Tensor

from sksupclust._arrays import Indices, Table, dense
from sksupclust._batches import chunk_size
from sksupclust._neural.adcc.autoencoder import Autoencoder
from sksupclust._neural.adcc.graph import Edges
from sksupclust._neural.training.batching import Inputs, TrainingData


def to_tensor(rows: Table) -> Tensor:
    """Make one batch dense."""
    return torch.from_numpy(dense(rows))


@torch.no_grad()
def encode_rows(
    network: Autoencoder,
    table: Table,
    rescale: Callable[[Table], Table] = lambda rows: rows,
) -> Tensor:
    """Return the codes of all rows, with only a chunk of them dense at a time."""
    weight = next(network.parameters())
    chunks = gen_batches(table.shape[0], chunk_size(table.shape[1]))
    return torch.cat(
        [network.encode(to_tensor(rescale(table[some])).to(weight)) for some in chunks]
    )


class RowBatches(TrainingData):
    """Rows to rebuild."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def __len__(self) -> int:
        return self.table.shape[0]

    def plan(self, batch_size: int, rng: np.random.Generator) -> list[Indices]:
        return np.array_split(rng.permutation(len(self)), -(-len(self) // batch_size))

    def load(self, indices: Indices) -> Inputs:
        return {"X": to_tensor(self.table[indices])}


class RepresentedRows(RowBatches):
    """Rows to rebuild, and to bring near their representatives."""

    def load(self, indices: Indices) -> Inputs:
        rows = torch.from_numpy(indices)
        return {**super().load(indices), "rows": rows, "share": torch.ones(len(rows))}


class RowPairs(RowBatches):
    """Edges with their rows, weighted so that an epoch counts every row once."""

    def __init__(self, table: Table, edges: Edges) -> None:
        super().__init__(table)
        self.edges = edges
        self.degrees = edges.degrees(table.shape[0])

    def __len__(self) -> int:
        return len(self.edges.weights)

    def load(self, indices: Indices) -> Inputs:
        left, right, weights = (part[indices] for part in self.edges[:3])
        rows = np.r_[left, right]
        return {
            **super().load(rows),
            "rows": torch.from_numpy(rows),
            "share": torch.from_numpy(1 / self.degrees[rows]).float(),
            "partners": torch.from_numpy(np.r_[right, left]),
            "weights": torch.from_numpy(np.r_[weights, weights] / 2).float(),
        }
