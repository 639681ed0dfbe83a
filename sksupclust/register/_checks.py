"""Notice a batch or a sheet whose keys or columns mean something else than here."""

import warnings
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from sksupclust._answers.keys import show_key, spell_key, split_key
from sksupclust._arrays import Indices
from sksupclust._columns.cells import shorten
from sksupclust._columns.gaps import is_empty
from sksupclust._columns.spell import spell
from sksupclust._input.alignment import align_columns
from sksupclust._subjects import word_option
from sksupclust.register._file import LISTED, Transaction
from sksupclust.register._json import load_all
from sksupclust.register._keys import loosen
from sksupclust.register._rows import LEFT_OUT, load_rows

_ROWS_TO_COMPARE, _ROWS_TO_ALIGN = 300, 5000
_ALIKE, _LONGEST_COMPARED = 0.8, 100  # a share of two texts' characters; and those
_MANY_ROWS, _MANY_SHARE = 5, 0.1  # of those that a batch sends again

Cells = Sequence[Sequence[Any]]  # of some rows


def find_unlike(before: Cells, after: Cells) -> list[int]:
    """List the rows in which no column that tells rows apart stays alike."""
    old, new = ([list(map(_spell, row)) for row in rows] for rows in (before, after))
    variety = [len({*column} - {""}) for column in zip(*old, strict=True)]
    telling = [at for at, count in enumerate(variety) if count > 0.6 * max(variety)]
    unlike = []
    for number, (one, other) in enumerate(zip(old, new, strict=True)):
        pairs = [(one[at], other[at]) for at in telling if one[at] and other[at]]
        if pairs and not any(_are_alike(*pair) for pair in pairs):
            unlike.append(number)
    return unlike


def refuse_strangers(
    key: Sequence[str], names: Sequence[str], before: Cells, after: Cells
) -> None:
    """Refuse to replace many rows by unlike ones, who would inherit their entities."""
    step = 1 + len(before) // _ROWS_TO_COMPARE
    others = [at for at, name in enumerate(names) if name not in key]
    old, new = ([[r[at] for at in others] for r in s[::step]] for s in (before, after))
    unlike = find_unlike(old, new)
    if len(unlike) >= max(min(_MANY_ROWS, max(len(old), 3)), _MANY_SHARE * len(old)):
        row = before[unlike[0] * step]
        remedy = word_option(
            "make a register whose key has a column for the source",
            "cluster the files in one command, into a new register",
        )
        raise ValueError(
            f"The batch would replace {'about ' * (step > 1)}{len(unlike) * step:,} "
            "stored rows by rows that are nothing like them, such as that with the key "
            f"{show_key(spell_key([row[names.index(name)] for name in key]))}. If it "
            f"is another source with ids of its own, {remedy}. If the stored rows are "
            "to go, delete them first."
        )


def refuse_repeats(db: Transaction, new: Indices, source: str | None) -> None:
    """Refuse rows that are stored already, under another spelling or source's name.

    The ``new`` rows have their entities by now.
    """
    if len(new) < 3 or len(new) == db.settings["n_rows"]:
        return
    key, names = db.settings["key"], db.settings["columns"]
    sample = load_rows(db, "row", new[:: 1 + len(new) // _ROWS_TO_COMPARE])
    earlier = db.run(
        "SELECT key, cells FROM members JOIN rows ON id = row "
        f"WHERE entity IN {LISTED} AND row < ?",
        sample.entities,
        new[0],
    )
    described = [at for at, name in enumerate(names) if name not in (*key, source)]

    def identify(stored_key: str, cells: list[Any]) -> tuple[str, ...]:
        parts = (
            p for n, p in zip(key, split_key(stored_key), strict=True) if n != source
        )
        cells += [None] * (len(names) - len(cells))
        return *map(loosen, parts), *(_spell(cells[at]) for at in described)

    keys = [stored_key for stored_key, _ in earlier]
    rows = map(identify, keys, load_all(cells for _, cells in earlier))
    stored = dict(zip(rows, keys, strict=True))
    twins = [
        (own, stored[row])
        for own, cells in zip(sample.keys, load_all(sample.cells), strict=True)
        if (row := identify(own, cells)) in stored
    ]
    if len(twins) > len(sample.ids) / 2:
        sent, kept = map(show_key, twins[0])
        raise ValueError(
            "Most of the batch's new rows are in the register already, under other "
            f"keys: {sent} is stored as {kept}. Write the keys as they were, and give "
            "a file the name that it had."
        )


def match_renamed_columns(
    db: Transaction,
    given: dict[str, list[Any]],
    stored: Cells,
    positions: Sequence[int],
) -> dict[str, list[Any]]:
    """Give a new column the name of one that the batch lacks, if it holds the same.

    ``stored`` are the rows that the batch sends again, at these ``positions``.
    """
    names = db.settings["columns"]
    new = {
        name: [cell for cell in cells if cell is not LEFT_OUT]
        for name, cells in given.items()
        if name not in names
    }
    if not (new and (lacking := [name for name in names if name not in given])):
        return given
    ids = db.column("SELECT id FROM rows")
    sample = load_rows(db, "row", ids[:: 1 + len(ids) // _ROWS_TO_ALIGN])
    known = sample.list_columns(names, lacking)
    for name in lacking:  # the very rows, whose words a sample may lack
        known[name] = [*known[name], *_take(stored[:_ROWS_TO_ALIGN], names.index(name))]
    groups = align_columns(new, known, needs_words=True)
    renamed = {one[0]: two[0] for one, two in groups if len(one) == len(two) == 1}
    doubtful = {
        name: old
        for name, old in renamed.items()
        if not _holds_same(given[name], positions, _take(stored, names.index(old)))
    }
    if len(doubtful) > (len(names) - len(db.settings["key"])) / 2:
        raise ValueError(
            f"The batch's columns look like the register's under other names, "
            f"{shorten(doubtful, 300)}, but under the same keys they hold other "
            "values. Rename the columns, or give the rows keys of their own."
        )
    if renamed := {name: old for name, old in renamed.items() if name not in doubtful}:
        warnings.warn(
            "Some of the batch's columns hold what the register has under other names, "
            f"and are stored under those: {shorten(renamed, 300)}.",
            stacklevel=4,
        )
    return {renamed.get(name, name): cells for name, cells in given.items()}


def refuse_other_sheet(
    db: Transaction, shown: Mapping[str, Sequence[Any]], ids: Sequence[int]
) -> None:
    """Refuse a sheet whose cells are not those of the rows that its keys name."""
    rows = load_rows(db, "row", list(ids))
    cells, at = rows.list_columns(db.settings["columns"]), rows.ids.searchsorted(ids)
    names = [name for name in shown if name in cells and name not in db.settings["key"]]
    stored = [[cells[name][row] for name in names] for row in at]
    on_sheet = list(zip(*(shown[name] for name in names), strict=True))
    is_foreign = not names and any(name not in cells for name in shown)
    if is_foreign or (names and len(find_unlike(stored, on_sheet)) > len(ids) / 2):
        raise ValueError(
            "The sheet shows other rows than those that have its keys here, so it is "
            "another register's. Teach it to the register that made it."
        )


def _holds_same(sent: Sequence[Any], positions: Sequence[int], old: list[Any]) -> bool:
    pairs = zip(positions[:_ROWS_TO_COMPARE], old, strict=False)
    same = [_spell(sent[at]) == _spell(cell) for at, cell in pairs if _spell(cell)]
    return not same or bool(np.mean(same) > 0.8)


def _take(rows: Cells, at: int) -> list[Any]:
    return [row[at] if at < len(row) else None for row in rows]


def _spell(cell: Any) -> str:
    return "" if cell is LEFT_OUT or is_empty(cell) else spell(cell)


def _are_alike(one: str, other: str) -> bool:
    one, other = one[:_LONGEST_COMPARED], other[:_LONGEST_COMPARED]
    if min(len(one), len(other)) > 3 and (one in other or other in one):
        return True
    a, b = (" ".join(sorted(text.replace(",", " ").split())) for text in (one, other))
    return SequenceMatcher(None, a, b, autojunk=False).ratio() >= _ALIKE
