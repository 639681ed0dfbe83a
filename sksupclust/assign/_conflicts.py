"""Which groups of rows may share a cluster. A group is joined by must-links."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from sksupclust._arrays import Indices
from sksupclust.assign._constraints import Constraints
from sksupclust.assign._known import UNKNOWN
from sksupclust.assign._rules import ContentsByCluster, Rules


@dataclass
class Groups:
    """The constrained groups in one cluster."""

    members: set[int] = field(default_factory=set)
    named: set[int] = field(default_factory=set)  # those with a known id


class Conflicts:
    """Groups conflict if a cannot-link parts them, or if both have known ids."""

    def __init__(self, constraints: Constraints) -> None:
        self.group = group = constraints.group
        self.named = set(group[constraints.known != UNKNOWN].tolist())
        self.cannot_link: dict[int, set[int]] = defaultdict(set)
        for one, other in group[constraints.apart].tolist():
            self.cannot_link[one].add(other)
            self.cannot_link[other].add(one)
        constrained = np.bincount(group) > 1
        constrained[[*self.named, *self.cannot_link]] = True
        self.rows = np.flatnonzero(constrained[group])

    def groups_in(self, ids: Indices) -> dict[int, Groups]:
        """List the constrained groups in each cluster."""
        found: dict[int, Groups] = defaultdict(Groups)
        for cluster, group in np.c_[ids, self.group][self.rows].tolist():
            found[cluster].members.add(group)
            if group in self.named:
                found[cluster].named.add(group)
        return found

    def inside(self, groups: Groups) -> set[int]:
        """Return the groups that conflict with another in their cluster."""
        parted = {g for g in groups.members if self.cannot_link[g] & groups.members}
        return parted | groups.named if len(groups.named) > 1 else parted

    def between(self, one: Groups, other: Groups) -> bool:
        """Say whether two clusters, each free of conflicts, may not merge."""
        few, many = sorted((one.members, other.members), key=len)
        return len(one.named | other.named) > 1 or any(
            not self.cannot_link[group].isdisjoint(many) for group in few
        )


class Merger:
    """Merges clusters, but never two that conflict, or that would break ``rules``."""

    def __init__(
        self, conflicts: Conflicts, ids: Indices, rules: Rules | None = None
    ) -> None:
        self.conflicts = conflicts
        self.groups_in = conflicts.groups_in(ids)  # by root
        self.max_size = np.inf if rules is None else rules.max_size
        self.contents = None if rules is None else ContentsByCluster(rules, ids)
        self.sets = DisjointSet(range(ids.max() + 1))

    @property
    def count(self) -> int:
        """The number of clusters left."""
        return self.sets.n_subsets

    def root(self, cluster: int) -> int:
        """Return the cluster that this one is now part of."""
        return self.sets[cluster]

    def merge(self, one: int, other: int) -> bool:
        """Try to merge two clusters, and say whether they are now one."""
        one, other = self.sets[one], self.sets[other]
        if one == other:
            return True
        few, many = self.groups_in[one], self.groups_in[other]
        if self.conflicts.between(few, many) or not self._fit(one, other):
            return False
        self.sets.merge(one, other)
        root = self.sets[one]
        if len(few.members) > len(many.members):
            few, many = many, few
        many.members |= few.members
        many.named |= few.named
        self.groups_in[root] = many
        merged = other if root == one else one
        del self.groups_in[merged]
        if self.contents is not None:
            self.contents[root].add(self.contents.pop(merged))
        return True

    def roots(self, clusters: Indices) -> Indices:
        """Return the cluster that each is now part of."""
        return np.array([self.sets[cluster] for cluster in clusters.tolist()], np.intp)

    def apply(self, ids: Indices) -> Indices:
        """Relabel elements by their merged clusters."""
        return self.roots(np.arange(len(self.sets)))[ids]

    def _fit(self, one: int, other: int) -> bool:
        contents = self.contents
        return contents is None or contents[one].fits(contents[other], self.max_size)
