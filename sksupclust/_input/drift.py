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


class _Spread(NamedTuple):
    """How far each column spreads in the new sets, and in the training sets."""

    new: Floats
    narrowest: Floats
    widest: Floats


class Profile(NamedTuple):
    """The sizes of the training sets, and how far each column spreads inside one."""

    n_sets: int
    usual_size: float
    largest_size: int
    narrowest: Floats | None
    widest: Floats | None
    varying: list[str]  # the named columns that vary inside a training set
    filled: Sequence[Any] = ()  # the columns that every training set mostly fills

    def warn_of_other_spread(
        self,
        sets: Sequence[ReadSet],
        names: Sequence[Any],
        *,
        density: bool,
        positions: bool,
    ) -> None:
        """Warn of other units, and of a density or positions, if those matter."""
        spreads, sizes = _measure_spreads(sets, _NEW_SETS_TO_MEASURE)
        if self.widest is None or self.narrowest is None or not len(sizes):
            return
        spread = _Spread(np.median(spreads, axis=0), self.narrowest, self.widest)
        size = float(np.median(sizes))
        change = (
            self._describe_units(spread, size, names)
            or (density and self._describe_density(spread, size))
            or (positions and self._describe_extent(spread, size))
        )
        if change:
            which = name_set(sets[0].number) if len(sets) == 1 else "the new sets"
            warnings.warn(f"In {which}, {change}", stacklevel=2)

    def _describe_units(
        self, spread: _Spread, size: float, names: Sequence[Any]
    ) -> str:
        """Describe columns whose spread the sets' sizes cannot explain."""
        (new, narrowest, widest), growth = spread, size / self.usual_size
        wide = (new > _WIDER * max(growth, 1) * widest) & (widest > 0)
        narrow = (new * _NARROWER < min(growth, 1) * narrowest) & (new > 0)
        if not len(odd := np.flatnonzero(wide | narrow)):
            return ""
        at, others = odd[0], [names[i] for i in odd[1:6]]
        return (
            f"column {names[at]!r} spreads over {new[at]:.3g}, but in the training "
            f"sets over {narrowest[at]:.3g} to {widest[at]:.3g}"
            f"{f'; likewise {others}' if others else ''}. The clusters may be wrong. "
            "Use the units of the training sets, or refit."
        )

    def _describe_density(self, spread: _Spread, size: float) -> str:
        # Only a spread outside the training sets' range counts as other space.
        usual = spread.new.clip(spread.narrowest, spread.widest)
        varies = (spread.new > 0) & (usual > 0)
        log_volume = np.log(spread.new[varies] / usual[varies]).sum()
        count = size / np.exp(log_volume.clip(-30, 30))
        if self.usual_size / _SPARSER <= count <= _DENSER * self.largest_size:
            return ""
        return (
            f"the points are about {count / self.usual_size:.2g} times as dense as in "
            "the training sets, so background may be taken for clusters, or the "
            "reverse. Train on some sets of this density."
        )

    def _describe_extent(self, spread: _Spread, size: float) -> str:
        is_wider = (spread.new > _FURTHER * spread.widest) & (spread.widest > 0)
        if not is_wider.any() or size <= _FURTHER**2 * self.largest_size:
            return ""
        return (
            "far more elements cover far more space than in any training set, and "
            "this network reads their positions. The clusters may be wrong. Cut such "
            "a set into parts, or use GraphClusterer."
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
