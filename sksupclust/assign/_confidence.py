"""How sure a partition is of each element."""

import numpy as np

from sksupclust.assign._linkage import Indices
from sksupclust.assign._scores import Probabilities, Ties


def confidence(ids: Indices, ties: Ties) -> Probabilities:
    """Combine an element's own margin with the weakest point of its cluster."""
    rivals = ties.where(ties.cluster != ids[ties.element])
    pull, suitor = np.zeros(len(ids)), np.zeros(ids.max() + 1)
    np.maximum.at(pull, rivals.element, rivals.strength)
    np.maximum.at(suitor, rivals.cluster, rivals.strength)
    margin = ties.bonds(ids, missing=1) * (1 - pull)
    # A cluster is wrong if one member is, or if it lacks one.
    cluster = 1 - suitor
    np.minimum.at(cluster, ids, margin)
    return np.sqrt(margin * cluster[ids])
