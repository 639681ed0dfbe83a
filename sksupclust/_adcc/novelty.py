"""Rate how like the training rows a new row is, in the space of the input."""

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

from sksupclust._arrays import Floats, Table

_MOST_MEASURED = 2000


def measure_spacing(rows: Table, *, cosine: bool) -> Floats:
    """Return the sorted distances from evenly spaced rows to their nearest others."""
    if rows.shape[0] < 2:
        return np.empty(0)
    some = rows[:: 1 + rows.shape[0] // _MOST_MEASURED]
    return np.sort(_search(rows, cosine).kneighbors(some, 2)[0][:, 1])


def rate_rows(
    new: Table, rows: Table, spacing: Floats, *, cosine: bool
) -> NDArray[np.float64]:
    """Return the share of ``spacing`` that exceeds each new row's nearest distance."""
    nearest = _search(rows, cosine).kneighbors(new, 1)[0][:, 0]
    if not len(spacing):
        return np.isclose(nearest, 0, atol=1e-6) * 1.0
    return 1 - spacing.searchsorted(nearest, side="right") / len(spacing)


def _search(rows: Table, cosine: bool) -> NearestNeighbors:
    metric = "cosine" if cosine else "euclidean"
    # A tree would refuse sparse queries, and gains little on many columns.
    return NearestNeighbors(metric=metric, algorithm="brute").fit(
        rows.astype(np.float64)
    )
