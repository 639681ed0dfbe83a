"""Find the fillers of the whole table, on a sample of each column that has suspects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sksupclust._arrays import Indices, rank_in_group
from sksupclust._columns.base import Values
from sksupclust._columns.fillers import Fillers, find_fillers, list_suspects
from sksupclust._distributed.counts import add_rare_counts
from sksupclust._distributed.mail import take
from sksupclust._distributed.rows import ShardRows, join_rows
from sksupclust._distributed.shards import (
    Shards,
    each,
)
from sksupclust._records.counts import TableCounts
from sksupclust._records.keys import name_column

_ROWS_TO_JUDGE, _ROWS_PER_VALUE = 20_000, 2000


def find_table_fillers(rows: Shards, counts: Shards, n_shards: int) -> Fillers:
    """Judge rows that were read with no filler blanked."""
    suspected = each(_list_suspected_columns, rows, counts).compute()
    names = list(dict.fromkeys(name for names in suspected for name in names))
    samples = each(_draw_samples, rows, counts, names, n_shards).gather()
    return each(_judge, samples, rows.pick(0), counts, names).compute()[0]


def _list_columns(rows: ShardRows) -> dict[Any, Values]:
    """Leave out the vectors of a text's meaning, which follow that text."""
    fields = rows.fields.items()
    return {name: f.values for name, f in fields if "column" not in f.settings}


def _count_holders(rows: ShardRows, counts: TableCounts, name: Any) -> Indices:
    position = list(rows.fields).index(name)
    keys = name_column(position, rows.fields[name].values)
    return add_rare_counts(counts, rows).look_up(keys)


def _list_suspected_columns(rows: ShardRows, counts: TableCounts) -> list[Any]:
    return [
        name
        for name, values in _list_columns(rows).items()
        if list_suspects(values, _count_holders(rows, counts, name))
    ]


def _draw_samples(
    rows: ShardRows, counts: TableCounts, names: list[Any], n_shards: int
) -> list[ShardRows]:
    """Take the rows of a column's suspects, and of the same other values everywhere."""
    samples = []
    for name in names:
        values = rows.fields[name].values
        is_drawn = values.hash() % (1 + counts.whole.n_rows // _ROWS_TO_JUDGE) == 0
        is_drawn[list_suspects(values, _count_holders(rows, counts, name))] = True
        drawn = np.flatnonzero(np.append(is_drawn, False)[values.codes])
        drawn = drawn[values.codes[drawn].argsort(kind="stable")]
        is_first = rank_in_group(values.codes[drawn]) <= _ROWS_PER_VALUE // n_shards
        samples.append(take(rows, np.sort(drawn[is_first])))
    return samples


def _judge(
    samples: Sequence[list[ShardRows]],
    shard: ShardRows,
    counts: TableCounts,
    names: list[Any],
) -> Fillers:
    # A word that fills several columns is so common that any shard shows it.
    fillers = find_fillers(_list_columns(shard), tested=()) if len(shard.ids) else {}
    for name, parts in zip(names, zip(*samples, strict=True), strict=True):
        sample = join_rows(parts)
        columns = _list_columns(sample)
        holders = {n: _count_holders(sample, counts, n) for n in columns}
        if hashes := find_fillers(columns, holders, [name]).get(name):
            fillers[name] = sorted({*fillers.get(name, ()), *hashes})
    return fillers
