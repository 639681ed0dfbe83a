"""Deal a table's rows out to shards by their content, and read them there."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.base import Values, index_numbers, index_texts
from sksupclust._columns.fields import Field
from sksupclust._columns.fillers import Fillers
from sksupclust._columns.vector import index_vectors
from sksupclust._distributed.shards import (
    POSITION_BITS,
    list_by_shard,
    position_of,
    scatter,
)
from sksupclust._input.ordering import spell_row
from sksupclust._model.rules import name_rule_columns, read_rule_column
from sksupclust._model.scored_batch import find_copies

Fields = dict[Any, Field]


class ShardRows(NamedTuple):
    """Distinct rows, as their columns have been read."""

    ids: Indices
    fields: Fields
    #: The similarity of each row's best candidate and of its last, once known.
    standing: Any

    def take(self, ids: Indices) -> "ShardRows":
        """Return some rows of a whole shard."""
        at = position_of(ids)
        return ShardRows(ids, _take_fields(self.fields, at), self.standing[at])


class Members(NamedTuple):
    """The user's rows, of which several may be copies of one distinct row."""

    ids: Indices  # of the distinct row; a blank row has one of its own
    places: Indices  # in the shard's table, in the form of an id
    together: Floats  # the probability that the copies belong together
    labels: Any  # of the user's index, for errors
    rule_values: Indices  # a hash for each column of each rule, or -1 for a gap


def deal_table(part: Any, n_shards: int, names: Sequence[Any]) -> list[Any]:
    """Split a partition such that rows which are equal in these columns meet."""
    shards = scatter(_hash_rows(part[list(names)]), n_shards)
    return [(at, part.take(s)) for at, s in enumerate(list_by_shard(shards, n_shards))]


def join_table(parts: Sequence[Any]) -> tuple[int, Any]:
    """Return a shard's number, and its rows in an order that their content decides."""
    table = pd.concat([part for _, part in parts if len(part)] or [parts[0][1]])
    return parts[0][0], table.take(_hash_rows(table).argsort(kind="stable"))


def read_shard(
    shard: tuple[int, Any], est: Any, fillers: Fillers
) -> tuple[ShardRows, Members]:
    """Read the columns of a shard, and merge its copies."""
    (number, table), model = shard, est._model
    reader = replace(model.reader, schema=replace(model.reader.schema, fillers=fillers))
    # A blank row stands in for none, so that an empty shard has its columns too.
    given = table if len(table) else table.reset_index(drop=True).reindex([0])
    try:
        (read,) = reader.read([given])
        ruled = [
            _hash_values(read_rule_column(given, read, rule, name))[: len(table)]
            for rule, names in name_rule_columns(est).items()
            for name in names
        ]
    except ValueError as error:
        error.add_note("The rows were shuffled, so search the table for that value.")
        raise
    first, element = number << POSITION_BITS, read.elements_of()[: len(table)]
    rows = read.rows[: element.max(initial=-1) + 1]
    together = np.append(find_copies(model.scorer, None, read)[0].together, 1)[element]
    element[element < 0] = len(rows) + np.arange((element < 0).sum())
    members = Members(
        first + element,
        first + np.arange(len(table)),
        together,
        table.index.to_numpy(),
        np.column_stack([np.empty((len(table), 0), np.int64), *ruled]),
    )
    fields = _take_fields(read.records.fields, rows)
    return ShardRows(first + np.arange(len(rows)), fields, None), members


def join_rows(parts: Sequence[ShardRows]) -> ShardRows:
    """Return each row once, sorted by id."""
    ids, at = np.unique(np.concatenate([p.ids for p in parts]), return_index=True)
    fields = {
        name: field._replace(values=_join([p.fields[name].values for p in parts], at))
        for name, field in parts[0].fields.items()
    }
    return ShardRows(ids, fields, np.concatenate([p.standing for p in parts])[at])


def _take_fields(fields: Any, rows: Indices) -> Fields:
    return {n: f._replace(values=f.values.take(rows)) for n, f in fields.items()}


def _join(parts: Sequence[Values], rows: Indices) -> Values:
    """Merge the values of several parts, and keep the codes of some rows."""
    sizes = [len(p.texts if p.numbers is None else p.numbers) for p in parts]
    starts = np.cumsum([0, *sizes[:-1]])
    shifted = (
        np.where(p.codes < 0, -1, p.codes + s)
        for p, s in zip(parts, starts, strict=True)
    )
    codes = np.concatenate(list(shifted))[rows]
    texts = [
        t for p, size in zip(parts, sizes, strict=True) for t in p.texts or [""] * size
    ]
    if parts[0].numbers is None:
        return index_texts(texts, codes)
    numbers = np.concatenate([p.numbers for p in parts])
    if numbers.ndim == 1:
        return index_numbers(numbers, texts, codes)
    vectors = index_vectors(numbers)
    return vectors._replace(codes=np.append(vectors.codes, -1)[codes])


def _hash_rows(table: Any) -> Any:
    spelled = {
        at: column.map(spell_row) if _may_hold_lists(column.dtype) else column
        for at, (_, column) in enumerate(table.reset_index(drop=True).items())
    }
    return pd.util.hash_pandas_object(pd.DataFrame(spelled), index=False).to_numpy()


def _may_hold_lists(dtype: Any) -> bool:
    return dtype.kind == "O" and dtype.type is not str and dtype != "category"


def _hash_values(values: Values) -> Indices:
    """Give each row a number that stands for its value in every shard."""
    numbers = [] if values.numbers is None else values.numbers.tolist()
    texts = values.texts or [""] * len(numbers)
    spelled = [
        f"{t}{n}" for t, n in zip(texts, numbers or [""] * len(texts), strict=True)
    ]
    hashes = pd.util.hash_array(np.array(spelled, dtype=object)) >> np.uint64(1)
    return np.append(hashes.astype(np.int64), -1)[values.codes]
