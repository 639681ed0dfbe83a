"""The labelled candidates of some sets, as the record model learns from them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices, renumber
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.targets import Pairs
from sksupclust._records.candidates import Candidates, Search, find_candidates
from sksupclust._records.model import RecordModel
from sksupclust._records.networks import Inputs

#: Lists a set's candidates in place of the automatic ones, or returns ``None``.
Lister = Callable[[ReadSet], Pairs | None]

N_FOLDS = 4
LIKELY = 2.2  # log-odds; a probability of 0.9
LOOKALIKE_WEIGHT = 0.5  # of a pair with an unlabelled row
_MOST_ROWS = 20_000  # labelled ones; more teach these small networks little


class TrainingPairs(NamedTuple):
    """Some candidates, between rows that are numbered apart across sets."""

    left: Indices
    right: Indices
    inputs: Inputs
    log_odds: Floats  # of the pretrained model, before the context
    targets: Floats  # -1 where a row has no label
    fold: Indices  # one for all pairs that start in one cluster
    #: Each set, all of its candidates, and the positions of those that are here.
    sets: list[tuple[ReadSet, Candidates, Indices]]


def keep_labelled_rows(
    train: Sequence[Example], rng: np.random.Generator
) -> Iterator[Example]:
    """Yield the first sets, with whole labelled clusters alone, up to a limit."""
    room = _MOST_ROWS
    for example in train:
        clusters = example.target.clusters
        if clusters is not None and (len(clusters) > room or (clusters < 0).any()):
            rows = example.target.labelled_rows()
            ids = renumber(clusters[rows])
            order = rng.permutation(ids.max() + 1)[ids].argsort(kind="stable")
            example = example.take(rows[order[:_MOST_ROWS]])
        yield example
        if (room := room - len(example.target.labelled_rows())) <= 0:
            return


def describe_pairs(
    model: RecordModel,
    examples: Sequence[Example],
    how: Search,
    lister: Lister,
    rng: np.random.Generator,
) -> TrainingPairs:
    """Compare the judged candidates, or all those of the labelled rows."""
    parts, sets, first = [], [], 0
    for example in examples:
        read, target = example
        pairs = find_candidates(example.read_with_pairs(), how, lister(read))
        judged, groups = target.judge(*pairs[:2]), target.groups()
        wanted = judged >= 0
        if target.clusters is not None:
            used = groups >= 0
            used &= rng.random(len(read)) * used.sum() < _MOST_ROWS
            wanted = used[pairs.left] | used[pairs.right]
        chosen = np.flatnonzero(wanted)
        left, right = pairs.left[chosen], pairs.right[chosen]
        folds = rng.integers(N_FOLDS, size=len(read))[renumber(groups)]
        inputs = model.compare(read, pairs).take(chosen)
        log_odds = model.write_start(read, pairs).predict(inputs)
        fold = folds[np.where(groups[left] >= 0, left, right)]
        targets = judged[chosen].astype(np.float32)
        parts.append((first + left, first + right, inputs, log_odds, targets, fold))
        sets.append((read, pairs, chosen))
        first += len(read)
    return TrainingPairs._make([*map(np.concatenate, zip(*parts, strict=True)), sets])
