"""Find the entities that one record may belong to, as a link of that record."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sksupclust._answers.keys import spell_key
from sksupclust._arrays import Floats, Indices
from sksupclust._columns.cells import shorten
from sksupclust._columns.gaps import is_empty
from sksupclust._input.read_set import ReadSet
from sksupclust._model.rules import has_rules, read_rules
from sksupclust._records.candidates import find_candidates
from sksupclust._records.keys import count_keys
from sksupclust._records.link_features import CandidateComparer
from sksupclust._records.link_model import IMPOSSIBLE, share_out
from sksupclust._records.lookup import N_CANDIDATES
from sksupclust._subjects import naming_sets
from sksupclust.register._file import LISTED, Transaction
from sksupclust.register._model import RegisterModel
from sksupclust.register._readings import (
    is_blank,
    parse_cells,
    read_set,
    write_readings,
)
from sksupclust.register._rows import load_rows, make_table, match_columns
from sksupclust.register._scoring import list_neighbours, load_readings, read_rows

#: The log-odds that a record is in the register, since one record cannot show them.
_SHARE = -1.5
_MOST_OF_AN_ENTITY = 4  # readings, or a large entity would hide its rivals


def find_entities(
    db: Transaction, model: RegisterModel, record: Any, k: int
) -> dict[int, float]:
    """Return the probabilities of the nearest entities, the best first."""
    cells, n_readings = _read_record(db, record), db.settings["n_readings"]
    with naming_sets("the record"):
        schema = model.counts(db).inform(model.schema)
        columns = parse_cells(schema, {name: [cell] for name, cell in cells.items()})[0]
    (text,) = write_readings(columns.values())
    if is_blank(text):
        return {}
    alone, count = read_set(schema, [text], n_readings), max(k, N_CANDIDATES)
    near = list_neighbours(db, model, alone, count * _MOST_OF_AN_ENTITY)
    readings, entities = _choose_candidates(db, near, k)
    if not len(entities):
        return {}
    ids, candidates = np.unique(readings, return_inverse=True)
    settings = {n: own | model.roles.get(n, {}) for n, own in schema.settings.items()}
    texts, *standing = load_readings(db, ids)
    read = read_set(replace(schema, settings=settings), [*texts, text], n_readings)
    model.counts(db).place(
        read.records, count_keys(alone.records, alone.records.encoded)[0]
    )
    links = model.make_link_model()
    comparer = CandidateComparer(read, n_readings, links.columns)
    compared = comparer.compare(np.array([len(ids)]), candidates[None])
    places = np.arange(len(entities))[None]
    trained = (
        _score_by_labels(model, read, standing)[candidates][None]
        if model.is_trained
        else None
    )
    shortlist = links.shortlist(compared, places, entities[None], trained).with_share(
        _SHARE
    )
    log_odds, is_listed = links.conclude(shortlist), shortlist.candidates >= 0
    listed = entities[shortlist.candidates]
    if has_rules(model.estimator):
        for entity, is_bound in _apply_rules(db, model, entities, cells, text).items():
            log_odds[is_listed & (listed == entity)] = (
                -IMPOSSIBLE if is_bound else IMPOSSIBLE
            )
    shares, is_possible = share_out(log_odds), log_odds > IMPOSSIBLE
    ranked = zip(
        listed[is_possible].tolist(), shares[is_possible].tolist(), strict=True
    )
    return dict(sorted(ranked, key=lambda item: (-item[1], item[0])))


def _score_by_labels(model: RegisterModel, read: ReadSet, standing: Any) -> Floats:
    """Return the log-odds of a set's last element with each of the stored others."""
    (best, last), count = standing, len(read) - 1
    read.candidates = np.arange(count), np.full(count, count)
    pairs = find_candidates(read, model.search)
    # The record may have no match, so it gets no credit for its best candidate.
    stored = np.array([(*best, np.median(best)), (*last, 0)], dtype=np.uint8)
    best, last = np.maximum(pairs[3:], stored)
    return model.table_model.score_alone(read, pairs._replace(best=best, last=last))


def _choose_candidates(db: Transaction, near: Indices, k: int) -> Indices:
    """Return the first readings and their entities, but only a few of each entity."""
    rank = {reading: at for at, reading in reversed(list(enumerate(near.tolist())))}
    members = db.run(
        f"SELECT DISTINCT reading, entity FROM members WHERE reading IN {LISTED}", near
    )
    n_taken: Counter[int] = Counter()
    chosen = []
    for reading, entity in sorted(members, key=lambda one: (rank[one[0]], one[1])):
        n_taken[entity] += 1
        if n_taken[entity] <= _MOST_OF_AN_ENTITY:
            chosen.append((reading, entity))
        if len(chosen) >= N_CANDIDATES and len(n_taken) >= k:
            break
    return np.array(chosen, np.intp).reshape(-1, 2).T


def _apply_rules(
    db: Transaction,
    model: RegisterModel,
    entities: Indices,
    cells: dict[str, Any],
    text: str,
) -> dict[int, bool]:
    """Say which entities ``upsert`` must put the record in, and which it never may."""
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
            decided[entity] = False
        elif ((codes[:, :-1] == codes[:, -1:]) & (codes[:, -1:] >= 0)).any():
            decided[entity] = True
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
