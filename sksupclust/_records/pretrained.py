"""The pretrained model, which writes the networks for one table."""

from collections.abc import Iterator
from functools import cache, reduce
from importlib.resources import files
from operator import add
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats
from sksupclust._records.evidence import Evidence
from sksupclust._records.hypernetwork import (
    GAP,
    UNIT,
    ColumnHypernetwork,
    ContextHypernetwork,
    Hypernetwork,
)
from sksupclust._records.networks import Inputs, Networks
from sksupclust._records.refinement import Layers, Refinement
from sksupclust._records.table_summary import (
    Summary,
    find_layout,
    sample_pairs,
    summarize,
)

#: Each layer's matrices, one for each member of an ensemble or each pass over a table.
Weights = dict[str, Floats]

#: What this release can run, the newest last. Other layers or inputs need a new name.
ARCHITECTURES = FIRST_STAGE, BOTH_STAGES = (
    "hypernetwork",
    "hypernetwork, refined by roles",
)

_MOST_CELLS = 200_000  # that are read, which bounds a wide table's time


class PassWriter(NamedTuple):
    """A pass over the context whose networks are still to be written for a table."""

    weights: Weights

    def write(self, contexts: Inputs, n_pairs: float, n_rows: int) -> Networks:
        """Read the contexts of a sample of a table's ``n_pairs`` plausible pairs."""
        shares = np.full((1, len(contexts)), n_pairs / len(contexts), dtype=np.float32)
        written = ContextHypernetwork(self.weights, np).write(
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

    @property
    def prior(self) -> Floats | None:
        """The covariance of the corrections that tables have needed."""
        return self.weights.get("prior")

    def make_refinement(self, n_sources: int) -> Refinement | None:
        """Return the second stage, for a table with so many sources that have names."""
        if self.architecture == FIRST_STAGE:
            return None
        pair, standing = (Layers.of(self.weights, n) for n in ("pair", "standing"))
        return Refinement(pair, standing, n_sources + 1)

    def first_stage(self) -> "Pretrained":
        """Return the model without its second stage."""
        names = [*ColumnHypernetwork.layers, *ContextHypernetwork.layers]
        return Pretrained(FIRST_STAGE, {name: self.weights[name] for name in names})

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
        for member in self._list_members(ColumnHypernetwork):
            *_, (written, _) = ColumnHypernetwork(member, np).run(batch)
            weights, (biases,), outputs, ((bias, *_),) = (part[0] for part in written)
            biases = biases + weights[filled].sum(axis=0)
            weights[filled] *= -UNIT / GAP  # since the kernels read "missing"
            placed = np.zeros((len(names) + 1, len(biases)), dtype=np.float32)
            placed[np.r_[of_columns.ravel(), of_pairs]] = weights
            members.append(Networks.of_layer(placed[:-1], biases, outputs[:, 0], bias))
        return reduce(add, members) * (1 / len(members))

    def _list_members(self, kind: type[Hypernetwork]) -> Iterator[Weights]:
        for matrices in zip(*(self.weights[name] for name in kind.layers), strict=True):
            layers = (matrix.astype(np.float32) for matrix in matrices)
            yield dict(zip(kind.layers, layers, strict=True))


@cache
def load_pretrained(path: Path | None = None) -> Pretrained:
    """Read a file of weights; by default the one that ships with the package."""
    with (path or files(__package__) / "pretrained.npz").open("rb") as file:
        weights = dict(np.load(file))
    return Pretrained.from_state(str(weights.pop("architecture")), weights)
