"""Feed the graphs of labelled sets to the trainer."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from sksupclust._arrays import Indices, Mask
from sksupclust._input.labels import UNLABELLED
from sksupclust._input.read_set import Example, ReadSet, first_examples
from sksupclust._input.targets import Target
from sksupclust._neural.batches import TrainingSets
from sksupclust._neural.graph.edges import (
    Graph,
    RankedPairs,
    build_graph,
    count_cut_off,
    rank_candidates,
    select_edges,
)
from sksupclust._neural.graph.resampling import resample, should_resample
from sksupclust._neural.training.batching import Inputs, pad, pad_with_mask
from sksupclust._neural.training.budget import Budget
from sksupclust._pairs.describer import PairDescriber, ScaledSet, drop_rows

_ELEMENTS_PER_SET = 64  # larger sets count as several in a batch
_FEWEST_STEPS_PER_EPOCH = 20  # of tables, which are thinned anew at each step
_SETS_TO_MEASURE, _ELEMENTS_TO_MEASURE = 200, 10_000
_MOST_CUT_OFF_SHARE = 0.05


class TrainingGraphs(TrainingSets):
    """Graphs, built when first read and kept while they fit in memory."""

    def __init__(
        self,
        examples: Sequence[Example],
        describer: PairDescriber,
        n_near: int,
        budget: Budget | None = None,
    ) -> None:
        super().__init__(examples, self._table, budget, None, _ELEMENTS_PER_SET)
        self.describer, self.compares = describer, describer.compares
        self.build = partial(build_graph, describer, n_near)
        self.select = partial(select_edges, describer, n_near)

    def plan(self, batch_size: int, rng: np.random.Generator) -> list[list[int]]:
        batches: list[list[int]] = []
        repeats = self.compares and self.budget is not None
        while len(batches) < (_FEWEST_STEPS_PER_EPOCH if repeats else 1):
            batches += super().plan(batch_size, rng)
        return batches

    def load(self, indices: list[int]) -> Inputs:
        graphs, targets = zip(*map(self._load, indices), strict=True)
        inputs = pad_graphs(graphs)
        inputs["labels"] = pad([target.for_loss() for target in targets], UNLABELLED)
        if any(target.counted is not None for target in targets):
            counted = [
                np.ones(len(t), bool) if t.counted is None else t.counted
                for t in targets
            ]
            inputs["counted"] = pad(counted)
        return inputs

    def graph(self, index: int) -> Graph:
        """Return the whole graph of one set."""
        if self.compares and self.budget is not None:
            scaled = self._scaled(index)
            return self.select(scaled, self._rank("pairs", index, scaled))
        return self._keep("graph", index, lambda: self.build(self._scaled(index)))

    def sample(self) -> list[Inputs]:
        """Return the first few graphs, each as the network's input."""
        return [pad_graphs([self.graph(index)]) for index in self._first_sets()]

    def warn_if_disconnected(self) -> None:
        """Warn of true clusters that the edges cannot hold together."""
        targets = [self.examples[index].target for index in self._first_sets()]
        if targets[0].listed_pairs() is not None:  # which are all made edges
            return
        cut_off = sum(
            count_cut_off(self.graph(index).neighbours, target)
            for index, target in enumerate(targets)
        )
        share = cut_off / sum(len(target.labelled_rows()) for target in targets)
        if share > _MOST_CUT_OFF_SHARE:
            remedy = (
                "Raise n_neighbors, or give pair_features that pick out the matches."
                if self.describer.candidates is None
                else "Let candidates return more of the pairs that belong together."
            )
            warnings.warn(
                f"The training graph leaves true clusters disconnected: {share:.0%} of "
                f"the elements have no path to the rest of theirs. {remedy}",
                stacklevel=2,
            )

    def _first_sets(self) -> range:
        return range(
            len(first_examples(self.examples[:_SETS_TO_MEASURE], _ELEMENTS_TO_MEASURE))
        )

    def _load(self, index: int) -> tuple[Graph, Target]:
        target = self.examples[index].target
        if self.compares and self.budget is not None:
            return self._load_table(index)
        if resampled := self._resample(index, target):
            return resampled
        if (kept := self._thin(target)) is None:
            return self.graph(index), target
        rows = np.flatnonzero(kept)
        return self.build(_take(self._scaled(index), rows)), target.take(rows)

    def _load_table(self, index: int) -> tuple[Graph, Target]:
        example, kind = self.examples[index], "pairs"
        if example.target.clusters is not None and torch.rand(()) < 0.5:
            example = drop_rows(example, np.random.default_rng(index))
            kind = "pairs of fewer rows"
        scaled, target = self.describer.scale(example.read_with_pairs()), example.target
        ranked = self._rank(kind, index, scaled)
        if (kept := self._thin(target)) is not None:
            target = target.take(np.flatnonzero(kept))
        return self.select(scaled, ranked, kept), target

    def _resample(self, index: int, target: Target) -> tuple[Graph, Target] | None:
        describer = self.describer
        is_plain = describer.by_distance_alone and not describer.by_cosine
        if self.budget is None or target.noise is None or not is_plain:
            return None
        scaled = self._scaled(index)
        points = describer.metric.place(scaled.table)
        if not should_resample(target, points):
            return None
        rows, table, target = resample(scaled.table, points, target)
        return self.build(_take(scaled, rows)._replace(table=table)), target

    def _thin(self, target: Target) -> Mask | None:
        # A user's function may be too slow to run again at every step.
        cheap = self.compares or self.describer.by_distance_alone
        return super()._thin(target) if cheap else None

    def _table(self, read: ReadSet) -> Any:
        return self.describer.scale(read).table

    def _scaled(self, index: int) -> ScaledSet:
        return self.describer.scale(self.examples[index].read_with_pairs())

    def _rank(self, kind: str, index: int, scaled: ScaledSet) -> RankedPairs:
        return self._keep(kind, index, partial(rank_candidates, self.describer, scaled))


class EncoderGraphs(TrainingGraphs):
    """Whole elements for an encoder, with only the edges the user's functions pick."""

    def load(self, indices: list[int]) -> Inputs:
        inputs = TrainingSets.load(self, indices)
        if self.describer.by_distance_alone:
            return inputs
        return {**pad_graphs([self.graph(index) for index in indices]), **inputs}

    def _thin(self, target: Target) -> None:
        return None


def _take(scaled: ScaledSet, rows: Indices) -> ScaledSet:
    gaps = None if scaled.gaps is None else scaled.gaps[rows]
    return ScaledSet(scaled.read.take(rows), scaled.table[rows], gaps)


def pad_graphs(graphs: Sequence[Graph]) -> Inputs:
    """Stack graphs of different sizes."""
    columns, remainders, neighbours, edge_values, compared, _ = zip(
        *graphs, strict=True
    )
    X, mask = pad_with_mask(columns)
    return {
        "X": X,
        "mask": mask,
        "remainders": pad(remainders),
        "neighbours": pad(neighbours, -1),
        "edge_values": pad(edge_values),
        "compared": pad(compared),
    }
