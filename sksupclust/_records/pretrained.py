"""The pretrained model, which writes the networks for one table."""

from collections.abc import Iterator
from functools import cache, reduce
from importlib.resources import files
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sksupclust._records.evidence import Evidence
from sksupclust._records.hypernetwork import (
    GAP,
    UNIT,
    ColumnHypernetwork,
    ContextHypernetwork,
    Hypernetwork,
)
from sksupclust._records.networks import Inputs, Networks
from sksupclust._records.table_summary import (
    Summary,
    find_layout,
    sample_pairs,
    summarize,
)

#: Each layer's matrices, one for each member of an ensemble or each pass over a table.
Weights = dict[str, NDArray[np.float16]]

#: What this release can run, the newest last. Other layers or inputs need a new name.
ARCHITECTURES = ("hypernetwork",)

_MOST_CELLS = 200_000  # that are read, which bounds a wide table's time


class PassWriter(NamedTuple):
    """A pass over the context whose networks are still to be written for a table."""

    hypernetwork: ContextHypernetwork

    def write(self, contexts: Inputs, n_pairs: float, n_rows: int) -> Networks:
        """Read the contexts of a sample of a table's ``n_pairs`` plausible pairs."""
        shares = np.full((1, len(contexts)), n_pairs / len(contexts), dtype=np.float32)
        written = self.hypernetwork.write(
            contexts[None] / np.float32(UNIT), shares, np.full(1, n_rows, np.float32)
        )
        weights, (biases,), outputs, ((bias,),) = (part[0] for part in written)
        return Networks.of_layer(weights, biases, outputs[:, 0], bias)


class Pretrained(NamedTuple):
    """Weights, and the name of the architecture that they are for."""

    architecture: str
    weights: Weights

    @classmethod
    def from_state(cls, architecture: str, weights: Weights) -> "Pretrained":
        """Refuse weights that this release would misread."""
        if architecture not in ARCHITECTURES:
            raise ValueError(
                f"This record model has the architecture {architecture!r}, which this "
                "release of sksupclust cannot run. Upgrade sksupclust."
            )
        return cls(architecture, weights)

    def save(self, path: Any) -> None:
        """Write the file that ``load_pretrained`` reads."""
        arrays: Any = {"architecture": np.array(self.architecture), **self.weights}
        np.savez_compressed(path, **arrays)

    def without_context(self) -> "Pretrained":
        """Return the model with no pass over the context."""
        empty = {name: self.weights[name][:0] for name in ContextHypernetwork.layers}
        return self._replace(weights=self.weights | empty)

    def list_passes(self) -> list[PassWriter]:
        """Return the passes over the context, in their order."""
        return list(map(PassWriter, self._list_members(ContextHypernetwork)))

    def write_networks(
        self, evidence: Evidence, n_pairs: int, stands_for: float = 1
    ) -> Networks:
        """Read ``n_pairs`` of a table, and return the networks for its comparisons.

        If the ``evidence`` is itself a sample, each pair ``stands_for`` several.
        """
        records, names = evidence.read.records, evidence.names
        n_pairs = min(n_pairs, _MOST_CELLS // len(records.fields))
        chosen, shares = sample_pairs(evidence.pairs, n_pairs)
        summary = summarize(evidence, evidence.take(chosen), shares * stands_for)
        batch, members = Summary(*(np.asarray(part)[None] for part in summary)), []
        of_columns, of_pairs = find_layout(records, names)
        filled = np.arange(0, of_columns.size, of_columns.shape[1])
        for hypernetwork in self._list_members(ColumnHypernetwork):
            *_, (written, _) = hypernetwork.run(batch)
            weights, (biases,), outputs, ((bias, *_),) = (part[0] for part in written)
            biases = biases + weights[filled].sum(axis=0)
            weights[filled] *= -UNIT / GAP  # since the kernels read "missing"
            placed = np.zeros((len(names) + 1, len(biases)), dtype=np.float32)
            placed[np.r_[of_columns.ravel(), of_pairs]] = weights
            members.append(Networks.of_layer(placed[:-1], biases, outputs[:, 0], bias))
        return reduce(add, members) * (1 / len(members))

    def _list_members(self, kind: type[Hypernetwork]) -> Iterator[Any]:
        for matrices in zip(*(self.weights[name] for name in kind.layers), strict=True):
            layers = (matrix.astype(np.float32) for matrix in matrices)
            yield kind(dict(zip(kind.layers, layers, strict=True)), np)


@cache
def load_pretrained() -> Pretrained:
    """Read the model that ships with the package."""
    with (files(__package__) / "pretrained.npz").open("rb") as file:
        weights = dict(np.load(file))
    return Pretrained.from_state(str(weights.pop("architecture")), weights)
