"""Make sparser and denser sets of points, to train on other densities.

Among background, a network otherwise learns that any points closer than a fixed
distance are a cluster. Without background it does not, and layouts only lose by this.
"""

import numpy as np
import torch
from scipy.spatial import KDTree

from sksupclust._arrays import Floats, Indices
from sksupclust._input.targets import ClusterLabels, Target

_RESAMPLED_SHARE = 0.3
_MOST_COLUMNS = 8  # in more, a few points have no density to speak of
_LEAST_KEPT_SHARE, _MOST_COPIES = 0.4, 6
_THICKENED_SHARE = 0.7
_JITTER = 0.1, 1.0  # in units of the spacing of the points


def should_resample(target: Target, points: Floats) -> bool:
    """Decide at random, for a set of points among background."""
    if (
        target.noise is None
        or points.ndim != 2
        or not 0 < points.shape[1] <= _MOST_COLUMNS
    ):
        return False
    return torch.rand(()).item() < _RESAMPLED_SHARE


def resample(
    table: Floats, points: Floats, target: Target
) -> tuple[Indices, Floats, ClusterLabels]:
    """Return some rows, with repeats, their new values, and their target.

    ``points`` are the rows in the space in which distance counts.
    """
    assert isinstance(target, ClusterLabels)
    # From torch's generator, which a checkpoint saves.
    n, rng = len(table), np.random.default_rng(int(torch.randint(2**31, ())))
    if rng.random() > _THICKENED_SHARE:
        kept = rng.random(n) < rng.uniform(_LEAST_KEPT_SHARE, 1)
        rows = np.flatnonzero(kept) if kept.sum() > 3 else np.arange(n)
        return rows, table[rows], target.take(rows)
    copies = rng.geometric(_MOST_COPIES ** -rng.random(), n)
    # A region is kept, and no more, so that a step costs what it did.
    around = np.square(points - points[rng.integers(n)]).sum(axis=1).argsort()
    rows = np.sort(around.repeat(copies[around])[:n])
    nearest = KDTree(points).query(points, [2])[1][:, 0]
    steps = np.abs(table[nearest] - table)
    # Copies are either repeated measurements, with one error, or further draws.
    spacing = np.median(steps, axis=0) if rng.random() < 0.5 else steps[rows]
    jitter = np.exp(rng.uniform(*np.log(_JITTER))) * spacing
    values = table[rows] + jitter * rng.standard_normal((len(rows), table.shape[1]))
    return rows, values.astype(table.dtype), target.take(rows).with_noise_apart()
