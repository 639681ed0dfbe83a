"""Bring rows to the scale that the constants of continuous clustering assume."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize

from sksupclust._arrays import Table, dense
from sksupclust._pairs.metric import COSINE


class RowScale(NamedTuple):
    """Gives features a mean square of one, by one factor for all columns."""

    cosine: bool
    centre: NDArray[np.float64] | None  # None keeps sparse rows sparse
    unit: float

    def apply(self, table: Table) -> Table:
        """Rescale rows, in float64."""
        table = table.astype(np.float64)
        if self.centre is not None:
            table = dense(table) - self.centre
        table = table / self.unit
        return normalize(table) * np.sqrt(table.shape[1]) if self.cosine else table

    def place(self, rows: Table) -> Table:
        """Map rescaled rows to points for the neighbour search."""
        return COSINE.place(rows) if self.cosine else rows


def measure_rows(table: Table, *, cosine: bool) -> RowScale:
    """Measure the training rows."""
    values, centre = table.astype(np.float64), None
    if not cosine and not sparse.issparse(values):
        centre = values.mean(axis=0)
        values = values - centre
    largest = float(abs(values).max()) or 1.0
    values = values / largest  # so that no square overflows
    root = np.sqrt((values * values).sum() / np.prod(values.shape))
    return RowScale(cosine, centre, largest * (float(root) or 1.0))
