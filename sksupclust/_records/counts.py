"""What a whole table holds and how often, for reading and comparing a part of it.

The counts are in memory, in a register's file, or on Dask's workers.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Indices
from sksupclust._columns.encoded import Counts, encode
from sksupclust._columns.fillers import Fillers
from sksupclust._columns.records import Records, Whole
from sksupclust._input.schema import Schema
from sksupclust._records.keys import Keys, count_keys, list_keys
from sksupclust._records.signatures import measure_entropies


@dataclass(frozen=True)
class KeyCounts:
    """Counts in memory."""

    keys: Keys  # sorted
    counts: Indices
    unlisted: int = 0  # the count of any other key

    def __call__(self, keys: Keys) -> Indices:
        order, at = keys.argsort(axis=None), np.empty(keys.shape, dtype=np.intp)
        at.ravel()[order] = self.keys.searchsorted(keys.ravel()[order])  # in the cache
        at = at.clip(max=len(self.keys) - 1)
        return np.where(self.keys[at] == keys, self.counts[at], self.unlisted)


class TableCounts(NamedTuple):
    """The frequencies and the fillers of a whole table."""

    whole: Whole
    #: Returns the number of distinct rows that hold each key.
    look_up: Callable[[Keys], Indices]
    fillers: Fillers

    @classmethod
    def of(cls, records: Records) -> "TableCounts":
        """Count a table that is in memory."""
        whole = Whole(
            len(records.distinct), measure_entropies(records), (), records.source_hashes
        )
        look_up = KeyCounts(*count_keys(records, records.encoded))
        return cls(whole, look_up, records.fillers)

    def inform(self, schema: Schema) -> Schema:
        """Return a schema that blanks the table's fillers, and looks for no others."""
        return replace(schema, fillers=self.fillers)

    def place(self, records: Records, new_keys: Any = None) -> None:
        """Give some rows the table's rarities. ``new_keys`` are of one more row."""
        table = encode(list(records.fields.values()), records.distinct)
        keys, whole = list_keys(records, table), self.whole
        holders = self.look_up(keys)
        if new_keys is not None:
            holders = holders + np.isin(keys, new_keys)
            whole = whole._replace(n_rows=whole.n_rows + 1)
        tokens, values, filled = np.split(
            holders, [len(table.keys), -len(records.fields)]
        )
        counts = Counts(whole.n_rows, filled, values, tokens)
        records.encoded, records.whole = table.rate(counts, records.prior), whole
