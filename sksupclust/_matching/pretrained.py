"""Have the pretrained model write the networks for one table."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats
from sksupclust._matching.evidence import Evidence
from sksupclust._matching.hypernetwork import (
    GAP,
    UNIT,
    ColumnHypernetwork,
    ContextHypernetwork,
    Hypernetwork,
)
from sksupclust._matching.network import Inputs, as_networks, scale
from sksupclust._matching.table_summary import (
    Summary,
    find_layout,
    sample_pairs,
    summarize,
)

#: Each layer's matrices, one for each member of an ensemble or each pass over a table.
Weights = dict[str, NDArray[np.float16]]

_PAIRS_TO_READ, _MOST_CELLS = 4000, 200_000  # the second bounds a wide table's time


@cache
def load_weights() -> Weights:
    """Read the weights that ship with the package."""
    with (files(__package__) / "pretrained.npz").open("rb") as file:
        return dict(np.load(file))


def without_context(weights: Weights) -> Weights:
    """Return the weights with no pass over the context."""
    return weights | {name: weights[name][:0] for name in ContextHypernetwork.layers}


def list_members(weights: Weights, kind: type[Hypernetwork]) -> Iterator[Any]:
    """Yield the hypernetworks of one kind."""
    for matrices in zip(*(weights[name] for name in kind.layers), strict=True):
        own = (matrix.astype(np.float32) for matrix in matrices)
        yield kind(dict(zip(kind.layers, own, strict=True)), np)


def write_pair_networks(
    weights: Weights, evidence: Evidence, stands_for: float = 1
) -> Floats:
    """Return the networks that give the log-odds of a table's comparisons.

    If the pairs are a sample, each ``stands_for`` several.
    """
    records, names = evidence.read.records, evidence.names
    count = min(_PAIRS_TO_READ, _MOST_CELLS // len(records.fields))
    chosen, shares = sample_pairs(evidence.pairs, count)
    summary = summarize(evidence, evidence.take(chosen), shares * stands_for)
    batch, found = Summary(*(np.asarray(part)[None] for part in summary)), []
    of_columns, of_pairs = find_layout(records, names)
    filled = np.arange(0, of_columns.size, of_columns.shape[1])
    for member in list_members(weights, ColumnHypernetwork):
        *_, (written, _) = member.run(batch)
        own, (biases,), outputs, ((bias, *_),) = (part[0] for part in written)
        biases = biases + own[filled].sum(axis=0)
        own[filled] *= -UNIT / GAP  # since the kernels read "missing"
        placed = np.zeros((len(names) + 1, len(biases)), dtype=np.float32)
        placed[np.r_[of_columns.ravel(), of_pairs]] = own
        found.append(as_networks(placed[:-1], biases, outputs[:, 0], bias))
    return scale(np.concatenate(found), 1 / len(found))


def write_context_networks(
    member: ContextHypernetwork, sample: Inputs, n_pairs: float, n_rows: int
) -> Floats:
    """Return the networks that correct log-odds, given some of a table's contexts."""
    shares = np.full((1, len(sample)), n_pairs / len(sample), dtype=np.float32)
    written = member.write(
        sample[None] / np.float32(UNIT), shares, np.full(1, n_rows, np.float32)
    )
    own, (biases,), outputs, ((bias,),) = (part[0] for part in written)
    return as_networks(own, biases, outputs[:, 0], bias)
