"""Move the record model from its pretrained start, as far as the labels allow.

A few labels support only a linear correction, and many support small networks.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import expit

from sksupclust._arrays import Floats
from sksupclust._columns.records import Records
from sksupclust._input.read_set import Example
from sksupclust._matching.adaptation import Adapter
from sksupclust._matching.candidates import Search, find_candidates
from sksupclust._matching.compare import Name
from sksupclust._matching.context import Contexts, weigh_context
from sksupclust._matching.correction import (
    SPREAD,
    find_exceptions,
    fit_correction,
    sample_sure_pairs,
)
from sksupclust._matching.evidence import (
    FACTOR_OF_SHARES,
    find_gap_columns,
    name_evidence,
)
from sksupclust._matching.matcher import TRUST, Matcher
from sksupclust._matching.network import N_UNITS, Inputs, predict, scale, train_networks
from sksupclust._matching.pretrained import load_weights, without_context
from sksupclust._matching.training_pairs import (
    N_FOLDS,
    Lister,
    TrainingPairs,
    describe_pairs,
    keep_labelled_rows,
)

# All of these were chosen on the record tables of the benchmarks.
_MANY = 300  # pairs that are apart; and clusters, a large one counting for several
_ROWS_PER_CLUSTER = 20  # labelled ones that teach as much, even if they are alone
_CONTEXT_SPREAD = 0.3  # of the prior
_MOST_MATCHES = 300  # that count against it, since pairs of one cluster are alike
_MOST_HARM, _SUREST = 1.2, 6  # a ratio of two losses; and the log-odds that they read
_N_STEPS = 1500
_STORED_BYTES = 2**20  # of training pairs, which adaptation reads again
_LIKELY = 2.2  # log-odds; a probability of 0.9
_LOOKALIKE_WEIGHT = 0.5  # of a pair with an unlabelled row
_RARE_GAPS = 0.01  # of the pairs: too few to learn what a gap in that column means
_GAPPY_PAIRS, _GAPPY_COLUMNS = 0.25, 0.35  # the shares that are blanked in their place
_ROWS_TO_TRY, _LEAST_GAIN = 3000, 0.01


def fit_matcher(
    train: Sequence[Example], seed: int, how: Search, lister: Lister = lambda _: None
) -> Matcher:
    """Learn from the labelled rows, if any, and from their unlabelled lookalikes."""
    rng, largest = np.random.default_rng(seed), max((e.read for e in train), key=len)
    train = [one for one in train if len(one.target.labelled_rows()) > 1]
    labelled = list(keep_labelled_rows(train, rng))
    train, has_many = train[: len(labelled)], _has_many_labels(labelled)
    may_tell = has_many or how.by_numbers
    by_numbers = _numbers_help(largest.records, labelled if may_tell else [], how)
    how = how._replace(by_numbers=by_numbers)
    names = name_evidence(largest.records, by_numbers=by_numbers)
    nothing = np.zeros((1, len(names) + 3, N_UNITS), dtype=np.float32)
    matcher = Matcher(names, by_numbers, load_weights(), len(largest), nothing)
    pairs = find_candidates(largest, how, given := lister(largest))
    matcher = matcher._replace(start=matcher.write_start(largest, pairs))
    if not train:
        return matcher
    describe = partial(describe_pairs, matcher, how=how, lister=lister, rng=rng)
    sample = describe(labelled if has_many else train)
    if given is not None and not (sample.targets >= 0).any():
        raise ValueError(
            "No candidate pair has two labelled rows, so there is nothing to learn "
            "from. Label more rows, or let candidates return more pairs."
        )
    if not has_many or len(np.unique(sample.targets)) < 2:
        return _fit_corrections(matcher, sample)

    sizes = [len(example.read) for example in labelled]
    learned, odds = _train(sample, names, np.ones(len(sample.odds)), seed)
    sure_per_row, n_rows = 0.0, max(sizes)
    if labelled[0].target.clusters is not None:  # so that whole contexts are at hand
        matcher = _fit_context(matcher, sample, odds)
        sure_per_row = float(sample.targets.sum() / 2 / sum(sizes))
    if partly := list(filter(_is_partly_labelled, train)):
        whole = describe(partly)
        found = TRUST * whole.odds + predict(learned, whole.inputs)
        if (judged := _judge_lookalikes(whole.targets, found)) is not None:
            sample = whole._replace(targets=judged)
            learned, odds = _train(sample, names, _weigh(whole.targets), seed)
            n_rows = max(len(one.read) for one in partly)
    most = _STORED_BYTES // len(names) // 2
    kinds = (np.flatnonzero(sample.targets == same) for same in (0, 1))
    kept = np.concatenate([rng.permutation(kind)[:most] for kind in kinds])
    sure = float(np.median(odds[sample.targets == 1])), sure_per_row
    adapter = Adapter(sample.inputs[kept], sample.targets[kept], n_rows, *sure, seed)
    return matcher._replace(learned=learned, adapter=adapter)


def _has_many_labels(examples: Sequence[Example]) -> bool:
    n_joined = n_apart = 0
    for _, target in examples:
        sizes, (judged, matches) = (
            np.bincount(target.groups() + 1),
            target.count_pairs(),
        )
        n_joined += np.sqrt((sizes[1:] - 1).clip(min=0)).sum()
        n_joined += sizes[1:].sum() / _ROWS_PER_CLUSTER
        n_apart += judged - matches
    return bool(min(n_joined, n_apart) >= _MANY)


def _fit_corrections(matcher: Matcher, sample: TrainingPairs) -> Matcher:
    """Correct the log-odds by the comparisons, and then what remains by the context."""
    odds = np.concatenate(
        [matcher.score_once(read, pairs)[at] for read, pairs, at in sample.sets]
    )
    targets = _judge_lookalikes(sample.targets, odds)
    targets = sample.targets if targets is None else targets
    # An unknown pair is to stay as it is, or matches alone would only raise the odds.
    targets = np.where(targets < 0, expit(odds), targets)
    weights = _weigh(sample.targets) * sample.novelty
    weights[find_exceptions(odds, sample.targets)] = 0
    (read, pairs, chosen), inputs, sets = sample.sets[-1], sample.inputs, sample.sets
    every, own = matcher.score_once(read, pairs), slice(len(odds) - len(chosen), None)
    more, shares = sample_sure_pairs(every, chosen, sample.targets[own], weights[own])
    inputs = np.r_[inputs, matcher.compare(read, pairs).take(more)]
    odds, sets = (
        np.r_[odds, every[more]],
        [*sets[:-1], (read, pairs, np.r_[chosen, more])],
    )
    targets, weights = np.r_[targets, expit(every[more])], np.r_[weights, shares]
    learned = fit_correction(inputs, odds, targets, weights, SPREAD)
    matcher, parts = matcher._replace(learned=learned), []
    for read, pairs, chosen in sets:
        found = matcher.score(read, pairs, adapts=False)
        contexts = Contexts(*pairs[:2], found, len(read))
        parts.append((contexts.describe(chosen), found[chosen]))
    inputs, odds = map(np.concatenate, zip(*parts, strict=True))
    context = fit_correction(inputs, odds, targets, weights, _CONTEXT_SPREAD)
    return matcher._replace(context=context)


def _fit_context(matcher: Matcher, sample: TrainingPairs, odds: Floats) -> Matcher:
    """Correct the log-odds of pairs by their context, given those of held-out folds.

    The pretrained passes are dropped if they do harm, as where matches are unlike.
    """
    parts, n_rows, n_pairs = [], 0, 0
    for read, _, chosen in sample.sets:  # each alone, as in a prediction
        own = slice(n_pairs, n_pairs + len(chosen))
        ends = sample.left[own] - n_rows, sample.right[own] - n_rows
        parts.append(weigh_context(matcher.pretrained, *ends, odds[own], len(read))[0])
        n_rows, n_pairs = n_rows + len(read), own.stop

    def fit(odds: Floats) -> tuple[Floats, float]:
        contexts = Contexts(*sample[:2], odds, n_rows)
        inputs = contexts.describe(some := contexts.plausible)
        targets = sample.targets[some]
        weights = np.full(len(some), _MOST_MATCHES / max(targets.sum(), _MOST_MATCHES))
        found = fit_correction(inputs, odds[some], targets, weights, _CONTEXT_SPREAD)
        contexts.correct(odds, found)
        against = odds.clip(-_SUREST, _SUREST) * (1 - 2 * sample.targets)
        return found, np.logaddexp(0, against).mean()

    (usual, loss), (plain, plain_loss) = fit(np.concatenate(parts)), fit(odds.copy())
    if loss <= _MOST_HARM * plain_loss:
        return matcher._replace(context=usual)
    return matcher._replace(
        pretrained=without_context(matcher.pretrained), context=plain
    )


def _judge_lookalikes(targets: Floats, odds: Floats) -> Floats | None:
    """Count an unlabelled row as no match for a labelled one, unless it likely is.

    Return ``None`` if so many are that most clusters were labelled only in part.
    """
    may_match = (targets < 0) & (odds > _LIKELY)
    if may_match.sum() > (targets == 1).sum():
        return None
    return np.where(may_match, np.float32(-1), targets.clip(min=0))


def _weigh(targets: Floats) -> Floats:
    return np.where(targets < 0, _LOOKALIKE_WEIGHT, 1)


def _train(
    sample: TrainingPairs, names: list[Name], weights: Floats, seed: int
) -> tuple[Floats, Floats]:
    """Train a network without each fold; return their mean, and the folds' log-odds."""
    weights, odds = (sample.targets >= 0) * weights, TRUST * sample.odds
    each = [weights * (sample.fold != fold) for fold in range(N_FOLDS)]
    each = each if all(map(np.any, each)) else [weights] * N_FOLDS
    gappy = _add_gaps(sample.inputs, names, seed)
    networks = train_networks(gappy, odds, sample.targets, each, _N_STEPS, seed)
    for fold in range(N_FOLDS):
        own = np.flatnonzero(sample.fold == fold)
        odds[own] += predict(networks[fold : fold + 1], sample.inputs, own)
    return scale(networks, 1 / N_FOLDS), odds


def _add_gaps(inputs: Inputs, names: list[Name], seed: int) -> Inputs:
    """Blank the columns that training found full, in some pairs of a copy.

    A gap's comparisons are 0. Networks that never saw one would take it for a plain
    difference, and new tables have gaps where the labelled rows had none.
    """
    rng, inputs = np.random.default_rng(seed), inputs.copy()
    gappy = np.flatnonzero(rng.random(len(inputs)) < _GAPPY_PAIRS)
    for at, own in find_gap_columns(names).items():
        if (inputs[:, at] > 0).mean() < _RARE_GAPS:
            blanked = gappy[rng.random(len(gappy)) < _GAPPY_COLUMNS]
            inputs[np.ix_(blanked, own)] = 0
            inputs[blanked, at] = FACTOR_OF_SHARES
    return inputs


def _is_partly_labelled(example: Example) -> bool:
    clusters = example.target.clusters
    return clusters is not None and bool((clusters < 0).any())


def _numbers_help(records: Records, train: Sequence[Example], how: Search) -> bool:
    """Say whether nearness in numeric columns finds matches that signatures miss."""
    if records.order is None or not any(f.tokens for f in records.fields.values()):
        return records.order is not None
    found, n_rows = np.zeros(2), 0
    for read, target in train:
        for at, by_numbers in enumerate((False, True)):
            pairs = find_candidates(read, how._replace(by_numbers=by_numbers))
            found[at] += (target.judge(pairs.left, pairs.right) == 1).sum()
        if (n_rows := n_rows + len(read)) >= _ROWS_TO_TRY:
            break
    return bool(found[1] > (1 + _LEAST_GAIN) * found[0])
