"""Average linkage, with its columns' weights and its cut tuned on training sets."""

from itertools import product
from typing import Any

import numpy as np
from common import Data, mean_score
from scipy.cluster.hierarchy import cophenet, fcluster, linkage
from scipy.spatial.distance import pdist

CUTS = np.geomspace(0.002, 8, 1200)
WEIGHTS = [0, 0.01, 0.03, 0.1, 0.3, 1]
N_TUNING_SETS = 500


def _ari_at_cuts(tree: Any, labels: Any) -> Any:
    """Compute the ARI from counts of pairs, which is quick for many cuts at once."""
    heights = cophenet(tree)
    same = pdist(np.unique(labels, return_inverse=True)[1][:, None]) == 0
    joined = np.searchsorted(np.sort(heights), CUTS, side="right")
    both = np.searchsorted(np.sort(heights[same]), CUTS, side="right")
    chance = joined * same.mean()
    room = (joined + same.sum()) / 2 - chance
    return np.divide(both - chance, room, out=np.ones(len(CUTS)), where=room > 0)


def tuned_linkage_ari(train: Data, test: Data, metric: str = "euclidean") -> float:
    """Return the test ARI. Under the cosine, all columns keep their weight."""

    def grow(X: Any, weights: Any) -> Any:
        return linkage(np.asarray(X) * weights / scale, "average", metric)

    def tune_cut(weights: Any) -> tuple[float, float]:
        aris = np.mean([_ari_at_cuts(grow(X, weights), y) for X, y in some], axis=0)
        return aris.max(), CUTS[aris.argmax()]

    some = [(X, y) for X, y in zip(*train, strict=True) if len(y) > 1][:N_TUNING_SETS]
    weights, scale = np.ones(some[0][0].shape[1]), 1
    if metric == "euclidean":
        scale = np.vstack([X for X, _ in some]).std(axis=0)
        for _, column in product(range(3), range(len(weights))):
            trials = [
                np.where(np.arange(len(weights)) == column, w, weights) for w in WEIGHTS
            ]
            weights = max(trials, key=lambda trial: tune_cut(trial)[0])
    cut = tune_cut(weights)[1]
    found = [
        fcluster(grow(X, weights), cut, "distance") if len(X) > 1 else [0]
        for X in test[0]
    ]
    return mean_score(test[1], found)
