"""Draw the things of a table, and say how many records each has."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from pretraining.tables.chance import Chance
from pretraining.tables.facts import Thing
from pretraining.tables.subjects import Subject

_MOST_RECORDS, _MOST_OF_GIANT = 400, 2000  # of one thing
_PLANS = {"none": 5, "linked": 36, "few": 19, "many": 22, "skewed": 18}


class Plan(NamedTuple):
    """Which sources have a record of each thing."""

    n_sources: int
    draw: Callable[[], list[int]]  # the sources of the next thing's records
    is_linked: bool = False  # whether a source lists a thing once

    def with_giant(self, n_rows: int, rng: Chance) -> "Plan":
        """Give the first thing a large share of all rows, as a best customer has."""
        size = min(int(n_rows * rng.spread(0.08, 0.9)), _MOST_OF_GIANT)
        waiting = [rng.choices(range(self.n_sources), k=size + 1)]
        return self._replace(draw=lambda: waiting.pop() if waiting else self.draw())

    def with_writers(self, count: int, rng: Chance) -> "Plan":
        """Let any of many sources write each record, as on a marketplace."""
        return Plan(count, lambda: rng.choices(range(count), k=len(self.draw())))


def draw_things(subject: Subject, shown: set[str], rng: Chance) -> Iterator[Thing]:
    """Yield things without end, each followed by its near-relatives.

    A relative differs in one of the facts that are ``shown``, or nobody could tell.
    """
    kinship = subject.kinship * rng.random() ** rng.weighted({20: 22, 1: 33, 0.2: 45})
    kinds = [kind.split() for kind in subject.relatives]
    kinds = [kind for kind in kinds if shown & {name.lstrip("~") for name in kind}]
    weights = [rng.expovariate(1) ** 2 for _ in kinds]
    while True:
        family = [change(subject, {}, list(subject.facts))]
        for _ in range(rng.repeats(kinship + 1e-9) if kinds else 0):
            (kind,) = rng.choices(kinds, weights)
            new = change(subject, rng.choice(family), kind)
            if all(any(new[name] != old[name] for name in shown) for old in family):
                family.append(new)
        yield from family


def change(subject: Subject, thing: Thing, names: list[str]) -> Thing:
    """Return a copy with other values for some facts, and for those that follow."""
    new, changed = dict(thing), set()
    for name, fact in subject.facts.items():
        if fact.step is not None and f"~{name}" in names:
            new[name] = fact.step(new[name])
        elif name in names or f"~{name}" in names or not changed.isdisjoint(fact.needs):
            new[name] = fact.draw(new)
        else:
            continue
        changed.add(name)
    return new


def plan_records(
    n_rows: int, rng: Chance, kinds: Mapping[str, float] | None = None
) -> Plan:
    """Decide on the sources, and on the sizes of the clusters."""
    kind = rng.weighted(kinds or _PLANS)
    if kind == "linked":  # each source lists a thing once, but for slips
        n_sources = rng.choice([2, 2, 2, 2, 3, 3, 4, 5])
        overlap = min(rng.choice([rng.spread(0.03, 1), rng.uniform(0.4, 1.15)]), 1)
        slips = rng.choice([1e-9, rng.spread(0.001, 0.06)])

        def draw() -> list[int]:
            first = rng.randrange(n_sources)
            own = [s for s in range(n_sources) if s == first or rng.happens(overlap)]
            return own + rng.choices(own, k=rng.repeats(slips))

        return Plan(n_sources, draw, is_linked=True)
    n_sources = rng.weighted({1: 60, 2: 7, 3: 8, 8: 10, 40: 15})
    share, usual = rng.spread(0.01, 0.5), rng.spread(1.5, 12)
    more, tail = rng.uniform(0.01, 0.6), rng.uniform(0.6, 2.2)
    least = rng.choice([1, 1, 2])
    most = min(rng.count(20, _MOST_RECORDS), n_rows // 6 + 2)
    sizes = {
        "none": lambda: 1,
        "few": lambda: 1 + rng.happens(share) * (1 + rng.repeats(more)),
        "many": lambda: min(rng.around(usual, 0.3 + more), most),
        "skewed": lambda: min(int(least * rng.paretovariate(tail)), most),
    }
    return Plan(n_sources, lambda: rng.choices(range(n_sources), k=sizes[kind]()))
