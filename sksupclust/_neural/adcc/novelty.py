"""Rate how like the training rows a new row is, in the space of the input."""

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Table
from sksupclust._nearest import search_all

_MOST_MEASURED = 2000


def measure_spacing(rows: Table, *, cosine: bool) -> Floats:
    """Return the sorted distances from evenly spaced rows to their nearest others."""
    if rows.shape[0] < 2:
        return np.empty(0)
    some = rows[:: 1 + rows.shape[0] // _MOST_MEASURED]
    return np.sort(_distance_to_kth(rows, some, 2, cosine))


def rate_rows(
    new: Table, rows: Table, spacing: Floats, *, cosine: bool
) -> NDArray[np.float64]:
    """Return the share of ``spacing`` that exceeds each new row's nearest distance."""
    nearest = _distance_to_kth(rows, new, 1, cosine)
    if not len(spacing):
        return np.isclose(nearest, 0, atol=1e-6).astype(np.float64)
    return 1 - spacing.searchsorted(nearest, side="right") / len(spacing)


def _distance_to_kth(rows: Table, queries: Table, k: int, cosine: bool) -> Floats:
    metric = "cosine" if cosine else "euclidean"
    # A tree would refuse sparse queries, and gains little on many columns.
    return search_all(rows.astype(np.float64), queries, k, metric)[0][:, -1]
