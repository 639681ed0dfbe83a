"""Cut a few rows out of a table, to compare them by the whole table's frequencies."""

from copy import copy
from typing import Any

import numpy as np

from sksupclust._arrays import Indices, Mask
from sksupclust._columns.records import Records
from sksupclust._input.read_set import ReadSet, Source
from sksupclust._records.candidates import Search, find_candidates
from sksupclust._records.counts import TableCounts


class Parts:
    """Cuts the surroundings of some rows out of a table that has been read."""

    def __init__(self, read: ReadSet) -> None:
        self.read, self._pairs = read, find_candidates(read, Search())
        self._counts = TableCounts.of(read.records)

    def find_surroundings(self, rows: Indices) -> Indices:
        """Return some rows and their candidates, sorted."""
        is_given = np.isin(np.arange(len(self.read)), self.read.elements_of(rows))
        ends = np.column_stack(self._pairs[:2])
        return np.union1d(rows, self.read.rows[ends[is_given[ends].any(axis=1)]])

    def cut(self, rows: Indices, numeric: list[Any], blank: Any = None) -> ReadSet:
        """Make a set of some rows, in which one column may be blank."""
        source, fields = self.read.source, {}
        whole = self.read.records
        for (name, field), column in zip(
            whole.fields.items(), whole.columns, strict=True
        ):
            codes = np.where(column == blank, -1, field.values.codes[rows])
            values = field.values._replace(codes=codes).take(slice(None))
            fields[name] = field._replace(values=values)
        positions = np.arange(len(rows))
        records = Records(fields, positions, positions, whole.prior)
        self._counts.place(records)
        numbers = np.where([n == blank for n in numeric], np.nan, source.numbers[rows])
        return ReadSet(
            Source(source.number, numbers, None, records), positions, positions
        )


def add_blanked_rows(records: Records, rows: Indices, kept: Mask) -> Records:
    """Return the records followed by copies of some rows, which no frequency counts.

    Each copy holds only the columns that its line of ``kept`` marks.
    """
    table, extended = records.encoded, copy(records)
    added = np.where(kept, table.values[records.positions(rows)], np.int32(-1))
    extended.encoded = table._replace(values=np.concatenate([table.values, added]))
    extended.element = np.r_[records.element, len(table.values) + np.arange(len(rows))]
    extended.source = None  # which says nothing of a pair's cells
    return extended
