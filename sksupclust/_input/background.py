"""Tell background from clusters by their size, as the training labels do."""

from collections.abc import Sequence

import numpy as np

from sksupclust._arrays import Indices
from sksupclust._input.read_set import Example, first_examples

_ELEMENTS_TO_COUNT = 100_000
_SMALL_QUANTILE, _SIZE_STEP = 0.1, 1.3
_FOUND_SHARE = 0.7  # of a small cluster, since a predicted one may lack some members


def _measure_sizes(examples: Sequence[Example]) -> tuple[float, float] | None:
    """Return the sizes of a small and a usual cluster; ``None`` with no background.

    The small one is 1 if most of the lone elements are labelled as clusters.
    """
    if all(target.noise is None for _, target in examples):
        return None
    n_background, sizes = 0, []
    for _, target in first_examples(examples, _ELEMENTS_TO_COUNT):
        codes = (
            target.groups() if target.noise is None else target.groups()[~target.noise]
        )
        n_background += len(target) - len(codes)
        sizes += np.unique(codes[codes >= 0], return_counts=True)[1].tolist()
    small, usual = np.quantile(sizes or [1], [_SMALL_QUANTILE, 0.5]).clip(min=2)
    return small if n_background > sizes.count(1) else 1, usual


def list_min_sizes(examples: Sequence[Example]) -> list[int]:
    """List the values of ``min_cluster_size`` to try, the labels' guess first."""
    if (sizes := _measure_sizes(examples)) is None:
        return [1]
    small, usual = sizes
    tried = _SIZE_STEP ** np.arange(np.log(usual) / np.log(_SIZE_STEP) + 1)
    guess = max(round(_FOUND_SHARE * small), 2) if small > 1 else 1
    return list(dict.fromkeys([guess, *tried.round().astype(int).tolist()]))


def drop_small_clusters(labels: Indices, min_size: int) -> Indices:
    """Give -1 to the rows of the clusters below a size."""
    return np.where(np.bincount(labels + 1)[labels + 1] < min_size, -1, labels)
