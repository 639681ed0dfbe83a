"""Fill in the unscored pairs of a graph, for the assigners that read whole rows."""

import numpy as np
from scipy import sparse

from sksupclust._arrays import Floats, Indices
from sksupclust.assign._linkage import DEFAULT_SUPPORT, link_edges


class Completion:
    """Gives an unscored pair the level at which average linkage joins it."""

    def __init__(self, graph: sparse.csr_array) -> None:
        n = graph.shape[0]
        merges = link_edges(graph, -np.inf, DEFAULT_SUPPORT)
        leaves = [[element] for element in range(n)]  # of each element's cluster
        level_before = np.zeros(n)
        for left, right, level in zip(*(part.tolist() for part in merges), strict=True):
            short, long = sorted((leaves[left], leaves[right]), key=len)
            level_before[short[0]] = level
            long += short
            for element in short:
                leaves[element] = long
        order = np.concatenate([some for i, some in enumerate(leaves) if some[0] == i])
        self.graph = graph
        self.position = order.argsort()  # among the leaves of the dendrogram
        self.levels = level_before[order[1:]]  # between adjacent leaves

    def rows(self, anchors: Indices) -> Floats:
        """Return the whole rows of these elements."""
        graph, position = self.graph, self.position
        rows = np.empty((len(anchors), len(position)), dtype=graph.dtype)
        for row, anchor in zip(rows, anchors, strict=True):
            before = np.minimum.accumulate(self.levels[: position[anchor]][::-1])[::-1]
            after = np.minimum.accumulate(self.levels[position[anchor] :])
            row[:] = np.concatenate([before, [1], after])[position]
            scored = slice(graph.indptr[anchor], graph.indptr[anchor + 1])
            row[graph.indices[scored]] = graph.data[scored]
        return rows
