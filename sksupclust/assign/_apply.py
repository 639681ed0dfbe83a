"""The one place where copies and constraints are applied, around any assigner."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sksupclust._arrays import Indices
from sksupclust.assign._constraints import Constraints
from sksupclust.assign._copies import Copies
from sksupclust.assign._repair import repair
from sksupclust.assign._scores import PairScores

Partition = Callable[[PairScores, Sequence[int | None]], list[Indices]]


def apply_constraints(
    partition: Partition,
    scores: PairScores,
    constraints: Sequence[Constraints | None],
    copies: Sequence[Copies],
    threshold: float = 0.5,
) -> list[Indices]:
    """Partition the scored elements, then label every row and meet the constraints.

    Copies with gaps share a cluster if their probability is above ``threshold``.
    """
    found: list[Any] = [None] * len(copies)
    counts = [_count_to_ask(asked, None) for asked in constraints]
    waiting = list(range(len(copies)))
    while waiting:  # a second time for the sets whose count was outside its range
        of_elements = list(map(Copies.count_for_elements, copies, counts))
        partitions, again = partition(scores, of_elements), []
        for at in waiting:
            found[at] = copies[at].expand(partitions[at], threshold, counts[at])
            if counts[at] is None:
                counts[at] = _count_to_ask(constraints[at], found[at][0].max() + 1)
                again += [] if counts[at] is None else [at]
        waiting = again
    labels = []
    for index, (asked, rows) in enumerate(zip(constraints, copies, strict=True)):
        ids, first_copy = found[index]
        if asked is not None:
            ties = partial(rows.ties, partial(scores.ties, index))
            ids = asked.name_clusters(*repair(ids, asked, ties, first_copy, threshold))
        labels.append(ids)
    return labels


def _count_to_ask(asked: Constraints | None, inferred: int | None) -> int | None:
    """Return the number of clusters to ask an assigner for, if any."""
    # An assigner would spend its count on clusters that then turn out to be noise.
    if asked is None or asked.n_clusters is None or asked.min_size > 1:
        return None
    low, high = asked.n_clusters
    if inferred is None:
        return low if low == high else None
    return None if low <= inferred <= high else min(max(inferred, low), high)
