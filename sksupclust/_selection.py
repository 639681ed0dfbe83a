"""Choose the assigner, and measure the fit, on the held-out sets."""

import warnings
from collections.abc import Sequence
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices, part_noise, renumber
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.targets import Target, adjusted_rand
from sksupclust._predict import Predictor
from sksupclust.assign._choices import Choice, make_assigner
from sksupclust.assign._constraints import Constraints, read_constraints
from sksupclust.assign._rules import Rules
from sksupclust.assign._scores import CachedScores

_FEWEST_SCORES, _MOST_SETS = 5, 300
_ELEMENTS_BETWEEN_CLOCK_CHECKS = 500
_OUTSIZED = 10  # times the median set
_CLUSTERS_PER_PART, _MOST_PARTS = 3, 10
_TRIVIAL_MARGIN = 0.05


class Selection(NamedTuple):
    """What the held-out sets say."""

    choice: Choice
    score: float  # the mean ARI of the assigner that will be used
    trivial: float  # that of the better of one cluster and only singletons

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
    predictor: Predictor,
    examples: Sequence[Example],
    rules: Sequence[Rules | None],
    deadline: float,
) -> Selection:
    """Pick the choice of best mean ARI, or the first unless it is clearly beaten.

    The score is that of the ``given`` assigner, if there is one. ``rules`` are for
    the user's sets, from which the examples came.
    """
    # One outsized set would cost more than all the others, and count no more.
    usual = np.median([len(example.read) for example in examples])
    largest = max(_OUTSIZED * usual, _ELEMENTS_BETWEEN_CLOCK_CHECKS)
    examples = [one for one in examples if len(one.read) <= largest][:_MOST_SETS]
    n_parts = [
        1 if len(examples) >= _FEWEST_SCORES else _count_parts(e.target)
        for e in examples
    ]
    if sum(n_parts) < _FEWEST_SCORES:
        choices = choices[:1]
    assigners = [*map(make_assigner, choices), *([] if given is None else [given])]
    # Linkage down to a low threshold serves the higher ones too.
    order = np.argsort(
        [getattr(one, "threshold", 0) for one in assigners], kind="stable"
    )
    of_sets, of_parts, batch_time = [], [], 0.0
    for batch in predictor.batches(
        [example.read for example in examples],
        [_constrain(read, rules[read.number]) for read, _ in examples],
        max_elements=_ELEMENTS_BETWEEN_CLOCK_CHECKS,
        rng=np.random.default_rng(0),  # a cut by the clock then favours no size
    ):
        start = monotonic()
        cached = batch._replace(scores=CachedScores(batch.scores))
        found = {at: cached.labels(assigners[at]) for at in order}
        for position, index in enumerate(batch.indices):
            target = examples[index].target
            trivial = [np.zeros(len(target), np.intp), np.arange(len(target))]
            partitions = [
                part_noise(found[at][position]) for at in range(len(assigners))
            ]
            scores = _score(target, partitions + trivial, n_parts[index])
            of_sets.append(scores[0])
            of_parts += list(scores[1:])
        batch_time = max(batch_time, monotonic() - start)
        if monotonic() + batch_time > deadline:
            break
    best = 0
    if len(of_parts) >= _FEWEST_SCORES:
        gains = np.array(of_parts)[:, : len(choices)] - np.array(of_parts)[:, :1]
        # Less one standard error: the best of many tries wins by luck otherwise.
        errors = gains.std(axis=0, ddof=1) / np.sqrt(len(gains))
        best = int((gains.mean(axis=0) - errors).argmax())
    means = np.mean(of_sets, axis=0).tolist()
    return Selection(
        choices[best], means[best if given is None else -3], max(means[-2:])
    )


def _constrain(read: ReadSet, rules: Rules | None) -> Constraints | None:
    own = None if rules is None else rules.take(read.rows)
    return read_constraints(len(read), f"set {read.number}", rules=own)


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


def _score(target: Target, partitions: list[Indices], n_parts: int) -> Floats:
    """Return the ARI of each partition: on the whole set, then on each part."""
    part = _counted_clusters(target) % n_parts if n_parts > 1 else None
    scores: dict[bytes, list[float]] = {}
    for ids in partitions:
        if ids.tobytes() not in scores:  # most agree
            counts = target.count_agreements(ids)
            parts = (
                [counts]
                if part is None
                else [counts[:, part == p] for p in range(n_parts)]
            )
            scores[ids.tobytes()] = [
                adjusted_rand(c.sum(axis=1)) for c in (counts, *parts)
            ]
    return np.array([scores[ids.tobytes()] for ids in partitions]).T
