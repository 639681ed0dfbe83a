"""Fit conflicting groups into k clusters: DSATUR colouring, with backtracking."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

from sksupclust.assign._conflicts import Conflicts

_MOST_DEAD_ENDS = 2000  # the problem is NP-hard, so the search is bounded


def colour_groups(
    conflicts: Conflicts, k: int, found_in: Mapping[int, int]
) -> dict[int, int] | None:
    """Give each conflicting group one of ``k`` colours, or return ``None``.

    Groups that were ``found_in`` one cluster share a colour where possible.
    """
    state = _Colouring(conflicts.cannot_link, found_in)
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
        self, cannot_link: Mapping[int, set[int]], found_in: Mapping[int, int]
    ) -> None:
        self.cannot_link, self.found_in = cannot_link, found_in
        self.colours: dict[int, int] = {}
        # How often each colour occurs: in all, among conflicts, in a found cluster.
        self.used: dict[int, int] = {}
        self.forbidden: dict[int, dict[int, int]] = defaultdict(dict)  # by group
        self.preferred: dict[int, dict[int, int]] = defaultdict(dict)  # by cluster
        self.queue = sorted(self._key(g) for g, others in cannot_link.items() if others)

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
        in_play = reversed(range(min(k, len(self.used) + 1)))
        for colours in (preferred, (c for c in in_play if c not in preferred)):
            yield from (c for c in colours if c not in self.forbidden[group])

    def enqueue(self, group: int) -> None:
        heapq.heappush(self.queue, self._key(group))

    def set(self, group: int, colour: int) -> None:
        self.colours[group] = colour
        self._count(group, colour, 1)

    def unset(self, group: int) -> None:
        self._count(group, self.colours.pop(group), -1)

    def _count(self, group: int, colour: int, change: int) -> None:
        others = self.cannot_link[group]
        counters = [self.used, self.preferred[self.found_in[group]]]
        for counter in counters + [self.forbidden[other] for other in others]:
            counter[colour] = counter.get(colour, 0) + change
            if not counter[colour]:
                del counter[colour]
        for other in others:
            self.enqueue(other)

    def _key(self, group: int) -> tuple[int, int, int]:
        return -len(self.forbidden[group]), -len(self.cannot_link[group]), group
