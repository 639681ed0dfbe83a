"""Merge the cells of an entity's rows as the user asks: by their sum, for example."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.cells import Cells, as_objects, shorten
from sksupclust._columns.date import DateColumn
from sksupclust._columns.gaps import is_empty
from sksupclust._columns.number import NumberColumn
from sksupclust._input.schema import Schema
from sksupclust._subjects import word_option
from sksupclust.register._rows import match_columns

_WAYS = "sum", "min", "max", "all", "vote"
_DECIMALS = 8  # of a sum, beyond which its digits are those of rounding

Columns = Mapping[str, Sequence[Any]]


def read_merges(merge: Any, cells: Mapping[str, Any]) -> dict[str, str]:
    """Check ``merge``, and return it with the register's names for the columns."""
    option = word_option("merge", "--merge")
    if not isinstance(merge, Mapping):
        raise TypeError(
            f'merge is {shorten(merge)}. Give one such as {{"gift": "sum"}}.'
        )
    merges = {}
    for name, way in merge.items():
        kind, colon, by = str(way).partition(":")
        if way not in _WAYS and (kind, colon) != ("latest", ":"):
            raise ValueError(
                f"{option} has {shorten(way)} for {name!r}. Use {', '.join(_WAYS)} or "
                "latest:COLUMN."
            )
        names = [match_columns([n], [*cells], option)[0] for n in (name, by or name)]
        if unknown := [n for n in names if n not in cells]:
            raise ValueError(f"{option} names {unknown[0]!r}. Use one of {[*cells]}.")
        merges[names[0]] = f"latest:{names[1]}" if colon else way
    return merges


def merge_column(
    schema: Schema, cells: Columns, name: str, way: str, entity: Indices
) -> Any:
    """Return a cell for each entity; ``None`` if none of its rows has a value."""
    column, merged = as_objects(cells[name]), np.full(entity.max() + 1, None)
    rows = np.flatnonzero([not is_empty(cell) for cell in column])
    kind, _, by = way.partition(":")
    if kind == "all":
        texts = pd.Series(column[rows], entity[rows]).map(str).groupby(level=0).unique()
        merged[texts.index] = texts.map("; ".join).to_numpy()
        return merged
    numbers = _read_numbers(
        schema, by or name, cells[by or name], is_summed=kind == "sum"
    )
    if kind != "latest":
        rows = rows[~np.isnan(numbers[rows])]
    if kind == "sum":
        sums = pd.Series(numbers[rows]).groupby(entity[rows]).sum().round(_DECIMALS)
        is_whole = (sums % 1 == 0).all()
        merged[sums.index] = as_objects(list(map(int if is_whole else float, sums)))
        return merged
    # The last of the best, so that of two rows of one day the later sent wins.
    merits = np.nan_to_num(-numbers if kind == "min" else numbers, nan=-np.inf)
    rows = rows[np.lexsort((merits[rows], entity[rows]))]
    last = rows[np.diff(entity[rows], append=len(merged)) > 0]
    merged[entity[last]] = column[last]
    return merged


def _read_numbers(
    schema: Schema, name: str, column: Sequence[Any], *, is_summed: bool
) -> Floats:
    """Read a column of numbers or dates; refuse any other cell, which would be lost."""
    cells, type_ = Cells(name, [as_objects(column)], [0]), schema.types.get(name)
    is_date = type_ == "date" or (
        type_ != "number" and not NumberColumn.recognises(cells)
    )
    kind = DateColumn if is_date and not is_summed else NumberColumn
    given = schema.settings[name] if type_ in ("number", "date") else {}
    values = kind.parse(cells, {**given, "digits": False, "values beside": len(column)})
    numbers = values.of_rows()
    for row in np.flatnonzero(np.isnan(numbers) & (values.codes >= 0))[:1]:
        raise ValueError(
            f"{cells.describe(row)}, which is no "
            f"number{'' if is_summed else ' or date'} "
            "to merge by. Correct or blank that cell."
        )
    return numbers
