"""Choose which pairs of a set become edges, and describe those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from sksupclust._graph.metric import distances
from sksupclust._graph.neighbours import Neighbours, connect, edge_ranks
from sksupclust._graph.pair_functions import Positions, call_candidates
from sksupclust._graph.pairs import JudgedPairs, Relations, Rows, either_way
from sksupclust._input.arrays import Table
from sksupclust._input.targets import Target, judge
from sksupclust.assign._linkage import components


class Graph(NamedTuple):
    """A set as the edge network reads it."""

    columns: NDArray[np.float32]  # (n, c)
    neighbours: Neighbours  # (n, degree)
    relations: NDArray[np.float32]  # (n, degree, r): the distance, then the user's


@dataclass(frozen=True)
class GraphBuilder:
    """A fitted way to turn a set into a graph."""

    relations: Relations
    n_near: int
    candidates: Callable[..., Any] | None
    screen: NDArray[np.float64] | None  # weights that rank pairs by their features

    @property
    def by_distance_alone(self) -> bool:
        """Whether no function of the user's has a say in the edges."""
        return self.candidates is None and self.relations.pair_features is None

    def build(self, rows: Rows, encoded: Table | None = None) -> Graph:
        """Return a set's graph; distances are between ``encoded`` rows if given."""
        metric = self.relations.metric
        points = metric.place(rows.table if encoded is None else encoded)
        if self.by_distance_alone:
            neighbours = connect(points, self.n_near)
            extra = np.empty((*neighbours.shape, 0), dtype=np.float32)
        else:
            neighbours, extra = self._choose_pairs(rows)
        n, degree = neighbours.shape
        sources = np.arange(n, dtype=np.int32).repeat(degree)
        lengths = distances(points, sources, neighbours.ravel()).reshape(n, degree, 1)
        return Graph(
            metric.show(rows.table), neighbours, np.concatenate([lengths, extra], 2)
        )

    def _choose_pairs(self, rows: Rows) -> tuple[Neighbours, NDArray[np.float32]]:
        n = rows.table.shape[0]
        if self.candidates is None:
            left, right = np.nonzero(~np.eye(n, dtype=bool))
        else:
            left, right = call_candidates(self.candidates, rows.raw, rows.number)
        there = self.relations.user_features(rows, left, right)
        back = there[np.argsort(right, kind="stable")]
        costs = distances(self.relations.metric.place(rows.table), left, right)
        if self.screen is not None:
            costs = -_screen_inputs(costs, there, back) @ self.screen.astype(np.float32)
        degrees = np.bincount(left, minlength=n)
        ranks = edge_ranks(degrees, self.n_near)
        # One spare pair at the end stands for every missing edge.
        cheapest_first = np.append(np.lexsort((costs, left)), len(left))
        starts = (degrees.cumsum() - degrees)[:, None]
        chosen = cheapest_first[np.where(ranks < 0, -1, starts + ranks)]
        extra = np.concatenate(
            [np.pad(way, ((0, 1), (0, 0)))[chosen] for way in (there, back)], 2
        )
        return np.append(right, -1)[chosen].astype(np.int32), extra


def fit_screen(
    relations: Relations, pairs: Sequence[JudgedPairs]
) -> NDArray[np.float64] | None:
    """Fit a linear model that ranks pairs, cheaply enough to run on all of them."""
    verdicts = np.concatenate([some.verdicts for some in pairs])
    if relations.pair_features is None or len(np.unique(verdicts)) < 2:
        return None
    inputs = np.concatenate([_describe(relations, *some[:3]) for some in pairs])
    model = LogisticRegression(class_weight="balanced", solver="newton-cholesky")
    return model.fit(inputs.astype(np.float64), verdicts).coef_[0]


def count_cut_off(neighbours: Neighbours, target: Target) -> int:
    """Count the elements that no path of edges joins to most of their cluster."""
    n = len(target)
    left, slot = np.nonzero(neighbours >= 0)
    right = neighbours[left, slot]
    possible = judge(target, left, right) != 0
    reach = components(n, left[possible], right[possible])
    cluster = target if target.ndim == 1 else components(n, *np.nonzero(target == 1))
    parts, sizes = np.unique(
        np.c_[cluster, reach][cluster >= 0], axis=0, return_counts=True
    )
    largest = np.zeros(cluster.max() + 1, dtype=np.intp)
    np.maximum.at(largest, parts[:, 0], sizes)
    return int(sizes.sum() - largest.sum())


def _describe(
    relations: Relations, rows: Rows, left: Positions, right: Positions
) -> NDArray[np.float32]:
    return _screen_inputs(
        distances(relations.metric.place(rows.table), left, right),
        relations.user_features(rows, left, right),
        relations.user_features(rows, right, left),
    )


def _screen_inputs(
    lengths: NDArray[np.float32], there: NDArray[np.float32], back: NDArray[np.float32]
) -> NDArray[np.float32]:
    # The magnitudes let a linear model prefer a middling value, such as a gap of zero.
    magnitudes = abs(there) + abs(back)
    return np.column_stack(
        [np.log(lengths + 1e-3), either_way(there, back), magnitudes]
    )
