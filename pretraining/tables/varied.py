"""Make a table for the second stage: of any subject, with headers and real values."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from pretraining.tables.chance import Chance
from pretraining.tables.facts import Facts
from pretraining.tables.further_subjects import ALL_SUBJECTS, LARGE_SUBJECTS
from pretraining.tables.garbling import garble_source
from pretraining.tables.headers import name_columns
from pretraining.tables.language import Language
from pretraining.tables.real_values import PERSONS, TITLES, RealFacts
from pretraining.tables.subjects import Subject
from pretraining.tables.table import add_useless_columns, assemble_table

_SIZES = {
    (2, 10): 4,
    (10, 100): 16,
    (100, 1000): 55,
    (1000, 5000): 22,
    (5000, 20_000): 2,
}
#: A lone full stop stands for a part of a cell that a record leaves out.
_LEFT_OUT = r"^(\. )+| \.(?= |$)"
_LARGE_EVERY = 70  # tables; only in a large one do strangers agree by chance


def make_varied_table(
    seed: int, folder: Path | None
) -> tuple[pd.DataFrame, np.ndarray, str | None]:
    """Return a table, its labels, and the family that lent it values, if one did."""
    rng = Chance(seed)
    n_rows, family = rng.count(*rng.weighted(_SIZES)), None
    weights = ALL_SUBJECTS
    if seed % _LARGE_EVERY == _LARGE_EVERY - 1:
        n_rows, weights = rng.count(20_000, 100_000), LARGE_SUBJECTS
    if folder is not None and rng.happens(0.35):
        family = rng.choice([*TITLES, *PERSONS, *PERSONS, "autofj"])
        make = RealFacts(Language(rng, n_rows, is_latin=True), n_rows, folder, family)
    else:
        make = Facts(Language(rng, n_rows), n_rows)
    care = rng.choice([1, rng.spread(0.05, 1)])
    subjects = {partial(_calm, s, care): weight for s, weight in weights.items()}
    table, labels = assemble_table(seed, make, subjects)
    table = table.replace(_LEFT_OUT, "", regex=True)
    if "source" in table and rng.happens(0.2):
        table = garble_source(table, rng)
    if n_rows < 2000 and rng.happens(0.03):
        add_useless_columns(table, make, rng.count(4, 20))
    elif n_rows < 2000 and rng.happens(0.04):  # measurements, taken anew for each row
        numbers = np.random.default_rng(seed).normal(
            50, 10, (len(table), rng.count(4, 40))
        )
        table = table.join(
            pd.DataFrame(numbers.round(rng.randint(0, 2))).add_prefix("useless m")
        )
    return name_columns(table, rng), labels, family


def _calm(describe: Callable[[Facts], Subject], factor: float, make: Facts) -> Subject:
    """Make fewer values change by accident, as in most real tables."""
    subject = describe(make)
    facts = {
        name: fact._replace(instability=fact.instability * factor)
        for name, fact in subject.facts.items()
        if fact.instability < 0.3
    }
    return subject._replace(facts={**subject.facts, **facts})
