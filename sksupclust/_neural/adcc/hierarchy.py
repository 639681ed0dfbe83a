"""Nested partitions of the rows, of which the clusters that were found are one."""

import numpy as np
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import pairwise_distances_argmin

from sksupclust._arrays import Indices, components, group_rows, renumber
from sksupclust._neural.adcc.graph import Edges
from sksupclust._neural.adcc.merging import link_fragments, merge_by_affinity
from sksupclust._neural.adcc.objective import Points
from sksupclust._neural.adcc.readout import usual_size

_MOST_FOR_WARD = 5000  # which needs all distances at once


def build_hierarchy(
    labels: Indices, points: Points, edges: Edges, counts: Indices
) -> Indices:
    """Return ``n - 1`` pairs of rows, each of which merges two clusters, in order.

    Rows merge into fragments, those into the clusters of ``labels``, those along the
    edges, and last, by their distance, the groups that no edge joins.
    """
    n, inside = len(labels), _connect_inside(labels, points, edges)
    merges = link_fragments(points, inside, counts, usual_size(counts) / 2)
    recorded: list[tuple[int, int]] = []

    def record(one: Indices, other: Indices, _: float) -> bool:
        recorded.append((one[0], other[0]))
        return True

    volumes = edges.degrees(n)
    clusters = merge_by_affinity(components(n, *merges.T), inside, volumes, record)
    groups = group_rows(merge_by_affinity(clusters, edges, volumes, record))
    if len(groups) > 1:
        linkage = "ward" if len(groups) <= _MOST_FOR_WARD else "single"
        centres = np.array([points[rows].mean(axis=0) for rows in groups])
        tree = AgglomerativeClustering(1, linkage=linkage).fit(centres)
        firsts = [rows[0] for rows in groups]
        for one, other in tree.children_:
            recorded.append((firsts[one], firsts[other]))
            firsts.append(firsts[one])
    return np.vstack([merges, np.reshape(recorded, (-1, 2))]).astype(np.int32)


def cut_hierarchy(merges: Indices, n_clusters: int) -> Indices:
    """Label the rows by the partition that has this many clusters."""
    n = len(merges) + 1
    return renumber(components(n, *merges[: n - n_clusters].T))


def _connect_inside(labels: Indices, points: Points, edges: Edges) -> Edges:
    """Keep the edges inside clusters, and add those that make each one connected."""
    kept = labels[edges.left] == labels[edges.right]
    left, right = [edges.left[kept]], [edges.right[kept]]
    part = components(len(labels), left[0], right[0])
    for rows in group_rows(labels):
        _, firsts, own = np.unique(part[rows], return_index=True, return_inverse=True)
        if len(firsts) > 1:
            largest = np.bincount(own).argmax()
            main, others = rows[own == largest], rows[np.delete(firsts, largest)]
            left.append(others)
            right.append(main[pairwise_distances_argmin(points[others], points[main])])
    ends = np.concatenate(left), np.concatenate(right)
    return Edges(*ends, np.ones(len(ends[0])))
