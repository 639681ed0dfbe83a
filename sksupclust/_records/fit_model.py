"""Move the record model from its pretrained start, as far as the labels allow.

A few labels move its posterior. Many train small networks in place of its second stage.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from sksupclust._arrays import Floats
from sksupclust._columns.records import Records
from sksupclust._input.read_set import Example
from sksupclust._records.adaptation import Adapter
from sksupclust._records.candidates import Search, find_candidates
from sksupclust._records.compare import Name
from sksupclust._records.context import Contexts, PairGraph
from sksupclust._records.evidence import (
    FACTOR_OF_SHARES,
    find_gap_columns,
    name_evidence,
)
from sksupclust._records.linear_pass import fit_linear_pass
from sksupclust._records.model import RecordModel
from sksupclust._records.networks import N_UNITS, Inputs, Networks, train_networks
from sksupclust._records.pretrained import load_pretrained
from sksupclust._records.refinement import SUREST
from sksupclust._records.settings import PredictionSettings
from sksupclust._records.teaching import teach
from sksupclust._records.training_pairs import (
    LIKELY,
    LOOKALIKE_WEIGHT,
    N_FOLDS,
    Lister,
    TrainingPairs,
    describe_pairs,
    keep_labelled_rows,
)

# All of these were chosen on the record tables of the benchmarks.
#: Pairs that are apart; and clusters, a large one counting for several.
MANY_LABELS = 300
_ROWS_PER_CLUSTER = 20  # labelled ones that teach as much, even if they are alone
_MOST_MATCHES = 300  # that count against a prior, since pairs of one cluster are alike
_LOWER_CONTEXT_TRUSTS = 0.5, 0.0
_CLEARLY_LOWER = 0.95  # a ratio of two losses, which chance seldom reaches
_N_STEPS = 1500
_SETTINGS_OF_MANY: dict[str, Any] = {
    "threshold": 0.4,  # lower, as no doubt draws the probabilities towards a half
    # These networks are surer of their table, so the gate may close more.
    "gate_loss": 0.005,
    "gate_limit": -4.0,
    "gate_ceiling": 4.0,
    "large_cluster": 20,
    "far_rounds": 1,
}
_STORED_BYTES = 2**20  # of training pairs, which adaptation reads again
_RARE_GAPS = 0.01  # of the pairs: too few to learn what a gap in that column means
_GAPPY_PAIRS, _GAPPY_COLUMNS = 0.25, 0.35  # the shares that are blanked in their place
_ROWS_TO_TRY, _LEAST_GAIN = 3000, 0.01


def fit_record_model(
    train: Sequence[Example],
    seed: int,
    how: Search,
    lister: Lister = lambda _: None,
) -> RecordModel:
    """Learn from the labelled rows, if any, and from their unlabelled lookalikes."""
    rng, largest = np.random.default_rng(seed), max((e.read for e in train), key=len)
    train = [example for example in train if len(example.target.labelled_rows()) > 1]
    labelled = list(keep_labelled_rows(train, rng))
    train, has_many = train[: len(labelled)], _has_many_labels(labelled)
    by_numbers = _numbers_help(largest.records, labelled if how.by_numbers else [], how)
    how = how._replace(by_numbers=by_numbers)
    names = name_evidence(largest.records, by_numbers=by_numbers)
    nothing = Networks(np.zeros((1, len(names) + 3, N_UNITS), dtype=np.float32))
    model = RecordModel(
        names,
        by_numbers,
        load_pretrained(),
        PredictionSettings(),
        len(largest),
        nothing,
    )
    pairs = find_candidates(largest, how, given := lister(largest))
    model = replace(model, start=model.write_start(largest, pairs))
    untaught = model.open_to_answers(largest.records)
    if not train:
        return untaught
    describe = partial(describe_pairs, model, how=how, lister=lister, rng=rng)
    sample = describe(labelled) if has_many or given is not None else None
    if given is not None and sample and not (sample.targets >= 0).any():
        raise ValueError(
            "No candidate pair has two labelled rows, so there is nothing to learn "
            "from. Label more rows, or let candidates return more pairs."
        )
    if not (has_many and sample and len(np.unique(sample.targets)) > 1):
        return teach(untaught, train, how, lister)

    settings = model.settings._replace(**_SETTINGS_OF_MANY)
    model = replace(model, pretrained=model.pretrained.first_stage(), settings=settings)
    sizes = [len(example.read) for example in labelled]
    networks, log_odds = _train(model, sample, np.ones(len(sample.targets)), seed)
    sure_per_row, n_rows = 0.0, max(sizes)
    if labelled[0].target.clusters is not None:  # so that whole contexts are at hand
        model = _fit_context(model, sample, log_odds)
        sure_per_row = float(sample.targets.sum() / 2 / sum(sizes))
    if partly := list(filter(_is_partly_labelled, train)):
        whole = describe(partly)
        scored = model.settings.trust * whole.log_odds + networks.predict(whole.inputs)
        if (judged := _judge_lookalikes(whole.targets, scored)) is not None:
            sample = whole._replace(targets=judged)
            networks, log_odds = _train(model, sample, _weigh(whole.targets), seed)
            n_rows = max(len(example.read) for example in partly)
    most = _STORED_BYTES // len(names) // 2
    kinds = (np.flatnonzero(sample.targets == same) for same in (0, 1))
    kept = np.concatenate([rng.permutation(kind)[:most] for kind in kinds])
    sure = float(np.median(log_odds[sample.targets == 1])), sure_per_row
    adapter = Adapter(sample.inputs[kept], sample.targets[kept], n_rows, *sure, seed)
    return replace(model, learned=networks, adapter=adapter)


def _has_many_labels(examples: Sequence[Example]) -> bool:
    n_joined = n_apart = 0
    for _, target in examples:
        sizes = np.bincount(target.groups() + 1)
        judged, matches = target.count_pairs()
        n_joined += np.sqrt((sizes[1:] - 1).clip(min=0)).sum()
        n_joined += sizes[1:].sum() / _ROWS_PER_CLUSTER
        n_apart += judged - matches
    return bool(min(n_joined, n_apart) >= MANY_LABELS)


def _fit_context(
    model: RecordModel, sample: TrainingPairs, log_odds: Floats
) -> RecordModel:
    """Learn how the context counts, given the log-odds of held-out folds.

    The pretrained passes hold that a better match speaks against a pair. That is wrong
    where large clusters hold unlike rows, as an author's papers are.
    """
    usual, usual_loss = _fit_last_pass(model, sample, log_odds)
    fits = [(usual, _CLEARLY_LOWER * usual_loss)]
    for trust in _LOWER_CONTEXT_TRUSTS:
        trial = replace(model, settings=model.settings._replace(context_trust=trust))
        fits.append(_fit_last_pass(trial, sample, log_odds))
    return min(fits, key=itemgetter(1))[0]


def _fit_last_pass(
    model: RecordModel, sample: TrainingPairs, log_odds: Floats
) -> tuple[RecordModel, float]:
    """Return the model with a pass after the pretrained ones, and its log loss."""
    table_model, parts, n_rows, n_pairs = model.begin(model.start), [], 0, 0
    for read, _, chosen in sample.sets:  # each alone, as in a prediction
        span = slice(n_pairs, n_pairs + len(chosen))
        ends = sample.left[span] - n_rows, sample.right[span] - n_rows
        graph = table_model.settle(PairGraph(*ends, log_odds[span], len(read)))[1]
        parts.append(graph.log_odds)
        n_rows, n_pairs = n_rows + len(read), span.stop
    log_odds = np.concatenate(parts)
    graph = PairGraph(sample.left, sample.right, log_odds, n_rows)
    plausible = np.flatnonzero(log_odds > model.settings.context_floor)
    inputs, targets = Contexts(graph).describe(plausible), sample.targets[plausible]
    weight = _MOST_MATCHES / max(targets.sum(), _MOST_MATCHES)
    step = fit_linear_pass(inputs, log_odds[plausible], targets, weight)
    log_odds[plausible] += step.predict(inputs)
    against = log_odds.clip(-SUREST, SUREST) * (1 - 2 * sample.targets)
    return replace(model, context=step), float(np.logaddexp(0, against).mean())


def _judge_lookalikes(targets: Floats, log_odds: Floats) -> Floats | None:
    """Count an unlabelled row as no match for a labelled one, unless it likely is.

    Return ``None`` if so many are that most clusters were labelled only in part.
    """
    may_match = (targets < 0) & (log_odds > LIKELY)
    if may_match.sum() > (targets == 1).sum():
        return None
    return np.where(may_match, np.float32(-1), targets.clip(min=0))


def _weigh(targets: Floats) -> Floats:
    return np.where(targets < 0, LOOKALIKE_WEIGHT, 1)


def _train(
    model: RecordModel, sample: TrainingPairs, weights: Floats, seed: int
) -> tuple[Networks, Floats]:
    """Train a network without each fold; return their mean, and the folds' log-odds."""
    weights = (sample.targets >= 0) * weights
    log_odds = model.settings.trust * sample.log_odds
    each = [weights * (sample.fold != fold) for fold in range(N_FOLDS)]
    each = each if all(map(np.any, each)) else [weights] * N_FOLDS
    gappy = _add_gaps(sample.inputs, model.names, seed)
    networks = train_networks(gappy, log_odds, sample.targets, each, _N_STEPS, seed)
    for fold in range(N_FOLDS):
        held_out = np.flatnonzero(sample.fold == fold)
        log_odds[held_out] += networks[fold].predict(sample.inputs, held_out)
    return networks * (1 / N_FOLDS), log_odds


def _add_gaps(inputs: Inputs, names: list[Name], seed: int) -> Inputs:
    """Blank the columns that training found full, in some pairs of a copy.

    A gap's comparisons are 0. Networks that never saw one would take it for a plain
    difference, and new tables have gaps where the labelled rows had none.
    """
    rng, inputs = np.random.default_rng(seed), inputs.copy()
    gappy = np.flatnonzero(rng.random(len(inputs)) < _GAPPY_PAIRS)
    for at, comparisons in find_gap_columns(names).items():
        if (inputs[:, at] > 0).mean() < _RARE_GAPS:
            blanked = gappy[rng.random(len(gappy)) < _GAPPY_COLUMNS]
            inputs[np.ix_(blanked, comparisons)] = 0
            inputs[blanked, at] = FACTOR_OF_SHARES
    return inputs


def _is_partly_labelled(example: Example) -> bool:
    clusters = example.target.clusters
    return clusters is not None and bool((clusters < 0).any())


def _numbers_help(records: Records, train: Sequence[Example], how: Search) -> bool:
    """Say whether nearness in numeric columns finds matches that signatures miss."""
    if records.order is None or not any(f.tokens for f in records.fields.values()):
        return records.order is not None
    n_matches, n_rows = np.zeros(2), 0
    for read, target in train:
        for at, by_numbers in enumerate((False, True)):
            pairs = find_candidates(read, how._replace(by_numbers=by_numbers))
            n_matches[at] += (target.judge(pairs.left, pairs.right) == 1).sum()
        if (n_rows := n_rows + len(read)) >= _ROWS_TO_TRY:
            break
    return bool(n_matches[1] > (1 + _LEAST_GAIN) * n_matches[0])
