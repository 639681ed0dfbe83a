"""Average linkage on pair probabilities."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from sksupclust._arrays import Indices, components
from sksupclust._params import NON_NEGATIVE, PROBABILITY, Allowed
from sksupclust.assign._base import Assigner
from sksupclust.assign._linkage import DEFAULT_SUPPORT, Merges, link_edges, link_matrix
from sksupclust.assign._scores import PairScores


class Agglomerative(Assigner):
    """Merge clusters while their mean same-cluster probability is above a threshold.

    This is average linkage. It takes O(n^2) time and memory, and copes with many
    clusters and with very unequal ones. Where only some pairs have a score, it
    averages over those, at a cost near-linear in their number.

    Parameters
    ----------
    threshold : float, default=0.5
        The mean probability that the pairs across two clusters must exceed for them
        to merge. A higher one gives more clusters.
    support : float, default=2.0
        The evidence that a merge needs where only some pairs have a score. For
        clusters of ``a`` and ``b`` elements, the summed score is divided by at least
        ``min(a * b, support * min(a, b, spare))``. Here ``spare`` is the mean number
        of edges that an element has inside the denser cluster, beyond those of a
        tree. So a few edges cannot join two dense clusters, while a chain needs only
        one. With 0, the scored pairs alone are averaged.

    Examples
    --------
    >>> from sksupclust.assign import Agglomerative
    >>> P = [[1.0, 0.1, 0.9], [0.1, 1.0, 0.2], [0.9, 0.2, 1.0]]
    >>> Agglomerative().assign(P)
    array([0, 1, 0])
    """

    _allowed: ClassVar[Mapping[str, Allowed]] = {
        "threshold": PROBABILITY,
        "support": NON_NEGATIVE,
    }

    support = DEFAULT_SUPPORT  # for instances pickled before it was a parameter

    def __init__(
        self, *, threshold: float = 0.5, support: float = DEFAULT_SUPPORT
    ) -> None:
        self.threshold = threshold
        self.support = support

    def _partition(
        self, scores: PairScores, counts: Sequence[int | None]
    ) -> list[Indices]:
        return [self._cut(scores, index, count) for index, count in enumerate(counts)]

    def _cut(self, scores: PairScores, index: int, n_clusters: int | None) -> Indices:
        n = scores.sizes[index]
        left, right, levels = self._link(
            scores, index, -np.inf if n_clusters else self.threshold
        )
        count = n - n_clusters if n_clusters else (levels > self.threshold).sum()
        return components(n, left[:count], right[:count])

    def _link(self, scores: PairScores, index: int, threshold: float) -> Merges:
        """Return a set's merges, down to ``threshold`` at least."""
        edges = scores.edges(index)
        cache = {} if scores.cache is None else scores.cache
        key = "merges", index, self.support
        if key not in cache or cache[key][0] > threshold:
            if edges is None:
                cache[key] = -np.inf, link_matrix(scores.matrices()[index])
            else:
                cache[key] = threshold, link_edges(edges, threshold, self.support)
        return cache[key][1]
