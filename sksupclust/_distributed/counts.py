"""Count the tokens and values of the whole table, in bounded memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sksupclust._columns.encoded import encode
from sksupclust._columns.fields import Prior
from sksupclust._columns.fillers import Fillers
from sksupclust._columns.records import Records, Whole
from sksupclust._distributed.rows import ShardRows
from sksupclust._distributed.shards import Shards, deal, each, join, scatter, send
from sksupclust._input.read_set import ReadSet, Source
from sksupclust._records.counts import KeyCounts, TableCounts
from sksupclust._records.keys import count_keys
from sksupclust._records.signatures import estimate_entropies

_MOST_KEYS = 2**22  # which take 50 MB; rarer ones count as rare
_ROWS_KEY = -1


def read_rows(rows: ShardRows, counts: TableCounts) -> ReadSet:
    """Make a set of some rows, with the whole table's rarities."""
    counts.place(records := _as_records(rows))
    source = Source(0, np.empty((len(rows.ids), 0)), None, records)
    return ReadSet(source, records.distinct, records.element)


def count_table(rows: Shards, fillers: Fillers, n_shards: int) -> Shards:
    """Return one ``TableCounts`` for all shards."""
    totals = each(_add_up, send(_count, rows, n_shards), n_shards)
    largest = int(np.argmax(each(_count_rows, rows).compute()))
    return each(_merge, totals.gather(), rows.pick(largest), fillers)


def _count_rows(rows: ShardRows) -> int:
    return len(rows.ids)


def _as_records(rows: ShardRows) -> Records:
    own = np.arange(len(rows.ids))
    return Records(rows.fields, own, own, Prior())


def _count(rows: ShardRows, n_shards: int) -> list[Any]:
    records = _as_records(rows)
    table = encode(list(rows.fields.values()), records.distinct)
    keys, counts = count_keys(records, table)
    keys, counts = np.append(keys, _ROWS_KEY), np.append(counts, len(rows.ids))
    return deal((keys, counts.astype(np.int32)), scatter(keys, n_shards), n_shards)


def _add_up(parts: Sequence[Any], n_shards: int) -> tuple[Any, ...]:
    keys, counts = join(parts)
    keys, index = np.unique(keys, return_inverse=True)
    totals = np.bincount(index, counts).astype(np.int64)
    recurs = np.flatnonzero((totals > 1) | (keys == _ROWS_KEY))
    kept = recurs[np.argsort(-totals[recurs], kind="stable")[: _MOST_KEYS // n_shards]]
    return keys[kept], totals[kept], [len(kept) < len(recurs)]


def _merge(parts: Sequence[Any], sample: ShardRows, fillers: Fillers) -> TableCounts:
    """Join the counts. One shard, a random sample, says what the columns are like."""
    keys, counts, is_cut = join(parts)
    order, n_rows = keys.argsort(), max(int(counts[keys == _ROWS_KEY][0]), 1)
    numbers = [field.values.numbers for field in sample.fields.values()]
    ranked = [None if v is None or v.ndim > 1 else v for v in numbers]
    whole = Whole(n_rows, np.empty(0), ranked, _as_records(sample).source_hashes)
    # Any other key is held once; or twice, if some that recur were left out.
    look_up = KeyCounts(keys[order], counts[order], 1 + int(is_cut.any()))
    merged = TableCounts(whole, look_up, fillers)
    entropies = estimate_entropies(read_rows(sample, merged).records)
    return merged._replace(whole=whole._replace(entropies=entropies))
