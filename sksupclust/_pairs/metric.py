"""Learn from labelled sets which distance puts a cluster's rows near each other."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.preprocessing import normalize

from sksupclust._arrays import Table, dense, group_rows
from sksupclust._input.read_set import Example, ReadSet

_MOST_ANCHORS, _MOST_OTHERS, _MOST_VALUES = 2000, 128, 2**24
_PAIRS_TO_MEASURE, _OUTLYING = 20_000, 100
_FEWEST_ANCHORS = 30  # of a pair list, for weights that are more than chance
_SPARSITY = 1e-3
_LEAST_WEIGHT = 0.02  # beside the largest
_FEWEST_SHOWN, _MOST_SHOWN = 8, 16
_FEWEST_EMBEDDING_COLUMNS = 17
_OVERFIT = 0.03  # of learned weights, which are judged on their own training pairs
_CLEARLY_BETTER = 0.01
_VALUES_PER_CHUNK = 2**20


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
        # An empty row gets an axis of its own, orthogonal to every other row.
        empty = (abs(points).sum(axis=1) == 0).astype(np.float32).reshape(-1, 1)
        if sparse.issparse(points):
            return sparse.hstack([points, sparse.csr_array(empty)], format="csr")
        return np.hstack([points, empty])

    def show(self, table: Table) -> NDArray[Any]:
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
    step = max(1, _VALUES_PER_CHUNK // max(width, 1))
    squares = np.empty(len(left), dtype=np.float32)
    for start in range(0, len(left), step):
        chunk = slice(start, start + step)
        differences = points[left[chunk]] - points[right[chunk]]
        with np.errstate(over="ignore"):
            squares[chunk] = (differences * differences).sum(axis=1)
    return np.sqrt(squares.clip(max=np.finfo(np.float32).max))


class Neighbourhoods(NamedTuple):
    """Anchors, each with other rows of its set, of which at least one is a match."""

    anchors: NDArray[np.float64]  # (A, d)
    others: NDArray[np.float64]  # (A, R, d)
    judgements: NDArray[np.int8]  # (A, R), with -1 for padding


def learn_metric(
    examples: Sequence[Example],
    get_table: Callable[[ReadSet], Table],
    *,
    may_be_cosine: bool,
    scale: NDArray[Any] | float,
    rng: np.random.Generator,
) -> Metric:
    """Weigh the columns, or choose the cosine where only directions matter.

    The tables are raw; the weights are for columns divided by ``scale``.
    """
    anchors, others, judgements = _draw_neighbourhoods(examples, get_table, rng)
    n_columns = anchors.shape[1]
    wide = n_columns >= _FEWEST_EMBEDDING_COLUMNS
    first_rows = anchors if len(anchors) else dense(get_table(examples[0].read)[:100])
    lengths = np.linalg.norm(first_rows, axis=1)
    if may_be_cosine and wide and np.allclose(lengths[lengths > 0], 1, atol=0.01):
        return COSINE
    listed = examples[0].target.listed_pairs() is not None
    if not len(anchors) or (
        listed and len(np.unique(anchors, axis=0)) < _FEWEST_ANCHORS
    ):
        return _prune(np.ones(n_columns))

    squares = ((others - anchors[:, None]) / scale) ** 2
    real = squares[judgements >= 0]
    for column, values in enumerate(real[:: 1 + len(real) // _PAIRS_TO_MEASURE].T):
        if values.any():  # a sentinel such as 9999 must not set a column's unit
            limit = _OUTLYING * np.quantile(values[values > 0], 0.8)
            squares[:, :, column].clip(max=limit, out=squares[:, :, column])
    spread = squares[judgements >= 0].mean(axis=0)
    spread[spread == 0] = np.inf  # a column that never varies inside a set
    squares = (squares / spread).astype(np.float32)
    weights = _weigh_columns(squares, judgements)
    shown = None
    if may_be_cosine and wide:
        products = np.einsum("ard,ad->ar", others, anchors)
        angles = -products / (np.linalg.norm(others, axis=2) + 1e-30)
        by_cosine, equally, by_weights = (
            _purity(costs, judgements)
            for costs in (angles, squares.sum(axis=2), squares @ weights**2)
        )
        by_weights -= _OVERFIT
        # The cosine changes with the origin, so it must be clearly better.
        if by_cosine > max(equally, by_weights) + _CLEARLY_BETTER:
            return COSINE
        if equally >= by_weights:
            weights, shown = np.ones(n_columns), COSINE.shown
    weights[np.isinf(spread)] = 0
    metric = _prune(weights)
    return Metric(
        (metric.weights / np.sqrt(spread)).astype(np.float32),
        metric.shown if shown is None else shown,
    )


def _draw_neighbourhoods(
    examples: Sequence[Example],
    get_table: Callable[[ReadSet], Table],
    rng: np.random.Generator,
) -> Neighbourhoods:
    n_columns = get_table(examples[0].read).shape[1]
    sizes = [len(e.read) for e in examples]
    n_others = min(_MOST_OTHERS, max(sizes) - 1)
    count = min(
        _MOST_ANCHORS, 2 * sum(sizes), 1 + _MOST_VALUES // (n_others * n_columns)
    )
    rows = np.zeros((count, 1 + n_others, n_columns))
    judgements = np.full((count, n_others), -1, dtype=np.int8)
    chosen = rng.integers(len(examples), size=count)
    for slots in group_rows(chosen):
        read, target = examples[chosen[slots[0]]]
        groups, table = target.groups() + 1, get_table(read)
        matched = np.flatnonzero((groups > 0) & (np.bincount(groups)[groups] > 1))
        labelled = target.labelled_rows()
        for slot in slots[: 2 * len(labelled) * len(examples)] if len(matched) else ():
            anchor = matched[rng.integers(len(matched), size=1)]
            judged = target.judge(anchor, labelled)
            others = rng.permutation(np.flatnonzero(judged >= 0))
            first = judged[others].argmax()  # a match, so that it is not cut off
            others = np.concatenate([others[first:], others[:first]])[:n_others]
            chosen_rows = np.concatenate([anchor, labelled[others]])
            rows[slot, : len(chosen_rows)] = dense(table[chosen_rows])
            judgements[slot, : len(others)] = judged[others]
    useful = (judgements == 0).any(axis=1)
    return Neighbourhoods(rows[useful, 0], rows[useful, 1:], judgements[useful])


def _weigh_columns(
    squares: NDArray[np.float32], judgements: NDArray[np.int8]
) -> NDArray[np.float64]:
    """Make a softly chosen nearest row a match: neighbourhood component analysis."""
    flat = squares.reshape(-1, squares.shape[2])

    def loss(logs: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = np.exp(logs)
        lengths = np.sqrt(flat @ (weights**2).astype(np.float32) + 1e-6)
        lengths = lengths.reshape(judgements.shape).astype(np.float64)
        chosen = softmax(np.where(judgements >= 0, -lengths, -np.inf), axis=1)
        # The floor keeps one far match from outweighing the other anchors.
        hit = chosen.sum(axis=1, where=judgements == 1, keepdims=True)
        gradient = chosen * ((judgements == 1) - hit) / (hit + 1e-2) / lengths
        slope = weights**2 * (gradient.ravel().astype(np.float32) @ flat) / len(hit)
        return (
            _SPARSITY * weights.sum() - np.log(hit + 1e-2).mean(),
            _SPARSITY * weights + slope,
        )

    start = np.zeros(flat.shape[1])
    bounds = [(-7, 7)] * len(start)
    return np.exp(
        minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 40}).x
    )


def _purity(costs: NDArray[Any], judgements: NDArray[np.int8]) -> float:
    """Return the share of matches among an anchor's m nearest, if it has m matches."""
    order = np.where(judgements >= 0, costs, np.inf).argsort(axis=1)
    matches = np.take_along_axis(judgements == 1, order, axis=1)
    n_matches = matches.sum(axis=1, keepdims=True)
    return float(
        np.mean(
            (matches & (np.arange(matches.shape[1]) < n_matches)).sum(1)
            / n_matches[:, 0]
        )
    )


def _prune(weights: NDArray[np.float64]) -> Metric:
    weights = weights / max(weights.max(), 1e-30)
    relevant = weights >= _LEAST_WEIGHT
    n_shown = np.clip(relevant.sum(), _FEWEST_SHOWN, _MOST_SHOWN)
    shown = np.sort(np.argsort(-weights, kind="stable")[:n_shown])
    return Metric((weights * relevant).astype(np.float32), shown)
