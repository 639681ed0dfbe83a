"""Choose the assigner, and measure the fit, on the held-out sets."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices, Mask, part_noise, renumber
from sksupclust._batches import bucket
from sksupclust._input.background import drop_small_clusters
from sksupclust._input.labels import Labels
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.targets import ClusterLabels, Target, adjusted_rand
from sksupclust._subjects import name_set
from sksupclust.assign._base import assign_labels
from sksupclust.assign._choices import Choice, make_assigner
from sksupclust.assign._constraints import Constraints, read_constraints
from sksupclust.assign._copies import no_copies
from sksupclust.assign._scores import CachedScores, PairScores

#: Rates predicted labels against the true ones.
ScoreFunction = Callable[[Labels, Labels], float]

_FEWEST_SCORES, _MOST_SETS = 5, 300
_ELEMENTS_BETWEEN_CLOCK_CHECKS = 500
_OUTSIZED = 10  # times the median set
_CLUSTERS_PER_PART, _MOST_PARTS = 3, 10
_TRIVIAL_MARGIN, _FILTERING_MARGIN = 0.05, 0.02
_GROUPS_TO_CROSS_VALIDATE = 5


class Selection(NamedTuple):
    """What the held-out sets say."""

    choice: Choice
    score: float  # the mean ARI of the assigner that will be used
    trivial: float  # that of the better of one cluster and only singletons
    optimism: float = 0  # what the score gains from being chosen on the same sets
    filtering: Choice | None = None  # the best such choice, if it is about as good
    min_size: int = 1  # below which a cluster is background

    def warn_if_trivial(self) -> None:
        """Warn of a model that is no better than having none."""
        if self.score < min(self.trivial + _TRIVIAL_MARGIN, 1 - _TRIVIAL_MARGIN):
            warnings.warn(
                f"The held-out score is {self.score:.2f}, no better than the "
                f"{self.trivial:.2f} of a trivial answer. Check that the labels are in "
                "the order of the rows and that the columns say what belongs together, "
                "or train for longer on more sets.",
                stacklevel=2,
            )


def choose_assigner(
    choices: Sequence[Choice],
    given: Any,
    examples: Sequence[Example],
    score_pairs: Callable[[list[int]], PairScores],
    deadline: float,
    metric: ScoreFunction | None = None,
    min_sizes: Sequence[int] = (1,),
) -> Selection:
    """Pick the choice of best mean ``metric``, or the first unless clearly beaten.

    ``score_pairs`` scores the examples at some positions. The result's score is the
    ARI of the ``given`` assigner, if there is one. ARI is the default metric too. Each
    assigner is tried with each of the ``min_sizes``.
    """
    # One outsized set would cost more than all the others, and count no more.
    sizes = np.array([len(example.read) for example in examples])
    largest = max(_OUTSIZED * np.median(sizes), _ELEMENTS_BETWEEN_CLOCK_CHECKS)
    used = np.flatnonzero(sizes <= largest)[:_MOST_SETS]
    n_parts = {
        at: 1 if len(used) >= _FEWEST_SCORES else _count_parts(examples[at].target)
        for at in used.tolist()
    }
    if sum(n_parts.values()) < _FEWEST_SCORES:
        choices, min_sizes = choices[:1], min_sizes[:1]
    assigners = [*map(make_assigner, choices), *([] if given is None else [given])]
    of_sets, of_parts, batch_time = [], [], 0.0
    for batch in bucket(
        sizes[used],
        max_elements=_ELEMENTS_BETWEEN_CLOCK_CHECKS,
        rng=np.random.default_rng(0),  # a cut by the clock then favours no size
    ):
        start, indices = monotonic(), used[batch].tolist()
        sets = [examples[index].read for index in indices]
        found = _partition(
            assigners, score_pairs(indices), sets, deadline, given is not None
        )
        for index, partitions in zip(indices, found, strict=True):
            target = examples[index].target
            trivial = [np.zeros(len(target), np.intp), np.arange(len(target))]
            tried = [
                drop_small_clusters(ids, size)
                for ids in partitions
                for size in min_sizes
            ]
            scores = _score(
                target, tried + trivial, n_parts[index], metric, len(min_sizes) > 1
            )
            of_sets.append(scores[0, 0])
            of_parts += list(scores[1:, :, :-2])
        batch_time = max(batch_time, monotonic() - start)
        if monotonic() + batch_time > deadline:
            break
    # A row for each assigner, and a column for each size.
    columns = np.arange(len(assigners) * len(min_sizes)).reshape(len(assigners), -1)
    best, used_one, optimism = 0, columns[-1 if given is not None else 0, 0], 0.0
    if len(of_parts) >= _FEWEST_SCORES:
        aris, wanted = np.array(of_parts).swapaxes(0, 1)
        ours = columns[: len(choices)].ravel()
        best, eligible = _pick(wanted[:, ours]), ours if given is None else columns[-1]
        used_one = eligible[_pick(wanted[:, eligible])]
        optimism = _measure_optimism(aris[:, eligible], wanted[:, eligible])
    means, size = np.mean(of_sets, axis=0), used_one % len(min_sizes)
    as_good = {
        at: mean
        for at, mean in enumerate(means[columns[: len(choices), size]])
        if choices[at][0] == "filtering" and mean >= means[best] - _FILTERING_MARGIN
    }
    return Selection(
        choices[best // len(min_sizes)],
        float(means[used_one]),
        float(means[-2:].max()),
        optimism,
        choices[max(as_good, key=as_good.__getitem__)] if as_good else None,
        min_sizes[size],
    )


def _partition(
    assigners: Sequence[Any],
    scores: PairScores,
    sets: Sequence[ReadSet],
    deadline: float,
    is_last_given: bool,
) -> list[list[Indices]]:
    """Return each set's labels by each assigner, under the set's rules.

    Once time is up, the one that would be used with no choice stands for the others.
    """
    cached, constraints = CachedScores(scores), list(map(_constrain, sets))
    copies = [no_copies(len(read)) for read in sets]
    usual = len(assigners) - 1 if is_last_given else 0
    assign = partial(
        assign_labels, scores=cached, constraints=constraints, copies=copies
    )
    found = [assign(assigners[usual])] * len(assigners)
    # Linkage down to a low threshold serves the higher ones too.
    thresholds = [getattr(assigner, "threshold", 0) for assigner in assigners]
    for at in np.argsort(thresholds, kind="stable"):
        if at != usual and monotonic() < deadline:
            found[at] = assign(assigners[at])
    return list(map(list, zip(*found, strict=True)))


def _constrain(read: ReadSet) -> Constraints | None:
    rules = read.source.rules
    own = None if rules is None else rules.take(read.rows)
    return read_constraints(len(read), name_set(read.number), rules=own)


def _pick(scores: Floats) -> int:
    """Return the column that most surely beats the first."""
    gains = scores - scores[:, :1]
    # Less one standard error: the best of many tries wins by luck otherwise.
    errors = gains.std(axis=0, ddof=1) / np.sqrt(len(gains))
    return int((gains.mean(axis=0) - errors).argmax())


def _measure_optimism(aris: Floats, wanted: Floats) -> float:
    """Return the ARI that the pick loses if made without the rows it is rated on."""
    groups = np.arange(len(aris)) % _GROUPS_TO_CROSS_VALIDATE
    picks = np.array([_pick(wanted[groups != g]) for g in range(groups.max() + 1)])
    unseen = aris[np.arange(len(aris)), picks[groups]]
    return max(float((aris[:, _pick(wanted)] - unseen).mean()), 0)


def _counted_clusters(target: Target) -> Indices:
    """Label the clusters whose rows are scored; the other rows get -1."""
    groups = target.groups()
    counted = (groups >= 0) & (True if target.counted is None else target.counted)
    clusters = np.full(len(groups), -1)
    clusters[counted] = renumber(groups[counted])
    return clusters


def _count_parts(target: Target) -> int:
    """Say into how many parts a set may be dealt, each as good as a set of its own."""
    count = (_counted_clusters(target).max() + 1) // _CLUSTERS_PER_PART
    return int(np.clip(count, 1, _MOST_PARTS))


def _score(
    target: Target,
    partitions: list[Indices],
    n_parts: int,
    metric: ScoreFunction | None,
    chooses_size: bool,
) -> Floats:
    """Rate partitions on the whole set, then on each part: by ARI, and by ``metric``.

    To choose a size with no ``metric``, the latter is the mean of the ARI and of the
    one in which background is a class.

    The result has shape ``(1 + n_parts, 2, len(partitions))``.
    """
    clusters = _counted_clusters(target) if n_parts > 1 or metric else None
    parts = [
        slice(None) if clusters is None else (clusters >= 0) & (clusters % count == at)
        for count in (1, n_parts)
        for at in range(count)
    ]

    def by_ari(truth: Target, ids: Indices) -> Floats:
        counts = truth.count_agreements(ids)
        return np.array([adjusted_rand(counts[:, rows].sum(axis=1)) for rows in parts])

    def rate(ids: Indices) -> Floats:
        found = Labels(part_noise(ids), ids < 0)
        aris = wanted = by_ari(target, found.codes)
        if isinstance(target, ClusterLabels) and metric is not None:
            wanted = np.r_[
                np.nan, [_apply(metric, target, found, rows) for rows in parts[1:]]
            ]
        elif isinstance(target, ClusterLabels) and chooses_size:
            as_one = target.with_noise_as_one(), found.with_noise_as_one()
            wanted = (aris + by_ari(*as_one)) / 2
        return np.column_stack([aris, wanted])

    distinct = {ids.tobytes(): ids for ids in partitions}  # most agree
    scores = {key: rate(ids) for key, ids in distinct.items()}
    return np.stack([scores[ids.tobytes()] for ids in partitions], axis=-1)


def _apply(
    metric: ScoreFunction, target: ClusterLabels, found: Labels, rows: Mask | slice
) -> float:
    """Rate some rows, with those that they were joined to, so that wrong joins show."""
    seen = np.isin(found.codes, found.codes[rows]) & (target.array >= 0)
    noise = np.zeros(len(seen), dtype=bool) if target.noise is None else target.noise
    return metric(
        *(Labels(a[seen], b[seen]) for a, b in ((target.array, noise), found))
    )
