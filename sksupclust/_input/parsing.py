"""Read each set's columns. Those that are plain numbers already need no parsing."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Table, dense
from sksupclust._columns import IGNORE
from sksupclust._input.arrays import check_shape, read_array
from sksupclust._input.frames import (
    column_names,
    count_rows,
    find_columns,
    is_frame,
    numeric_array,
    pool_rows,
    take_columns,
)
from sksupclust._input.schema import Parsed, Schema, infer_schema
from sksupclust._subjects import begin_with_set


class Columns(NamedTuple):
    """One set's numeric columns, and all of its columns if they were parsed."""

    numbers: Table
    parsed: Parsed | None = None


def fit_columns(
    sets: Mapping[int, Any],
    column_types: Mapping[Any, str],
    owner: str,
    any_shape: bool,
    always_table: bool,
) -> tuple[Schema | None, dict[int, Columns]]:
    """Learn the columns' types, if they have names, and read the training sets."""
    first = next(iter(sets.values()))
    names = column_names(first)
    if names is None and always_table:
        sets = {index: dense(read_array(data, index)) for index, data in sets.items()}
        names = list(range(next(iter(sets.values())).shape[1]))
        for index, table in sets.items():
            check_shape(table, (len(names),), index, owner)
    elif names is None and column_types:
        names = list(range(np.shape(first)[-1]))
    elif names is None or (len(set(names)) < len(names) and not always_table):
        return None, read_columns(sets, None, owner, any_shape)
    elif not is_frame(first):  # a dictionary leaves out its gaps
        names = column_names(pool_rows(list(sets.values()))) or []
    plain = Schema(dict.fromkeys(names, "number"))
    is_untyped = not (column_types or always_table)
    if is_untyped and all(_has_no_gaps(data, plain, i) for i, data in sets.items()):
        return plain, read_columns(sets, plain, owner, any_shape)
    schema, parsed = infer_schema(sets, names, column_types, always_table=always_table)
    return schema, _with_numbers(schema, parsed, sets)


def read_columns(
    sets: Mapping[int, Any], schema: Schema | None, owner: str, any_shape: bool
) -> dict[int, Columns]:
    """Read numbered sets. With no schema, the training sets had no column names."""
    found, to_parse = {}, {}
    for index, data in sets.items():
        if column_names(data) is None:
            table = _read_unnamed(data, schema, index, any_shape)
        else:
            table = _as_array(data, schema, index)
            if table is None or np.isinf(table).any():
                table = None if schema else _parse_by_position(data, index)
        if table is not None and not (schema and schema.is_table):
            found[index] = Columns(table)
        elif schema is None or table is None or is_frame(data):
            to_parse[index] = data
        else:
            check_shape(table, (len(schema.names),), index, owner)
            rows = dense(table).tolist()
            to_parse[index] = [dict(zip(schema.names, r, strict=True)) for r in rows]
    if schema is not None and to_parse:
        found |= _with_numbers(schema, schema.parse(to_parse), sets)
    return found


def are_positions(names: Sequence[Any]) -> bool:
    """Recognise the names 0, 1, 2 and so on, which a frame has by default."""
    return list(names) == list(range(len(names)))


def read_numbers_by_position(data: Any, index: int) -> Table:
    """Read a frame for code that takes neither text nor gaps."""
    table = numeric_array(data)
    table = _parse_by_position(data, index) if table is None else table
    for row, column in np.argwhere(~np.isfinite(table))[:1]:
        what = "a missing value (NaN)" if np.isnan(table[row, column]) else "infinity"
        raise ValueError(
            f"{begin_with_set(index)} holds {what} at row {row}, column "
            f"{(column_names(data) or [])[column]!r}. Impute it, or drop the row or "
            "column."
        )
    return table


def _parse_by_position(data: Any, index: int) -> Table:
    schema = Schema(dict.fromkeys(column_names(data) or (), "number"))
    if set(schema.types) == set(range(len(schema.types))):
        schema.types = dict(sorted(schema.types.items()))
    return schema.numbers(schema.parse({index: data})[index], count_rows(data))


def _with_numbers(
    schema: Schema, parsed: Mapping[int, Parsed], sets: Mapping[int, Any]
) -> dict[int, Columns]:
    return {
        index: Columns(schema.numbers(one, count_rows(sets[index])), one)
        for index, one in parsed.items()
    }


def _has_no_gaps(data: Any, schema: Schema, index: int) -> bool:
    if column_names(data) is None:
        return True  # or else it is refused
    array = _as_array(data, schema, index)
    return array is not None and bool(np.isfinite(array).all())


def _read_unnamed(data: Any, schema: Schema | None, index: int, any_shape: bool) -> Any:
    if schema is None:
        return read_array(data, index, any_shape=any_shape)
    if not schema.only_numbers:
        find_columns(data, schema.names, begin_with_set(index))
    table = read_array(data, index, any_shape=any_shape)
    used = [kind != IGNORE for kind in schema.types.values()]
    return (
        table[:, used] if table.shape[1:] == (len(used),) and not all(used) else table
    )


def _as_array(data: Any, schema: Schema | None, index: int) -> Table | None:
    """Read a frame of plain numbers without parsing it, if the schema allows."""
    if schema is not None and not schema.only_numbers:
        return None
    own = column_names(data) or []
    names = None if schema is None else schema.names
    if names is None or are_positions(names):
        # 0, 1, 2 are names where a set has them too, and otherwise positions.
        if set(own) == set(range(len(own))):
            names = list(range(len(own)))
        elif names is None or not {*map(str, names)} & {*map(str, own)}:
            return numeric_array(data)
    elif are_positions(own) and not {*map(str, names)} & {*map(str, own)}:
        return numeric_array(data)
    return numeric_array(take_columns(data, names, begin_with_set(index)))
