"""Score all rows of a register, or only those around a few, and keep the index."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.base import Values
from sksupclust._columns.gaps import is_empty
from sksupclust._estimators.record import RecordClusterer
from sksupclust._input.read_set import ReadSet
from sksupclust._input.targets import Pairs
from sksupclust._records.candidates import (
    Candidates,
    find_candidates,
)
from sksupclust._records.context import PairGraph
from sksupclust._records.evidence import compare_further
from sksupclust._subjects import naming_sets
from sksupclust.register._answers import count_asked, load_answers
from sksupclust.register._file import LISTED, Transaction
from sksupclust.register._index import (
    add_postings,
    change_counts,
    find_neighbours,
    remove_readings,
)
from sksupclust.register._model import RegisterModel, fit_table
from sksupclust.register._readings import (
    hash_text,
    is_blank,
    read_set,
    write_readings,
)
from sksupclust.register._rows import NONE, Rows, load_rows, make_table

_N_NEIGHBOURS = 24  # readings, among which a row's dozen candidates nearly always are


class Scored(NamedTuple):
    """Some rows, whose readings are the elements of a set, and its scored pairs."""

    model: RegisterModel
    rows: Rows
    read: ReadSet
    pairs: Candidates
    #: The candidates and the far pairs; and their log-odds after ``conclude``.
    graph: PairGraph
    log_odds: Floats

    @classmethod
    def of(
        cls,
        model: RegisterModel,
        rows: Rows,
        read: ReadSet,
        pairs: Candidates,
        graph: PairGraph,
    ) -> "Scored":
        """Take the table model's last steps."""
        table_model = model.table_model
        compare = partial(compare_further, read, pairs[3:], table_model.names)
        graph = table_model.add_far_pairs(graph, compare)
        return cls(
            model, rows, read, pairs, graph, table_model.conclude(graph).log_odds
        )

    @property
    def ends(self) -> tuple[Indices, Indices]:
        """The first row of each pair's two elements."""
        return self.read.rows[self.graph.left], self.read.rows[self.graph.right]


def score_all(
    db: Transaction, est: RecordClusterer, *, needs_posterior: bool = False
) -> Scored:
    """Fit the model to all rows and the answers that train, and score the rows."""
    rows = load_rows(db)
    cells = rows.list_columns(db.settings["columns"])
    answers = load_answers(db, rows.ids)
    others = (cells[name] for name in cells if name not in db.settings["key"])
    if all(is_empty(cell) for column in others for cell in column):
        raise ValueError(
            "The rows have no value beside their key, so there is nothing to compare. "
            "Add columns that describe them."
        )
    judged = answers[answers[:, 3] == 1, :3]
    with naming_sets("the register"):
        model, read, pairs, graph = fit_table(
            est,
            make_table(cells),
            db.settings["key"],
            judged,
            count_asked(db),
            needs_posterior=needs_posterior,
        )
    return Scored.of(model, rows, read, pairs, graph)


def rebuild_index(db: Transaction, scored: Scored) -> Scored:
    """Store the model and the index of ``score_all``; give the rows their readings."""
    model, rows, read, pairs, *_ = scored
    for table in ("readings", "counts", "postings"):
        db.run(f"DELETE FROM {table}")
    model.store(db)
    db.set(n_readings=0, n_fitted=len(rows.ids), n_changed=0)
    if (element := read.elements_of()).max() >= 0:
        columns: dict[str, Values] = {}
        for name, field in zip(
            read.records.columns, read.records.fields.values(), strict=True
        ):
            columns[name] = columns.get(name, field.values)._replace(
                numbers=field.values.numbers
            )
        texts = write_readings(columns.values(), read.rows)
        _add_readings(db, model, read, texts, 1 + np.arange(len(read)), pairs[3:])
    return scored._replace(rows=rows._replace(readings=element + 1))


def give_readings(
    db: Transaction, model: RegisterModel, rows: Rows, texts: Sequence[str]
) -> Indices:
    """Store the readings of some rows, drop those that no row has; return their ids."""
    statement = f"SELECT cells, id FROM readings WHERE digest IN {LISTED}"
    ids = dict(db.run(statement, list(map(hash_text, texts))))
    if new := [t for t in dict.fromkeys(texts) if t not in ids and not is_blank(t)]:
        (first,) = db.column("SELECT ifnull(max(id), 0) + 1 FROM readings")
        added = first + np.arange(len(new))
        read = read_set(model.schema, new, db.settings["n_readings"])
        _add_readings(db, model, read, new, added, [[0] * len(new)] * 2)
        ids.update(zip(new, added.tolist(), strict=True))
    found = np.array([ids.get(text, NONE) for text in texts], dtype=np.intp)
    db.run_each("UPDATE members SET reading = ? WHERE row = ?", found, rows.ids)
    drop_unused_readings(db, model, rows.readings)
    return found


def drop_unused_readings(db: Transaction, model: RegisterModel, ids: Indices) -> None:
    """Remove those of some readings that no row has any longer."""
    unused = db.run(
        f"SELECT id, cells FROM readings WHERE id IN {LISTED} "
        "AND NOT EXISTS (SELECT 1 FROM members WHERE reading = +id)",
        ids,
    )
    if unused:
        gone, texts = map(list, zip(*unused, strict=True))
        read = read_set(model.schema, texts, db.settings["n_readings"])
        remove_readings(db, read.records, np.array(gone))
        db.run(f"DELETE FROM readings WHERE id IN {LISTED}", gone)
        db.set(n_readings=db.settings["n_readings"] - len(gone))


def find_around(db: Transaction, model: RegisterModel, ids: Indices) -> Indices:
    """Return some stored readings, and those that are most like each."""
    texts = db.column(f"SELECT cells FROM readings WHERE id IN {LISTED}", ids)
    if not texts:
        return ids[:0]
    read = read_set(model.schema, texts, db.settings["n_readings"])
    return np.union1d(ids[ids != NONE], list_neighbours(db, model, read, _N_NEIGHBOURS))


def read_rows(
    db: Transaction, model: RegisterModel, rows: Rows, *more: str
) -> tuple[ReadSet, list[Any]]:
    """Make a set of some rows and ``more`` readings; return the rows' standing too."""
    ids = np.unique(rows.readings[rows.readings != NONE])
    element = np.where(rows.readings == NONE, -1, ids.searchsorted(rows.readings))
    element = np.r_[element, len(ids) + np.arange(len(more))]
    texts, *standing = load_readings(db, ids)
    read = read_set(model.schema, [*texts, *more], db.settings["n_readings"], element)
    return read, standing


def score_rows(
    db: Transaction, model: RegisterModel, rows: Rows, required: Pairs | None = None
) -> Scored:
    """Score some rows, not all blank. ``required`` has pairs of their elements."""
    read, standing = read_rows(db, model, rows)
    read = replace(read, required=required)
    pairs = _find_pairs(db, model, read, standing)
    return Scored.of(model, rows, read, pairs, model.table_model.score(read, pairs))


def store_standing(db: Transaction, scored: Scored) -> None:
    """Keep how like their best and their last candidates the scored readings are."""
    db.run_each(
        "UPDATE readings SET best = ?1, last = ?2 "
        "WHERE id = ?3 AND (best, last) != (?1, ?2)",
        *scored.pairs[3:],
        scored.rows.readings[scored.read.rows],
    )


def _find_pairs(
    db: Transaction, model: RegisterModel, read: ReadSet, standing: Any
) -> Candidates:
    model.counts(db).place(read.records)
    pairs = find_candidates(read, model.search)
    # A reading at the edge of the part has likelier candidates outside it.
    best, last = np.maximum(pairs[3:], np.array(standing, dtype=np.uint8))
    return pairs._replace(best=best, last=last)


def load_readings(db: Transaction, ids: Indices) -> list[Any]:
    """Return the text, the best and the last of some readings, by their ids' order."""
    statement = (
        f"SELECT cells, best, last FROM readings WHERE id IN {LISTED} ORDER BY id"
    )
    return list(zip(*db.run(statement, ids), strict=True)) or [()] * 3


def _add_readings(
    db: Transaction,
    model: RegisterModel,
    read: ReadSet,
    texts: Sequence[str],
    ids: Indices,
    standing: Any,
) -> None:
    columns: Any = ids, map(hash_text, texts), texts, *standing
    db.run_each("INSERT INTO readings VALUES (?, ?, ?, ?, ?)", *columns)
    db.set(n_readings=db.settings["n_readings"] + len(ids))
    change_counts(db, read.records, 1)
    add_postings(db, read.records, ids, model.search.by_numbers, _list_linking(model))


def list_neighbours(
    db: Transaction, model: RegisterModel, read: ReadSet, count: int
) -> Indices:
    """List the stored readings that are most like each of a set's, the best first."""
    how = model.search.by_numbers, _list_linking(model)
    return find_neighbours(db, read.records, count, *how)


def _list_linking(model: RegisterModel) -> list[str]:
    return [n for n in model.name_columns("must_link_on") if n in model.schema.compared]
