"""Decide how much to work on at once: sets in a batch, and values in a chunk."""

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.utils import gen_batches

# Padded pairs in a batch. A set above this is still processed, alone.
_MAX_PAIRS = 2**22
# More values than this in one temporary array make nothing faster.
_CPU_VALUES, _GPU_VALUES = 2**20, 2**26
_PAIRS_PER_CHUNK = 2**16
_VALUES_PER_MEBIBYTE = 2**18 // 8  # float32, with some eight temporaries alive


def bucket(
    sizes: NDArray[np.intp],
    *,
    max_sets: float = np.inf,
    max_elements: float = np.inf,
    rng: np.random.Generator | None = None,
) -> list[list[int]]:
    """Split the sets' indices into batches that need little padding.

    With ``rng``, both the batches' members and their order vary.
    """
    keys = sizes if rng is None else sizes * rng.uniform(0.85, 1.15, len(sizes))
    batches: list[list[int]] = []
    smallest = longest = 0
    for index in np.argsort(keys, kind="stable").tolist():
        size = int(sizes[index])
        longest = max(longest, size)
        count = len(batches[-1]) + 1 if batches else 1
        if (
            not batches
            or count > max_sets
            or count * longest > max_elements
            or count * longest**2 > _MAX_PAIRS
            or longest > 2 * smallest + 16
        ):
            batches.append([])
            smallest = longest = size
        batches[-1].append(index)
    return (
        batches if rng is None else [batches[i] for i in rng.permutation(len(batches))]
    )


def chunk_size(values_each: int, *, on_gpu: bool = False) -> int:
    """Return how many items to take at once, within scikit-learn's working memory."""
    capacity = int(get_config()["working_memory"] * _VALUES_PER_MEBIBYTE)
    capacity = min(capacity, _GPU_VALUES if on_gpu else _CPU_VALUES)
    return max(1, capacity // max(values_each, 1))


def pair_chunks(n_pairs: int) -> list[slice]:
    """Cut a list of pairs into pieces whose features stay in the cache."""
    return list(gen_batches(n_pairs, _PAIRS_PER_CHUNK)) if n_pairs else []
