"""Make training sets out of one labelled collection."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from sksupclust._arrays import group_rows
from sksupclust._input.frames import check_aligned, count_rows, take_rows
from sksupclust._input.labels import as_label_array, read_labels
from sksupclust._input.subsets import draw_rows
from sksupclust.datasets._sizes import Seed, Size, draw_sizes

_MOST_NOISE = 0.5


def sample_sets(
    X: Any,
    y: Any,
    n_sets: int,
    *,
    n_elements: Size = 100,
    n_clusters: Size = (2, 6),
    random_state: Seed = None,
) -> tuple[list[Any], list[NDArray[Any]]]:
    """Draw training sets from a labelled collection.

    Each set takes some clusters at random, and then rows of those, at least one of
    each and none twice. Make the sets resemble those that you will cluster.

    Parameters
    ----------
    X : array, DataFrame, sparse matrix or list of length n_rows
        The elements, of any shape.
    y : array-like of shape (n_rows,)
        Their clusters. Unlabelled rows are never drawn. Noise rows (``-1``) are no
        clusters, and fill the share of a set that they have in ``y``, up to half.
    n_sets : int
        The number of sets.
    n_elements : int or (int, int), default=100
        The rows in a set, or their inclusive range. A set has fewer if its clusters
        run out of rows.
    n_clusters : int or (int, int), default=(2, 6)
        The clusters in a set, or their inclusive range.
    random_state : int, RandomState or None, default=None
        Seeds the draw.

    Returns
    -------
    sets : list
        The sets, each in the form of ``X``.
    labels : list of ndarrays
        Their labels, from ``y``.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sksupclust.preprocessing import sample_sets
    >>> X, y = load_digits(return_X_y=True)
    >>> sets, labels = sample_sets(X, y, 5, n_elements=20, n_clusters=3, random_state=0)
    >>> sets[0].shape, len(set(labels[0]))
    ((20, 64), 3)
    """
    check_aligned(y, X, "y")
    codes, noise = read_labels(y, "The labels in y")
    if count_rows(X) != len(codes):
        raise ValueError(
            f"X has {count_rows(X)} rows but y has {len(codes)} labels. "
            "Give one label for each row, with None where it is unknown."
        )
    seeds = check_random_state(random_state)
    sizes, counts = draw_sizes(n_sets, n_elements, n_clusters, seeds)
    values = as_label_array(y)
    if len(group_rows(np.where(noise, -1, codes))) < np.min(n_clusters):
        noise[:] = False  # each noise row must then stand in for a cluster
    clusters, noise_rows = group_rows(np.where(noise, -1, codes)), np.flatnonzero(noise)
    share = min(len(noise_rows) / max((codes >= 0).sum(), 1), _MOST_NOISE)
    if len(clusters) < np.min(n_clusters):
        raise ValueError(
            f"y holds {len(clusters)} clusters, too few for n_clusters={n_clusters}. "
            "Ask for fewer, or label more."
        )
    rng = np.random.default_rng(seeds.randint(2**31 - 1))
    drawn = []
    for size, count in zip(sizes, counts.clip(max=len(clusters)), strict=True):
        chosen = rng.choice(len(clusters), count, replace=False)
        rows = draw_rows(
            [clusters[c] for c in chosen], max(size - int(share * size), count), rng
        )
        if share:
            n_noise = min(
                size - len(rows),
                round(len(rows) * share / (1 - share)),
                len(noise_rows),
            )
            rows = rng.permutation(
                np.r_[rows, rng.choice(noise_rows, n_noise, replace=False)]
            )
        drawn.append(rows)
    return [take_rows(X, rows) for rows in drawn], [values[rows] for rows in drawn]
