"""Read a usable number of clusters from the representatives, without being told it.

The paper's components run to hundreds. Here the representatives give small, pure
fragments, which merge until few edges cross the borders between them.
"""

import numpy as np
from scipy import sparse
from scipy.special import ndtr
from scipy.stats import ks_1samp
from sklearn.metrics import pairwise_distances_argmin

from sksupclust._arrays import (
    Indices,
    Mask,
    Table,
    components,
    group_rows,
    membership,
    renumber,
)
from sksupclust._neural.adcc.graph import Edges
from sksupclust._neural.adcc.merging import link_fragments, merge_by_affinity
from sksupclust._neural.adcc.objective import Points

_AUTO_SHARE, _AUTO_LEAST = 0.01, 5
# Clusters merge if they have this share of the edges that chance would give them.
_RESOLUTION = 0.7
# In so few dimensions any cut crosses few edges, so a border also needs a dip in
# density. In more, projections are too skewed for a dip to show.
_FEW_DIMENSIONS = 4.5
# A dip is a border if it falls to this share of the lower peak, by this many errors.
_DIP_DEPTH, _DIP_ERRORS = 0.7, 2.0
_BLUR = 0.7  # in steps of the grid that the rows were rounded to, if they were
# The Kolmogorov-Smirnov distance, beyond that of chance, within which rows are normal.
_NEARLY_NORMAL, _CHANCE = 0.015, 1.1
_VOTES = 5


def usual_size(counts: Indices) -> float:
    """Return the fewest rows in a cluster that lies near others."""
    return max(_AUTO_SHARE * counts.sum(), min(_AUTO_LEAST, counts.sum() / 4))


def merge_fragments(
    rows: Table,
    representatives: Points,
    codes: Points,
    edges: Edges,
    counts: Indices,
    min_size: int | str,
) -> Indices:
    """Label the distinct rows, each of which stands for ``counts`` rows.

    ``codes`` date from before the clustering terms, which open gaps of their own.
    """
    n, usual = len(counts), usual_size(counts)
    least = usual if isinstance(min_size, str) else min_size
    resolution = _RESOLUTION * max(1, usual / least)
    steps = edges.lengths(codes)[edges.finest]
    blur = _BLUR * float(np.median(steps)) if len(steps) else 0

    def belong_together(one: Indices, other: Indices, affinity: float) -> bool:
        sizes = counts[one].sum(), counts[other].sum()
        return (
            affinity > resolution
            or min(sizes) < least
            or (
                edges.dimension <= _FEW_DIMENSIONS
                and not _has_dip(codes, counts, one, other, blur)
            )
        )

    joined = link_fragments(representatives, edges, counts, min(least, usual) / 2)
    degrees = edges.degrees(n)
    # So many copies would have had only one another for neighbours.
    volumes = degrees + np.where(counts > degrees.max(), counts * degrees.max(), 0)
    labels = merge_by_affinity(
        components(n, *joined.T), edges, volumes, belong_together
    )
    labels = renumber(_vote(labels, edges, 0.5 + volumes - degrees))
    if edges.dimension > _FEW_DIMENSIONS and least >= usual:
        labels = merge_by_affinity(
            labels, edges, volumes, lambda one, other, _: _is_normal(rows, one, other)
        )
    large = np.bincount(labels, counts)[labels] >= least
    if isinstance(min_size, str):
        large |= _stands_apart(labels, edges)
    return _absorb_fragments(labels, representatives, large)


def _has_dip(
    codes: Points, counts: Indices, one: Indices, other: Indices, blur: float
) -> bool:
    """Look for a dip in density along the line between two clusters' centres."""
    start, end = (np.average(codes[rows], 0, counts[rows]) for rows in (one, other))
    rows, length = np.r_[one, other], np.linalg.norm(end - start) + 1e-15
    along = (codes[rows] - start) @ (end - start) / length**2
    offsets, width = along - np.linspace(0, 1, 7)[:, None], blur / length + 1e-15
    inside = ndtr((offsets + 0.2) / width) - ndtr((offsets - 0.2) / width)
    heights = inside @ counts[rows]
    peak, dip = min(heights[0], heights[-1]), heights[1:-1].min()
    return dip < _DIP_DEPTH * peak and peak - dip > _DIP_ERRORS * np.sqrt(peak + dip)


def _is_normal(table: Table, one: Indices, other: Indices) -> bool:
    """Say if two clusters are one normal cloud, seen along the line between them."""
    rows = table[np.r_[one, other]].astype(np.float64)
    if rows.shape[0] < 2 * _AUTO_LEAST or min(len(one), len(other)) < 2:
        return False
    sides = membership(np.r_[0 * one, 0 * other + 1]).toarray()
    means = (rows.T @ sides / sides.sum(axis=0)).T
    # Without a row's own share in its cluster's mean, which would draw it aside.
    own = (rows * rows).sum(axis=1) - ((rows @ means.T) * sides).sum(axis=1)
    along = rows @ (means[1] - means[0])
    along -= own * (sides @ ([-1, 1] / (sides.sum(axis=0) - 1)))
    distance = ks_1samp((along - along.mean()) / (along.std() + 1e-30), ndtr).statistic
    return bool(distance < _NEARLY_NORMAL + _CHANCE / np.sqrt(len(along)))


def _stands_apart(labels: Indices, edges: Edges) -> Mask:
    """Mark the rows of the clusters that no edge leaves."""
    one, other = labels[edges.left], labels[edges.right]
    return ~np.isin(labels, np.r_[one[one != other], other[one != other]])


def _vote(labels: Indices, edges: Edges, own_say: Points) -> Indices:
    """Smooth the borders: each row takes the cluster that most of its edges lead to."""
    half = sparse.csr_array((edges.weights, edges[:2]), shape=(len(labels),) * 2)
    say = half + half.T + sparse.diags_array(own_say)
    for _ in range(_VOTES):
        labels = (say @ membership(labels)).argmax(axis=1).ravel()  # 2-D in old SciPy
    return labels


def _absorb_fragments(labels: Indices, points: Points, large: Mask) -> Indices:
    """Give each cluster that is still too small to the nearest large one."""
    if large.all() or not large.any():
        return labels * large
    fragments = group_rows(np.where(large, -1, labels))
    centres = np.array([points[rows].mean(axis=0) for rows in fragments])
    nearest = labels[large][pairwise_distances_argmin(centres, points[large])]
    for rows, target in zip(fragments, nearest, strict=True):
        labels[rows] = target
    return labels
