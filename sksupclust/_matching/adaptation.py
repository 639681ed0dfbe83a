"""Adapt networks that have learned from many labels to an unlike table.

A larger table has more lookalikes than training had, and any table may have fewer
duplicates. The networks then learn from the table's own clusters, in which lookalikes
show by contradicting one another.
"""

from collections.abc import Sized
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from sksupclust._arrays import Floats, Indices, Mask, components
from sksupclust._matching.context import Sample, weigh_context
from sksupclust._matching.evidence import Evidence
from sksupclust._matching.network import Inputs, predict, scale, train_networks
from sksupclust._matching.pretrained import Weights
from sksupclust.assign._edge_scores import mirror
from sksupclust.assign._linkage import link_edges

#: Clusters are linked with this threshold and support; those of the first round, which
#: still rest on the training table's odds, more strictly.
LINKAGE, _FIRST_LINKAGE = (0.4, 4.0), (0.5, 8.0)
# All of these were chosen on the record tables of the benchmarks.
_GROWTH_PER_ROUND, _MOST_ROUNDS = 3, 3  # each round also loses a few true matches
_GROWTH_POWER = 0.3  # a larger table's clusters must be surer, to be learned from
_N_NETWORKS, _N_STEPS, _LABEL_SHARE = 2, 1200, 0.1
_SCARCITY_ALLOWED = 3  # times fewer sure matches than in training, which may be chance
_SCARCITY_POWER = 1.25  # where sure matches are scarce, some of them are false too
_FEWEST_PAIRS, _MOST_PAIRS = 2000, 80_000  # to learn from
_HOPELESS = -11  # log-odds, from which no round brings a pair back
_PAIRS_PER_SEED = 100  # in the clusters around one row, roughly
_N_SEEDS, N_HOPS, PLAUSIBLE = 3000, 3, -1
MOST_KEPT_BYTES = 2**27


class Adapted(NamedTuple):
    """The log-odds of all pairs, before the context."""

    odds: Floats
    retrained: Floats | None = None  # the new networks, if the table needed any
    shift: float = 0  # what is still to be added, after the context


class Adapter(NamedTuple):
    """What the training table was like."""

    #: The comparisons of some training pairs, and whether each is a match.
    inputs: Inputs
    targets: Floats
    n_rows: int
    #: The median log-odds of a true match, and the matches above it for each row.
    sure_odds: float
    sure_per_row: float  # 0 if unknown, as for a pair list
    seed: int

    def score(self, evidence: Evidence, networks: Floats, weights: Weights) -> Adapted:
        """Score a table's pairs, by networks that have adapted to a sample of them."""
        pairs, rng = evidence.pairs, np.random.default_rng(self.seed)
        chosen, inputs, is_inner, n_seen = _sample(evidence, networks, rng)
        ends = pairs.left[chosen], pairs.right[chosen]
        sample = Sample(*ends, is_inner, n_seen, evidence.n_rows)
        found = self.learn(sample, inputs, networks, weights, rng)
        if len(chosen) == len(evidence):
            return found
        networks = networks if found.retrained is None else found.retrained
        return found._replace(odds=evidence.score(networks))

    def learn(
        self,
        sample: Sample,
        inputs: Inputs,
        networks: Floats,
        weights: Weights,
        rng: np.random.Generator,
    ) -> Adapted:
        """Score a sample, and learn anew for each threefold difference of the table."""
        odds, (*_, is_inner, n_seeds, n) = predict(networks, inputs), sample
        shift = self._measure_scarcity(odds[is_inner], n_seeds, n)
        growth = np.log(max(n / self.n_rows, 1))
        n_rounds = min(int((growth - shift) / np.log(_GROWTH_PER_ROUND)), _MOST_ROUNDS)
        if not n_rounds or len(inputs) < _FEWEST_PAIRS:
            return Adapted(odds, None, shift)
        left, right = _compact(sample.left, sample.right)
        n, open_ = int(right.max()) + 1, np.flatnonzero(odds > _HOPELESS)
        for number in range(n_rounds):
            final, _ = weigh_context(weights, left, right, odds, n)
            final += shift * (not number) - _GROWTH_POWER * growth
            edges = mirror(left, right, expit(final), n)
            links = link_edges(edges, *(LINKAGE if number else _FIRST_LINKAGE))
            clusters = components(n, *links[:2])
            some = rng.permutation(np.flatnonzero(is_inner))[:_MOST_PAIRS]
            same = clusters[left[some]] == clusters[right[some]]
            networks = self._retrain(inputs[some], same, self.seed + number)
            odds[open_] = predict(networks, inputs, open_)
        return Adapted(odds, networks, 0)

    def _measure_scarcity(self, odds: Floats, n_seen: float, n_rows: int) -> float:
        """Return what a lack of sure matches among ``n_seen`` rows adds to log-odds."""
        # A smaller table has fewer lookalikes too, so it needs fewer matches.
        usual = n_seen * self.sure_per_row * min(n_rows / self.n_rows, 1)
        found = (odds > self.sure_odds).sum() + 1
        share = found / max(found, usual / _SCARCITY_ALLOWED)
        return float(_SCARCITY_POWER * np.log(share))

    def _retrain(self, inputs: Inputs, same: Mask, seed: int) -> Floats:
        weight = min(_LABEL_SHARE * len(inputs) / len(self.targets), 1)
        networks = train_networks(
            np.concatenate([inputs, self.inputs]),
            0,
            np.concatenate([same, self.targets]),
            [np.repeat([1, weight], [len(inputs), len(self.targets)])] * _N_NETWORKS,
            _N_STEPS,
            seed,
        )
        return scale(networks, 1 / _N_NETWORKS)


def count_seeds(n_rows: int, names: Sized) -> int:
    """Return the number of rows around which a table is sampled."""
    return min(_N_SEEDS, 1 + MOST_KEPT_BYTES // (_PAIRS_PER_SEED * len(names)), n_rows)


def _sample(
    evidence: Evidence, networks: Floats, rng: np.random.Generator
) -> tuple[Indices, Inputs, Mask, float]:
    """Compare all pairs, or if too many those in the clusters around some rows.

    Return their positions and comparisons, which of them touch those rows, and the
    number of rows that have about as many pairs.
    """
    (left, right), n, width = evidence.pairs[:2], evidence.n_rows, len(evidence.names)
    if len(left) * width <= MOST_KEPT_BYTES:
        return np.arange(len(left)), evidence.take(), np.ones(len(left), bool), n
    n_seeds = count_seeds(n, evidence.names)
    reached, taken, parts = np.zeros(n, bool), np.zeros(len(left), bool), []
    reached[rng.choice(n, n_seeds, replace=False)] = True
    for _ in range(N_HOPS):
        new = np.flatnonzero((reached[left] | reached[right]) & ~taken)
        taken[new] = True
        parts.append((new, inputs := evidence.take(new)))
        likely = new[predict(networks, inputs) > PLAUSIBLE]
        reached[left[likely]] = reached[right[likely]] = True
    chosen, inputs = map(np.concatenate, zip(*parts, strict=True))
    order, n_inner = chosen.argsort(), len(parts[0][0])
    return chosen[order], inputs[order], order < n_inner, n * n_inner / len(left)


def _compact(left: Indices, right: Indices) -> tuple[Indices, Indices]:
    """Renumber the rows of some pairs from 0, in their order."""
    is_used = np.zeros(right.max() + 1, dtype=bool)
    is_used[left] = is_used[right] = True
    position = is_used.cumsum(dtype=np.int32) - 1
    return position[left], position[right]
