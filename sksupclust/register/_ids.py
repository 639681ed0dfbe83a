"""Give clusters the ids of the entities that they continue, and keep the history."""

import datetime

import numpy as np
import pandas as pd

from sksupclust._arrays import Indices, Mask, renumber
from sksupclust.register._file import Transaction
from sksupclust.register._rows import NONE, Rows, make_table


def continue_ids(
    before: Indices, clusters: Indices, is_edited: Mask, next_id: int
) -> tuple[Indices, dict[int, int]]:
    """Return each row's entity, and the survivor of each entity that was merged.

    An entity goes on in the cluster with most of its rows; in a tie, in that with most
    of its unedited rows, and then with its first. Of several there, the oldest
    survives.
    """
    clusters, old = renumber(clusters), np.flatnonzero(before != NONE)
    parts, first, part, sizes = np.unique(
        before[old] * len(before) + clusters[old], True, True, True
    )
    entity, cluster = np.divmod(parts, len(before))
    order = np.lexsort((first, np.bincount(part, is_edited[old]), -sizes, entity))
    heirs = order[np.diff(entity[order], prepend=NONE) > 0]
    entity, cluster = entity[heirs], cluster[heirs]
    ids = np.full(clusters.max(initial=-1) + 1, next_id)
    np.minimum.at(ids, cluster, entity)
    is_new = ids == next_id
    ids[is_new] += np.arange(is_new.sum())
    merged = entity != ids[cluster]
    merges = zip(entity[merged].tolist(), ids[cluster[merged]].tolist(), strict=True)
    return ids[clusters], dict(merges)


def follow_merges(db: Transaction, entity: int) -> int | None:
    """Return the id under which an entity's rows now stand, if any do."""
    while found := db.column("SELECT survivor FROM merges WHERE entity = ?", entity):
        (entity,) = found
    has_rows = db.run("SELECT 1 FROM members WHERE entity = ? LIMIT 1", entity)
    return entity if has_rows else None


def log_change(
    db: Transaction, action: str, rows: Rows, after: Indices
) -> pd.DataFrame:
    """Add a change to the history, and return the rows whose entity it changed."""
    moved = np.flatnonzero(rows.entities != after)
    time = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    db.run("INSERT INTO changes VALUES (NULL, ?, ?)", time, action)
    (change,) = db.column("SELECT max(id) FROM changes")
    entities = {"before": rows.entities[moved], "after": after[moved]}
    db.run_each(
        f"INSERT INTO history VALUES (?, ?, nullif(?, {NONE}), nullif(?, {NONE}))",
        [change] * len(moved),
        rows.ids[moved],
        *entities.values(),
    )
    found = make_table(
        rows.take(moved).list_columns(db.settings["columns"], db.settings["key"])
    )
    ids = {n: pd.arrays.IntegerArray(e, e == NONE) for n, e in entities.items()}
    return pd.concat([found, pd.DataFrame(ids)], axis=1)


def no_change(db: Transaction) -> pd.DataFrame:
    """Return what ``log_change`` would for no rows."""
    none = pd.array([], "Int64")
    return pd.DataFrame(columns=db.settings["key"]).assign(before=none, after=none)
