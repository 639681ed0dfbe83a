"""Bring a list and its reference to the same columns."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from sksupclust._answers.keys import spell_keys
from sksupclust._columns import IGNORE, map_types
from sksupclust._columns.cells import Cells, as_objects, shorten
from sksupclust._columns.gaps import is_empty
from sksupclust._columns.roles import split_header
from sksupclust._columns.source import SourceColumn
from sksupclust._input.alignment import Group, align_columns
from sksupclust._input.frames import (
    PlainTable,
    as_python,
    column_names,
    count_rows,
    find_columns,
    get_column,
)
from sksupclust._model.rules import name_rule_columns
from sksupclust._subjects import word_pairing

SUBJECTS = "the table", "the reference"

_TEXT = "text"  # the one column of a list of texts
#: A header of these words alone names a table's rows, which the other has never seen.
_OF_ROW_IDS = {"id", "key", "no", "nr", "row", "index", "record", "unnamed"}
_KEYS_TO_READ = 200


class Aligned(NamedTuple):
    """A list and its reference, with the same names for their columns."""

    tables: tuple[PlainTable, PlainTable]
    groups: list[Group]  # the user's names for each compared column
    compared: list[Any]  # any other column is a rule's
    keys: list[Any] | None  # of the reference's rows
    entities: NDArray[np.intp] | None  # their codes
    estimator: Any  # unfitted, and with the same names


def align_tables(
    table: Any, reference: Any, features: Any, key: Any, estimator: Any
) -> Aligned:
    """Pick the columns to compare, and join those that the other side has as one."""
    sides = list(map(_read_table, (table, reference), SUBJECTS))
    keys = entities = None
    if key is not None:
        if np.ndim(key):
            raise TypeError(f"key is {shorten(key)}. Name one column of the reference.")
        (key,) = find_columns(sides[1], [key], "For key, the reference")
        keys = as_python(sides[1][key])
        spelled = np.array(spell_keys([key], [keys], SUBJECTS[1]), dtype=object)
        entities = Cells(key, [spelled], [1]).factorize()[1]
    types = map_types(estimator.column_types)
    features = estimator.features if features is None else features
    groups = _choose_groups(sides, features, key, types)
    if not groups:
        raise ValueError(
            f"None of the table's columns {shorten([*sides[0]], 200)} resembles one of "
            f"the reference's {shorten([*sides[1]], 200)}. Say which belong together, "
            f"as in {word_pairing(*(next(iter(side)) for side in sides))}."
        )
    named = {(two if len(two) == 1 else one)[0]: (one, two) for one, two in groups}
    compared = list(named)
    renamed = {n: name for name, (one, two) in named.items() for n in (*one, *two)}
    rules = {
        rule: [renamed.get(name, name) for name in names] or None
        for rule, names in name_rule_columns(estimator).items()
    }
    for rule, names in rules.items():
        for name in {*(names or ())} - {*named}:
            one, two = (
                find_columns(side, [name], f"For {rule}, {subject}")
                for side, subject in zip(sides, SUBJECTS, strict=True)
            )
            named[name] = one, two
    if unknown := [n for n in types if n != () and not any(n in s for s in sides)]:
        raise ValueError(
            f"column_types names {shorten(unknown)}, which neither table has. Correct "
            "the name."
        )
    stated = {renamed.get(n, n): t for n, t in types.items() if n in renamed or n == ()}
    one_side, other_side = (
        PlainTable({name: _join(side, group[at]) for name, group in named.items()})
        for at, side in enumerate(sides)
    )
    est = clone(estimator).set_params(features=None, column_types=stated, **rules)
    return Aligned((one_side, other_side), groups, compared, keys, entities, est)


def _read_table(data: Any, subject: str) -> PlainTable:
    if isinstance(data, Sized) and not count_rows(data):
        raise ValueError(f"{subject.capitalize()} has no rows. Give it at least one.")
    if (names := column_names(data)) is not None:
        names = find_columns(data, names, subject.capitalize())
        return PlainTable({name: get_column(data, name) for name in names})
    cells = as_python(data)
    if not isinstance(cells, list | tuple) or not all(
        isinstance(cell, str) or (np.ndim(cell) == 0 and is_empty(cell))
        for cell in cells
    ):
        raise TypeError(
            f"{subject.capitalize()} is a {type(data).__name__}. Pass a DataFrame, or "
            "a list of strings."
        )
    return PlainTable({_TEXT: as_objects(cells)})


def _choose_groups(
    sides: Sequence[PlainTable], features: Any, key: Any, types: Mapping[Any, str]
) -> list[Group]:
    table, reference = sides
    if isinstance(features, Mapping):
        return _read_mapping(table, reference, features)
    ours, theirs = (
        {n: cells for n, cells in side.items() if _describes(n, cells, key, types)}
        or side
        for side in sides
    )
    if features is None:
        return align_columns(ours, theirs)
    names = list(features) if np.ndim(features) else [features]
    names = find_columns(table, names, "For features, the table")
    theirs = {**theirs, **{n: reference[n] for n in names if n in reference}}
    exact = align_columns({name: table[name] for name in names}, theirs)
    if lacking := [n for n in names if not any(n in one for one, _ in exact)]:
        raise ValueError(
            f"The table's columns {shorten(lacking)} resemble none of the "
            f"reference's columns {shorten([*reference], 200)}. Map each to one, as in "
            f"{word_pairing(lacking[0], next(iter(theirs)))}."
        )
    return exact


def _read_mapping(table: Any, reference: Any, features: Mapping[Any, Any]) -> Any:
    """Read several names for one value as the parts of it, on either side."""
    groups: dict[tuple[Any, ...], list[Any]] = {}
    for ours, theirs in features.items():
        names = list(theirs) if np.ndim(theirs) else [theirs]
        names = find_columns(reference, names, "For features, the reference")
        own = find_columns(table, [ours], "For features, the table")
        groups.setdefault(tuple(names), []).extend(own)
    return [(ours, list(theirs)) for theirs, ours in groups.items()]


def _describes(name: Any, cells: Any, key: Any, types: Mapping[Any, str]) -> bool:
    """Tell a column that describes things from one that keeps the books."""
    if name in types:
        return types[name] not in (IGNORE, "source")
    words = set(split_header(name))
    if (words and words <= _OF_ROW_IDS) or SourceColumn.recognises(
        Cells(name, [cells], [0])
    ):
        return False
    if name != key:
        return True
    # A key may be the thing's own name.
    sample = [str(cell) for cell in cells[:: 1 + len(cells) // _KEYS_TO_READ]]
    n_coded = sum(" " not in t.strip() and any(map(str.isdigit, t)) for t in sample)
    return 2 * n_coded < len(sample)


def _join(table: PlainTable, names: Sequence[Any]) -> NDArray[Any]:
    if len(names) == 1:
        return table[names[0]]
    rows = zip(*(as_python(table[name]) for name in names), strict=True)
    texts = (" ".join(_show(c) for c in row if not is_empty(c)) for row in rows)
    return np.fromiter(texts, object, count_rows(table))


def _show(cell: Any) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
