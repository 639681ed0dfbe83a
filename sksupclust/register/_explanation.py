"""Say why two rows of a register are one entity, or are not."""

from difflib import SequenceMatcher
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.special import expit

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.category import CategoryColumn
from sksupclust._columns.cells import as_objects
from sksupclust._columns.spell import spell
from sksupclust._input.read_set import ReadSet
from sksupclust._records.candidates import find_candidates
from sksupclust._records.part import add_blanked_rows
from sksupclust.register._answers import load_answers
from sksupclust.register._file import Transaction
from sksupclust.register._grouping import read_rules_and_answers
from sksupclust.register._model import RegisterModel
from sksupclust.register._rows import NONE, load_rows
from sksupclust.register._scoring import Scored, find_around, score_rows

_N_VARIANTS, _MOST_ORDERS = 400, 24  # of the pair, with some columns blank
_NOTABLE, _STRONG = 0.5, 2.5  # log-odds
_ALIKE, _LONGEST_COMPARED = 0.6, 300  # a share of two texts' characters; and those
_COST_OF_A_STEP = 0.1  # beside -log(p), so that a path takes no needless steps


def explain_rows(db: Transaction, model: RegisterModel, ids: list[int]) -> pd.DataFrame:
    """Return the table that ``Register.explain`` describes."""
    pair = load_rows(db, "row", ids)
    readings = find_around(db, model, pair.readings)
    near = [pair.ids, load_rows(db, "reading", readings).ids]
    if is_joined := len(set(pair.entities)) == 1:
        near.append(load_rows(db, "entity", pair.entities).ids)
    rows = load_rows(db, "row", np.unique(np.concatenate(near)))
    ends, cells = rows.ids.searchsorted(ids), rows.list_columns(db.settings["columns"])
    if NONE in pair.readings:
        raise ValueError(
            "One of the two rows has no value that is compared, so the model says "
            "nothing of it. Fill it in, or give an answer for the pair."
        )
    elements = np.sort(
        np.unique(rows.readings[rows.readings != NONE]).searchsorted(
            rows.readings[ends]
        )
    )
    scored = score_rows(db, model, rows, (elements[:1], elements[1:]))
    weights, odds = _share_out(scored, ends)
    for at in np.flatnonzero(
        (np.column_stack(scored.graph[:2]) == elements).all(axis=1)
    ):
        odds = float(scored.log_odds[at])  # with its context, which two copies lack

    key = [cells[name] for name in db.settings["key"]]
    keys = key[0] if len(key) == 1 else list(zip(*key, strict=True))
    path = _find_path(db, scored, ends) if is_joined and odds < 0 else ends
    found = {
        name: [*(own[at] for at in ends), weights.get(name, 0.0)]
        for name, own in cells.items()
    }
    for name, line in found.items():
        line.append(_word_column(scored, name, ends, *line))
    verdict = _word_pair(db, scored, ends, odds, [keys[at] for at in path[1:-1]])
    lines = [*found.values(), [None, None, odds - sum(weights.values()), verdict]]
    left, right, weight, reason = zip(*lines, strict=True)
    table = pd.DataFrame(
        {
            "left": as_objects(left),
            "right": as_objects(right),
            "weight": weight,
            "reason": reason,
        },
        index=[*found, "baseline"],
    )
    table.attrs = {
        "probability": float(expit(odds)),
        "path": [keys[at] for at in path] if is_joined else [],
    }
    return table


def _share_out(scored: Scored, ends: Indices) -> tuple[dict[str, float], float]:
    """Return the Shapley value of each column that both rows fill, and their log-odds.

    The columns are added to two blank rows one by one, in many orders. A column that
    only one row fills is there from the start, since its words may stand in another.
    """
    model, _, read, pairs, *_ = scored
    fields, columns = read.records.fields, read.records.columns
    shared = [
        n for n in dict.fromkeys(columns) if fields[n].values.codes[ends].min() >= 0
    ]
    count = min(1 + _N_VARIANTS // (2 * len(shared) + 2), _MOST_ORDERS // 2)
    ranks = np.random.default_rng(0).random((count, len(shared))).argsort(axis=1)
    ranks = np.r_[ranks, len(shared) - 1 - ranks]  # each order with its reverse
    turns = np.c_[ranks, np.full(len(ranks), -1)][
        :, pd.Index(shared).get_indexer(columns)
    ]
    kept = turns[:, None] < np.arange(len(shared) + 1)[:, None]
    kept = kept.reshape(-1, len(fields)).repeat(2, axis=0)
    rows = np.resize(np.sort(ends), len(kept))
    records = add_blanked_rows(read.records, rows, kept)
    first = np.arange(0, len(kept), 2)
    variants = ReadSet(
        read.source._replace(records=records),
        len(read.records.element) + np.arange(len(kept)),
        candidates=(first, first + 1),
    )
    own = read.elements_of(rows)
    listed = find_candidates(variants, model.search)
    listed = listed._replace(best=pairs.best[own], last=pairs.last[own])
    odds = model.table_model.score_alone(variants, listed).astype(float)
    odds = odds.reshape(len(ranks), -1)
    gains = np.take_along_axis(np.diff(odds), ranks, axis=1).mean(axis=0)
    return dict(zip(shared, gains.tolist(), strict=True)), odds[0, -1]


def _find_path(db: Transaction, scored: Scored, ends: Indices) -> Any:
    """Return the likeliest chain of matches, copies, links and answers in an entity."""
    rows = scored.rows
    read = scored.read
    constraints = read_rules_and_answers(db, scored)
    answers, element = load_answers(db, rows.ids), read.elements_of()
    sure = [answers[answers[:, 2] == 1, :2]]
    sure.append(np.c_[np.arange(len(element)), read.rows[element]][element >= 0])
    sure += constraints.rules.list_links().values() if constraints.rules else ()
    links = np.concatenate([*sure, np.column_stack(scored.ends)])
    costs: Floats = np.full(len(links), _COST_OF_A_STEP)
    costs[len(links) - len(scored.log_odds) :] += np.logaddexp(0, -scored.log_odds)
    links, first = np.unique(np.sort(links, axis=1), axis=0, return_index=True)
    inside = (rows.entities[links] == rows.entities[ends[0]]).all(axis=1)
    graph = sparse.csr_matrix(
        (costs[first][inside], links[inside].T), (len(element),) * 2
    )
    previous = dijkstra(graph, False, ends[1], return_predecessors=True)[1]
    path = [ends[0]]
    while previous[path[-1]] >= 0:
        path.append(previous[path[-1]])
    return path if len(path) > 1 else ends


def _word_column(
    scored: Scored, name: str, ends: Indices, left: Any, right: Any, weight: float
) -> str:
    records = scored.read.records
    if name not in records.fields:
        return "It is not compared."
    table, column = records.encoded, list(records.fields).index(name)
    one, other = table.values[records.positions(ends), column]
    if min(one, other) < 0:
        return f"{'Both rows have' if one == other else 'One row has'} no value."
    if one == other:
        count = max(round(np.exp(table.facts[one, 1])), 2)
        finding = f"They are the same, as in {count:,} rows"
    else:
        a, b = (spell(cell)[:_LONGEST_COMPARED] for cell in (left, right))
        is_alike = SequenceMatcher(None, a, b, autojunk=False).ratio() >= _ALIKE
        is_alike &= records.fields[name].kind is not CategoryColumn  # male and female
        finding = "They are alike" if is_alike else "They differ"
    if abs(weight) < _NOTABLE:
        return f"{finding}, which says little."
    if one == other and weight < 0:
        return f"{finding}, which adds nothing to the other columns."
    if finding == "They differ" and weight > 0:
        finding = "They differ, but less than strangers do"
    strongly = " strongly" * (abs(weight) >= _STRONG)
    side = "for" if weight > 0 else "against"
    return f"{finding}, which speaks{strongly} {side} a match."


def _word_pair(
    db: Transaction, scored: Scored, ends: Indices, odds: float, through: list[Any]
) -> str:
    one, other = scored.rows.entities[ends]
    bound = "over " if odds > 4.6 else "under " if odds < -4.6 else ""
    text = f"In all, a match is {bound}{np.clip(expit(odds), 0.01, 0.99):.0%} likely. "
    text += (
        f"Both are entity {one}"
        if one == other
        else f"They are the entities {one} and {other}"
    )
    if (load_answers(db, scored.rows.ids)[:, :2] == np.sort(ends)).all(axis=1).any():
        return f"{text}, as an answer says."
    if through:
        return f"{text}, joined through {', then '.join(map(str, through))}."
    if (one == other) != (odds > 0):
        return f"{text}, because of their other rows, an answer or a rule."
    return f"{text}."
