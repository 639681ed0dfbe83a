"""Find the entities that one record may belong to."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import expit

from sksupclust._answers.keys import spell_key
from sksupclust._columns.cells import shorten
from sksupclust._columns.gaps import is_empty
from sksupclust._model.rules import has_rules, read_rules
from sksupclust._subjects import naming_sets
from sksupclust.register._file import LISTED, Transaction
from sksupclust.register._model import RegisterModel
from sksupclust.register._readings import is_blank, parse_cells, write_readings
from sksupclust.register._rows import load_rows, make_table, match_columns
from sksupclust.register._scoring import read_rows, score_stranger

LEAST_PROBABILITY = 0.5
_N_BEST = 3  # of an entity's rows, whose mean counts; others may share no column


def find_entities(
    db: Transaction, model: RegisterModel, record: Any
) -> dict[int, float]:
    """Return the probability of each likely entity, the best first."""
    cells = _read_record(db, record)
    with naming_sets("the record"):
        schema = model.counts(db).inform(model.schema)
        columns = parse_cells(schema, {name: [cell] for name, cell in cells.items()})[0]
    (text,) = write_readings(columns.values())
    if is_blank(text) or (scored := score_stranger(db, model, text)) is None:
        return {}
    ids, log_odds = scored
    of_readings = dict(zip(ids.tolist(), expit(log_odds).tolist(), strict=True))
    statement = (
        f"SELECT DISTINCT entity, reading FROM members WHERE reading IN {LISTED}"
    )
    chances = defaultdict(list)
    for entity, reading in db.run(statement, ids):
        chances[entity].append(of_readings[reading])
    probabilities = {
        entity: sum(sorted(each)[-_N_BEST:]) / min(len(each), _N_BEST)
        for entity, each in chances.items()
    }
    if has_rules(model.estimator):
        probabilities |= _apply_rules(db, model, list(chances), cells, text)
    ranked = sorted(probabilities.items(), key=lambda item: (-item[1], item[0]))
    return {entity: chance for entity, chance in ranked if chance >= LEAST_PROBABILITY}


def _apply_rules(
    db: Transaction,
    model: RegisterModel,
    entities: list[int],
    cells: dict[str, Any],
    text: str,
) -> dict[int, float]:
    """Give 1 to the entities that ``upsert`` must put the record in, and 0 if never."""
    rows = load_rows(db, "entity", entities)
    key = spell_key([cells.get(name) for name in db.settings["key"]])
    rows = rows.take(np.flatnonzero(rows.keys != key))  # which the record would replace
    stored = rows.list_columns(db.settings["columns"])
    table = make_table({name: [*stored[name], cells.get(name)] for name in stored})
    with naming_sets("the record"):
        read = read_rows(db, model, rows, text)[0]
        (rules,) = read_rules(model.estimator, [table], [read])
    assert rules is not None
    decided = {}
    for entity in np.unique(rows.entities).tolist():
        joined = rules.take(np.r_[np.flatnonzero(rows.entities == entity), -1])
        size, codes = len(joined.codes), joined.linking.codes
        if joined.find_broken(np.zeros(size, np.intp))[0]:
            decided[entity] = 0.0
        elif ((codes[:, :-1] == codes[:, -1:]) & (codes[:, -1:] >= 0)).any():
            decided[entity] = 1.0
    return decided


def _read_record(db: Transaction, record: Any) -> dict[str, Any]:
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
    return dict(zip(names, cells, strict=True))
