"""Draw small training sets from the rows of one labelled collection."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Rows: TypeAlias = NDArray[np.intp]


def group_rows(codes: NDArray[np.signedinteger]) -> list[Rows]:
    """Return the rows of each code from 0 up; negative codes are left out."""
    order = codes.argsort(kind="stable")
    order = order[codes[order] >= 0]
    return (
        np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(order) else []
    )


def draw_rows(clusters: Sequence[Rows], size: int, rng: np.random.Generator) -> Rows:
    """Draw ``size`` rows, or all there are, with at least one from each cluster."""
    firsts = np.array([rng.integers(len(rows)) for rows in clusters])
    firsts[1:] += np.cumsum([len(rows) for rows in clusters[:-1]], dtype=np.intp)
    pool = np.concatenate(clusters)
    others = np.delete(pool, firsts)
    extra = rng.choice(others, min(size - len(firsts), len(others)), replace=False)
    return rng.permutation(np.concatenate([pool[firsts], extra]))
