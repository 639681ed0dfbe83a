"""Two ways to merge along the edges: rows into fragments, and those into clusters."""

import heapq
from collections import Counter
from collections.abc import Callable

import numpy as np
from scipy import sparse

from sksupclust._arrays import Indices, group_rows, link_if
from sksupclust._neural.adcc.graph import Edges
from sksupclust._neural.adcc.objective import Points


def link_fragments(
    points: Points, edges: Edges, counts: Indices, size: float
) -> Indices:
    """Run single linkage, but never join two parts that have both reached ``size``.

    The result holds the pairs of rows that were joined, in that order.
    """
    n = len(points)
    lengths = sparse.csr_matrix((1 + edges.lengths(points), edges[:2]), shape=(n, n))
    return link_if(
        lengths, counts, lambda one, other, _: min(one, other) < max(size, 2)
    )


def merge_by_affinity(
    labels: Indices,
    edges: Edges,
    volumes: Indices,
    accept: Callable[[Indices, Indices, float], bool],
) -> Indices:
    """Offer adjacent clusters for merging, those of the highest affinity first.

    That is their edges, over the number that chance gives clusters of their volumes.
    """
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
