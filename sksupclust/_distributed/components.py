"""Share out the components of a graph that one worker holds, and cut giant ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from sksupclust._arrays import Indices, components, link_if
from sksupclust._distributed.mail import join

LARGEST_GROUP = 50_000  # rows
FORCED = 1e4  # the log-odds of a must-link


def place_components(parts: Sequence[Any], n_shards: int) -> tuple[Indices, ...]:
    """Return the groups that have edges, and each one's component's shard and size."""
    edges, (groups, sizes) = map(join, zip(*parts, strict=True))
    ends, n = tuple(map(groups.searchsorted, edges[:2])), len(groups)
    if not n:
        return groups, groups, groups
    labels = components(n, *ends)
    if np.bincount(labels, sizes).max() > LARGEST_GROUP:
        costs = 1 + FORCED - edges.log_odds.astype(np.float64)
        kept = link_if(sparse.csr_matrix((costs, ends), (n, n)), sizes, _is_allowed)
        labels = components(n, *kept.T)
    totals = np.bincount(labels, sizes)
    shards = (totals.cumsum() - totals) * n_shards // totals.sum()
    return groups, shards.astype(int)[labels], totals.astype(int)[labels]


def _is_allowed(size: int, other_size: int, cost: float) -> bool:
    return size + other_size <= LARGEST_GROUP or cost == 1  # that of a must-link
