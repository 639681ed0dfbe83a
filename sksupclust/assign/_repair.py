"""Change a back end's partition as little as possible to meet a user's demands.

It reads only the ties of elements with clusters, so it works with every back end and
keeps every scorer's cost class.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.special import logit

from sksupclust.assign._conflicts import Conflicts, Merger
from sksupclust.assign._linkage import Indices
from sksupclust.assign._scores import Ties, renumber
from sksupclust.assign._steering import Steering

Tie = Callable[[Indices], Ties]

_MOST_GROWTH_STEPS = 5
_SUREST = 1e-4  # no probability counts as nearer than this to 0 or 1


def repair(ids: Indices, steering: Steering, tie: Tie, twin: Indices) -> Indices:
    """Return a partition near ``ids`` that meets every demand.

    ``tie`` relates the elements to a partition. ``twin`` gives the first row
    identical to each; twins stay together unless the demands part them.
    """
    conflicts = Conflicts(steering)
    ids = renumber(_part(renumber(ids), conflicts, tie))
    ids = _gather(ids, conflicts, tie)
    # A free row follows a constrained twin, if it has one.
    leader = np.arange(len(ids))
    leader[twin[conflicts.rows[::-1]]] = conflicts.rows[::-1]
    leader = leader[twin]
    leader[conflicts.rows] = conflicts.rows
    ids = renumber(ids[leader])

    k = steering.n_clusters
    if k is not None and ids.max() >= k:
        ids = renumber(_merge_down(ids, k, conflicts, tie))
    if k is not None and ids.max() >= k:
        ids = renumber(_recolour(ids, k, steering, conflicts)[leader])
    if k is not None and ids.max() + 1 < k:
        units = renumber(steering.group[leader])
        ids = _split_up(ids, k, units if units.max() + 1 >= k else steering.group, tie)
    return ids


def _part(ids: Indices, conflicts: Conflicts, tie: Tie) -> Indices:
    """Split each cluster that holds clashing groups around those groups."""
    k, group = ids.max() + 1, conflicts.group
    seeds = [
        (cluster, seed)
        for cluster, tenants in conflicts.tenants(ids).items()
        for seed in sorted(conflicts.quarrelling(tenants))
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
    hold = logit(ties.bonds(ids, missing=0.5).clip(_SUREST, 1 - _SUREST))
    merger, ids = Merger(conflicts, ids), ids.copy()
    for group, rows_in in scattered.items():
        evidence = {cluster: hold[rows].sum() for cluster, rows in rows_in.items()}
        home, *others = sorted(evidence, key=evidence.__getitem__, reverse=True)
        for cluster in others:
            # Which is likelier wrong: that the rows belong there, or the split?
            near = closeness.get((min(home, cluster), max(home, cluster)), 0.0)
            if evidence[cluster] < -logit(max(near, _SUREST)) or not merger.merge(
                home, cluster
            ):
                ids[rows_in[cluster]] = home
        for root in {merger.root(cluster) for cluster in others} - {merger.root(home)}:
            merger.tenants[root].groups.discard(group)
            merger.tenants[root].named.discard(group)
    return merger.apply(ids)


def _merge_down(ids: Indices, k: int, conflicts: Conflicts, tie: Tie) -> Indices:
    """Merge the closest clusters, then unscored ones, until there are ``k``."""
    merger = Merger(conflicts, ids)
    for one, other in _closeness(tie(ids), ids):
        if merger.count > k:
            merger.merge(one, other)
    sizes = np.bincount(merger.apply(ids))
    hosts: list[int] = []
    for cluster in np.argsort(sizes, kind="stable")[-merger.count :].tolist():
        if merger.count > k and not any(merger.merge(host, cluster) for host in hosts):
            hosts.append(cluster)
    return merger.apply(ids)


def _recolour(
    ids: Indices, k: int, steering: Steering, conflicts: Conflicts
) -> Indices:
    """Share out the clashing groups anew, where their clusters cannot be merged."""
    wished = dict(np.c_[steering.group, ids][conflicts.rows].tolist())
    colours = conflicts.colour(k, wished)
    if colours is None:
        pairs = ", ".join(f"({i}, {j})" for i, j in steering.given_apart[:10])
        raise ValueError(
            f"Found no way to keep the cannot_link pairs of {steering.name} apart in "
            f"n_clusters={k}; they begin {pairs}. Ask for more clusters, or drop pairs."
        )
    of_cluster = np.zeros(ids.max() + 1, dtype=np.intp)
    of_cluster[[wished[group] for group in colours]] = list(colours.values())
    ids = of_cluster[ids]
    for row in conflicts.rows:
        ids[row] = colours.get(steering.group[row], ids[row])
    return ids


def _split_up(ids: Indices, k: int, units: Indices, tie: Tie) -> Indices:
    """Give the least bonded units clusters of their own, until there are ``k``."""
    bond = np.bincount(units, tie(ids).bonds(ids, missing=0)) / np.bincount(units)
    cluster = np.empty(len(bond), dtype=np.intp)
    cluster[units] = ids
    surest_first = np.argsort(-bond, kind="stable")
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
