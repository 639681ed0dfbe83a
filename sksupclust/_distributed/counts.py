"""Count the tokens and values of the whole table, in bounded memory."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Indices
from sksupclust._columns.encoded import encode
from sksupclust._columns.records import Prior, Records, Whole
from sksupclust._distributed.rows import Rows
from sksupclust._distributed.shards import Shards, deal, each, join, scatter, send
from sksupclust._input.read_set import ReadSet, Source
from sksupclust._matching.part import Keys, count_keys, place_in_whole
from sksupclust._matching.signatures import estimate_entropies

_MOST_KEYS = 2**22  # which take 50 MB; rarer ones count as rare
_ROWS_KEY = -1


class TableCounts(NamedTuple):
    """The counts of the commonest tokens and values that recur."""

    keys: Keys  # sorted
    counts: Indices
    unlisted: int  # the count of any other: 1, or 2 if some that recur were left out
    whole: Whole

    def look_up(self, keys: Keys) -> Indices:
        """Return the number of distinct rows that hold each key."""
        at = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[at] == keys, self.counts[at], self.unlisted)

    def read(self, rows: Rows) -> ReadSet:
        """Make a set of some rows, with the whole table's rarities."""
        records = _as_records(rows)
        place_in_whole(records, self.whole, self.look_up)
        source = Source(0, np.empty((len(rows.ids), 0)), None, records)
        return ReadSet(source, records.distinct, records.element)


def count_table(rows: Shards, n_shards: int) -> Shards:
    """Return one ``TableCounts`` for all shards."""
    totals = each(_add_up, send(_count, rows, n_shards), n_shards)
    largest = int(np.argmax(each(_count_rows, rows).compute()))
    return each(_merge, totals.gather(), rows.pick(largest))


def _count_rows(rows: Rows) -> int:
    return len(rows.ids)


def _as_records(rows: Rows) -> Records:
    own = np.arange(len(rows.ids))
    return Records(rows.fields, own, own, Prior())


def _count(rows: Rows, n_shards: int) -> list[Any]:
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


def _merge(parts: Sequence[Any], sample: Rows) -> TableCounts:
    """Join the counts. One shard, a random sample, says what the columns are like."""
    keys, counts, is_cut = join(parts)
    order, n_rows = keys.argsort(), max(int(counts[keys == _ROWS_KEY][0]), 1)
    numbers = [field.values.numbers for field in sample.fields.values()]
    ranked = [None if v is None or v.ndim > 1 else v for v in numbers]
    whole = Whole(n_rows, np.empty(0), ranked)
    found = TableCounts(keys[order], counts[order], 1 + int(is_cut.any()), whole)
    entropies = estimate_entropies(found.read(sample).records)
    return found._replace(whole=whole._replace(entropies=entropies))
