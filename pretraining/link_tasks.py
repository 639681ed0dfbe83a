"""Cut a labelled table into a list and a reference, and store what linking reads."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pretraining.refinement import Task
from pretraining.tables.chance import Chance
from sksupclust._linking.linker import Linker
from sksupclust._threads import use_threads

_SOURCE, _MOST_QUERIES = "source", 96
LARGE, _CUTS_OF_LARGE = 10_000, 8  # rows of a table, which is rare and dear


def store_link_examples(task: Task, data: Path | None, folder: Path) -> None:
    """Save the examples of one table, unless an earlier run has."""
    if (done := folder / str(task.seed) / "done").exists():
        return
    done.parent.mkdir(exist_ok=True)
    table, labels, family = task.read(data)
    for number in range(_CUTS_OF_LARGE if len(table) > LARGE else 1):
        chance = Chance(task.seed * _CUTS_OF_LARGE + number)
        with use_threads(1), warnings.catch_warnings(action="ignore"):
            parts = _describe(table, labels, chance)
        if parts is not None:
            np.savez(done.with_name(f"{number}.npz"), family=family or "", **parts)
    done.touch()


def _cut(
    table: pd.DataFrame, labels: np.ndarray, chance: Chance
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return the rows of the list and of the reference, and whether that has keys."""
    rng = np.random.default_rng(chance.getrandbits(32))
    order, has_keys = rng.permutation(len(labels)), False
    if _SOURCE in table and table[_SOURCE].nunique() > 1 and chance.happens(0.8):
        sizes = table[_SOURCE].value_counts()
        source = sizes.index[0 if chance.happens(0.7) else chance.randrange(len(sizes))]
        is_stored = (table[_SOURCE] == source).to_numpy()
    else:
        is_stored = np.empty(len(labels), dtype=bool)
        is_stored[order] = ~pd.Series(labels[order]).duplicated()
        if has_keys := chance.happens(0.5):
            is_stored |= rng.random(len(labels)) < chance.spread(0.2, 0.9)
    # Whole entities leave the reference, and then their rows are strangers.
    entity = np.unique(labels, return_inverse=True)[1]
    share = chance.choice([chance.spread(0.02, 0.2), chance.random() * 0.7])
    is_gone = (rng.random(len(labels)) < share)[entity]
    is_listed = ~is_stored | (is_gone & (_SOURCE not in table))
    return order[is_listed[order]], order[(is_stored & ~is_gone)[order]], has_keys


def _describe(table: Any, labels: np.ndarray, chance: Chance) -> dict[str, Any] | None:
    listed, stored, has_keys = _cut(table, labels, chance)
    if not (len(listed) and len(stored)):
        return None
    has_match = np.isin(labels[listed], labels[stored])
    # Both kinds of row, however rare one is.
    rank = pd.Series(has_match).groupby(has_match).cumcount().to_numpy()
    listed = listed[rank.argsort(kind="stable")] if chance.happens(0.5) else listed
    if len(stored) > LARGE or chance.happens(0.3):  # so the list adds no frequencies
        listed = listed[:_MOST_QUERIES]
    table = table.drop(columns=_SOURCE, errors="ignore")
    queries, reference = table.iloc[listed], table.iloc[stored]
    if chance.happens(0.25):  # as in a search by a few columns
        kept = [name for name in table if chance.happens(0.4)] or [table.columns[0]]
        queries = queries[kept].reindex(columns=table.columns)
    reference = reference.assign(label=labels[stored])
    columns, key = {name: name for name in table}, "label" if has_keys else None
    try:
        linker = Linker(queries, reference, columns, key, None)
    except ValueError:  # such as for dates that can be read in two ways
        return None
    chosen = linker.queries.argsort()[:_MOST_QUERIES]
    nearest = linker.find_candidates()[chosen]
    compared, entities = linker.compare(linker.make_comparer(()), chosen, nearest)
    truth = labels[listed[linker.queries[chosen]]]
    same = labels[stored][linker.stored[nearest]] == truth[:, None]
    return {
        "features": compared.features,
        "patterns": compared.patterns,
        "entities": entities,
        "same": same & (nearest >= 0),
        "has_match": np.isin(truth, labels[stored]),
        "n_stored": len(stored),
    }
