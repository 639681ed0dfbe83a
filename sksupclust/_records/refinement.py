"""The pretrained model's second stage, which has learned from real tables too.

One network sums up each pair's features by role in a few bytes. Another corrects the
pair's log-odds by those, by its context, by its rivals in each source, and by what is
usual in its two sources.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._kernels.network import apply_layers
from sksupclust._records.context import Contexts, PairGraph, Sample
from sksupclust._records.kernels import context, rivals
from sksupclust._records.networks import Inputs
from sksupclust._records.role_features import FEATURES, measure_likeness

N_CODES = 16  # what the first network makes of a pair; its likeness comes after them
_N_OF_SOURCE, _N_OF_TABLE = 10, 3
N_STANDING = 1 + context.WIDTH + 2 * rivals.WIDTH + 2 * _N_OF_SOURCE + _N_OF_TABLE
#: The widths of each network, from its inputs to its outputs.
WIDTHS = {
    "pair": (len(FEATURES), 96, 48, N_CODES),
    "standing": (N_CODES + N_STANDING, 64, 32, 1),
}
#: Beyond these log-odds, the first stage is no surer than that.
SUREST = 8

_NEAR_COPY = 0.9  # a likeness
_REPEATING_SHARE = 0.05  # of a source's rows, that have a match in it


class Layers(NamedTuple):
    """A network of two hidden layers. The last row of each matrix is its bias."""

    first: Floats
    second: Floats
    last: Floats

    @classmethod
    def of(cls, weights: Mapping[str, Any], name: str) -> "Layers":
        """Pick one network out of the pretrained weights."""
        return cls(*(weights[f"{name} {at}"].astype(np.float32) for at in range(3)))

    def apply(self, inputs: Inputs) -> Floats:
        """Return a row of outputs for each pair."""
        outputs = np.empty((len(inputs), self.last.shape[1]), dtype=np.float32)
        apply_layers(inputs, *self, outputs)
        return outputs


class SourceHabits(NamedTuple):
    """What is usual for the rows of each source. A table with none is one source.

    A source whose rows have no near copy at home does not repeat itself, and their
    nearest neighbours there show what non-matches look like.
    """

    #: The share of rows whose best pair is below each level, as (likeness and log-odds,
    #: sources, at home and abroad, levels).
    shares: Floats
    of_pairs: Inputs  # (sources, sources, features)


class Standing:
    """Describes where any pair of a graph stands among the other pairs of its rows."""

    def __init__(self, graph: PairGraph, n_sources: int) -> None:
        assert graph.codes is not None
        assert graph.sources is not None
        self.graph, self.contexts, self.sources = graph, Contexts(graph), graph.sources
        self.ends = [
            end.astype(np.int32, copy=False) for end in (graph.left, graph.right)
        ]
        self.likeness = graph.codes[:, -1]
        self.scores = (
            self.likeness.clip(min=0) / np.float32(127),
            (graph.log_odds / np.float32(24) + np.float32(0.5)).clip(0, 1),
        )
        self.best = np.zeros((2, graph.n_rows, n_sources, 3), dtype=np.float32)
        for scores, best in zip(self.scores, self.best, strict=True):
            rivals.find_best_three(*self.ends, scores, self.sources, best)

    def measure_habits(self, rows: Mask | slice, n_rows: int) -> SourceHabits:
        """Read some rows, all of whose pairs are here, of a table of ``n_rows``."""
        sources = self.sources[rows]
        best = self.best[:, rows]
        n_sources = self.best.shape[2]
        shares = np.empty((2, n_sources, 2, rivals.N_BINS), dtype=np.float32)
        of_sources = np.zeros((n_sources, _N_OF_SOURCE))
        for source in range(n_sources):
            of_rows = best[:, sources == source]
            home, size = of_rows[:, :, source], of_rows.shape[1]
            abroad = np.delete(of_rows[..., 0], source, axis=2).max(axis=2, initial=0)
            for score in range(2):
                shares[score, source] = (
                    _cumulate(home[score, :, 0]),
                    _cumulate(abroad[score]),
                )
            counts = [
                *(
                    (best_of[0] > _NEAR_COPY).sum()
                    for best_of in (home[..., 0], home[..., 2], abroad)
                ),
                *(
                    (best_of[1] > 0.5).sum()
                    for best_of in (home[..., 0], home[..., 2], abroad)
                ),
            ]
            of_sources[source] = [
                *np.sqrt((np.array(counts) + 0.1) / (size + 1)),
                *(best_of[0].sum() / (size + 1) for best_of in (home[..., 0], abroad)),
                size / max(len(sources), 1),
                np.log1p(size * n_rows / max(len(sources), 1)) / 8,
            ]
        one, other = np.sort(np.indices((n_sources, n_sources)), axis=0)
        n_used = len(np.unique(sources))
        of_table = np.broadcast_arrays(one != other, n_used > 1, n_used > 2)
        of_pairs = np.dstack([of_sources[one], of_sources[other], *of_table])
        return SourceHabits(
            shares, np.rint(64 * of_pairs).clip(max=127).astype(np.int8)
        )

    def describe(self, pair_index: Indices, habits: SourceHabits) -> Inputs:
        """Return the ``N_STANDING`` features of some of the pairs."""
        left, right = (end[pair_index] for end in self.ends)
        features = np.empty((len(left), N_STANDING), dtype=np.int8)
        features[:, 0] = self.likeness[pair_index]
        features[:, 1 : (slot := 1 + context.WIDTH)] = self.contexts.describe(
            pair_index
        )
        for scores, best, shares in zip(
            self.scores, self.best, habits.shares, strict=True
        ):
            rivals.describe_rivals(
                left,
                right,
                scores[pair_index],
                self.sources,
                best,
                shares,
                slot,
                features,
            )
            slot += rivals.WIDTH
        features[:, slot:] = habits.of_pairs[self.sources[left], self.sources[right]]
        return features


def _cumulate(scores: Floats) -> Floats:
    levels = np.minimum(scores * rivals.N_BINS, rivals.N_BINS - 1).astype(np.intp)
    counts = np.bincount(levels, minlength=rivals.N_BINS)
    return (counts.cumsum() - counts / 2 + 0.5) / (len(scores) + 1)


class Refinement(NamedTuple):
    """The second stage's networks, and once it has read its table, what it saw."""

    pair: Layers
    standing: Layers
    n_sources: int
    habits: SourceHabits | None = None
    repeats: Mask | None = None  # whether each source lists some things twice

    def get_state(self) -> dict[str, Any]:
        """Return it as plain values, once it has read its table."""
        parts = {
            name: list(getattr(self, name)) for name in ("pair", "standing", "habits")
        }
        return self._asdict() | parts

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Refinement":
        """Undo ``get_state``."""
        layers = {name: Layers(*state[name]) for name in ("pair", "standing")}
        return cls(**{**state, **layers, "habits": SourceHabits(*state["habits"])})

    def encode(self, features: Inputs) -> Inputs:
        """Return the codes of some pairs' features, and last their likeness."""
        codes = np.empty((len(features), N_CODES + 1), dtype=np.int8)
        codes[:, :-1] = np.rint(127 * np.tanh(self.pair.apply(features)))
        codes[:, -1] = measure_likeness(features)
        return codes

    def read_table(self, standing: Standing, sample: Sample | None) -> "Refinement":
        """Measure the habits of the table's sources, unless they are known."""
        if self.habits is not None:
            return self
        sample = sample or Sample(np.empty(0, bool), 0, standing.graph.n_rows)
        return self._replace(
            habits=standing.measure_habits(sample.is_seed, sample.n_rows)
        )

    def correct(self, standing: Standing, pair_index: Indices) -> None:
        """Correct the log-odds of some pairs of its graph, in place."""
        _, _, log_odds, _, codes, _ = standing.graph
        assert self.habits is not None
        assert codes is not None
        described = standing.describe(pair_index, self.habits)
        inputs = np.hstack([codes[pair_index, -N_CODES - 1 : -1], described])
        before = log_odds[pair_index].clip(-SUREST, SUREST)
        log_odds[pair_index] = before + self.standing.apply(inputs)[:, 0]

    def judge_sources(self, graph: PairGraph, sample: Sample | None) -> "Refinement":
        """Say which sources repeat themselves, unless that is known."""
        if self.repeats is not None or graph.sources is None:
            return self
        left, right = graph.left[graph.log_odds > 0], graph.right[graph.log_odds > 0]
        is_inside = graph.sources[left] == graph.sources[right]
        is_repeated = np.zeros(graph.n_rows, dtype=bool)
        is_repeated[left[is_inside]] = is_repeated[right[is_inside]] = True
        rows = slice(None) if sample is None else sample.is_seed
        sizes = np.bincount(graph.sources[rows], minlength=self.n_sources)
        repeated = np.bincount(graph.sources[rows], is_repeated[rows], self.n_sources)
        is_clean = (repeated + 1 < _REPEATING_SHARE * sizes) & (
            np.count_nonzero(sizes) > 1
        )
        return self._replace(repeats=~is_clean)
