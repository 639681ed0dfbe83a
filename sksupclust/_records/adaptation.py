"""Adapt networks that have learned from many labels to an unlike table.

A larger table has more lookalikes than training had, and any table may have fewer
duplicates. The networks then learn from the table's own clusters, in which lookalikes
show by contradicting one another.
"""

from collections.abc import Sized
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices, Mask, components
from sksupclust._records.context import PairGraph, Sample
from sksupclust._records.evidence import MOST_KEPT_BYTES, Evidence
from sksupclust._records.networks import Inputs, Networks, train_networks
from sksupclust._records.pretrained import PassWriter
from sksupclust._records.settings import PredictionSettings
from sksupclust._records.table_model import TableModel
from sksupclust.assign._linkage import link_edges

#: A sample goes so many steps from its first rows, along pairs above these log-odds.
N_HOPS, HOP_FLOOR = 3, -1

_N_NETWORKS, _N_STEPS = 2, 1200
_FEWEST_PAIRS, _MOST_PAIRS = 2000, 80_000  # to learn from
_N_SEEDS, _PAIRS_PER_SEED = 3000, 100  # the second, in the clusters around one row


class ComparedSample(NamedTuple):
    """The sorted pairs in the clusters around some rows, and their comparisons."""

    left: Indices
    right: Indices
    inputs: Inputs
    sample: Sample
    codes: Inputs | None = None  # these as in ``PairGraph``, if each row has a pair
    sources: NDArray[np.int32] | None = None

    def score(self, networks: Networks) -> PairGraph:
        """Return the pairs' graph, with its rows numbered from 0 in their order."""
        is_used = np.zeros(self.right.max(initial=-1) + 1, dtype=bool)
        is_used[self.left] = is_used[self.right] = True
        position = is_used.cumsum(dtype=np.int32) - 1
        ends = position[self.left], position[self.right]
        log_odds, n_rows = networks.predict(self.inputs), int(is_used.sum())
        return PairGraph(*ends, log_odds, n_rows, self.codes, self.sources)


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

    def adapt(
        self, model: TableModel, compared: ComparedSample, rng: np.random.Generator
    ) -> TableModel:
        """Learn anew from a sample, once for each round that the table differs by."""
        settings, inputs, sample = model.settings, compared.inputs, compared.sample
        graph = compared.score(model.networks)
        shift = self._measure_scarcity(graph.log_odds, sample, settings)
        growth = np.log(max(sample.n_rows / self.n_rows, 1))
        n_rounds = int((growth - shift) / np.log(settings.growth_per_round))
        if not n_rounds or len(inputs) < _FEWEST_PAIRS:
            return replace(model, shift=shift)
        # The pass that labels taught was fitted to the networks that are now replaced.
        pretrained = [step for step in model.passes if isinstance(step, PassWriter)]
        model = replace(model, passes=pretrained)
        hopeful = np.flatnonzero(graph.log_odds > settings.adaptation_floor)
        linkage = settings.first_threshold, settings.first_support
        for number in range(min(n_rounds, settings.most_rounds)):
            strict = replace(model, shift=shift - settings.growth_power * growth)
            links = link_edges(strict.settle(graph)[1].as_edges(), *linkage)
            clusters = components(graph.n_rows, *links[:2])
            drawn = rng.permutation(np.flatnonzero(sample.is_inner))[:_MOST_PAIRS]
            same = clusters[graph.left[drawn]] == clusters[graph.right[drawn]]
            networks = self._retrain(inputs[drawn], same, self.seed + number, settings)
            graph.log_odds[hopeful] = networks.predict(inputs, hopeful)
            shift, linkage = 0, (settings.threshold, settings.support)
        return replace(model, networks=networks)

    def _measure_scarcity(
        self, log_odds: Floats, sample: Sample, settings: PredictionSettings
    ) -> float:
        """Return what a lack of sure matches adds to the log-odds."""
        # A smaller table has fewer lookalikes too, so it needs fewer matches.
        usual = sample.n_seen * self.sure_per_row * min(sample.n_rows / self.n_rows, 1)
        n_sure = (log_odds[sample.is_inner] > self.sure_odds).sum() + 1
        share = n_sure / max(n_sure, usual / settings.scarcity_allowed)
        return float(settings.scarcity_power * np.log(share))

    def _retrain(
        self, inputs: Inputs, same: Mask, seed: int, settings: PredictionSettings
    ) -> Networks:
        weight = min(settings.label_share * len(inputs) / len(self.targets), 1)
        networks = train_networks(
            np.concatenate([inputs, self.inputs]),
            0,
            np.concatenate([same, self.targets]),
            [np.repeat([1, weight], [len(inputs), len(self.targets)])] * _N_NETWORKS,
            _N_STEPS,
            seed,
        )
        return networks * (1 / _N_NETWORKS)


def count_seeds(n_rows: int, names: Sized) -> int:
    """Return the number of rows around which a table is sampled."""
    return min(_N_SEEDS, 1 + MOST_KEPT_BYTES // (_PAIRS_PER_SEED * len(names)), n_rows)


def draw_sample(
    evidence: Evidence, networks: Networks, rng: np.random.Generator
) -> ComparedSample:
    """Compare all pairs, or if too many those in the clusters around some rows."""
    (left, right), n_rows = evidence.pairs[:2], evidence.n_rows
    if evidence.keep():
        whole = Sample(np.ones(len(left), bool), n_rows, n_rows)
        return ComparedSample(left, right, evidence.take(), whole)
    reached, taken, hops = np.zeros(n_rows, bool), np.zeros(len(left), bool), []
    n_seeds = count_seeds(n_rows, evidence.names)
    reached[rng.choice(n_rows, n_seeds, replace=False)] = True
    for _ in range(N_HOPS):
        new = np.flatnonzero((reached[left] | reached[right]) & ~taken)
        taken[new] = True
        hops.append((new, inputs := evidence.take(new)))
        likely = new[networks.predict(inputs) > HOP_FLOOR]
        reached[left[likely]] = reached[right[likely]] = True
    chosen, inputs = map(np.concatenate, zip(*hops, strict=True))
    order, n_inner = chosen.argsort(), len(hops[0][0])
    sample = Sample(order < n_inner, n_rows * n_inner / len(left), n_rows)
    return ComparedSample(
        left[chosen[order]], right[chosen[order]], inputs[order], sample
    )
