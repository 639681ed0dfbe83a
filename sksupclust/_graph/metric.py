"""Learn from labelled sets which distance puts cluster-mates near each other."""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.preprocessing import normalize

from sksupclust._input.arrays import Table, dense
from sksupclust._input.targets import Target, judge, labelled_rows

_MOST_ANCHORS, _MOST_RIVALS, _MOST_VALUES = 2000, 128, 2**24
_SPARSITY = 1e-3
_LEAST_WEIGHT = 0.02  # beside the largest
_FEWEST_SHOWN, _MOST_SHOWN = 8, 16
_FEWEST_EMBEDDING_COLUMNS = 17
_COSINE_HEAD_START = 0.03  # it has no weights with which to flatter itself
_VALUES_A_CHUNK = 2**20


class Metric(NamedTuple):
    """A distance between rows, and the columns that a model sees one by one."""

    weights: NDArray[np.float32] | None  # of each column; None for the cosine
    shown: NDArray[np.intp]

    @property
    def unweighted(self) -> NDArray[np.intp]:
        """The positions in ``shown`` of the columns that distance ignores."""
        if self.weights is None:
            return self.shown
        return np.flatnonzero(self.weights[self.shown] == 0)

    def place(self, table: Table) -> Table:
        """Map rows to points whose Euclidean distances are this metric's."""
        table = table.reshape(table.shape[0], prod(table.shape[1:]))
        if self.weights is not None:
            return table[:, self.weights > 0] * self.weights[self.weights > 0]
        points = normalize(table.astype(np.float64)).astype(np.float32)
        # An empty row gets an axis of its own, square to every other row.
        empty = (abs(points).sum(axis=1) == 0).astype(np.float32).reshape(-1, 1)
        if sparse.issparse(points):
            return sparse.hstack([points, sparse.csr_array(empty)], format="csr")
        return np.hstack([points, empty])

    def show(self, table: Table) -> NDArray[np.float32]:
        """Return the columns that a model sees one by one."""
        if not len(self.shown):
            return np.empty((table.shape[0], 0), dtype=np.float32)
        return table[:, self.shown]


COSINE = Metric(None, np.empty(0, dtype=np.intp))
NO_COLUMNS = Metric(np.empty(0, dtype=np.float32), COSINE.shown)


def distances(
    points: Table, left: NDArray[Any], right: NDArray[Any]
) -> NDArray[np.float32]:
    """Return the Euclidean distances of the listed pairs of points."""
    width = points.size // points.shape[0]  # of a sparse row, its entries
    step = max(1, _VALUES_A_CHUNK // max(width, 1))
    squares = np.empty(len(left), dtype=np.float32)
    for start in range(0, len(left), step):
        some = slice(start, start + step)
        differences = points[left[some]] - points[right[some]]
        with np.errstate(over="ignore"):
            squares[some] = (differences * differences).sum(axis=1)
    return np.sqrt(squares.clip(max=np.finfo(np.float32).max))


class Trials(NamedTuple):
    """Anchors, each with other rows of its set, of which at least one is a mate."""

    anchors: NDArray[np.float64]  # (A, d)
    rivals: NDArray[np.float64]  # (A, R, d)
    verdicts: NDArray[np.int8]  # (A, R), with -1 for padding


def learn_metric(
    tables: Sequence[Table],
    targets: Sequence[Target],
    *,
    may_be_cosine: bool,
    scale: NDArray[np.float64] | float,
    rng: np.random.Generator,
) -> Metric:
    """Weigh the columns, or choose the cosine where the rows are embeddings.

    The tables are raw; the weights are for columns divided by ``scale``.
    """
    n_columns = tables[0].shape[1]
    trials = _draw_trials(tables, targets, rng)
    may_be_cosine &= n_columns >= _FEWEST_EMBEDDING_COLUMNS
    if not len(trials.anchors):
        return COSINE if may_be_cosine else _prune(np.ones(n_columns))
    lengths = np.linalg.norm(trials.anchors, axis=1)
    if may_be_cosine and np.allclose(lengths, 1, atol=0.01):
        return COSINE

    real = trials.verdicts >= 0
    squares = ((trials.rivals - trials.anchors[:, None]) / scale) ** 2
    spread = squares[real].mean(axis=0)
    spread[spread == 0] = np.inf  # a column that never varies inside a set
    squares = (squares / spread).astype(np.float32)
    weights = _weigh_columns(squares, trials.verdicts)
    if may_be_cosine:
        products = np.einsum("ard,ad->ar", trials.rivals, trials.anchors)
        angles = -products / (np.linalg.norm(trials.rivals, axis=2) + 1e-30)
        by_cosine, by_weights = (
            _purity(costs, trials.verdicts) for costs in (angles, squares @ weights**2)
        )
        if by_cosine + _COSINE_HEAD_START > by_weights:
            return COSINE
    weights[np.isinf(spread)] = 0
    metric = _prune(weights)
    return metric._replace(
        weights=(metric.weights / np.sqrt(spread)).astype(np.float32)
    )


def _draw_trials(
    tables: Sequence[Table], targets: Sequence[Target], rng: np.random.Generator
) -> Trials:
    n_columns = tables[0].shape[1]
    n_rivals = min(_MOST_RIVALS, max(map(len, targets)) - 1)
    n_rows = sum(map(len, targets))
    count = min(_MOST_ANCHORS, 2 * n_rows, 1 + _MOST_VALUES // (n_rivals * n_columns))
    rows = np.zeros((count, 1 + n_rivals, n_columns))
    verdicts = np.full((count, n_rivals), -1, dtype=np.int8)
    for trial, index in enumerate(rng.integers(len(tables), size=count)):
        target = targets[index]
        anchor = rng.choice(labelled_rows(target), 1)
        found = judge(target, anchor, np.arange(len(target)))
        others = rng.permutation(np.flatnonzero(found >= 0))
        if len(others) and found.max() == 1:
            mate = found[others].argmax()
            others = np.roll(others, -mate)[:n_rivals]
            taken = tables[index][np.r_[anchor, others]]
            rows[trial, : 1 + len(others)] = dense(taken)
            verdicts[trial, : len(others)] = found[others]
    useful = (verdicts == 0).any(axis=1)
    return Trials(rows[useful, 0], rows[useful, 1:], verdicts[useful])


def _weigh_columns(
    squares: NDArray[np.float32], verdicts: NDArray[np.int8]
) -> NDArray[np.float64]:
    """Make a softly chosen nearest row a mate: neighbourhood component analysis."""
    flat = squares.reshape(-1, squares.shape[2])

    def loss(logs: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = np.exp(logs)
        lengths = np.sqrt(flat @ (weights**2).astype(np.float32) + 1e-6)
        lengths = lengths.reshape(verdicts.shape).astype(np.float64)
        chosen = softmax(np.where(verdicts >= 0, -lengths, -np.inf), axis=1)
        # The floor keeps one far mate from outweighing the other anchors.
        hit = chosen.sum(axis=1, where=verdicts == 1, keepdims=True)
        pull = chosen * ((verdicts == 1) - hit) / (hit + 1e-2) / lengths
        slope = weights**2 * (pull.ravel().astype(np.float32) @ flat) / len(hit)
        return (
            _SPARSITY * weights.sum() - np.log(hit + 1e-2).mean(),
            _SPARSITY * weights + slope,
        )

    start = np.zeros(flat.shape[1])
    bounds = [(-7, 7)] * len(start)
    return np.exp(
        minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 40}).x
    )


def _purity(costs: NDArray[Any], verdicts: NDArray[np.int8]) -> float:
    """Return the share of mates among each anchor's m nearest, if it has m mates."""
    order = np.where(verdicts >= 0, costs, np.inf).argsort(axis=1)
    mates = np.take_along_axis(verdicts == 1, order, axis=1)
    n_mates = mates.sum(axis=1, keepdims=True)
    return float(
        np.mean((mates & (np.arange(mates.shape[1]) < n_mates)).sum(1) / n_mates[:, 0])
    )


def _prune(weights: NDArray[np.float64]) -> Metric:
    weights = weights / max(weights.max(), 1e-30)
    relevant = weights >= _LEAST_WEIGHT
    n_shown = np.clip(relevant.sum(), _FEWEST_SHOWN, _MOST_SHOWN)
    shown = np.sort(np.argsort(-weights, kind="stable")[:n_shown])
    return Metric((weights * relevant).astype(np.float32), shown)
