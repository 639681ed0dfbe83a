"""Read a usable number of clusters from the representatives, without being told it.

The paper's components run to hundreds. Here the representatives give small, pure
fragments, which merge until few edges cross the borders between them.
"""

import heapq
from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.metrics import pairwise_distances_argmin

from sksupclust._adcc.graph import Edges
from sksupclust._adcc.objective import Points
from sksupclust._arrays import Indices, group_rows, membership, renumber

_AUTO_SHARE, _AUTO_LEAST = 0.01, 5
# Clusters merge if they have this share of the edges that chance would give them.
_RESOLUTION = 0.7
# In so few dimensions any cut crosses few edges, so a border also needs a dip in
# density. In more, projections are too skewed for a dip to show.
_FEW_DIMENSIONS = 4.5
# A dip is a border if it falls to this share of the lower peak, by this many errors.
_DIP_DEPTH, _DIP_ERRORS = 0.7, 2.0
_VOTES = 5


def merge_fragments(
    representatives: Points,
    codes: Points,
    edges: Edges,
    counts: NDArray[np.intp],
    min_size: int | str,
) -> Indices:
    """Label the distinct rows, each of which stands for ``counts`` rows.

    ``codes`` date from before the clustering terms, which open gaps of their own.
    """
    usual = max(_AUTO_SHARE * counts.sum(), min(_AUTO_LEAST, counts.sum() / 4))
    least = usual if isinstance(min_size, str) else min_size
    resolution = _RESOLUTION * max(1, usual / least)

    def belong_together(one: Indices, other: Indices, affinity: float) -> bool:
        sizes = counts[one].sum(), counts[other].sum()
        return (
            affinity > resolution
            or min(sizes) < least
            or (
                edges.dimension <= _FEW_DIMENSIONS
                and not _has_dip(codes, counts, one, other)
            )
        )

    fragments = _fragments(representatives, edges, counts, min(least, usual) / 2)
    degrees = edges.degrees(len(codes))
    # So many copies would have had only one another for neighbours.
    volumes = degrees + np.where(counts > degrees.max(), counts * degrees.max(), 0)
    labels = _merge(fragments, edges, volumes, belong_together)
    labels = _vote(labels, edges, 0.5 + volumes - degrees)
    return _absorb_fragments(labels, representatives, counts, least)


def _fragments(points: Points, edges: Edges, counts: Indices, size: float) -> Indices:
    """Run single linkage, but never join two parts that have both reached ``size``."""
    n = len(points)
    lengths = sparse.csr_matrix((1 + edges.lengths(points), edges[:2]), shape=(n, n))
    tree = minimum_spanning_tree(lengths).tocoo()
    parts = DisjointSet(range(n))
    sizes = counts.tolist()
    for ends in np.c_[tree.row, tree.col][tree.data.argsort(kind="stable")].tolist():
        one, other = (sizes[parts[end]] for end in ends)
        if min(one, other) < max(size, 2):
            parts.merge(*ends)
            sizes[parts[ends[0]]] = one + other
    return renumber(np.array([parts[row] for row in range(n)]))


def _merge(
    labels: Indices,
    edges: Edges,
    volumes: Indices,
    accept: Callable[[Indices, Indices, float], bool],
) -> Indices:
    """Offer adjacent clusters for merging, those of the highest affinity first."""
    members = dict(enumerate(group_rows(labels)))
    volume, total = np.bincount(labels, volumes).tolist(), int(volumes.sum())
    links: list[Counter[int]] = [Counter() for _ in members]
    for one, other in labels[np.c_[edges.left, edges.right]].tolist():
        if one != other:
            links[one][other] += 1
            links[other][one] += 1
    offers: list[tuple[float, int, int]] = []

    def offer(cluster: int) -> None:
        for other, count in links[cluster].items():
            if other < cluster and other in members:
                affinity = count * total / (volume[cluster] * volume[other])
                heapq.heappush(offers, (-affinity, cluster, other))

    for cluster in members:
        offer(cluster)
    while offers:
        cost, one, other = heapq.heappop(offers)
        if {one, other} <= members.keys() and accept(
            members[one], members[other], -cost
        ):
            merged = len(links)
            members[merged] = np.r_[members.pop(one), members.pop(other)]
            volume.append(volume[one] + volume[other])
            both = links[one] + links[other]
            links.append(Counter({c: n for c, n in both.items() if c in members}))
            for cluster, count in links[merged].items():
                links[cluster][merged] = count
            offer(merged)
    labels = np.empty_like(labels)
    for cluster, rows in enumerate(members.values()):
        labels[rows] = cluster
    return labels


def _has_dip(codes: Points, counts: Indices, one: Indices, other: Indices) -> bool:
    """Look for a dip in density along the line between two clusters' centres."""
    start, end = (np.average(codes[rows], 0, counts[rows]) for rows in (one, other))
    rows = np.r_[one, other]
    along = (codes[rows] - start) @ (end - start) / (np.sum((end - start) ** 2) + 1e-30)
    places = np.linspace(0, 1, 7)
    heights = (abs(along - places[:, None]) < 0.2) @ counts[rows]
    peak, dip = min(heights[0], heights[-1]), heights[1:-1].min()
    return dip < _DIP_DEPTH * peak and peak - dip > _DIP_ERRORS * np.sqrt(peak + dip)


def _vote(labels: Indices, edges: Edges, own_say: Points) -> Indices:
    """Smooth the borders: each row takes the cluster that most of its edges lead to."""
    half = sparse.csr_array((edges.weights, edges[:2]), shape=(len(labels),) * 2)
    say = half + half.T + sparse.diags_array(own_say)
    for _ in range(_VOTES):
        labels = (say @ membership(labels)).argmax(axis=1).ravel()  # 2-D in old SciPy
    return labels


def _absorb_fragments(
    labels: Indices, points: Points, counts: Indices, least: float
) -> Indices:
    """Give each cluster that is still too small to the nearest large one."""
    large = np.bincount(labels, counts)[labels] >= least
    if large.all() or not large.any():
        return labels * large
    fragments = group_rows(np.where(large, -1, labels))
    centres = np.array([points[rows].mean(axis=0) for rows in fragments])
    nearest = labels[large][pairwise_distances_argmin(centres, points[large])]
    for rows, target in zip(fragments, nearest, strict=True):
        labels[rows] = target
    return labels
