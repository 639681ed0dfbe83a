"""The record model: the log-odds that two rows stand for the same thing."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from sksupclust._arrays import Floats, Indices, Mask, components
from sksupclust._input.read_set import ReadSet
from sksupclust._matching.candidates import Candidates
from sksupclust._matching.compare import Name
from sksupclust._matching.evidence import Evidence, find_quick
from sksupclust._matching.excess import discount_excess
from sksupclust._matching.network import Inputs, predict, train_networks
from sksupclust._matching.rivals import correct
from sksupclust.assign._edge_scores import mirror
from sksupclust.assign._linkage import link_edges

#: Clusters are linked with this threshold and support; those of the first round, which
#: still rest on the training table's odds, more strictly.
LINKAGE, _FIRST_LINKAGE = (0.4, 4.0), (0.5, 8.0)
# All of these were chosen on the record tables of the benchmarks.
_GROWTH_PER_ROUND, _MOST_ROUNDS = 3, 3  # each round also loses a few true matches
_GROWTH_POWER = 0.4  # the counts that the network reads explain the rest of the growth
_N_NETWORKS, _N_STEPS, _LABEL_SHARE = 2, 1200, 0.1
_SCARCITY_ALLOWED = 3  # times fewer sure matches than in training, which may be chance
_SCARCITY_POWER = 1.25  # where sure matches are scarce, some of them are false too
_FEWEST_PAIRS, _MOST_PAIRS = 2000, 80_000  # to learn from
_FEWEST_GATED = 50_000  # pairs; fewer take no time anyway
_HOPELESS = -9  # log-odds, from which no round brings a pair back
_PAIRS_PER_SEED = 100  # in the clusters around one row, roughly
_MOST_KEPT_BYTES, _N_SEEDS, _N_HOPS, _PLAUSIBLE = 2**27, 3000, 3, -1


class Matcher(NamedTuple):
    """Small networks over named comparisons. It holds no cell of any table."""

    names: list[Name]
    by_numbers: bool  # whether rows that are near in numeric columns are candidates
    networks: Floats
    rivals: Floats
    #: A network over the quick comparisons, and the log-odds below which it decides.
    gate: Floats
    gate_limit: float
    #: The comparisons of some training pairs, and whether each is a match.
    inputs: Inputs
    targets: Floats
    n_rows: int  # of the largest training set
    #: The median log-odds of a true match, and the matches above it for each row.
    sure_odds: float
    sure_per_row: float
    seed: int

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Matcher":
        """Undo ``_asdict``. Arrays are copied, since joblib may map them read-only."""
        arrays = {
            name: np.array(state[name]) for name in ("networks", "gate", "inputs")
        }
        return cls(**{**state, **arrays})

    def score(self, read: ReadSet, pairs: Candidates, *, adapts: bool) -> Floats:
        """Return the log-odds of a set's candidates, perhaps adapted to that set."""
        if len(pairs.left) < _FEWEST_GATED:
            return self._score(Evidence(read, pairs, self.names), adapts)
        quick = Evidence(read, pairs, [self.names[at] for at in find_quick(self.names)])
        odds = quick.score(self.gate)
        odds += self._growth_shift(len(read)) * adapts
        is_open = odds > self.gate_limit
        evidence = quick.narrow(is_open, self.names)
        del quick
        odds[is_open] = self._score(evidence, adapts)
        return odds

    def _score(self, evidence: Evidence, adapts: bool) -> Floats:
        """Score by all comparisons.

        A larger table has more lookalikes than training had, and any table may have
        fewer duplicates. Both lower the odds. The networks then learn from the table's
        own clusters, in which lookalikes show by contradicting one another.
        """
        pairs, n = evidence.pairs, evidence.n_rows
        growth = self._growth_shift(n)
        if not adapts or len(pairs.left) < _FEWEST_PAIRS:
            odds = evidence.score(self.networks)
            shift = (growth + self._scarcity_shift(odds, n, n)) * adapts
            return correct(self.rivals, *pairs[:2], odds) + np.float32(shift)
        rng = np.random.default_rng(self.seed)
        chosen, inputs, is_inner, n_seeds = self._sample(evidence, rng)
        left, right = _compact(pairs.left[chosen], pairs.right[chosen])
        odds = predict(self.networks, inputs)
        scarcity = self._scarcity_shift(odds[is_inner], n_seeds, n)
        n_rounds = int(-(growth / _GROWTH_POWER + scarcity) / np.log(_GROWTH_PER_ROUND))
        if not n_rounds and len(chosen) < len(evidence):
            odds, (left, right) = evidence.score(self.networks), pairs[:2]
        odds = correct(self.rivals, left, right, odds)
        if n_rounds and self.sure_per_row:  # a pair list does not tell that number
            matches = self.inputs[self.targets == 1]
            share = 2 * self.sure_per_row * n_seeds / (expit(odds[is_inner]).sum() + 1)
            discount_excess(inputs, odds, left, right, matches, share, self.names, rng)
        odds += np.float32(growth + scarcity)
        if not n_rounds:
            return odds
        for number in range(min(n_rounds, _MOST_ROUNDS)):
            some = rng.permutation(np.flatnonzero(is_inner))[:_MOST_PAIRS]
            clusters = _link(
                left, right, odds, *(LINKAGE if number else _FIRST_LINKAGE)
            )
            same = clusters[left[some]] == clusters[right[some]]
            networks = self._retrain(inputs[some], same, self.seed + number)
            open_ = np.flatnonzero(odds > _HOPELESS + growth + scarcity)
            odds[open_] = predict(networks, inputs, open_)
        return odds if len(chosen) == len(evidence) else evidence.score(networks)

    def _growth_shift(self, n_rows: int) -> float:
        """Return what the further lookalikes of a larger table take from log-odds."""
        return -_GROWTH_POWER * np.log(max(n_rows / self.n_rows, 1))

    def _scarcity_shift(self, odds: Floats, n_seen: float, n_rows: int) -> float:
        """Do the same for a lack of sure matches among the pairs of ``n_seen`` rows."""
        # A smaller table has fewer lookalikes too, so it needs fewer matches.
        usual = n_seen * self.sure_per_row * min(n_rows / self.n_rows, 1)
        found = (odds > self.sure_odds).sum() + 1
        return _SCARCITY_POWER * np.log(found / max(found, usual / _SCARCITY_ALLOWED))

    def _sample(
        self, evidence: Evidence, rng: np.random.Generator
    ) -> tuple[Indices, Inputs, Mask, float]:
        """Compare all pairs, or if too many those in the clusters around some rows.

        Return their positions and comparisons, which of them touch those rows, and the
        number of rows that have about as many pairs.
        """
        (left, right), n = evidence.pairs[:2], evidence.n_rows
        if len(left) * len(self.names) <= _MOST_KEPT_BYTES:
            return np.arange(len(left)), evidence.take(), np.ones(len(left), bool), n
        n_seeds = min(
            _N_SEEDS, 1 + _MOST_KEPT_BYTES // (_PAIRS_PER_SEED * len(self.names)), n
        )
        reached, taken, parts = np.zeros(n, bool), np.zeros(len(left), bool), []
        reached[rng.choice(n, n_seeds, replace=False)] = True
        growth = self._growth_shift(n)
        for _ in range(_N_HOPS):
            new = np.flatnonzero((reached[left] | reached[right]) & ~taken)
            taken[new] = True
            parts.append((new, inputs := evidence.take(new)))
            likely = new[predict(self.networks, inputs) + growth > _PLAUSIBLE]
            reached[left[likely]] = reached[right[likely]] = True
        chosen, inputs = map(np.concatenate, zip(*parts, strict=True))
        order, n_inner = chosen.argsort(), len(parts[0][0])
        return chosen[order], inputs[order], order < n_inner, n * n_inner / len(left)

    def _retrain(self, inputs: Inputs, same: Mask, seed: int) -> Floats:
        weight = min(_LABEL_SHARE * len(inputs) / len(self.targets), 1)
        return train_networks(
            np.concatenate([inputs, self.inputs]),
            np.concatenate([same, self.targets]),
            [np.repeat([1, weight], [len(inputs), len(self.targets)])] * _N_NETWORKS,
            _N_STEPS,
            seed,
        )


def _compact(left: Indices, right: Indices) -> tuple[Indices, Indices]:
    """Renumber the rows of some pairs from 0, in their order."""
    is_used = np.zeros(right.max() + 1, dtype=bool)
    is_used[left] = is_used[right] = True
    position = is_used.cumsum(dtype=np.int32) - 1
    return position[left], position[right]


def _link(
    left: Indices, right: Indices, odds: Floats, threshold: float, support: float
) -> Indices:
    n = int(right.max()) + 1
    edges = mirror(left, right, expit(odds), n)
    return components(n, *link_edges(edges, threshold, support)[:2])
