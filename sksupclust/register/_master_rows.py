"""Choose the best value of each column for each entity."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sksupclust._arrays import Indices, rank_rows
from sksupclust._columns.base import Values
from sksupclust._columns.category import CategoryColumn
from sksupclust._columns.cells import Cells, as_objects, shorten
from sksupclust._columns.fillers import blank_fillers
from sksupclust._columns.spell import spell
from sksupclust.register._file import Transaction
from sksupclust.register._rows import Rows, make_table, match_columns


def make_master_rows(
    db: Transaction, rows: Rows, compared: Sequence[str], prefer: Mapping[Any, Any]
) -> pd.DataFrame:
    """Return a row for each entity. Its key is that of its first, or preferred, row."""
    cells, key = rows.list_columns(db.settings["columns"]), db.settings["key"]
    rank = _rank_rows(cells, prefer, len(rows.ids))
    ids, entity, sizes = np.unique(
        rows.entities, return_inverse=True, return_counts=True
    )
    values = _read_values(db, rows, cells, compared) if len(ids) else {}
    found = {}
    for name, own in cells.items():
        chosen = np.full(len(ids), -1)
        if name in key or not len(ids):
            order = np.lexsort((rank, entity))
        else:
            spellings = Cells(name, [as_objects(own)], [0]).factorize()[1]
            votes = [_count(entity, rank, *by) for by in ([values[name]], [spellings])]
            # Of equally common values the longest, since it is the least abbreviated.
            lengths = np.array([len(c) if isinstance(c, str) else 0 for c in own])
            order = np.lexsort((-lengths, -votes[1], -votes[0], rank, entity))
            order = order[values[name][order] >= 0]
        first = order[np.diff(entity[order], prepend=-1) > 0]
        chosen[entity[first]] = first
        found[name] = as_objects([*own, None])[chosen]
    return pd.DataFrame({"entity": ids, "n_records": sizes}).join(make_table(found))


def _read_values(
    db: Transaction, rows: Rows, cells: Mapping[str, Any], compared: Sequence[str]
) -> dict[str, Indices]:
    """Give each value of each column one code, and gaps and fillers -1."""
    others = [n for n in cells if n not in (*compared, *db.settings["key"])]
    parsed = {
        name: CategoryColumn.parse(Cells(name, [as_objects(cells[name])], [0]), {})
        for name in others
    }
    ids, texts = zip(
        *db.run("SELECT id, cells FROM readings ORDER BY id"), (0, ""), strict=True
    )
    at = np.where(rows.readings, np.searchsorted(ids[:-1], rows.readings), -1)
    columns = zip(
        *json.loads(f"[{','.join(texts[:-1])}]"), [None] * len(compared), strict=True
    )
    for name, own in zip(compared, columns, strict=True):
        spelled = as_objects(
            [str(cell) if isinstance(cell, list) else cell for cell in own]
        )
        parsed[name] = Values(pd.factorize(spelled)[0][at])
    judged = blank_fillers(parsed) if others else parsed
    return {name: (judged if name in others else parsed)[name].codes for name in parsed}


def _count(*columns: Indices) -> Indices:
    """Count the rows that agree with each row in all of these."""
    kinds = rank_rows(columns)[1]
    return np.bincount(kinds)[kinds]


def _rank_rows(
    cells: Mapping[str, Any], prefer: Mapping[Any, Any], n_rows: int
) -> Indices:
    """Rank rows from 0 by the first column's order, then the next. Others come last."""
    if not isinstance(prefer, Mapping):
        raise TypeError(
            f"prefer is {shorten(prefer)}. Map a column to its values, the best first, "
            'as in {"source": ["crm", "billing"]}.'
        )
    ranks, names = (
        [np.zeros(n_rows, np.intp)],
        match_columns(list(prefer), [*cells], "prefer"),
    )
    for name, values in zip(names, prefer.values(), strict=True):
        if name not in cells:
            raise ValueError(
                f"prefer names the column {name!r}. Use one of {[*cells]}."
            )
        order = [spell(v) for v in (values if np.ndim(values) else [values])]
        distinct, codes = Cells(name, [as_objects(cells[name])], [0]).factorize()
        found = pd.Index(dict.fromkeys(order)).get_indexer(list(map(spell, distinct)))
        if n_rows and found.max() < 0:
            raise ValueError(
                f"prefer lists {shorten(values)} for the column {name!r}, but no row "
                f"has any of those. It holds {shorten(distinct)}."
            )
        ranks.append(np.where(found < 0, len(order), found)[codes])
    return rank_rows(ranks)[1]
