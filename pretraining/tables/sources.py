"""Write the records of things, as sources with habits and faults of their own do."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from pretraining.tables.chance import Chance
from pretraining.tables.errors import Change
from pretraining.tables.facts import Thing
from pretraining.tables.subjects import Column, Subject
from pretraining.tables.things import change

_FILLERS = ["unknown", "n/a", "-", "null", "0", "999999999", "tbd", "not given"]
#: Facts that are numbers in one cell, which no other cell can take in.
POINTS = "place", "vector"
_IN_PLACE = *POINTS, "lat", "lon"  # never moved to another column


class _Faults(NamedTuple):
    """How one fact goes wrong in one table."""

    rate: float
    errors: list[Change]
    weights: list[float]
    instability: float


class Writer:
    """Makes the faulty versions of things, at rates that differ from fact to fact."""

    def __init__(self, subject: Subject, shown: set[str], rng: Chance) -> None:
        self.subject, self.rng = subject, rng
        dirt, unrest = rng.spread(0.04, 1), rng.spread(0.1, 4)
        self.faults = {
            name: _Faults(
                min(dirt * fact.dirt * rng.lognormvariate(0, 0.7), 0.98),
                list(fact.errors),
                [weight * rng.expovariate(1) for weight in fact.errors.values()],
                min(fact.instability * unrest * rng.lognormvariate(0, 0.8), 0.95),
            )
            for name, fact in subject.facts.items()
            if name in shown
        }
        self.moves = rng.choice([0, rng.spread(0.01, 0.25)]) * ("given" in shown)
        self.copying = rng.choice([0, 0, rng.random()])
        self.has_original = rng.happens(0.5)
        self.sloppiness = rng.uniform(0, 0.7)

    def write(self, thing: Thing, count: int) -> list[Thing]:
        """Return some versions of a thing. One may copy another, with its errors."""
        rng, versions = self.rng, [thing] * self.has_original
        while len(versions) < count:
            copies = versions and rng.happens(self.copying)
            versions.append(
                self._spoil(rng.choice(versions) if copies else thing, thing)
            )
        return rng.sample(versions, count)

    def _spoil(self, version: Thing, truth: Thing) -> Thing:
        rng, facts, version = self.rng, self.subject.facts, dict(version)
        if rng.happens(self.moves):
            new = ["street", "house", "flat", *["town"] * rng.happens(0.4)]
            moved = change(self.subject, truth, new)
            version |= {name: v for name, v in moved.items() if v != truth[name]}
        care = rng.lognormvariate(0, self.sloppiness)  # errors come together
        for name, (rate, errors, weights, instability) in self.faults.items():
            if rng.happens(instability * care):
                version[name] = facts[name].draw(truth)
            for chance in (rate * care, rate * care / 3):
                if not rng.happens(chance):
                    break
                spoiled = rng.choices(errors, weights)[0](version[name])
                version[name] = spoiled.strip() or version[name]
        return version


class Source:
    """Lays out a thing's facts in the table's columns, with gaps and fillers."""

    def __init__(
        self,
        subject: Subject,
        columns: Sequence[Column],
        gaps: Sequence[float],
        oddness: float,
        rng: Chance,
    ) -> None:
        self.rng, self.columns = rng, [list(column) for column in columns]
        self.gaps = [min(g * rng.lognormvariate(0, oddness), 0.98) for g in gaps]
        self.styles = {
            name: cache(rng.choice(fact.styles))  # so that relatives are worded alike
            for name, fact in subject.facts.items()
            if fact.styles and rng.happens((0.25 + len(fact.styles) / 8) * oddness)
        }
        self.fillers = [rng.choice(_FILLERS) * rng.happens(0.08) for _ in columns]
        self.omissions = rng.choice([0, rng.spread(0.02, 0.35)])
        self.shuffles = rng.choice([0, 0, rng.random() * oddness])
        self.plain = [at for at, c in enumerate(columns) if c[0] not in _IN_PLACE]
        self.swaps = rng.choice([0, 0, rng.spread(0.003, 0.1)]) * (len(self.plain) > 1)
        self._rearrange(len(subject.main), oddness)

    def write(self, version: Thing) -> list[str]:
        """Return the cells of one record."""
        rng, cells = self.rng, []
        for names, gap, filler in zip(
            self.columns, self.gaps, self.fillers, strict=True
        ):
            if not names or rng.happens(gap):
                cells.append(filler)
                continue
            if len(names) > 2:
                names = [n for n in names if not rng.happens(self.omissions)] or names
            if rng.happens(self.shuffles):
                names = rng.sample(names, len(names))
            cells.append(" ".join(self._show(name, version[name]) for name in names))
        if rng.happens(self.swaps):
            at = rng.randrange(1, len(self.plain))
            one, other = self.plain[at - 1 : at + 1]
            cells[one], cells[other] = cells[other], cells[one]
        return cells

    def _show(self, name: str, value: str) -> str:
        return self.styles[name](value) if name in self.styles else value

    def _rearrange(self, n_main: int, oddness: float) -> None:
        """Leave some columns empty, and put the facts of others elsewhere."""
        rng = self.rng
        for at in self.plain[1:]:
            if rng.happens(0.15 * oddness):
                host = self.columns[rng.choice([self.plain[0], *self.plain])]
                if host and host is not self.columns[at]:
                    host += [name for name in self.columns[at] if name not in host]
                    self.columns[at] = []
            elif at >= n_main and rng.happens(0.3 * oddness):
                self.columns[at] = []
