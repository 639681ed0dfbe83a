"""Which groups of rows may share a cluster."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from sksupclust.assign._linkage import Indices
from sksupclust.assign._steering import UNKNOWN, Steering

# Fitting conflicts into k clusters is graph colouring, so the search must be bounded.
_MOST_DEAD_ENDS = 2000


@dataclass
class Tenants:
    """The constrained groups in one cluster."""

    groups: set[int] = field(default_factory=set)
    named: set[int] = field(default_factory=set)  # those with a known id


class Conflicts:
    """Groups clash if a cannot-link parts them, or if both have known ids."""

    def __init__(self, steering: Steering) -> None:
        self.group = group = steering.group
        self.named = set(group[steering.known != UNKNOWN].tolist())
        self.enemies: dict[int, set[int]] = defaultdict(set)
        for one, other in group[steering.apart].tolist():
            self.enemies[one].add(other)
            self.enemies[other].add(one)
        constrained = np.bincount(group) > 1
        constrained[[*self.named, *self.enemies]] = True
        self.rows = np.flatnonzero(constrained[group])

    def tenants(self, ids: Indices) -> dict[int, Tenants]:
        """List the constrained groups in each cluster."""
        found: dict[int, Tenants] = defaultdict(Tenants)
        for cluster, group in np.c_[ids, self.group][self.rows].tolist():
            found[cluster].groups.add(group)
            if group in self.named:
                found[cluster].named.add(group)
        return found

    def quarrelling(self, tenants: Tenants) -> set[int]:
        """Return the groups that clash with another in their cluster."""
        parted = {g for g in tenants.groups if self.enemies[g] & tenants.groups}
        return parted | tenants.named if len(tenants.named) > 1 else parted

    def clash(self, one: Tenants, other: Tenants) -> bool:
        """Say whether two clusters, each at peace, may not merge."""
        few, many = sorted((one.groups, other.groups), key=len)
        return len(one.named | other.named) > 1 or any(
            not self.enemies[group].isdisjoint(many) for group in few
        )

    def colour(self, k: int, wished: Mapping[int, int]) -> dict[int, int] | None:
        """Put the clashing groups in ``k`` clusters, as wished where possible."""
        colours = {group: index for index, group in enumerate(sorted(self.named))}
        free = {group for group, foes in self.enemies.items() if foes} - self.named
        trail: list[tuple[int, Iterator[int]]] = []
        dead_ends = 0

        def taken(group: int) -> set[int]:
            return {colours[foe] for foe in self.enemies[group] if foe in colours}

        while free:
            # The most hemmed in goes first.
            group = max(free, key=lambda g: (len(taken(g)), len(self.enemies[g]), -g))
            free.remove(group)
            # Unused colours are interchangeable, so one of them is enough to try.
            in_play = min(k, max(colours.values(), default=-1) + 2)
            friends = {c for g, c in colours.items() if wished[g] == wished[group]}
            options = set(range(in_play)) - taken(group)
            trail.append(
                (group, iter(sorted(options, key=lambda c: (c not in friends, -c))))
            )
            while (option := next(trail[-1][1], None)) is None:
                stuck, _ = trail.pop()
                colours.pop(stuck, None)
                free.add(stuck)
                dead_ends += 1
                if not trail or dead_ends > _MOST_DEAD_ENDS:
                    return None
            colours[trail[-1][0]] = option
        return colours


class Merger:
    """Merges clusters, but never two that clash."""

    def __init__(self, conflicts: Conflicts, ids: Indices) -> None:
        self.conflicts = conflicts
        self.tenants = conflicts.tenants(ids)
        self.count = int(ids.max()) + 1
        self._parent = list(range(self.count))

    def root(self, cluster: int) -> int:
        """Return the cluster that this one is now part of."""
        parent = self._parent
        while parent[cluster] != cluster:
            parent[cluster] = parent[parent[cluster]]
            cluster = parent[cluster]
        return cluster

    def merge(self, one: int, other: int) -> bool:
        """Try to merge two clusters, and say whether they are now one."""
        small, large = sorted(
            (self.root(one), self.root(other)),
            key=lambda cluster: len(self.tenants[cluster].groups),
        )
        if small != large:
            leaving, staying = self.tenants[small], self.tenants[large]
            if self.conflicts.clash(leaving, staying):
                return False
            staying.groups |= leaving.groups
            staying.named |= leaving.named
            self._parent[small] = large
            self.count -= 1
        return True

    def apply(self, ids: Indices) -> Indices:
        """Relabel elements by their merged clusters."""
        return np.array([self.root(c) for c in range(len(self._parent))])[ids]
