"""Find the rows that are slight variants of one another.

They would fill each other's neighbourhoods, and leave no edge to the rest of their
cluster.
"""

import numpy as np

from sksupclust._arrays import Floats, Indices, Table, renumber
from sksupclust._nearest import nearest, search_all
from sksupclust._pairs.metric import distances

_NEIGHBOURS, _ROWS_TO_TRY = 64, 300
# Among scattered points, the m-th gap between log distances, times m, is exponential.
# A gap of this many medians then comes by chance once in four thousand.
_CLEAR_GAP = 12
_LEAST_SHARE = 0.25  # of the rows that merging would remove; fewer do no harm


def group_near_copies(points: Table, counts: Indices, fewest_rows: float) -> Indices:
    """Label points alike if a clear gap parts them from all others.

    Each stands for ``counts`` rows. A group of ``fewest_rows`` is a cluster in its own
    right, and is not merged.
    """
    n = points.shape[0]
    if n <= _NEIGHBOURS:
        return np.arange(n)
    some = points[:: 1 + n // _ROWS_TO_TRY]
    radii = search_all(points, some, _NEIGHBOURS + 1)[0][:, 1:]
    n_copies = _count_copies(radii, fewest_rows)
    if np.mean(n_copies / (n_copies + 1)) < _LEAST_SHARE:
        return np.arange(n)
    neighbours, rows = nearest(points, _NEIGHBOURS), np.arange(n).repeat(_NEIGHBOURS)
    radii = distances(points, rows, neighbours.ravel()).reshape(neighbours.shape)
    n_copies = _count_copies(radii, fewest_rows)
    if not (clear := np.flatnonzero(n_copies)).size:
        return np.arange(n)
    # Among similar rows no gap shows. There, copies lie as near as they do elsewhere.
    reach = np.median(radii[clear, n_copies[clear] - 1])
    within = (radii <= reach).sum(axis=1).clip(max=int(np.median(n_copies[clear])))
    n_copies = np.where(n_copies > 0, n_copies, within)
    leaders = np.full(n, -1)
    for row in np.lexsort((radii[:, 0], -n_copies)):
        group = np.r_[row, neighbours[row, : n_copies[row]]]
        if leaders[row] < 0 and counts[group].sum() < fewest_rows:
            leaders[group[leaders[group] < 0]] = row
    return renumber(np.where(leaders < 0, np.arange(n), leaders))


def _count_copies(radii: Floats, fewest_rows: float) -> Indices:
    """Count the neighbours before each row's clearest gap, or none if it has none."""
    ranks = np.arange(1, radii.shape[1])
    gaps = ranks * np.diff(np.log(radii + 1e-12), axis=1)
    usual = np.median(gaps, axis=1)  # zero on a grid, whose steps are no gaps
    best = gaps.argmax(axis=1) + 1
    is_clear = (gaps.max(axis=1) > _CLEAR_GAP * usual) & (usual > 1e-4)
    return best * (is_clear & (best + 1 < fewest_rows))
