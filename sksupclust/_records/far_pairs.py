"""Draw pairs of rows from across a large cluster."""

from collections.abc import Callable

import numpy as np
from scipy.special import logit

from sksupclust._arrays import Indices, Mask, components, unique_pairs
from sksupclust._records.context import PairGraph
from sksupclust._records.settings import PredictionSettings
from sksupclust._threads import run_all
from sksupclust.assign._linkage import link_edges


def draw_far_pairs(
    graph: PairGraph,
    conclude: Callable[[PairGraph], PairGraph],
    settings: PredictionSettings,
    seed: int,
    is_at_hand: Mask | None = None,
) -> tuple[Indices, Indices]:
    """Return sorted pairs that have no score yet, a few for each row at hand."""
    n_rows, smallest = graph.n_rows, settings.large_cluster
    if is_at_hand is not None:
        graph = graph.take(is_at_hand[graph.left] & is_at_hand[graph.right])
    graph = conclude(graph)._replace(codes=None)
    # Most tables have no large component, and are spared the linkage.
    likely = graph.log_odds > logit(settings.threshold)
    clusters = components(n_rows, graph.left[likely], graph.right[likely])
    is_large = np.bincount(clusters)[clusters] >= smallest
    inside = graph.take(is_large[graph.left] & is_large[graph.right])
    if len(inside.left):
        links = link_edges(inside.as_edges(), settings.threshold, settings.support)
        clusters = components(n_rows, links.left, links.right)
    rows = np.flatnonzero(np.bincount(clusters)[clusters] >= smallest)
    rng = np.random.default_rng(seed)
    keys = [clusters[rows] + rng.random(len(rows)) for _ in range(settings.far_per_row)]
    orders = [rows[order] for order in run_all(np.argsort, keys)]
    one, other = np.concatenate([np.c_[order[:-1], order[1:]] for order in orders]).T
    same = clusters[one] == clusters[other]
    left, right = unique_pairs(one[same], other[same], n_rows)
    new, known = left * n_rows + right, np.append(inside.keys, n_rows**2)
    is_new = known[known.searchsorted(new)] != new
    return left[is_new].astype(np.int32), right[is_new].astype(np.int32)
