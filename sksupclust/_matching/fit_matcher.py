"""Train the record model on the labelled candidates of some sets."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices, renumber
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.targets import Judgements, Pairs
from sksupclust._matching.candidates import Search, find_candidates
from sksupclust._matching.compare import Name
from sksupclust._matching.evidence import (
    FACTOR_OF_SHARES,
    Evidence,
    find_gap_columns,
    find_quick,
    name_evidence,
)
from sksupclust._matching.matcher import Matcher
from sksupclust._matching.network import Inputs, predict, train_networks
from sksupclust._matching.rivals import UNCHANGED, describe_rivals, fit_rivals

#: Lists a set's candidates in place of the automatic ones, or returns ``None``.
Lister = Callable[[ReadSet], Pairs | None]

_MOST_ROWS = 20_000  # labelled ones; more teach these small networks little
_N_FOLDS, _N_STEPS = 4, 1500
_FEWEST_FOR_FOLDS = 200  # matches; of fewer, each network needs them all
_STORED_BYTES = 2**20  # of training pairs, which adaptation reads again
_LIKELY = 2.2  # log-odds; a probability of 0.9
_LOST_SHARE, _HIGHEST_GATE = 0.002, -5.0  # of the matches; and as log-odds
_RARE_GAPS = 0.01  # of the pairs: too few to learn what a gap in that column means
_GAPPY_PAIRS, _GAPPY_COLUMNS = 0.25, 0.35  # the shares that are blanked in their place
_ROWS_TO_TRY, _LEAST_GAIN = 3000, 0.01


class _Sample(NamedTuple):
    """Some candidates, between rows that are numbered apart across sets."""

    left: Indices
    right: Indices
    inputs: Inputs
    targets: Judgements
    fold: Indices  # one for all pairs that start in one cluster


def fit_matcher(
    train: Sequence[Example], seed: int, how: Search, lister: Lister = lambda _: None
) -> Matcher:
    """Learn from the labelled rows, then from their unlabelled lookalikes if any."""
    rng = np.random.default_rng(seed)
    labelled = list(_keep_labelled_rows(train, rng))
    how = how._replace(by_numbers=_numbers_help(labelled, how))
    names = name_evidence(train[0].read.records, by_numbers=how.by_numbers)
    sample = _describe(labelled, names, how, lister, rng)
    networks, odds = _train(sample, names, None, seed)
    rivals, sure_per_row = UNCHANGED, 0.0
    if labelled[0].target.clusters is not None:  # so that all rivals are at hand
        rivals = fit_rivals(describe_rivals(*sample[:2], odds), sample.targets)
        sure_per_row = (
            (sample.targets == 1).sum() / 2 / sum(len(e.read) for e in labelled)
        )
    n_rows = max(len(example.read) for example in labelled)

    partial = [one for one in train[: len(labelled)] if _is_partly_labelled(one)]
    if partial:
        whole = _describe(partial, names, how, lister, rng)
        unlabelled = whole.targets < 0
        may_match = unlabelled & (predict(networks, whole.inputs) > _LIKELY)
        # Otherwise most clusters were labelled only in part.
        if may_match.sum() <= (whole.targets == 1).sum():
            targets = np.where(may_match, -1, whole.targets.clip(min=0))
            sample = whole._replace(targets=targets)
            networks, odds = _train(sample, names, np.where(unlabelled, 0.5, 1), seed)
            n_rows = max(len(one.read) for one in partial)
    matches = odds[sample.targets == 1]
    most = _STORED_BYTES // len(names) // 2
    kinds = (np.flatnonzero(sample.targets == same) for same in (0, 1))
    kept = np.concatenate([rng.permutation(kind)[:most] for kind in kinds])
    return Matcher(
        names,
        how.by_numbers,
        networks,
        rivals,
        *_fit_gate(sample, names, seed),
        sample.inputs[kept],
        sample.targets[kept].astype(np.float32),
        n_rows,
        float(np.median(matches)) if len(matches) else 0.0,
        float(sure_per_row),
        seed,
    )


def _keep_labelled_rows(
    train: Sequence[Example], rng: np.random.Generator
) -> Iterator[Example]:
    """Yield the first sets, with whole labelled clusters alone, up to a limit."""
    room = _MOST_ROWS
    for example in train:
        clusters = example.target.clusters
        if clusters is not None and (len(clusters) > room or (clusters < 0).any()):
            rows = example.target.labelled_rows()
            own = renumber(clusters[rows])
            order = rng.permutation(own.max() + 1)[own].argsort(kind="stable")
            example = example.take(rows[order[:_MOST_ROWS]])
        yield example
        if (room := room - len(example.target.labelled_rows())) <= 0:
            return


def _describe(
    examples: Sequence[Example],
    names: list[Name],
    how: Search,
    lister: Lister,
    rng: np.random.Generator,
) -> _Sample:
    """Compare the judged candidates, or all those of the labelled rows."""
    parts, first = [], 0
    for example in examples:
        read, target = example
        pairs = find_candidates(example.read_with_pairs(), how, lister(read))
        judged, groups = target.judge(*pairs[:2]), target.groups()
        wanted = judged >= 0
        if target.clusters is not None:
            used = (groups >= 0) & (
                rng.random(len(read)) * (groups >= 0).sum() < _MOST_ROWS
            )
            wanted = used[pairs.left] | used[pairs.right]
        chosen = np.flatnonzero(wanted)
        left, right = pairs.left[chosen], pairs.right[chosen]
        folds = rng.integers(_N_FOLDS, size=len(read))[renumber(groups)]
        inputs = Evidence(read, pairs, names).take(chosen)
        fold = folds[np.where(groups[left] >= 0, left, right)]
        parts.append((first + left, first + right, inputs, judged[chosen], fold))
        first += len(read)
    sample = _Sample(*map(np.concatenate, zip(*parts, strict=True)))
    if not (sample.targets >= 0).any():
        raise ValueError(
            "No candidate pair has two labelled rows, so there is nothing to learn "
            "from. Label more rows, or let candidates return more pairs."
        )
    return sample


def _train(
    sample: _Sample, names: list[Name], weights: Floats | None, seed: int
) -> tuple[Floats, Floats]:
    """Train a network without each fold; return them, and the folds' log-odds."""
    weights = (sample.targets >= 0) * (1.0 if weights is None else weights)
    has_enough = (sample.targets == 1).sum() >= _FEWEST_FOR_FOLDS
    each = [weights * (sample.fold != fold) for fold in range(_N_FOLDS)]
    each = each if has_enough and all(map(np.any, each)) else [weights] * _N_FOLDS
    gappy = _add_gaps(sample.inputs, names, seed)
    networks = train_networks(gappy, sample.targets, each, _N_STEPS, seed)
    odds = np.empty(len(weights), dtype=np.float32)
    for fold in range(_N_FOLDS):
        own = np.flatnonzero(sample.fold == fold)
        odds[own] = predict(networks[fold : fold + 1], sample.inputs, own)
    return networks, odds


def _fit_gate(sample: _Sample, names: list[Name], seed: int) -> tuple[Floats, float]:
    """Train the network that spares hopeless pairs the comparison of their texts."""
    quick = find_quick(names)
    inputs, judged = np.ascontiguousarray(sample.inputs[:, quick]), sample.targets >= 0
    inputs = _add_gaps(inputs, [names[at] for at in quick], seed)
    gate = train_networks(inputs, sample.targets, [judged * 1.0], _N_STEPS, seed)
    matches = predict(gate, inputs[sample.targets == 1])
    if len(matches) < _FEWEST_FOR_FOLDS:
        return gate, -np.inf
    return gate, min(float(np.quantile(matches, _LOST_SHARE)), _HIGHEST_GATE)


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


def _numbers_help(train: Sequence[Example], how: Search) -> bool:
    """Say whether nearness in numeric columns finds matches that signatures miss."""
    records = train[0].read.records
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
