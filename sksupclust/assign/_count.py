"""Merge or split clusters until their number is in the range that a user asked for."""

import numpy as np

from sksupclust._arrays import Indices, Mask, renumber
from sksupclust.assign._colouring import colour_groups
from sksupclust.assign._conflicts import Conflicts, Merger
from sksupclust.assign._constraints import Constraints
from sksupclust.assign._relink import link_pieces
from sksupclust.assign._rules import Rules
from sksupclust.assign._scores import Tie

_MOST_TRIED = 100  # unscored clusters that one is tried against, under rules


def meet_count(
    ids: Indices,
    small: Mask,
    constraints: Constraints,
    conflicts: Conflicts,
    tie: Tie,
    leader: Indices,
) -> tuple[Indices, Mask]:
    """Return the partition, and its noise: the ``small`` clusters that are not needed.

    A row stays with its ``leader``, a copy of it, for as long as it can.
    """
    assert constraints.n_clusters is not None
    low, high = constraints.n_clusters
    rules = constraints.rules
    rules = rules if rules is not None and rules.limit_merges else None
    noise = small[ids]

    def count() -> int:
        return len(np.unique(ids[~noise]))

    if count() > high:
        ids = _merge_down(ids, high, small, Merger(conflicts, ids, rules), tie)
    if count() > high:
        coloured = _recolour(ids, high, ~noise, constraints, conflicts, rules)
        ids = np.where(noise, high + ids, coloured if rules else coloured[leader])
    ids = renumber(ids)
    if count() < low:
        largest_first = np.argsort(-np.bincount(ids, noise), kind="stable")
        noise = noise & ~np.isin(ids, largest_first[: low - count()])
    if count() < low:
        units = renumber(constraints.group[leader] * len(ids) + ids)
        units = units if units.max() + 1 >= low else constraints.group
        ids = _split_up(ids, low, units, tie)
    return ids, noise


def _merge_down(ids: Indices, k: int, small: Mask, merger: Merger, tie: Tie) -> Indices:
    """Merge the closest clusters, then unscored ones, until there are ``k``."""
    k += int(small.sum())
    ties = tie(ids)
    ties = ties.where(~small[ties.cluster] & ~small[ids[ties.element]])
    link_pieces(ids, ties, merger, fewest=k)
    sizes = np.bincount(merger.apply(ids))
    order = np.argsort(sizes, kind="stable")[-merger.count :]
    kept: list[int] = []
    unnamed: list[int] = []  # the only ones that a cluster with a known id may join
    for cluster in order[~small[order]].tolist():
        named = bool(merger.groups_in[merger.root(cluster)].named)
        others = unnamed if named else kept
        others = others if merger.contents is None else others[-_MOST_TRIED:]
        if merger.count > k and not any(merger.merge(one, cluster) for one in others):
            kept.append(cluster)
            unnamed += [] if named else [cluster]
    return merger.apply(ids)


def _recolour(
    ids: Indices,
    k: int,
    counted: Mask,
    constraints: Constraints,
    conflicts: Conflicts,
    rules: Rules | None,
) -> Indices:
    """Share out the groups anew, where their clusters cannot be merged."""
    group = constraints.group
    rows = np.flatnonzero(counted)
    placed = rows if rules else np.intersect1d(rows, conflicts.rows)
    found_in = dict(np.c_[group, ids][placed].tolist())
    colours = colour_groups(conflicts, k, found_in, rules)
    if colours is None and rules is not None:
        colours = colour_groups(conflicts, k, {g: g for g in found_in}, rules)
        if colours is None:
            raise ValueError(
                f"Found no way to put {constraints.name} in n_clusters={k}: "
                f"{rules.explain_count(k, rows)}. Ask for more clusters, or loosen "
                "the rule."
            )
    if colours is None:
        pairs = ", ".join(f"({i}, {j})" for i, j in constraints.given_apart[:10])
        raise ValueError(
            f"Found no way to keep the cannot_link pairs of {constraints.name} apart "
            f"in n_clusters={k}; they begin {pairs}. Ask for more clusters, or drop "
            "pairs."
        )
    of_cluster = np.zeros(ids.max() + 1, dtype=np.intp)
    of_cluster[[found_in[one] for one in colours]] = list(colours.values())
    ids = of_cluster[ids]
    for row in placed.tolist():
        ids[row] = colours.get(group[row], ids[row])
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
