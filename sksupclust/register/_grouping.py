"""Cluster anew the entities that a change touches, and leave all others alone."""

import numpy as np
import pandas as pd

from sksupclust._answers.keys import show_key
from sksupclust._arrays import Floats, Indices, Mask, components
from sksupclust._model.rules import name_rule_columns, read_rules
from sksupclust._model.scored_batch import make_batch
from sksupclust._records.context import PairGraph
from sksupclust._records.scorer import TableScorer
from sksupclust._subjects import naming_sets
from sksupclust.assign._choices import given_assigner, make_assigner
from sksupclust.assign._constraints import Constraints, Wording, read_constraints
from sksupclust.assign._edge_scores import EdgeScores
from sksupclust.register._answers import load_answers
from sksupclust.register._file import LISTED, Transaction
from sksupclust.register._ids import continue_ids, log_change
from sksupclust.register._model import RegisterModel
from sksupclust.register._rows import NONE, Rows, load_rows
from sksupclust.register._scoring import Scored, find_around, score_rows

_TOUCHING = -2.0  # log-odds with a changed row, above which an entity is reconsidered
#: Log-odds for two unchanged rows to stay together, or apart. Without them, doubtful
#: rows would move back and forth with every batch.
_INERTIA = 3.0
_UNDO = ' To take an answer back, answer that pair again, or with "undo".'


def read_rules_and_answers(db: Transaction, scored: Scored) -> Constraints:
    """Return what must hold among some rows; refuse a contradiction, by their keys."""
    est, rows = scored.model.estimator, scored.rows
    reads_cells = any(name_rule_columns(est).values())
    table = rows.as_table(db.settings["columns"]) if reads_cells else rows.ids
    with naming_sets("the register"):
        (rules,) = read_rules(est, [table], [scored.read])
    answers = load_answers(db, rows.ids)
    remedy = _UNDO * bool(len(answers))
    constraints = read_constraints(
        len(rows.ids),
        "the register",
        must_link=answers[answers[:, 2] == 1, :2],
        cannot_link=answers[answers[:, 2] == 0, :2],
        rules=rules,
        wording=Wording(
            lambda row: show_key(rows.keys[row]), "a yes", "a no", "a yes", remedy
        ),
    )
    assert constraints is not None
    return constraints


def find_touched(scored: Scored, changed: Indices) -> Indices:
    """Return the ids of the changed rows, and of those that may match one."""
    rows = scored.rows
    element = scored.read.elements_of()
    left, right = scored.graph[:2]
    is_changed = np.isin(rows.ids, changed)
    reached = np.zeros(len(scored.read) + 1, dtype=bool)
    reached[element[is_changed]] = True
    near = (reached[left] | reached[right]) & (scored.log_odds > _TOUCHING)
    reached[left[near]] = reached[right[near]] = True
    reached[-1] = False
    return rows.ids[is_changed | reached[element]]


def count_plausible(scored: Scored, ids: Indices) -> int:
    """Count those of some rows that have a copy, or may match another row."""
    element = scored.read.elements_of()
    is_plausible = np.bincount(element + 1, minlength=len(scored.read) + 1)[1:] > 1
    for end in scored.graph[:2]:
        is_plausible[end[scored.log_odds > _TOUCHING]] = True
    return int(
        np.append(is_plausible, False)[element][np.isin(scored.rows.ids, ids)].sum()
    )


def score_around(
    db: Transaction, model: RegisterModel, changed: Indices
) -> tuple[Scored, Indices] | None:
    """Score the rows around some, with all rows of the entities that those touch.

    Return the ids of the touched rows too; or ``None``, if all of them are blank.
    """
    own = load_rows(db, "row", _add_entities(db, changed))
    is_changed = np.isin(own.ids, changed)
    readings = np.union1d(
        find_around(db, model, own.readings[is_changed]), own.readings
    )
    if not readings.any():
        return None
    near = load_rows(db, "reading", readings[readings != NONE]).ids
    scored = score_rows(db, model, load_rows(db, "row", np.union1d(near, own.ids)))
    touched = find_touched(scored, changed)
    group = read_rules_and_answers(db, scored).group
    linked = np.isin(group, group[np.isin(scored.rows.ids, touched)])
    needed = np.union1d(_add_entities(db, scored.rows.ids[linked]), scored.rows.ids)
    if len(needed) > len(scored.rows.ids):
        scored = score_rows(db, model, load_rows(db, "row", needed))
    return scored, touched


def regroup(
    db: Transaction,
    scored: Scored,
    action: str,
    touched: Indices | None = None,
    changed: Indices | None = None,
) -> pd.DataFrame:
    """Cluster the entities of the ``touched`` rows, or all; return what changed."""
    model, rows, read, *_, odds = scored
    constraints = read_rules_and_answers(db, scored)
    is_open = np.ones(len(rows.ids), dtype=bool)
    is_changed = np.isin(rows.ids, () if changed is None else changed)
    edges = used = _make_scores(scored, odds, slice(None))
    if touched is not None:
        is_open = _close_over(rows, constraints.group, np.isin(rows.ids, touched))
        left, right = scored.ends
        pull = np.where(
            rows.entities[left] == rows.entities[right], _INERTIA, -_INERTIA
        )
        pull[is_changed[left] | is_changed[right]] = 0
        used = _make_scores(scored, odds + pull, is_open[left] & is_open[right])
    scorer = TableScorer(model.table_model, model.search)
    batch = make_batch(scorer, None, [read], used, [constraints])
    assigner = given_assigner(model.estimator.assigner) or make_assigner(
        scorer.traits.choices[0]
    )
    (clusters,), after = batch.labels(assigner), rows.entities.copy()
    after[is_open], merges = continue_ids(
        after[is_open], clusters[is_open], is_changed[is_open], db.settings["next_id"]
    )
    (confidences,) = batch._replace(scores=edges).rate([after])
    db.set(next_id=max(db.settings["next_id"], int(after.max()) + 1))
    db.run_each("INSERT INTO merges VALUES (?, ?)", merges, merges.values())
    if len(rows.ids) == db.settings["n_rows"]:  # which is sooner than to replace each
        db.run("DELETE FROM members")
        confidences = np.where(is_open, confidences, rows.confidences)
        is_open = is_open | True
    columns = rows.ids, rows.readings, after, confidences
    db.run_each(
        "REPLACE INTO members VALUES (?, ?, ?, ?)", *(c[is_open] for c in columns)
    )
    return log_change(db, action, rows, after)


def _make_scores(scored: Scored, odds: Floats, kept: Mask | slice) -> EdgeScores:
    left, right = (end[kept] for end in scored.graph[:2])
    return EdgeScores([PairGraph(left, right, odds[kept], len(scored.read)).as_edges()])


def _close_over(rows: Rows, group: Indices, is_touched: Mask) -> Mask:
    """Mark the rows that an entity, a reading or a link ties to a touched one."""
    ends = []
    for ids in (rows.entities, rows.readings, group + 1):
        _, first, index = np.unique(ids, return_index=True, return_inverse=True)
        ends.append(np.c_[np.arange(len(ids)), first[index]][ids != NONE])
    found = components(len(group), *np.concatenate(ends).T)
    return np.isin(found, found[is_touched])


def _add_entities(db: Transaction, ids: Indices) -> Indices:
    """Add to some rows' ids those that a shared entity or reading ties to them."""
    while True:
        tied = [
            db.column(
                f"SELECT row FROM members WHERE {by} IN (SELECT {by} FROM members "
                f"WHERE row IN {LISTED} AND {by} != {NONE})",
                ids,
            )
            for by in ("entity", "reading")
        ]
        more = np.union1d(ids, np.array(tied[0] + tied[1], dtype=np.intp))
        if len(more) == len(ids):
            return ids
        ids = more
