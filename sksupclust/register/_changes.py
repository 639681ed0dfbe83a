"""Carry out a change: on a few rows and their surroundings, or on the whole."""

import numpy as np
import pandas as pd

from sksupclust._arrays import Indices
from sksupclust._columns.base import Values
from sksupclust._columns.fillers import list_suspects
from sksupclust._columns.gaps import is_empty
from sksupclust._columns.records import MOST_SOURCES
from sksupclust._estimators.record import RecordClusterer
from sksupclust._model.rules import name_rule_columns
from sksupclust._records.counts import TableCounts
from sksupclust._records.keys import name_column
from sksupclust._subjects import naming_sets
from sksupclust.register._answers import hand_on_answers
from sksupclust.register._estimator import is_fitted
from sksupclust.register._file import LISTED, Transaction
from sksupclust.register._grouping import (
    count_plausible,
    find_touched,
    regroup,
    score_around,
)
from sksupclust.register._ids import log_change, no_change
from sksupclust.register._model import RegisterModel
from sksupclust.register._readings import parse_cells, write_readings
from sksupclust.register._rows import NONE, load_rows
from sksupclust.register._scoring import (
    drop_unused_readings,
    give_readings,
    rebuild_index,
    score_all,
    store_standing,
)

#: A changed row costs about as much as this many rows of a pass over the whole.
_COST_OF_A_CHANGE = 50
_SMALL = 500  # rows; a model of so few changes with each, and is fitted at once


def refit(
    db: Transaction, est: RecordClusterer, action: str, changed: Indices | None = None
) -> pd.DataFrame:
    """Fit and index anew; cluster all rows, or those that ``changed`` ones touch."""
    if not db.settings["n_rows"]:
        return no_change(db)
    scored = rebuild_index(db, score_all(db, est))
    db.set(n_plausible=count_plausible(scored, scored.rows.ids), n_plausible_since=0)
    db.set(last_fitted=int(scored.rows.ids.max()))
    touched = None if changed is None else find_touched(scored, changed)
    return regroup(db, scored, action, touched, changed)


def take_in(db: Transaction, model: RegisterModel, changed: Indices) -> pd.DataFrame:
    """Read and cluster the rows that a batch has added or edited."""
    est, settings = model.estimator, db.settings
    db.set(n_changed=settings["n_changed"] + len(changed))
    if (
        settings["n_rows"] <= max(_SMALL, _COST_OF_A_CHANGE * len(changed))
        or settings["n_changed"] >= settings["n_fitted"]
        or not {*model.name_columns("must_link_on")} <= {*model.schema.compared}
        or not (is_fitted(est) or {*settings["columns"]} <= {*model.schema.types})
    ):
        return refit(db, est, "upsert", changed)
    rows, counts = load_rows(db, "row", changed), model.counts(db)
    with naming_sets("the batch"):
        cells = rows.list_columns(settings["columns"])
        columns, has_other_format = parse_cells(counts.inform(model.schema), cells)
    # Only the whole column can accept a format, or show that a value is a filler.
    if (
        has_other_format
        or _may_bring_filler(model, counts, columns)
        or _brings_source(model, columns)
        or any(
            not is_empty(cell)
            for name in model.schema.blank
            for cell in cells.get(name, ())
        )
    ):
        return refit(db, est, "upsert", changed)
    readings = give_readings(db, model, rows, write_readings(columns.values()))
    if not any(name_rule_columns(est).values()):
        changed = changed[(readings != rows.readings) | (rows.entities == NONE)]
    return regroup_around(db, model, "upsert", changed)


def _brings_source(model: RegisterModel, columns: dict[str, Values]) -> bool:
    """Say whether a batch has a new source, whose habits the model could learn."""
    if not 0 < len(model.sources) < MOST_SOURCES - 1:
        return False
    name = next(name for name in columns if model.schema.types[name] == "source")
    return not np.isin(columns[name].hash(), model.sources).all()


def _may_bring_filler(
    model: RegisterModel, counts: TableCounts, columns: dict[str, Values]
) -> bool:
    """Say whether a batch takes a suspect value's count past a power of two."""
    fields = model.schema.records(columns, np.empty(0, int), np.empty(0, int)).fields
    for position, (name, field) in enumerate(fields.items()):
        before = counts.look_up(name_column(position, field.values))
        after = before + np.bincount(field.values.codes + 1)[1:]
        suspects = list_suspects(field.values, after, model.commonest.get(name, ()))
        if (np.frexp(before[suspects])[1] < np.frexp(after[suspects])[1]).any():
            return True
    return False


def _has_outgrown(db: Transaction, n_plausible: int) -> bool:
    """Count further rows that may match; say whether those have doubled since the fit.

    A model that has read a table with few duplicates believes in few.
    """
    db.set(n_plausible_since=db.settings["n_plausible_since"] + n_plausible)
    return db.settings["n_plausible_since"] > db.settings["n_plausible"] / 2


def regroup_around(
    db: Transaction, model: RegisterModel, action: str, changed: Indices
) -> pd.DataFrame:
    """Cluster the entities around some rows, by the stored model."""
    if (found := score_around(db, model, changed)) is not None:
        if action == "upsert" and _has_outgrown(db, count_plausible(found[0], changed)):
            later = db.column(
                "SELECT id FROM rows WHERE id > ?", db.settings["last_fitted"]
            )
            return refit(
                db, model.estimator, action, np.union1d(changed, later).astype(int)
            )
        store_standing(db, found[0])
        return regroup(db, found[0], action, found[1], changed)
    rows = load_rows(db, "row", changed)
    if action != "upsert" or any(name_rule_columns(model.estimator).values()):
        return refit(db, model.estimator, action, changed)
    # Blank rows match nothing, so new ones are entities of their own.
    after, is_new = rows.entities.copy(), rows.entities == NONE
    after[is_new] = db.settings["next_id"] + is_new.cumsum()[is_new] - 1
    db.set(next_id=db.settings["next_id"] + int(is_new.sum()))
    db.run_each("UPDATE members SET entity = ? WHERE row = ?", after, rows.ids)
    return log_change(db, action, rows, after)


def remove(db: Transaction, model: RegisterModel, ids: Indices) -> pd.DataFrame:
    """Delete rows. The other rows of their entities stay as they are."""
    rows = load_rows(db, "row", ids)
    db.run(f"DELETE FROM rows WHERE id IN {LISTED}", rows.ids)
    db.run(f"DELETE FROM members WHERE row IN {LISTED}", rows.ids)
    drop_unused_readings(db, model, rows.readings)
    hand_on_answers(db, rows.ids)
    db.set(n_rows=db.settings["n_rows"] - len(rows.ids))
    return log_change(db, "delete", rows, 0 * rows.entities + NONE)
