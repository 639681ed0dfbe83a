"""The one place where copies and constraints are applied, around any assigner."""

from collections.abc import Callable, Sequence
from functools import partial

from sksupclust._arrays import Indices, renumber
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
    counts = [None if asked is None else asked.n_clusters for asked in constraints]
    found = partition(scores, list(map(Copies.count_for_elements, copies, counts)))
    labels = []
    for index, (asked, rows) in enumerate(zip(constraints, copies, strict=True)):
        ids, first_copy = rows.expand(found[index], threshold, counts[index])
        if asked is not None:
            ties = partial(rows.ties, partial(scores.ties, index))
            ids = asked.name_clusters(renumber(repair(ids, asked, ties, first_copy)))
        labels.append(ids)
    return labels
