"""Bring numeric columns to standard units, whatever their outliers and offsets."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sksupclust._arrays import Floats, Mask, Table, dense
from sksupclust._input.read_set import ReadSet
from sksupclust._subjects import begin_with_set

_VALUES_TO_MEASURE = 2**22
_OUTLYING = 10  # times the range of the middle 90% of the values
# No column is scaled by more than this many times its spread inside a set.
_MOST_BETWEEN_SETS = 3


class Units(NamedTuple):
    """Standardises columns, but keeps the differences inside a set visible.

    A value becomes its distance from its set's median over ``scale``, plus that
    median's distance from ``mean`` over ``spread``. The two are equal unless the sets
    lie far apart.
    """

    mean: Floats
    scale: Floats
    spread: Floats
    #: The range of the training values, to which a far set's median is moved.
    low: Floats
    high: Floats
    #: Beyond this many deviations, ``limit`` takes the logarithm.
    largest_linear: float = 10
    dtype: str = "float64"  # in which small differences stay exact

    def apply(self, table: Floats) -> Floats:
        """Return a set in standard units."""
        median = _median(table).astype(np.float64)
        position = (np.clip(median, self.low, self.high) - self.mean) / self.spread
        return ((table - median) / self.scale + position).astype(self.dtype, copy=False)

    def limit(self, table: Floats) -> Floats:
        """Compress outliers, for a model that reads them as they are."""
        if abs(table).max(initial=0) <= self.largest_linear:
            return table
        inside = table.clip(-self.largest_linear, self.largest_linear)
        return inside + np.sign(table) * np.log1p(abs(table - inside))


def measure_units(
    sets: Sequence[ReadSet], get_table: Callable[[ReadSet], Table]
) -> Units:
    """Measure the columns of the training sets, or of evenly spaced ones among many."""
    shape = get_table(sets[0]).shape[1:]
    step = 1 + sum(map(len, sets)) * int(np.prod(shape)) // _VALUES_TO_MEASURE
    tables = [dense(get_table(read)).astype(np.float64) for read in sets[::step]]
    # Measured from one row, a column far from zero keeps its digits.
    origin = np.nan_to_num(_median(tables[0]))
    values = np.concatenate([table - origin for table in tables])
    inside = np.concatenate([table - _median(table) for table in tables])
    (mean, spread, low, high), within = _measure(values), _measure(inside)[1]
    spread[spread == 0] = 1
    scale = np.where(
        within > 0, np.minimum(spread, _MOST_BETWEEN_SETS * within), spread
    )
    return Units(origin + mean, scale, spread, origin + low, origin + high)


def fill_gaps(table: Table, fallback: Floats | float = 0) -> tuple[Table, Mask | None]:
    """Give each gap the median of its column in the set; return the gaps too."""
    if sparse.issparse(table) or not (gaps := np.isnan(table)).any():
        return table, None
    median = _median(table)
    return np.where(gaps, np.where(np.isnan(median), fallback, median), table), gaps


def standardize(
    table: Table, units: Units | None, number: int
) -> tuple[Table, Mask | None]:
    """Return set ``number`` in standard units with its gaps filled, and the gaps."""
    table, gaps = fill_gaps(table, 0 if units is None else units.mean)
    with np.errstate(over="ignore"):
        if units is not None:
            table = units.apply(dense(table))
        values = table if isinstance(table, np.ndarray) else table.data
        if np.isinf(values.astype(np.float32)).any():
            column = abs(table.reshape(table.shape[0], -1)).sum(axis=0).argmax()
            raise ValueError(
                f"{begin_with_set(number)} holds a value too large for float32 in "
                f"column {column}. Check the column's unit, and leave standardize on."
            )
    return table, gaps


def _median(table: Floats) -> Floats:
    """Return the lower median of each column; NaN where it has only gaps."""
    ordered = np.sort(table, axis=0)
    if not np.isnan(ordered[-1]).any():
        return ordered[(len(table) - 1) // 2]
    middle = np.maximum((~np.isnan(ordered)).sum(axis=0, keepdims=True) - 1, 0) // 2
    return np.take_along_axis(ordered, middle, 0)[0]


def _measure(values: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return each column's mean, deviation and range, without gaps and outliers."""
    values = np.where(np.isnan(values).all(axis=0), 0, values)
    low, high = np.nanquantile(values, [0.05, 0.95], axis=0)
    margin = np.where(high > low, _OUTLYING * (high - low), np.inf)
    values[(values < low - margin) | (values > high + margin)] = np.nan
    mean, deviation, low, high = (
        measure(values, axis=0)
        for measure in (np.nanmean, np.nanstd, np.nanmin, np.nanmax)
    )
    return mean, deviation, low, high
