"""Find the entities that one record may belong to."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import expit

from sksupclust._arrays import Floats
from sksupclust._columns.cells import shorten
from sksupclust._columns.gaps import is_empty
from sksupclust._input.read_set import ReadSet
from sksupclust.register._file import LISTED, Transaction
from sksupclust.register._model import Model
from sksupclust.register._readings import is_blank, parse_cells, write_readings
from sksupclust.register._rows import match_columns
from sksupclust.register._scoring import errors_about, score_stranger

LEAST_PROBABILITY = 0.5
_N_BEST = 3  # of an entity's rows, whose mean counts; others may share no column


def find_entities(db: Transaction, model: Model, record: Any) -> dict[int, float]:
    """Return the probability of each likely entity, the best first."""
    columns = _read_record(db, record)
    with errors_about("The record"):
        (text,) = write_readings(parse_cells(model.schema, model.fillers, columns)[0])
    if is_blank(text) or (scored := score_stranger(db, model, text)) is None:
        return {}
    ids, read, odds = scored
    probabilities = dict(zip(ids.tolist(), expit(odds).tolist(), strict=True))
    linked, parted = (
        set(ids[_compare(read, model, rule) == outcome].tolist())
        for rule, outcome in (("must_link_on", 1), ("cannot_link_on", -1))
    )
    readings = defaultdict(set)
    statement = f"SELECT entity, reading FROM members WHERE reading IN {LISTED}"
    for entity, reading in db.run(statement, ids):
        readings[entity].add(reading)
    found = {}
    for entity, own in readings.items():
        best = sorted(map(probabilities.__getitem__, own))[-_N_BEST:]
        probability = 1.0 if own & linked else sum(best) / len(best)
        if probability >= LEAST_PROBABILITY and not own & parted:
            found[entity] = probability
    return dict(sorted(found.items(), key=lambda item: (-item[1], item[0])))


def _compare(read: ReadSet, model: Model, rule: str) -> Floats:
    """Give 1 to the readings that a rule joins with the last, and -1 if it parts."""
    found, fields = np.zeros(len(read) - 1), read.records.fields
    for name in filter(fields.__contains__, model.name_columns(rule)):
        *others, own = codes = fields[name].values.codes
        is_filled = (codes[:-1] >= 0) & (own >= 0)
        if rule == "must_link_on":
            found[is_filled & (others == own)] = 1
        else:
            found[is_filled & (others != own)] = -1
    return found


def _read_record(db: Transaction, record: Any) -> dict[str, list[Any]]:
    if not (isinstance(record, Mapping) or getattr(record, "ndim", 0) == 1):
        raise TypeError(
            f"record is a {type(record).__name__}. Pass one row, as a dictionary or a "
            "Series."
        )
    given, stored = dict(record), db.settings["columns"]
    names = match_columns(list(given), stored, "The record")
    unknown = [n for n in names if n not in (*stored, "entity", "confidence")]
    if unknown or not names:
        raise ValueError(
            f"The record has the columns {shorten(unknown, 300)}, which the register "
            f"lacks. Use some of {shorten(stored, 300)}."
        )
    cells = (None if is_empty(cell) else cell for cell in given.values())
    return {name: [cell] for name, cell in zip(names, cells, strict=True)}
