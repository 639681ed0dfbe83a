"""The interface between whatever scores pairs and the assigners."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]
Probabilities = NDArray[np.floating[Any]]


class Query(NamedTuple):
    """Ask which of the elements ``left`` in one set belong with each anchor."""

    set_index: int
    left: Indices
    anchors: Indices  # positions in ``left``


class Rows(NamedTuple):
    """The answer to a query. A scorer that picks its own anchors returns those."""

    anchors: Indices
    probabilities: Probabilities  # (len(anchors), len(left))


class PairScores(ABC):
    """Same-cluster probabilities for a batch of non-empty sets, computed on demand.

    An assigner asks for the shape that suits it, and a scorer that can answer by
    rows never has to build a matrix for one that asks by rows.
    """

    sizes: Sequence[int]

    @abstractmethod
    def matrices(self) -> Sequence[Probabilities]:
        """Return a symmetric matrix with a unit diagonal for each set; read-only."""

    def rows(self, queries: Sequence[Query]) -> list[Rows]:
        """Answer the queries together."""
        matrices = self.matrices()
        return [
            Rows(anchors, matrices[index][left[anchors]][:, left])
            for index, left, anchors in queries
        ]


class MatrixScores(PairScores):
    """Scores that are already in matrices."""

    def __init__(self, matrices: Sequence[Probabilities]) -> None:
        self._matrices = matrices
        self.sizes = [len(matrix) for matrix in matrices]

    def matrices(self) -> Sequence[Probabilities]:
        return self._matrices


class RememberedScores(PairScores):
    """Scores that work out no query twice, for trying many assigners on one batch."""

    def __init__(self, scores: PairScores) -> None:
        self._scores = scores
        self._answers: dict[tuple[int, bytes, bytes], Rows] = {}
        self.sizes = scores.sizes

    def matrices(self) -> Sequence[Probabilities]:
        return self._scores.matrices()

    def rows(self, queries: Sequence[Query]) -> list[Rows]:
        keys = [(i, left.tobytes(), anchors.tobytes()) for i, left, anchors in queries]
        asked = zip(keys, queries, strict=True)
        new = {key: query for key, query in asked if key not in self._answers}
        if new:
            answers = self._scores.rows(list(new.values()))
            self._answers.update(zip(new, answers, strict=True))
        return [self._answers[key] for key in keys]
