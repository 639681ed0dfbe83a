"""Find the eigenvectors above the largest eigengap, without a full decomposition."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

Matrix = NDArray[np.float32]

_FIRST_WIDTH = 12
_MAX_STEPS = 30
_TOLERANCE = 0.01


def leading_eigenvectors(matrix: Matrix, fewest: int, most: int) -> Matrix:
    """Return the top k eigenvectors, for the k in range with the widest gap below it.

    ``matrix`` is symmetric with eigenvalues in [-1, 1]. A few clusters need only a
    narrow subspace; it widens until the gap cannot lie beyond it.
    """
    width = fewest + _FIRST_WIDTH
    while 3 * width <= len(matrix):
        vectors = _search_subspace(matrix, width, fewest, most)
        if vectors is not None:
            return vectors
        width *= 3
    values, vectors = linalg.eigh(matrix, driver="evd", check_finite=False)
    return vectors[:, ::-1][:, : widest_gap(values[::-1], fewest, most)[0]]


def _search_subspace(
    matrix: Matrix, width: int, fewest: int, most: int
) -> Matrix | None:
    """Run subspace iteration; return ``None`` if ``width`` is too narrow to tell."""
    # A constant start: the same matrix always gives the same answer.
    image = matrix @ np.random.default_rng(0).standard_normal(
        (len(matrix), width), dtype=np.float32
    )
    for _ in range(_MAX_STEPS):
        basis = linalg.qr(matrix @ image, mode="economic", check_finite=False)[0]
        image = matrix @ basis
        values, rotation = np.linalg.eigh(basis.T @ image)
        values, rotation = values[::-1], rotation[:, ::-1]
        vectors, image = basis @ rotation, image @ rotation
        errors = np.linalg.norm(image - vectors * values, axis=0)
        k, gap, runner_up = widest_gap(values, fewest, min(most, width - 1))
        # No gap further down is wider than the eigenvalues left there.
        beyond = np.abs(values).min() if most >= width else 0
        if beyond > gap:
            return None
        if errors[:k].max() < _TOLERANCE and (
            fewest == most or gap - max(runner_up, beyond) > 2 * errors.max()
        ):
            return vectors[:, :k]
    return None


def widest_gap(values: Matrix, fewest: int, most: int) -> tuple[int, float, float]:
    """Return the best k for descending eigenvalues, its gap, and the next widest."""
    # The appended zero lets k = n win; negative eigenvalues mark no cluster.
    gaps = -np.diff(np.maximum(values, 0), append=0)[fewest - 1 : most]
    best = int(gaps.argmax())
    return fewest + best, gaps[best], np.delete(gaps, best).max(initial=0)
