"""Draw small training sets from the rows of one labelled collection."""

from collections.abc import Sequence

import numpy as np

from sksupclust._arrays import Indices


def draw_rows(
    clusters: Sequence[Indices], size: int, rng: np.random.Generator
) -> Indices:
    """Draw ``size`` rows, or all there are, with at least one from each cluster."""
    firsts = np.array([rng.integers(len(rows)) for rows in clusters])
    firsts[1:] += np.cumsum([len(rows) for rows in clusters[:-1]], dtype=np.intp)
    pool = np.concatenate(clusters)
    others = np.delete(pool, firsts)
    extra = rng.choice(others, min(size - len(firsts), len(others)), replace=False)
    return rng.permutation(np.concatenate([pool[firsts], extra]))
