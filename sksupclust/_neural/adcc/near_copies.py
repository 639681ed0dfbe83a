"""Find the rows that are slight variants of one another.

They would fill each other's neighbourhoods, and leave no edge to the rest of their
cluster.
"""

import numpy as np

from sksupclust._arrays import Floats, Indices, Table, components, renumber
from sksupclust._matching.metric import distances
from sksupclust._matching.neighbours import nearest, search_all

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
    left, right = np.arange(n).repeat(_NEIGHBOURS), nearest(points, _NEIGHBOURS).ravel()
    radii = distances(points, left, right).reshape(n, _NEIGHBOURS)
    is_copy = np.arange(_NEIGHBOURS) < _count_copies(radii, fewest_rows)[:, None]
    left, right = left[is_copy.ravel()], right[is_copy.ravel()]
    mutual = np.isin(left * n + right, right.astype(np.intp) * n + left)
    groups = components(n, left[mutual], right[mutual])
    is_small = np.bincount(groups, counts)[groups] < fewest_rows
    return renumber(np.where(is_small, groups, n + np.arange(n)))


def _count_copies(radii: Floats, fewest_rows: float) -> Indices:
    """Count the neighbours before each row's clearest gap, or none if it has none."""
    ranks = np.arange(1, radii.shape[1])
    gaps = ranks * np.diff(np.log(radii + 1e-12), axis=1)
    usual = np.median(gaps, axis=1)  # zero on a grid, whose steps are no gaps
    best = gaps.argmax(axis=1) + 1
    is_clear = (gaps.max(axis=1) > _CLEAR_GAP * usual) & (usual > 1e-4)
    return best * (is_clear & (best + 1 < fewest_rows))
