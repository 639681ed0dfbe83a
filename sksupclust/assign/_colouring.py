"""Fit conflicting groups into k clusters: DSATUR colouring, with backtracking."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

import numpy as np

from sksupclust._arrays import Indices
from sksupclust.assign._conflicts import Conflicts
from sksupclust.assign._rules import Contents, ContentsByCluster, Rules

_MOST_DEAD_ENDS = 10_000  # the problem is NP-hard, so the search is bounded


def colour_groups(
    conflicts: Conflicts, k: int, found_in: Mapping[int, int], rules: Rules | None
) -> dict[int, int] | None:
    """Give groups one of ``k`` colours each, or return ``None``.

    Groups that were ``found_in`` one cluster share a colour where possible. With no
    ``rules``, only those that conflict are coloured.
    """
    state = _Colouring(conflicts, found_in, rules)
    for colour, group in enumerate(sorted(conflicts.named)):
        state.set(group, colour)
    trail: list[tuple[int, int]] = []  # each group, and how many colours it has tried
    dead_ends = 0
    while (group := state.most_constrained()) >= 0:
        tried = 0
        while (
            option := next(islice(state.options(group, k), tried, None), None)
        ) is None:
            state.enqueue(group)
            dead_ends += 1
            if not trail or dead_ends > _MOST_DEAD_ENDS:
                return None
            group, tried = trail.pop()
            state.unset(group)
        trail.append((group, tried + 1))
        state.set(group, option)
    return state.colours


class _Colouring:
    """A partial colouring, with a queue of the groups that have no colour yet."""

    def __init__(
        self, conflicts: Conflicts, found_in: Mapping[int, int], rules: Rules | None
    ) -> None:
        self.found_in, self.rules = found_in, rules
        self.cannot_link = {
            g: conflicts.cannot_link[g] & found_in.keys() for g in found_in
        }
        self.colours: dict[int, int] = {}
        # How often each colour occurs: in all, among conflicts, in a found cluster.
        self.used: dict[int, int] = {}
        self.forbidden: dict[int, dict[int, int]] = defaultdict(dict)  # by group
        self.preferred: dict[int, dict[int, int]] = defaultdict(dict)  # by cluster
        self.held: dict[int, Contents] = defaultdict(
            lambda: Contents(0, set(), Counter())
        )
        self.rank: dict[int, int] = {}
        if rules is not None:
            self.contents = ContentsByCluster(rules, conflicts.group)
            self.rank = _rank_by_difficulty(rules, conflicts.group)
        self.queue = sorted(
            self._key(g) for g, others in self.cannot_link.items() if others or rules
        )

    def most_constrained(self) -> int:
        """Return the group to colour next, or -1 if there is none."""
        while self.queue:
            key = heapq.heappop(self.queue)
            if key[-1] not in self.colours and key == self._key(key[-1]):
                return key[-1]
        return -1

    def options(self, group: int, k: int) -> Iterator[int]:
        # Unused colours are interchangeable, so one of them is enough to try.
        preferred = sorted(self.preferred[self.found_in[group]], reverse=True)
        yield from (colour for colour in preferred if self._allows(group, colour))
        in_play: Iterable[int] = reversed(range(min(k, len(self.used) + 1)))
        if self.rules is not None:  # filling evenly leaves the most ways open
            in_play = sorted(in_play, key=lambda colour: self.held[colour].size)
        yield from (c for c in in_play if c not in preferred and self._allows(group, c))

    def enqueue(self, group: int) -> None:
        heapq.heappush(self.queue, self._key(group))

    def set(self, group: int, colour: int) -> None:
        self.colours[group] = colour
        self._count(group, colour, 1)
        if self.rules is not None:
            self.held[colour].add(self.contents[group])

    def unset(self, group: int) -> None:
        colour = self.colours.pop(group)
        self._count(group, colour, -1)
        if self.rules is not None:
            self.held[colour].remove(self.contents[group])

    def _allows(self, group: int, colour: int) -> bool:
        return colour not in self.forbidden[group] and (
            self.rules is None
            or self.held[colour].fits(self.contents[group], self.rules.max_size)
        )

    def _count(self, group: int, colour: int, change: int) -> None:
        others = self.cannot_link[group]
        counters = [self.used, self.preferred[self.found_in[group]]]
        for counter in counters + [self.forbidden[other] for other in others]:
            counter[colour] = counter.get(colour, 0) + change
            if not counter[colour]:
                del counter[colour]
        for other in others:
            self.enqueue(other)

    def _key(self, group: int) -> tuple[int, int, int, int]:
        saturation, degree = len(self.forbidden[group]), len(self.cannot_link[group])
        return -saturation, -degree, self.rank.get(group, 0), group


def _rank_by_difficulty(rules: Rules, group: Indices) -> dict[int, int]:
    """Put large groups first, then those of a common value, which stay adjacent."""
    keys = []
    for codes in rules.codes.T:
        keys += [codes, -np.bincount(codes + 1)[codes + 1] * (codes >= 0)]
    order = np.lexsort((*keys, -np.bincount(group)[group]))
    return {one: rank for rank, one in enumerate(group[order].tolist())}
