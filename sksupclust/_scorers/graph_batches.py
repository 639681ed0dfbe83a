"""Feed the graphs of labelled sets to the trainer."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from sksupclust._graph.graphs import Graph, GraphBuilder, count_cut_off
from sksupclust._input.labels import UNLABELLED
from sksupclust._input.read_set import CheckedSet, Example, PreparedSet
from sksupclust._input.targets import Target, labelled_rows
from sksupclust._scorers.network_batches import TrainingSets
from sksupclust._training.batching import Inputs, bucket, pad, pad_with_mask
from sksupclust._training.budget import Budget

_ELEMENTS_A_SET = 64  # larger sets count as several in a batch
_MOST_KEPT_BYTES = 2**30
_MOST_THINNED_SHARE, _EPOCHS_TO_REACH_IT = 0.7, 20
_MOST_REMOVED_SHARE = 0.5
_SETS_TO_MEASURE, _ELEMENTS_TO_MEASURE = 200, 10_000
_MOST_CUT_OFF_SHARE = 0.05


class TrainingGraphs(TrainingSets):
    """Graphs, built when first read and kept while they fit in memory.

    With a ``budget``, the more often the sets have been seen, the more of them lose
    random clusters. That makes new graphs, which the network cannot have memorised.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        prepare: Callable[[CheckedSet], PreparedSet],
        builder: GraphBuilder,
        budget: Budget | None = None,
    ) -> None:
        super().__init__(examples, prepare)
        self.builder = builder
        # A user's function may be too slow to run again at every step.
        self.budget = budget if builder.by_distance_alone else None
        self._kept: dict[int, tuple[Graph, Target]] = {}
        self._kept_bytes = 0

    def plan(self, batch_size: int, rng: np.random.Generator) -> list[list[int]]:
        room = _ELEMENTS_A_SET * batch_size
        return bucket(self.sizes, max_sets=batch_size, max_elements=room, rng=rng)

    def load(self, indices: list[int]) -> Inputs:
        loaded = (self._thinned(index) or self.graph(index) for index in indices)
        graphs, targets = zip(*loaded, strict=True)
        return {**pad_graphs(graphs), "labels": pad(targets, UNLABELLED)}

    def graph(self, index: int) -> tuple[Graph, Target]:
        """Return the whole graph of one set, and its target in the same order."""
        found = self._kept.get(index) or self._build(self.examples[index])
        if index not in self._kept and self._kept_bytes < _MOST_KEPT_BYTES:
            self._kept[index] = found
            self._kept_bytes += sum(array.nbytes for array in (*found[0], found[1]))
        return found

    def sample(self) -> list[tuple[Tensor, Tensor, Tensor]]:
        """Return the first few graphs, each as the network's input."""
        batches = (pad_graphs([graph]) for graph, _ in self._first_graphs())
        return [(one["X"], one["neighbours"], one["relations"]) for one in batches]

    def warn_if_disconnected(self) -> None:
        """Warn of true clusters that the edges cannot hold together."""
        graphs = self._first_graphs()
        cut_off = sum(
            count_cut_off(graph.neighbours, target) for graph, target in graphs
        )
        share = cut_off / sum(len(labelled_rows(target)) for _, target in graphs)
        if share > _MOST_CUT_OFF_SHARE:
            remedy = (
                "Raise n_neighbors, or give pair_features that pick out the mates."
                if self.builder.candidates is None
                else "Let candidates return more of the pairs that belong together."
            )
            warnings.warn(
                f"The training graph leaves true clusters disconnected: {share:.0%} of "
                f"the elements have no path to the rest of theirs. {remedy}",
                stacklevel=2,
            )

    def _first_graphs(self) -> list[tuple[Graph, Target]]:
        count = 1 + int(self.sizes.cumsum().searchsorted(_ELEMENTS_TO_MEASURE))
        return [
            self.graph(index)
            for index in range(min(count, len(self), _SETS_TO_MEASURE))
        ]

    def _build(self, example: Example) -> tuple[Graph, Target]:
        prepared, target = example.prepared(self.prepare)
        return self.builder.build(prepared), target

    def _thinned(self, index: int) -> tuple[Graph, Target] | None:
        example = self.examples[index]
        if self.budget is None or example.target.ndim == 2:
            return None
        ramp = min(self.budget.position.epoch / _EPOCHS_TO_REACH_IT, 1)
        # From torch's generator, which a checkpoint saves.
        chance, share = torch.rand(2).tolist()
        if chance >= _MOST_THINNED_SHARE * ramp:
            return None
        luck = torch.rand(len(example.target)).numpy()
        # Drawn for each cluster's first row in canonical order, whatever its code.
        prepared, target = example.prepared(self.prepare)
        _, first, cluster = np.unique(target, return_index=True, return_inverse=True)
        kept = (luck[first] > _MOST_REMOVED_SHARE * share)[cluster] | (target < 0)
        return (
            self._build(example.take(prepared.order[kept])) if kept.sum() > 3 else None
        )


class EncoderGraphs(TrainingGraphs):
    """Whole elements for an encoder, with only the edges the user's functions pick."""

    def load(self, indices: list[int]) -> Inputs:
        inputs = TrainingSets.load(self, indices)
        if self.builder.by_distance_alone:
            return inputs
        return {**pad_graphs([self.graph(index)[0] for index in indices]), **inputs}


def pad_graphs(graphs: Sequence[Graph]) -> Inputs:
    """Stack graphs of different sizes."""
    columns, neighbours, relations = zip(*graphs, strict=True)
    X, mask = pad_with_mask(columns)
    return {
        "X": X,
        "mask": mask,
        "neighbours": pad(neighbours, -1),
        "relations": pad(relations),
    }
