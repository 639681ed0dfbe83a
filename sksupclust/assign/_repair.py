"""Change an assigner's partition as little as possible to meet a user's constraints.

It reads only the ties of elements with clusters, so it works with every assigner and
keeps every scorer's cost class.
"""

from collections import defaultdict

import numpy as np
from scipy.special import logit

from sksupclust._arrays import Indices, Mask, log_odds, renumber
from sksupclust.assign._conflicts import Conflicts, Merger
from sksupclust.assign._constraints import Constraints
from sksupclust.assign._count import meet_count
from sksupclust.assign._known import UNKNOWN
from sksupclust.assign._relink import link_pieces, split_broken_clusters
from sksupclust.assign._scores import Tie, Ties

_MOST_GROWTH_STEPS = 5
_LEAST_DOUBT = 1e-4  # or one overconfident row would outweigh any number of others


def repair(
    ids: Indices,
    constraints: Constraints,
    tie: Tie,
    first_copy: Indices,
    threshold: float,
) -> tuple[Indices, Mask]:
    """Return a partition near ``ids`` that meets every constraint, and its noise.

    ``first_copy`` gives the first row identical to each; copies stay together unless
    the constraints part them.
    """
    conflicts, rules = Conflicts(constraints), constraints.rules
    ids = renumber(_part(renumber(ids), conflicts, tie))
    ids = _gather(ids, conflicts, tie)
    # A free row follows a constrained copy, if it has one.
    leader = np.arange(len(ids))
    leader[first_copy[conflicts.rows[::-1]]] = conflicts.rows[::-1]
    leader = leader[first_copy]
    leader[conflicts.rows] = conflicts.rows
    ids = renumber(ids[leader])
    if rules is not None:
        ids = split_broken_clusters(ids, rules, conflicts, tie, first_copy, threshold)
    kept = np.bincount(ids) >= constraints.min_size
    linked = np.bincount(constraints.group)[constraints.group] > 1
    kept[ids[linked | (constraints.known != UNKNOWN)]] = True
    if constraints.n_clusters is None:
        return ids, ~kept[ids]
    return meet_count(ids, ~kept, constraints, conflicts, tie, leader)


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
    link_pieces(pieces, ties_inside(), merger)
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
    closeness = ties.between_clusters(ids)
    odds = log_odds(ties.with_own_cluster(ids, missing=0.5), _LEAST_DOUBT)
    merger, ids = Merger(conflicts, ids), ids.copy()
    for group, rows_in in scattered.items():
        evidence = {cluster: odds[rows].sum() for cluster, rows in rows_in.items()}
        home, *others = sorted(evidence, key=evidence.__getitem__, reverse=True)
        for cluster in others:
            # Which is likelier wrong: that the rows belong there, or the split?
            unscored = 0.5 if group in conflicts.named else 0.0  # an id is one entity
            near = closeness.get((min(home, cluster), max(home, cluster)), unscored)
            if evidence[cluster] <= -logit(max(near, _LEAST_DOUBT)) or not merger.merge(
                home, cluster
            ):
                ids[rows_in[cluster]] = home
        for root in {merger.root(cluster) for cluster in others} - {merger.root(home)}:
            merger.groups_in[root].members.discard(group)
            merger.groups_in[root].named.discard(group)
    return merger.apply(ids)
