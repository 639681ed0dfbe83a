"""Draw the number of elements and of clusters for each generated set."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sksupclust._params import COUNT, POSITIVE_COUNT, Allowed, check_value

Size = int | tuple[int, int]
Seed = int | np.random.RandomState | None
LabelledSets = tuple[list[NDArray[np.float64]], list[NDArray[np.int64]]]


def _is_range(size: Any) -> bool:
    return (
        isinstance(size, tuple | list)
        and len(size) == 2
        and all(map(POSITIVE_COUNT.accepts, size))
        and size[0] <= size[1]
    )


_SIZE = POSITIVE_COUNT | Allowed("a pair (low, high) of such, low <= high", _is_range)


def draw_sizes(
    n_sets: int, n_elements: Size, n_clusters: Size, rng: np.random.RandomState
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Draw each set's element and cluster counts, no more clusters than elements."""
    check_value("n_sets", n_sets, COUNT)
    check_value("n_elements", n_elements, _SIZE)
    check_value("n_clusters", n_clusters, _SIZE)
    fewest_elements, most_elements = np.broadcast_to(n_elements, 2)
    fewest_clusters, most_clusters = np.broadcast_to(n_clusters, 2)
    if fewest_clusters > most_elements:
        raise ValueError(
            f"n_clusters={n_clusters} cannot be filled by n_elements={n_elements}. "
            "Ask for more elements or fewer clusters."
        )
    sizes = rng.randint(fewest_elements, most_elements + 1, n_sets)
    counts = rng.randint(fewest_clusters, most_clusters + 1, n_sets)
    return sizes, np.minimum(counts, sizes)
