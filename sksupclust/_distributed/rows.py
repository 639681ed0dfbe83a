"""Deal a table's rows out to shards by their content, and read them there."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.base import Values, index_numbers, index_texts
from sksupclust._columns.fields import Field
from sksupclust._columns.fillers import Fillers
from sksupclust._columns.vector import index_vectors
from sksupclust._distributed.mail import Mail, join, join_like, take
from sksupclust._distributed.shards import (
    POSITION_BITS,
    scatter,
)
from sksupclust._input.ordering import spell_row
from sksupclust._model.rules import name_rule_columns, read_rule_column
from sksupclust._model.scored_batch import find_copies

Fields = dict[Any, Field]

N_KEYS = 2**62  # more than any key


class ShardRows(NamedTuple):
    """Distinct rows, as their columns have been read."""

    ids: Indices
    fields: Fields
    #: The similarity of each row's best candidate and of its last, once known.
    standing: Any
    #: For each row, the table's counts of those of its keys that not all tasks know.
    rare_counts: sparse.csr_array


@take.register
def _take_rows(rows: ShardRows, some: Any) -> ShardRows:
    fields = _take_fields(rows.fields, some)
    return ShardRows(
        rows.ids[some], fields, rows.standing[some], rows.rare_counts[some]
    )


@join_like.register
def _join_rows(first: ShardRows, parts: Any) -> ShardRows:
    ids, fields, standing, rare_counts = zip(*parts, strict=True)
    joined = {
        name: field._replace(values=_join([part[name].values for part in fields]))
        for name, field in first.fields.items()
    }
    return ShardRows(join(ids), joined, join(standing), sparse.vstack(rare_counts))


class Members(NamedTuple):
    """The user's rows, of which several may be copies of one distinct row."""

    ids: Indices  # of the distinct row; a blank row has one of its own
    places: Indices  # in the shard's table, in the form of an id
    together: Floats  # the probability that the copies belong together
    labels: Any  # of the user's index, for errors
    rule_values: Indices  # a hash for each column of each rule, or -1 for a gap


def deal_table(part: Any, n_shards: int, names: Sequence[Any]) -> Mail:
    """Address rows such that those which are equal in some columns meet."""
    return Mail(scatter(_hash_rows(part[list(names)]), n_shards), part)


def draw_rows(part: Any, n_shards: int) -> Any:
    """Return a partition's part of a random sample of about one shard's size."""
    return part[scatter(_hash_rows(part), n_shards) == 0]


def sort_table(table: Any) -> Any:
    """Put rows in an order that their content decides."""
    return table.take(_hash_rows(table).argsort(kind="stable"))


def read_shard(
    number: int, table: Any, est: Any, fillers: Fillers
) -> tuple[ShardRows, Members]:
    """Read the columns of a shard, and merge its copies."""
    model = est._model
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
    unknown = np.zeros((len(rows), 2), dtype=np.uint8)
    none = sparse.csr_array((len(rows), N_KEYS), dtype=np.int32)
    return ShardRows(first + np.arange(len(rows)), fields, unknown, none), members


def join_rows(parts: Sequence[ShardRows]) -> ShardRows:
    """Return each row once, sorted by id."""
    rows = join(parts)
    return take(rows, np.unique(rows.ids, return_index=True)[1])


def _take_fields(fields: Any, rows: Indices) -> Fields:
    return {n: f._replace(values=f.values.take(rows)) for n, f in fields.items()}


def _join(parts: Sequence[Values]) -> Values:
    """Merge the values of several parts."""
    sizes = [len(p.texts if p.numbers is None else p.numbers) for p in parts]
    starts = np.cumsum([0, *sizes[:-1]])
    shifted = (
        np.where(p.codes < 0, -1, p.codes + s)
        for p, s in zip(parts, starts, strict=True)
    )
    codes = np.concatenate(list(shifted))
    spelled = (p.texts or [""] * size for p, size in zip(parts, sizes, strict=True))
    texts = list(chain.from_iterable(spelled))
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
