"""Average linkage on pair probabilities."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from sksupclust._params import PROBABILITY, Allowed
from sksupclust.assign._base import Assigner
from sksupclust.assign._linkage import Indices, components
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

    Examples
    --------
    >>> from sksupclust.assign import Agglomerative
    >>> P = [[1.0, 0.1, 0.9], [0.1, 1.0, 0.2], [0.9, 0.2, 1.0]]
    >>> Agglomerative().assign(P)
    array([0, 1, 0])
    """

    _allowed: ClassVar[Mapping[str, Allowed]] = {"threshold": PROBABILITY}

    def __init__(self, *, threshold: float = 0.5) -> None:
        self.threshold = threshold

    def _partition(
        self, scores: PairScores, counts: Sequence[int | None]
    ) -> list[Indices]:
        return [self._cut(scores, index, count) for index, count in enumerate(counts)]

    def _cut(self, scores: PairScores, index: int, n_clusters: int | None) -> Indices:
        n = scores.sizes[index]
        left, right, levels = scores.merges(
            index, -np.inf if n_clusters else self.threshold
        )
        count = n - n_clusters if n_clusters else (levels > self.threshold).sum()
        return components(n, left[:count], right[:count])
