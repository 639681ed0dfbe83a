"""Put a labelled table together."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from pretraining.tables.chance import Chance
from pretraining.tables.facts import Facts
from pretraining.tables.language import Language
from pretraining.tables.sources import POINTS, Source, Writer
from pretraining.tables.subjects import SUBJECTS, Subject
from pretraining.tables.things import Plan, draw_things, plan_records

#: Ranges of a table's rows, with weights. The large ones take most of the time.
_SIZES = {
    (10, 100): 10,
    (100, 1000): 60.5,
    (1000, 5000): 24,
    (5000, 40_000): 5.1,
    (40_000, 300_000): 0.4,
}
_N_SELLERS = 30
_GIANT_EVERY = 16  # tables
_LABEL, _SOURCE = "label", "source"


def make_table(seed: int, n_rows: int | None = None) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a table for the first stage, and the thing that each row stands for."""
    rng = Chance(seed)
    n_rows = n_rows or rng.count(*rng.weighted(_SIZES))
    return assemble_table(seed, Facts(Language(rng, n_rows), n_rows), SUBJECTS)


def assemble_table(
    seed: int, make: Facts, subjects: Mapping[Callable[[Facts], Subject], float]
) -> tuple[pd.DataFrame, np.ndarray]:
    """Draw a subject, and write a table of it with ``make.n_things`` rows."""
    rng, n_rows = make.rng, make.n_things
    plan = plan_records(n_rows, rng)
    if seed % _GIANT_EVERY == _GIANT_EVERY - 1 and not plan.is_linked:
        plan = plan.with_giant(n_rows, rng)
    # An export may hold several kinds of thing, each in columns of its own.
    n_subjects = rng.weighted({1: 92, 2: 5, 3: 3}) if n_rows > 100 else 1
    parts = []
    for _ in range(n_subjects):
        subject = rng.weighted(subjects)(make)
        plan = plan_records(n_rows, rng, subject.plans) if subject.plans else plan
        parts.append(_write(subject, n_rows // n_subjects, plan, rng))
    table = pd.concat(parts, keys=range(n_subjects)).reset_index(level=0, names="part")
    labels = table.groupby(["part", _LABEL]).ngroup().to_numpy()
    unseen = ["part", _LABEL] + [_SOURCE] * (
        not 1 < plan.n_sources < 10 or rng.happens(0.3)
    )
    table = table.drop(columns=unseen).reset_index(drop=True)
    add_useless_columns(table, make, rng.repeats(0.25))
    return table, labels


def add_useless_columns(table: pd.DataFrame, make: Facts, count: int) -> None:
    """Add columns that say nothing of the things."""
    for _ in range(count):
        table[f"useless {table.shape[1]}"] = _make_useless_column(make, len(table))


def _write(subject: Subject, n_rows: int, plan: Plan, rng: Chance) -> pd.DataFrame:
    if subject.oddness and plan.n_sources == 1:
        # Each seller words an offer anew, and lists fewer variants than a catalogue.
        plan = plan.with_writers(_N_SELLERS, rng)
        subject = subject._replace(kinship=subject.kinship * rng.random())
    n_sources = plan.n_sources
    # Large tables are narrower, which makes them harder and quicker to write.
    richness = rng.uniform(0.05, 0.9 if n_rows < 10_000 else 0.6)
    sparseness = rng.spread(0.01, 0.7)
    optional = [column for column in subject.optional if rng.happens(richness)]
    columns = list(dict.fromkeys([*subject.main, *optional]))
    gaps = [
        sparseness
        * rng.choice([0, 1, 1, 3])
        * rng.expovariate(1)
        / (6 if column in subject.main else 1)
        for column in columns
    ]
    gaps[0] = min(gaps[0], 0.03)
    oddness = rng.random() ** rng.choice([0.5, 1, 3])
    oddness = (oddness + subject.oddness * (1 - oddness)) * (n_sources > 1)
    sources = [Source(subject, columns, gaps, oddness, rng) for _ in range(n_sources)]
    shown = {name for column in columns for name in column}
    subject = subject.narrow(shown)
    writer, rows = Writer(subject, shown, rng), []
    for label, thing in enumerate(draw_things(subject, shown, rng)):
        own = plan.draw()
        for at, version in zip(own, writer.write(thing, len(own)), strict=True):
            rows.append([label, f"s{at}", *sources[at].write(version)])
        if len(rows) >= n_rows:
            break
    names = ["+".join(column) for column in columns]
    table = pd.DataFrame(rows[:n_rows], columns=[_LABEL, _SOURCE, *names])
    for name in set(POINTS) & set(names):
        table[name] = [_read_point(cell) for cell in table[name]]
    for name in names:
        if name not in POINTS and n_sources > 1 and rng.happens(0.08 * oddness):
            # The sources have not been aligned, so one has a column of its own.
            is_apart = table[_SOURCE] == "s0"
            table[f"{name} too"] = table[name].where(is_apart)
            table[name] = table[name].mask(is_apart)
    return table


def _read_point(cell: str) -> list[float] | None:
    return [float(x) for x in cell.split()] if " " in cell and "." in cell else None


def _make_useless_column(make: Facts, n_rows: int) -> list[str]:
    """Make a column that says nothing, such as a row id, a time stamp or a clerk."""
    rng = make.rng
    if rng.happens(0.3):
        prefix = rng.choice(["", "", "rec-"])
        return [f"{prefix}{at}" for at in rng.sample(range(n_rows), n_rows)]
    facts = make.category(2, 50), make.date(3), make.code(8, 0.3), make.measure(1)
    fact = rng.choice([*facts, make.title(5)])
    return [fact.draw({}) for _ in range(n_rows)]
