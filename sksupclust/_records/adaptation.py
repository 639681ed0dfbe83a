"""Adapt a table's networks to it, by training them on its own clusters.

A larger table has more lookalikes than training had, and any table may have fewer
duplicates. In the clusters, lookalikes show by contradicting one another.
"""

from collections.abc import Sequence, Sized
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Mask, components
from sksupclust._records.context import PairGraph, Sample
from sksupclust._records.evidence import MOST_KEPT_BYTES, Evidence
from sksupclust._records.gate import leave_open
from sksupclust._records.networks import Inputs, Networks, train_networks
from sksupclust._records.pretrained import PassWriter
from sksupclust._records.settings import PredictionSettings
from sksupclust._records.table_model import TableModel
from sksupclust.assign._linkage import link_edges

#: A sample goes a few steps from its first rows, along pairs above these log-odds.
HOP_FLOOR = -1

_N_NETWORKS, _N_STEPS = 2, 1200
_FEWEST_PAIRS, _MOST_PAIRS = 2000, 80_000  # to learn from
_N_SEEDS, _PAIRS_PER_SEED = 3000, 100  # the second, in the clusters around one row


class ComparedSample(NamedTuple):
    """The pairs in the clusters around some rows, as first scored, and their inputs."""

    graph: PairGraph
    inputs: Inputs
    sample: Sample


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
        settings, (graph, inputs, sample) = model.settings, compared
        shift = self._measure_scarcity(graph.log_odds, sample, settings)
        growth = np.log(max(sample.n_rows / self.n_rows, 1))
        n_rounds = int((growth - shift) / np.log(settings.growth_per_round))
        if not n_rounds or len(inputs) < _FEWEST_PAIRS:
            return replace(model, shift=shift)
        n_later = min(n_rounds, settings.most_rounds) - 1
        strictness = settings.growth_power * growth
        shifts = [shift - strictness]
        shifts += [-min(strictness, settings.most_later_shift)] * n_later
        # The pass that labels taught was fitted to the networks that are now replaced.
        pretrained = [step for step in model.passes if isinstance(step, PassWriter)]
        return _self_train(
            replace(model, passes=pretrained), compared, shifts, rng, self
        )

    def _measure_scarcity(
        self, log_odds: Floats, sample: Sample, settings: PredictionSettings
    ) -> float:
        """Return what a lack of sure matches adds to the log-odds."""
        # A smaller table has fewer lookalikes too, so it needs fewer matches.
        usual = sample.n_seen * self.sure_per_row * min(sample.n_rows / self.n_rows, 1)
        n_sure = (log_odds[sample.is_inner] > self.sure_odds).sum() + 1
        share = n_sure / max(n_sure, usual / settings.scarcity_allowed)
        return float(settings.scarcity_power * np.log(share))


def adapt_unlabelled(
    model: TableModel, compared: ComparedSample, rng: np.random.Generator
) -> TableModel:
    """Learn anew from a sample, if the model's two stages mostly decide it alike."""
    settings, (graph, _, sample) = model.settings, compared
    teacher, refined = model.settle(graph, sample)
    unrefined = replace(teacher, refinement=None).settle(graph)[1]
    before, after = (one.log_odds[sample.is_inner] > 0 for one in (unrefined, refined))
    agreement = 2 * (before & after).sum() / (before.sum() + after.sum() + 1)
    if agreement < settings.least_stage_agreement:
        return model
    shifts = [0] * settings.self_training_rounds
    return replace(model, networks=_self_train(teacher, compared, shifts, rng).networks)


def _self_train(
    model: TableModel,
    compared: ComparedSample,
    shifts: Sequence[float],
    rng: np.random.Generator,
    training: Adapter | None = None,
) -> TableModel:
    """Cluster a sample with each shift of the log-odds, and learn from the clusters."""
    settings, (graph, inputs, sample) = model.settings, compared
    if len(inputs) < _FEWEST_PAIRS:
        return model
    graph, networks = graph._replace(log_odds=graph.log_odds.copy()), model.networks
    hopeful = np.flatnonzero(graph.log_odds > settings.adaptation_floor)
    linkage = settings.first_threshold, settings.first_support
    for number, shift in enumerate(shifts):
        if number:
            graph.log_odds[hopeful] = networks.predict(inputs, hopeful)
            linkage = settings.threshold, settings.support
        teacher = replace(model, shift=shift)
        same, is_taught = _find_joined(teacher, graph, linkage), sample.is_inner
        if model.refinement is not None:
            # Either stage alone would grow surer of its own errors.
            first_stage = replace(teacher, refinement=None)
            is_taught = is_taught & (same == _find_joined(first_stage, graph, linkage))
        drawn = rng.permutation(np.flatnonzero(is_taught))[:_MOST_PAIRS]
        networks = _retrain(
            inputs[drawn], same[drawn], training, number, settings.label_share
        )
    return replace(model, networks=networks)


def _find_joined(
    model: TableModel, graph: PairGraph, linkage: tuple[float, float]
) -> Mask:
    links = link_edges(model.settle(graph)[1].as_edges(), *linkage)
    clusters = components(graph.n_rows, *links[:2])
    return clusters[graph.left] == clusters[graph.right]


def _retrain(
    inputs: Inputs, same: Mask, training: Adapter | None, seed: int, label_share: float
) -> Networks:
    weights = np.ones(len(inputs))
    if training is not None:
        count, seed = len(training.targets), seed + training.seed
        weights = np.r_[weights, [min(label_share * len(inputs) / count, 1)] * count]
        inputs, same = np.r_[inputs, training.inputs], np.r_[same, training.targets]
    networks = train_networks(inputs, 0, same, [weights] * _N_NETWORKS, _N_STEPS, seed)
    return networks * (1 / _N_NETWORKS)


def count_hops(n_rows: int, settings: PredictionSettings) -> int:
    """Return the number of steps that a sample goes from its first rows."""
    return 2 if n_rows <= settings.most_for_two_hops else 3


def count_seeds(n_rows: int, names: Sized) -> int:
    """Return the number of rows around which a table is sampled."""
    return min(_N_SEEDS, 1 + MOST_KEPT_BYTES // (_PAIRS_PER_SEED * len(names)), n_rows)


def draw_sample(
    evidence: Evidence, model: TableModel, rng: np.random.Generator
) -> ComparedSample:
    """Compare all pairs, or if too many those in the clusters around some rows."""
    (left, right), n_rows = evidence.pairs[:2], evidence.n_rows
    if evidence.keep():
        whole = Sample(np.ones(len(left), bool), n_rows, n_rows)
        return _gather(model.score_pairs(leave_open(evidence)), evidence.take(), whole)
    reached, taken, hops = np.zeros(n_rows, bool), np.zeros(len(left), bool), []
    n_seeds = count_seeds(n_rows, evidence.names)
    reached[rng.choice(n_rows, n_seeds, replace=False)] = True
    is_seed = reached.copy()
    for _ in range(count_hops(n_rows, model.settings)):
        new = np.flatnonzero((reached[left] | reached[right]) & ~taken)
        taken[new], inputs = True, evidence.take(new)
        hops.append((new, inputs, log_odds := model.networks.predict(inputs)))
        likely = new[log_odds > HOP_FLOOR]
        reached[left[likely]] = reached[right[likely]] = True
    chosen, inputs, log_odds = map(np.concatenate, zip(*hops, strict=True))
    order, n_inner = chosen.argsort(), len(hops[0][0])
    sample = Sample(order < n_inner, n_rows * n_inner / len(left), n_rows, is_seed)
    graph = PairGraph(left[taken], right[taken], log_odds[order], n_rows)
    if model.refinement is not None:  # which needs the codes too
        graph = model.score_pairs(leave_open(evidence.narrow(taken, evidence.names)))
    return _gather(graph, inputs[order], sample)


def _gather(graph: PairGraph, inputs: Inputs, sample: Sample) -> ComparedSample:
    """Keep only the rows that have a pair."""
    is_used = np.zeros(graph.n_rows, dtype=bool)
    is_used[graph.left] = is_used[graph.right] = True
    position = is_used.cumsum(dtype=np.int32) - 1
    graph = graph._replace(
        left=position[graph.left],
        right=position[graph.right],
        n_rows=int(is_used.sum()),
        sources=None if graph.sources is None else graph.sources[is_used],
    )
    if not isinstance(sample.is_seed, slice):
        sample = sample._replace(is_seed=sample.is_seed[is_used])
    return ComparedSample(graph, inputs, sample)
