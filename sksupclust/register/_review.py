"""Choose the pairs that are most worth an answer, and lay pairs out as a sheet."""

import numpy as np
import pandas as pd

from sksupclust._answers.answers import NO, YES, Answers
from sksupclust._answers.choice import choose_questions
from sksupclust._arrays import Indices, Mask
from sksupclust._records.doubts import Doubts
from sksupclust.register._answers import SAME, SIDES, load_answers
from sksupclust.register._file import Transaction
from sksupclust.register._grouping import read_rules_and_answers
from sksupclust.register._rows import Rows, make_table
from sksupclust.register._scoring import Scored


def choose_pairs(db: Transaction, scored: Scored, n: int) -> Indices:
    """Return the ``n`` pairs of rows whose answers would teach the most."""
    rows, rules = scored.rows, read_rules_and_answers(db, scored).rules
    answers, given = Answers(len(rows.ids)), load_answers(db, rows.ids).tolist()
    answers.update((i, j, YES if same else NO) for i, j, same, _ in given)
    # An audit's pairs must not be chosen for their doubt.
    audited = db.column("SELECT one << 32 | other FROM asked WHERE audit IS NOT NULL")
    first_copy = scored.read.list_first_copies()

    def find_open(left: Indices, right: Indices) -> Mask:
        is_open = answers.find_open(left, right, first_copy)
        is_open &= ~np.isin(rows.ids[left] << 32 | rows.ids[right], audited)
        return is_open & (not rules or rules.leave_open(left, right))

    doubts = Doubts.of_table(scored.model.table_model, scored.graph)
    return choose_questions(
        doubts, scored.read, find_open, answers.groups(first_copy), n
    )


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
