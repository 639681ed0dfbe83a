"""Choose the pairs that are most worth an answer, and lay pairs out as a sheet."""

import numpy as np
import pandas as pd
from scipy.special import expit

from sksupclust._answers.answers import NO, YES, Answers
from sksupclust._answers.choice import Pool, most_telling, take_varied
from sksupclust._arrays import Indices
from sksupclust._input.pair_lists import PairList
from sksupclust._records.evidence import Evidence
from sksupclust.register._answers import SAME, SIDES, load_answers
from sksupclust.register._file import Transaction
from sksupclust.register._grouping import read_rules_and_answers
from sksupclust.register._rows import Rows, make_table
from sksupclust.register._scoring import Scored


def _find_open(db: Transaction, scored: Scored, given: Indices) -> Indices:
    """Return the positions of the scored pairs that no answer or rule has settled."""
    n_rows, (left, right) = len(scored.rows.ids), scored.ends
    answers = Answers(n_rows)
    answers.update((i, j, YES if same else NO) for i, j, same, _ in given.tolist())
    is_open = answers.find_open(left, right, np.arange(n_rows))
    if (rules := read_rules_and_answers(db, scored).rules) is not None:
        is_open &= rules.leave_open(left, right)
    return np.flatnonzero(is_open)


def choose_pairs(
    db: Transaction, scored: Scored, n: int, rng: np.random.Generator
) -> Indices:
    """Return ``n`` pairs of rows whose answers settle the most doubtful ones."""
    (left, right), rows = scored.ends, scored.rows
    given = load_answers(db, rows.ids)
    open_ = _find_open(db, scored, given)
    audited = np.array(db.run("SELECT one, other FROM asked WHERE audit IS NOT NULL"))
    if len(audited):  # which must not be chosen for their doubt
        ids = np.sort(rows.ids[np.c_[left, right][open_]], axis=1)
        open_ = open_[~np.isin(ids @ [2**32, 1], audited @ [2**32, 1])]
    if not len(open_):
        return np.empty((0, 2), dtype=np.intp)
    evidence = Evidence(scored.read, scored.pairs, scored.model.table_model.names)
    one, other, same, _ = given.T
    ends = np.minimum(left, right), np.maximum(left, right)
    answered = np.flatnonzero(
        PairList.of(one, other, same, len(rows.ids)).judge(*ends) >= 0
    )
    pool = Pool(left, right, evidence.take)
    order = open_[most_telling(pool, expit(scored.log_odds), open_, answered, n, rng)]
    chosen = order[
        take_varied(rows.entities[left[order]], rows.entities[right[order]], n)
    ]
    return np.column_stack(ends)[chosen]


def make_sheet(db: Transaction, rows: Rows, pairs: Indices) -> pd.DataFrame:
    """Put each pair's cells side by side, and an empty column for the answer."""
    sides = [rows.take(end).list_columns(db.settings["columns"]) for end in pairs.T]
    names = dict.fromkeys([*db.settings["key"], *db.settings["columns"]])
    columns = {
        f"{side}_{name}": cells[name]
        for name in names
        for side, cells in zip(SIDES, sides, strict=True)
    }
    return make_table(columns | {SAME: [None] * len(pairs)})
