"""Average linkage on pair probabilities."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from sksupclust._arrays import Indices, components
from sksupclust._params import NON_NEGATIVE, PROBABILITY, Allowed
from sksupclust.assign._base import Assigner
from sksupclust.assign._linkage import DEFAULT_SUPPORT, Merges, link_graphs, link_matrix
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

    support = DEFAULT_SUPPORT  # a stored instance may predate the parameter

    def __init__(
        self, *, threshold: float = 0.5, support: float = DEFAULT_SUPPORT
    ) -> None:
        self.threshold = threshold
        self.support = support

    def _partition(
        self, scores: PairScores, counts: Sequence[int | None]
    ) -> list[Indices]:
        merges = self._link(scores, counts)
        return list(map(self._cut, merges, scores.sizes, counts))

    def _cut(self, merges: Merges, n: int, n_clusters: int | None) -> Indices:
        left, right, levels = merges
        count = n - n_clusters if n_clusters else (levels > self.threshold).sum()
        return components(n, left[:count], right[:count])

    def _link(self, scores: PairScores, counts: Sequence[int | None]) -> list[Merges]:
        """Return each set's merges, down to the threshold, or all for a count."""
        cache = {} if scores.cache is None else scores.cache
        keys = [("merges", index, self.support) for index in range(len(counts))]
        graphs: dict[float, dict[int, Any]] = defaultdict(dict)
        for index, (key, count) in enumerate(zip(keys, counts, strict=True)):
            lowest = -np.inf if count else self.threshold
            if key in cache and cache[key][0] <= lowest:
                continue
            if (edges := scores.edges(index)) is None:
                cache[key] = -np.inf, link_matrix(scores.matrices()[index])
            else:
                graphs[lowest][index] = edges
        for lowest, some in graphs.items():
            for index, merges in link_graphs(some, lowest, self.support).items():
                cache[keys[index]] = lowest, merges
        return [cache[key][1] for key in keys]
