"""Cluster a very large set of points by a sample, where that gives the same answer."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from sksupclust._arrays import Floats, Indices

_SAMPLE_SIZE, _FEWEST_ELEMENTS = 10_000, 50_000
_MOST_COLUMNS = 8  # in more, a tree is slower than the network
_FAR_SHARE = 0.001
_LEAST_AGREEMENT = 0.97


def partition_by_sample(
    points: Floats, partition: Callable[[Floats], Indices]
) -> Indices | None:
    """Give each point the cluster of the nearest in a sample, as a position.

    Return ``None`` for a small set, or if nearness does not tell the clusters.
    """
    n, n_columns = points.shape
    if n < _FEWEST_ELEMENTS or n_columns > _MOST_COLUMNS:
        return None
    sample = np.linspace(0, n - 1, _SAMPLE_SIZE).astype(np.intp)
    tree = KDTree(points[sample])
    spacing, others = (found[:, 0] for found in tree.query(points[sample], [2]))
    lengths, nearest = tree.query(points)
    # A cluster may be too rare for the sample, so the points far from it join it.
    far = np.flatnonzero(lengths > np.quantile(spacing, 1 - _FAR_SHARE))
    if len(far) > _SAMPLE_SIZE:
        return None
    rows, ids = np.union1d(sample, far), np.empty(n, dtype=np.intp)
    ids[rows] = rows[partition(points[rows])]
    if np.mean(ids[sample] == ids[sample[others]]) < _LEAST_AGREEMENT:
        return None
    found = ids[sample[nearest]]
    found[rows] = ids[rows]
    return found
