"""Remove one cluster per pass, as Deep Amortized Clustering does."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Indices, Mask
from sksupclust._params import POSITIVE_COUNT, PROBABILITY, Allowed
from sksupclust.assign._base import Assigner
from sksupclust.assign._scores import AnchorRows, PairScores, Query


class Filtering(Assigner):
    """Take out an anchor and all that belongs with it, until no element is left.

    Each pass tries a few anchors, evenly spaced among the elements still left, and
    takes the cluster of the surest. For k clusters it reads O(kn) probabilities, so
    a network that answers by rows never builds an n x n matrix. If such a network
    has learned from background, it first guesses which elements have too few matches
    for a cluster. Those are no anchors, so they cost no pass.

    Given ``n_clusters``, the smallest clusters are shared out among the others, or
    the elements least sure of their anchor become new anchors, until it is met.

    Parameters
    ----------
    threshold : float, default=0.5
        The probability of sharing the anchor's cluster that an element must exceed
        to be taken. A higher one gives more clusters.
    n_anchors : int, default=16
        The anchors tried in a pass. The original method tries one.

    Examples
    --------
    >>> from sksupclust.assign import Filtering
    >>> P = [[1.0, 0.1, 0.9], [0.1, 1.0, 0.2], [0.9, 0.2, 1.0]]
    >>> Filtering().assign(P)
    array([0, 1, 0])
    """

    _allowed: ClassVar[Mapping[str, Allowed]] = {
        "threshold": PROBABILITY,
        "n_anchors": POSITIVE_COUNT,
    }

    def __init__(self, *, threshold: float = 0.5, n_anchors: int = 16) -> None:
        self.threshold = threshold
        self.n_anchors = n_anchors

    def _partition(
        self, scores: PairScores, counts: Sequence[int | None]
    ) -> list[Indices]:
        # A cluster's id is the index of its anchor.
        ids, queries, may_anchor = [], [], {}
        for index, size in enumerate(scores.sizes):
            found = scores.partition_by_sample(
                index, lambda sample: self._partition(sample, [None])[0]
            )
            ids.append(np.arange(size) if found is None else found)
            if found is None:
                levels = scores.cluster_levels(index)
                may_anchor[index] = (
                    np.ones(size, bool) if levels is None else levels > self.threshold
                )
                queries += self._ask(index, np.arange(size), may_anchor[index])
        while queries:
            answered, queries = zip(queries, scores.rows(queries), strict=True), []
            for (index, left, _), rows in answered:
                anchor, taken = self._surest_cluster(rows)
                ids[index][left[taken]] = left[anchor]
                queries += self._ask(index, left[~taken], may_anchor[index])
        return [
            _resize(scores, index, ids[index], count) if count else ids[index]
            for index, count in enumerate(counts)
        ]

    def _ask(self, set_index: int, left: Indices, may_anchor: Mask) -> list[Query]:
        """Return the next pass, or none if no anchor is left."""
        eligible = np.flatnonzero(may_anchor[left])
        if not (count := min(self.n_anchors, len(eligible))):
            return []
        spaced = (2 * np.arange(count) + 1) * len(eligible) // (2 * count)
        return [Query(set_index, left, eligible[spaced])]

    def _surest_cluster(self, rows: AnchorRows) -> tuple[int, NDArray[np.bool_]]:
        anchors, probabilities = rows.anchors, rows.probabilities.copy()
        itself = np.arange(len(anchors)), anchors
        probabilities[itself] = 1
        taken = probabilities > self.threshold
        taken[itself] = True
        # The expected overlap (Jaccard index) of what is taken with the true cluster.
        inside = probabilities.sum(axis=1, where=taken, dtype=np.float64)
        outside = probabilities.sum(axis=1, where=~taken, dtype=np.float64)
        best = np.argmax(inside / (taken.sum(axis=1) + outside))
        return int(anchors[best]), taken[best]


def _resize(scores: PairScores, index: int, ids: Indices, n_clusters: int) -> Indices:
    """Drop or add anchors until there are ``n_clusters``."""
    everything = np.arange(len(ids))
    anchors, sizes = np.unique(ids, return_counts=True)
    anchors = anchors[np.argsort(-sizes, kind="stable")[:n_clusters]]
    rows = scores.anchor_rows(index, anchors)
    own = anchors[:, None] == ids
    cluster = np.where(own.any(axis=0), own.argmax(axis=0), rows.argmax(axis=0))
    strength = rows[cluster, everything]
    strength[anchors] = np.inf  # an anchor never leaves, so no cluster empties
    for new_cluster in range(len(anchors), n_clusters):
        anchor = strength.argmin(keepdims=True)
        row = scores.anchor_rows(index, anchor)[0]
        row = np.where(everything == anchor, np.inf, row)
        cluster[row > strength] = new_cluster
        strength = np.maximum(strength, row)
    return cluster
