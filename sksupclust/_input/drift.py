"""Warn of new sets that are unlike the training sets."""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats
from sksupclust._columns.cells import Cells
from sksupclust._input.frames import column_names, count_rows, get_column
from sksupclust._input.read_set import ReadSet
from sksupclust._subjects import name_set

_FEWEST_ROWS, _MOST_COLUMNS = 4, 1000
_TRAINING_SETS_TO_MEASURE, _NEW_SETS_TO_MEASURE = 300, 25
_WIDER, _NARROWER = 8, 30
_LARGER, _FURTHER = 10, 2
_DENSER, _SPARSER = 6, 4  # about as far as resampling takes the training sets
_FEWEST_BLANK_ROWS, _MOSTLY_FILLED = 20, 0.5


class Profile(NamedTuple):
    """The sizes of the training sets, and how far each column spreads inside one."""

    n_sets: int
    usual_size: float
    largest_size: int
    narrowest: Floats | None
    widest: Floats | None
    varying: list[str]  # the named columns that vary inside a training set
    filled: Sequence[Any] = ()  # the columns that every training set mostly fills

    def warn_of_other_units(
        self, sets: Sequence[ReadSet], names: Sequence[Any]
    ) -> None:
        """Warn of columns whose spread the sets' sizes cannot explain."""
        spreads, sizes = _measure_spreads(sets, _NEW_SETS_TO_MEASURE)
        if self.widest is None or self.narrowest is None or not len(sizes):
            return
        spread, growth = np.median(spreads, axis=0), np.median(sizes) / self.usual_size
        wide = (spread > _WIDER * max(growth, 1) * self.widest) & (self.widest > 0)
        narrow = (spread * _NARROWER < min(growth, 1) * self.narrowest) & (spread > 0)
        odd = np.flatnonzero(wide | narrow)
        if len(odd):
            at, others = odd[0], [names[i] for i in odd[1:6]]
            which = name_set(sets[0].number) if len(sets) == 1 else "the new sets"
            warnings.warn(
                f"In {which}, column {names[at]!r} spreads over {spread[at]:.3g}, but "
                f"in the training sets over {self.narrowest[at]:.3g} to "
                f"{self.widest[at]:.3g}{f'; likewise {others}' if others else ''}. The "
                "clusters may be wrong. Use the units of the training sets, or refit.",
                stacklevel=2,
            )

    def warn_of_other_density(self, sets: Sequence[ReadSet]) -> None:
        """Warn of sets that have far more or fewer points in the same space."""
        spreads, sizes = _measure_spreads(sets, _NEW_SETS_TO_MEASURE)
        if self.widest is None or self.narrowest is None or not len(sizes):
            return
        spread, size = np.median(spreads, axis=0), np.median(sizes)
        # Only a spread outside the training sets' range counts as other space.
        usual = spread.clip(self.narrowest, np.maximum(self.widest, self.narrowest))
        varies = (spread > 0) & (usual > 0)
        count = size / np.exp(
            np.log(spread[varies] / usual[varies]).sum().clip(-30, 30)
        )
        if count > _DENSER * self.largest_size or count * _SPARSER < self.usual_size:
            which = name_set(sets[0].number) if len(sets) == 1 else "the new sets"
            warnings.warn(
                f"In {which}, the points are about {count / self.usual_size:.2g} times "
                "as dense as in the training sets, so background may be taken for "
                "clusters, or the reverse. Train on some sets of this density.",
                stacklevel=2,
            )

    def warn_of_larger_space(self, sets: Sequence[ReadSet]) -> None:
        """Warn of sets that have far more points, and are far wider for that."""
        spreads, sizes = _measure_spreads(sets, _NEW_SETS_TO_MEASURE)
        if self.widest is None or not len(sizes):
            return
        is_wider = (np.median(spreads, axis=0) > _FURTHER * self.widest) & (
            self.widest > 0
        )
        if is_wider.any() and np.median(sizes) > _FURTHER**2 * self.largest_size:
            which = name_set(sets[0].number) if len(sets) == 1 else "the new sets"
            warnings.warn(
                f"In {which}, far more elements cover far more space than in any "
                "training set, and this network reads their positions. The clusters "
                "may be wrong. Cut such a set into parts, or use GraphClusterer.",
                stacklevel=2,
            )

    def warn_of_blank_columns(
        self, sets: Sequence[ReadSet], numeric: Sequence[Any]
    ) -> None:
        """Warn of columns that the training sets filled and the new ones do not."""
        blank, n_rows = list(self.filled), 0
        for read in filter(len, sets):
            if not blank or read.source.gaps is None:
                return
            shares, n_rows = _filled_shares(read, numeric), n_rows + len(read)
            blank = [name for name in blank if not shares[name]]
        if blank and n_rows >= _FEWEST_BLANK_ROWS:
            which = name_set(sets[0].number) if len(sets) == 1 else "the new sets"
            warnings.warn(
                f"In {which}, the columns {blank[:6]} are blank throughout, but the "
                "training sets filled them. Check that their values were not lost on "
                "the way.",
                stacklevel=2,
            )

    def warn_if_not_split(self, data: Any) -> None:
        """Warn of one long table with a column that may say which set a row is in."""
        n_rows = count_rows(data)
        if self.n_sets == 1 or n_rows <= _LARGER * self.largest_size:
            return
        names = _unique_names(data)[:_MOST_COLUMNS] if self.varying else []
        further = [name for name in names if str(name) not in self.varying]
        if keys := [name for name in further if 1 < _count_values(data, name) < n_rows]:
            warnings.warn(
                f"X is one table of {n_rows} rows, but no training set had more than "
                f"{self.largest_size}. If one of the columns {keys[:6]} says "
                "which set a row is in, use sksupclust.preprocessing.split_sets. "
                "Otherwise drop them to silence this.",
                stacklevel=2,
            )


def measure_profile(
    sets: Sequence[ReadSet], given: Sequence[Any], numeric: Sequence[Any]
) -> Profile:
    """Measure the training sets, as they were read and as they were ``given``."""
    some = given[:: 1 + len(given) // _NEW_SETS_TO_MEASURE]
    varying: set[str] = set()
    for data in some if len(sets) > 1 else ():
        for name in _unique_names(data)[:_MOST_COLUMNS]:
            if str(name) not in varying and _count_values(data, name) > 1:
                varying.add(str(name))
    spreads, sizes = _measure_spreads(sets, _TRAINING_SETS_TO_MEASURE)
    largest = max(read.source.numbers.shape[0] for read in sets)
    shares = [
        _filled_shares(read, numeric)
        for read in sets[:: 1 + len(sets) // _TRAINING_SETS_TO_MEASURE]
    ]
    filled = [n for n in shares[0] if min(s[n] for s in shares) >= _MOSTLY_FILLED]
    columns = sorted(varying), filled
    if not len(sizes):
        return Profile(len(sets), largest, largest, None, None, *columns)
    narrowest, widest = np.quantile(spreads, [0.05, 0.95], axis=0)
    # A column that is mostly constant may show its rarer values in a new set.
    widest[np.median(spreads, axis=0) == 0] = 0
    usual = float(np.median(sizes))
    return Profile(len(sets), usual, largest, narrowest, widest, *columns)


def _filled_shares(read: ReadSet, numeric: Sequence[Any]) -> dict[Any, float]:
    """Return the share of a set's rows that have a value, for each named column."""
    table, records, shares = read.source.numbers, read.source.records, {}
    if numeric and isinstance(table, np.ndarray):
        shares = dict(zip(numeric, 1 - np.isnan(table).mean(axis=0), strict=True))
    for name in records.columns if records is not None else ():
        shares[name] = np.mean(read.records.fields[name].values.codes >= 0)
    return shares


def _measure_spreads(sets: Sequence[ReadSet], most: int) -> tuple[Floats, list[int]]:
    """Return the interquartile range of each column in some sets, and their sizes."""
    spreads, sizes = [], []
    for read in sets[:: 1 + len(sets) // most]:
        table = read.source.numbers
        if not isinstance(table, np.ndarray) or table.ndim != 2:
            continue
        if len(read) >= _FEWEST_ROWS and table.shape[1] <= _MOST_COLUMNS:
            ordered = np.sort(read.numbers.astype(np.float64), axis=0)
            last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
            quarter = (last + 1) // 4
            quartiles = np.array([quarter, last - quarter])
            low, high = np.take_along_axis(ordered, quartiles, 0)
            spreads.append(np.nan_to_num(high - low))
            sizes.append(len(read))
    return np.array(spreads), sizes


def _unique_names(data: Any) -> list[Any]:
    return [name for name, n in Counter(column_names(data) or ()).items() if n == 1]


def _count_values(data: Any, name: Any) -> int:
    return len(Cells(name, [get_column(data, name)], [0]).distinct[0])
