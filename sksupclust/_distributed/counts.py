"""Count the tokens and values of the whole table, in bounded memory.

Every task gets the counts of the commonest keys. Those of the others travel with the
rows that hold them.
"""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from scipy import sparse

from sksupclust._arrays import Indices
from sksupclust._columns.encoded import Encoded, encode
from sksupclust._columns.fields import Prior
from sksupclust._columns.fillers import Fillers
from sksupclust._columns.records import Records, Whole
from sksupclust._distributed.mail import Mail, join
from sksupclust._distributed.rows import N_KEYS, ShardRows
from sksupclust._distributed.shards import Shards, each, home_of, scatter, send
from sksupclust._input.read_set import ReadSet, Source
from sksupclust._records.counts import KeyCounts, TableCounts
from sksupclust._records.keys import Keys, count_keys, list_keys
from sksupclust._records.signatures import estimate_entropies

_MOST_SHARED_KEYS = 2**20  # which take 16 MB
_ROWS_KEY = -1


def read_rows(rows: ShardRows, counts: TableCounts) -> ReadSet:
    """Make a set of some rows, with the whole table's rarities."""
    add_rare_counts(counts, rows).place(records := _as_records(rows))
    source = Source(0, np.empty((len(rows.ids), 0)), None, records)
    return ReadSet(source, records.distinct, records.element)


def add_rare_counts(counts: TableCounts, rows: ShardRows) -> TableCounts:
    """Return counts that are right for every key of some rows."""
    if not rows.rare_counts.nnz:
        return counts
    keys, first = np.unique(rows.rare_counts.indices, return_index=True)
    of_rare, of_common = KeyCounts(keys, rows.rare_counts.data[first]), counts.look_up
    return counts._replace(look_up=lambda k: np.maximum(of_rare(k), of_common(k)))


def count_table(rows: Shards, fillers: Fillers, n_shards: int) -> tuple[Shards, Shards]:
    """Return the rows with their rare counts, and one ``TableCounts`` for all."""
    totals = each(_add_up, send(n_shards, _count, rows, n_shards), n_shards).persist()
    sizes, n_rare = zip(*each(_measure, rows, totals).compute(), strict=True)
    if any(n_rare):
        replies = send(n_shards, itemgetter(1), totals)
        rows = each(_attach_counts, rows, replies).persist()
    common, sample = each(itemgetter(0), totals).gather(), int(np.argmax(sizes))
    return rows, each(_merge, common, rows.pick(sample), fillers).persist()


def _as_records(rows: ShardRows) -> Records:
    positions = np.arange(len(rows.ids))
    return Records(rows.fields, positions, positions, Prior())


def _encode(rows: ShardRows) -> tuple[Records, Encoded]:
    records = _as_records(rows)
    return records, encode(list(rows.fields.values()), records.distinct)


def _count(rows: ShardRows, n_shards: int) -> Mail:
    keys, counts = count_keys(*_encode(rows))
    keys, counts = np.append(keys, _ROWS_KEY), np.append(counts, len(rows.ids))
    homes = np.full(len(keys), home_of(rows.ids).max(initial=0), dtype=np.uint16)
    return Mail(scatter(keys, n_shards), (keys, counts.astype(np.int32), homes))


def _add_up(counted: Any, n_shards: int) -> tuple[Any, Mail]:
    """Return the commonest keys with their counts, and the others for their shards."""
    keys, index = np.unique(counted[0], return_inverse=True)
    totals = np.bincount(index, counted[1]).astype(np.int64)
    recurs = np.flatnonzero((totals > 1) | (keys == _ROWS_KEY))
    recurs = recurs[np.argsort(-totals[recurs], kind="stable")]
    common, rare = np.split(recurs, [_MOST_SHARED_KEYS // n_shards])
    is_asked = np.isin(index, rare)
    replies = keys[index[is_asked]], totals[index[is_asked]].astype(np.int32)
    return (keys[common], totals[common]), Mail(counted[2][is_asked], replies)


def _measure(rows: ShardRows, totals: tuple[Any, Mail]) -> tuple[int, int]:
    return len(rows.ids), len(totals[1].shards)


def _attach_counts(rows: ShardRows, replies: tuple[Keys, Indices]) -> ShardRows:
    if not len(replies[0]):
        return rows
    (records, table), order = _encode(rows), replies[0].argsort()
    keys = list_keys(records, table)
    counts = KeyCounts(replies[0][order], replies[1][order])(keys)
    # The keys are listed as tokens, then pooled tokens, then values.
    ends, ids, pooled, *_, n_kinds = table.tokens
    values = np.arange(len(table.counts))
    holders = values.repeat(np.diff(ends[::n_kinds]))
    value = np.r_[holders, holders, values]
    place = np.r_[ids, len(pooled) + pooled[ids], len(table.keys) + values]
    value, place = value[counts[place] > 0], place[counts[place] > 0]
    of_values = sparse.csr_array(
        (np.ones(len(place)), (value, place)), (len(values), len(keys))
    )
    row, column = np.nonzero(table.values[:-1] >= 0)
    of_rows = (
        sparse.csr_array(
            (np.ones(len(row)), (row, table.values[row, column])),
            (len(rows.ids), len(values)),
        )
        @ of_values
    )
    entries = counts[of_rows.indices], keys[of_rows.indices], of_rows.indptr
    return rows._replace(rare_counts=sparse.csr_array(entries, (len(rows.ids), N_KEYS)))


def _merge(parts: Sequence[Any], sample: ShardRows, fillers: Fillers) -> TableCounts:
    """Join the counts. One shard, a random sample, says what the columns are like."""
    keys, counts = join(parts)
    order, n_rows = keys.argsort(), max(int(counts[keys == _ROWS_KEY][0]), 1)
    numbers = [field.values.numbers for field in sample.fields.values()]
    ranked = [None if v is None or v.ndim > 1 else v for v in numbers]
    whole = Whole(n_rows, np.empty(0), ranked, _as_records(sample).source_hashes)
    merged = TableCounts(whole, KeyCounts(keys[order], counts[order], 1), fillers)
    entropies = estimate_entropies(read_rows(sample, merged).records)
    return merged._replace(whole=whole._replace(entropies=entropies))
