"""Change an assigner's partition as little as possible to meet a user's constraints.

It reads only the ties of elements with clusters, so it works with every assigner and
keeps every scorer's cost class.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.special import logit

from sksupclust._arrays import Indices, renumber
from sksupclust.assign._colouring import colour_groups
from sksupclust.assign._conflicts import Conflicts, Merger
from sksupclust.assign._constraints import Constraints
from sksupclust.assign._scores import Ties

Tie = Callable[[Indices], Ties]

_MOST_GROWTH_STEPS = 5
_SUREST = 1e-4  # no probability counts as nearer than this to 0 or 1


def repair(
    ids: Indices, constraints: Constraints, tie: Tie, first_copy: Indices
) -> Indices:
    """Return a partition near ``ids`` that meets every constraint.

    ``tie`` relates the elements to a partition. ``first_copy`` gives the first row
    identical to each; copies stay together unless the constraints part them.
    """
    conflicts = Conflicts(constraints)
    ids = renumber(_part(renumber(ids), conflicts, tie))
    ids = _gather(ids, conflicts, tie)
    # A free row follows a constrained copy, if it has one.
    leader = np.arange(len(ids))
    leader[first_copy[conflicts.rows[::-1]]] = conflicts.rows[::-1]
    leader = leader[first_copy]
    leader[conflicts.rows] = conflicts.rows
    ids = renumber(ids[leader])

    k = constraints.n_clusters
    if k is not None and ids.max() >= k:
        ids = renumber(_merge_down(ids, k, conflicts, tie))
    if k is not None and ids.max() >= k:
        ids = renumber(_recolour(ids, k, constraints, conflicts)[leader])
    if k is not None and ids.max() + 1 < k:
        units = renumber(constraints.group[leader])
        ids = _split_up(
            ids, k, units if units.max() + 1 >= k else constraints.group, tie
        )
    return ids


def _part(ids: Indices, conflicts: Conflicts, tie: Tie) -> Indices:
    """Split each cluster that holds conflicting groups around those groups."""
    k, group = ids.max() + 1, conflicts.group
    seeds = [
        (cluster, seed)
        for cluster, groups in conflicts.groups_in(ids).items()
        for seed in sorted(conflicts.inside(groups))
    ]
    if not seeds:
        return ids
    piece_of = {seed: k + index for index, seed in enumerate(seeds)}
    origin = np.r_[np.arange(k), [cluster for cluster, _ in seeds]]
    pieces = ids.copy()
    for row in conflicts.rows.tolist():
        pieces[row] = piece_of.get((ids[row], group[row]), ids[row])

    def ties_inside() -> Ties:
        ties = tie(pieces)
        return ties.where(origin[ties.cluster] == ids[ties.element])

    for _ in range(_MOST_GROWTH_STEPS):
        # A row leaves the remainder for a piece that it is tied to more strongly.
        ties = ties_inside()
        ties = ties.where(pieces[ties.element] < k)
        weakest_first = np.lexsort((ties.cluster, ties.strength))
        grown = pieces.copy()
        grown[ties.element[weakest_first]] = ties.cluster[weakest_first]
        if np.array_equal(grown, pieces):
            break
        pieces = grown
    merger = Merger(conflicts, pieces)
    for one, other in _closeness(ties_inside(), pieces):
        merger.merge(one, other)
    return merger.apply(pieces)


def _gather(ids: Indices, conflicts: Conflicts, tie: Tie) -> Indices:
    """Bring each scattered group together, by merging clusters or by moving rows."""
    places: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row in conflicts.rows.tolist():
        places[conflicts.group[row]][ids[row]].append(row)
    scattered = {group: rows for group, rows in places.items() if len(rows) > 1}
    if not scattered:
        return ids
    ties = tie(ids)
    closeness = _closeness(ties, ids)
    log_odds = logit(ties.with_own_cluster(ids, missing=0.5).clip(_SUREST, 1 - _SUREST))
    merger, ids = Merger(conflicts, ids), ids.copy()
    for group, rows_in in scattered.items():
        evidence = {cluster: log_odds[rows].sum() for cluster, rows in rows_in.items()}
        home, *others = sorted(evidence, key=evidence.__getitem__, reverse=True)
        for cluster in others:
            # Which is likelier wrong: that the rows belong there, or the split?
            near = closeness.get((min(home, cluster), max(home, cluster)), 0.0)
            if evidence[cluster] < -logit(max(near, _SUREST)) or not merger.merge(
                home, cluster
            ):
                ids[rows_in[cluster]] = home
        for root in {merger.root(cluster) for cluster in others} - {merger.root(home)}:
            merger.groups_in[root].members.discard(group)
            merger.groups_in[root].named.discard(group)
    return merger.apply(ids)


def _merge_down(ids: Indices, k: int, conflicts: Conflicts, tie: Tie) -> Indices:
    """Merge the closest clusters, then unscored ones, until there are ``k``."""
    merger = Merger(conflicts, ids)
    for one, other in _closeness(tie(ids), ids):
        if merger.count > k:
            merger.merge(one, other)
    sizes = np.bincount(merger.apply(ids))
    kept: list[int] = []
    unnamed: list[int] = []  # the only ones that a cluster with a known id may join
    for cluster in np.argsort(sizes, kind="stable")[-merger.count :].tolist():
        named = bool(merger.groups_in[merger.root(cluster)].named)
        others = unnamed if named else kept
        if merger.count > k and not any(merger.merge(one, cluster) for one in others):
            kept.append(cluster)
            unnamed += [] if named else [cluster]
    return merger.apply(ids)


def _recolour(
    ids: Indices, k: int, constraints: Constraints, conflicts: Conflicts
) -> Indices:
    """Share out the conflicting groups anew, where their clusters cannot be merged."""
    found_in = dict(np.c_[constraints.group, ids][conflicts.rows].tolist())
    colours = colour_groups(conflicts, k, found_in)
    if colours is None:
        pairs = ", ".join(f"({i}, {j})" for i, j in constraints.given_apart[:10])
        raise ValueError(
            f"Found no way to keep the cannot_link pairs of {constraints.name} apart "
            f"in n_clusters={k}; they begin {pairs}. Ask for more clusters, or drop "
            "pairs."
        )
    of_cluster = np.zeros(ids.max() + 1, dtype=np.intp)
    of_cluster[[found_in[group] for group in colours]] = list(colours.values())
    ids = of_cluster[ids]
    for row in conflicts.rows:
        ids[row] = colours.get(constraints.group[row], ids[row])
    return ids


def _split_up(ids: Indices, k: int, units: Indices, tie: Tie) -> Indices:
    """Give the most weakly tied units clusters of their own, until there are ``k``."""
    strength = np.bincount(
        units, tie(ids).with_own_cluster(ids, missing=0)
    ) / np.bincount(units)
    cluster = np.empty(len(strength), dtype=np.intp)
    cluster[units] = ids
    surest_first = np.argsort(-strength, kind="stable")
    _, staying = np.unique(cluster[surest_first], return_index=True)
    leaving = np.delete(surest_first, staying)[len(staying) - k :]
    cluster[leaving] = np.arange(len(staying), k)
    return cluster[units]


def _closeness(ties: Ties, ids: Indices) -> dict[tuple[int, int], float]:
    """Map pairs of clusters to the mean tie between them, the closest first."""
    ties = ties.where(ties.cluster != ids[ties.element])
    pairs = np.sort([ties.cluster, ids[ties.element]], axis=0)
    # The imaginary part counts the terms of each sum.
    totals = sparse.coo_array((ties.strength + 1j, pairs), shape=(ids.max() + 1,) * 2)
    totals.sum_duplicates()
    means = totals.data.real / totals.data.imag
    order = np.argsort(-means, kind="stable")
    keys = zip(totals.row[order].tolist(), totals.col[order].tolist(), strict=True)
    return dict(zip(keys, means[order].tolist(), strict=True))
