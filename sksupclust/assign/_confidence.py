"""How sure a partition is of each element."""

import numpy as np

from sksupclust._arrays import Indices
from sksupclust.assign._scores import Probabilities, Ties


def confidence(ids: Indices, ties: Ties) -> Probabilities:
    """Combine an element's own margin with the weakest point of its cluster."""
    outside = ties.where(ties.cluster != ids[ties.element])
    attraction, outsider = np.zeros(len(ids)), np.zeros(ids.max() + 1)
    np.maximum.at(attraction, outside.element, outside.strength)
    np.maximum.at(outsider, outside.cluster, outside.strength)
    margin = ties.with_own_cluster(ids, missing=1) * (1 - attraction)
    # A cluster is wrong if one member is, or if it lacks one.
    cluster = 1 - outsider
    np.minimum.at(cluster, ids, margin)
    return np.sqrt(margin * cluster[ids])
