"""Describe a register's entities for a report, by scoring only a few of its rows."""

from typing import Any

import numpy as np
from scipy.special import expit

from sksupclust._answers.keys import split_key
from sksupclust._arrays import Indices
from sksupclust._report.results import describe_columns
from sksupclust._report.survey import Clustering, Survey, make_survey
from sksupclust.register._file import Transaction
from sksupclust.register._model import RegisterModel
from sksupclust.register._rows import NONE, load_rows
from sksupclust.register._scoring import find_around, score_rows

#: The rows around which pairs are scored: the least sure, and as many at random.
_N_SEEDS = 150


def survey_register(db: Transaction, model: RegisterModel) -> Survey:
    """Return what the report says."""
    members = db.run(
        "SELECT row, reading, entity, confidence FROM members ORDER BY row"
    )
    ids, readings, entities, confidences = map(np.array, zip(*members, strict=True))
    order = np.random.default_rng(0).permutation(np.flatnonzero(readings != NONE))
    seeds = np.r_[order[:_N_SEEDS], order[confidences[order].argsort()[:_N_SEEDS]]]
    pairs: Any = np.empty((3, 0), np.intp)
    if len(seeds):
        around = find_around(db, model, np.unique(readings[seeds]))
        scored = score_rows(db, model, load_rows(db, "reading", around))
        left, right = (ids.searchsorted(scored.rows.ids[end]) for end in scored.ends)
        # At the edge of the part, a pair lacks its context.
        is_inner = np.isin(readings[[left, right]], readings[seeds]).any(axis=0)
        pairs = left[is_inner], right[is_inner], expit(scored.log_odds[is_inner])

    def read_rows(positions: Indices, names: list[str]) -> Any:
        rows = load_rows(db, "row", ids[positions])
        rows = rows.take(rows.ids.searchsorted(ids[positions]))
        cells = rows.list_columns(db.settings["columns"], names)
        return [", ".join(split_key(k)) for k in rows.keys], [cells[n] for n in names]

    columns = describe_columns(model.schema, model.roles)
    for name in db.settings["key"]:
        if name not in model.schema.names:
            columns[name] = "the key", None
    return make_survey(
        Clustering(
            entities, confidences, pairs, columns, read_rows, model.doubt, "entity"
        )
    )
