"""Learn from one large set, by drawing many small ones from its labelled rows."""

from collections.abc import Sequence
from math import prod

import numpy as np
from scipy import sparse
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler, normalize

from sksupclust._arrays import Indices, Mask, Table, group_rows, membership
from sksupclust._input.read_set import Example

_DRAWS_PER_ROW, _FEWEST_DRAWS, _MOST_DRAWS = 10, 30_000, 100_000
_SMALLEST_SET = 30
_LEAST_SHARE_IN_CLUSTERS = 0.25
_FEWEST_LISTED_SETS = 300
_PAIRS_PER_SET, _ROWS_PER_END = 8, 5


class ClusterSampler:
    """Draws sets of up to ``largest`` rows from the clusters of one large set."""

    def __init__(self, example: Example, largest: int, seed: int) -> None:
        self.example, self.rng = example, np.random.default_rng(seed)
        self.clusters = group_rows(example.target.groups())
        sizes = np.array([len(rows) for rows in self.clusters])
        self.centres = _centres(
            example.read.table, np.concatenate(self.clusters), sizes
        )
        self.largest = min(largest, sizes.sum())
        self.smallest = min(_SMALLEST_SET, self.largest)
        n_draws = np.clip(_DRAWS_PER_ROW * sizes.sum(), _FEWEST_DRAWS, _MOST_DRAWS)
        usual = max(np.sqrt(self.smallest * self.largest), _SMALLEST_SET)
        self.n_sets = int(n_draws / usual)

    def nearest_first(self) -> list[Indices]:
        """Return the rows of each cluster, by its distance from a random one."""
        return [self.clusters[at] for at in _nearest_first(self.centres, self.rng)]

    def draw(self, allowed: Mask, share: float) -> list[Example]:
        """Draw this share of the usual number of sets, from the ``allowed`` rows."""
        parts = [rows[allowed[rows]] for rows in self.clusters]
        kept = np.flatnonzero([len(rows) for rows in parts])
        if sum(map(len, parts)) < 2:
            return []
        parts, places, rng = [parts[c] for c in kept], self.centres[kept], self.rng
        sizes = np.array([len(rows) for rows in parts])
        wanted = _log_uniform(
            self.smallest, self.largest, rng, int(share * self.n_sets)
        )
        return [self.example.take(_draw(parts, sizes, places, n, rng)) for n in wanted]


def draw_around_pairs(
    example: Example, largest: float, share: float, rng: np.random.Generator
) -> list[Example]:
    """Draw small sets of a few listed pairs, with their ends' neighbours as context."""
    read, pairs = example.read, example.target.array[:, :2]
    ends, index = np.unique(pairs, return_inverse=True)
    points = _centres(read.table, np.arange(len(read)), np.ones(len(read), np.intp))
    near = np.empty((len(ends), 0), dtype=np.intp)
    if points.shape[1]:
        search = NearestNeighbors(n_neighbors=_ROWS_PER_END).fit(points)
        near = search.kneighbors(points[ends], return_distance=False)
    context, sets = near[index.reshape(-1, 2)], []
    for _ in range(
        max(int(share * _FEWEST_LISTED_SETS), 2 * len(pairs) // _PAIRS_PER_SET)
    ):
        some = rng.permutation(len(pairs))[:_PAIRS_PER_SET]
        rows = np.r_[pairs[some].ravel(), context[some].T.ravel()]
        first = np.sort(np.unique(rows, return_index=True)[1])
        sets.append(example.take(rows[first][: int(min(largest, len(rows)))]))
    return sets


def draw_rows(
    clusters: Sequence[Indices], size: int, rng: np.random.Generator
) -> Indices:
    """Draw ``size`` rows, or all there are, with at least one from each cluster."""
    firsts = np.array([rng.integers(len(rows)) for rows in clusters])
    firsts[1:] += np.cumsum([len(rows) for rows in clusters[:-1]], dtype=np.intp)
    pool = np.concatenate(clusters)
    others = np.delete(pool, firsts)
    extra = rng.choice(others, min(size - len(firsts), len(others)), replace=False)
    return rng.permutation(np.concatenate([pool[firsts], extra]))


def _draw(
    clusters: list[Indices],
    sizes: Indices,
    centres: Table,
    size: int,
    rng: np.random.Generator,
) -> Indices:
    # Random clusters are easily told apart, so half of the sets take neighbours.
    near = rng.random() < 0.5
    order = _nearest_first(centres, rng) if near else rng.permutation(len(clusters))
    size = min(size, max(2, int(sizes.sum() * rng.uniform(0.6, 1))))
    shared = sizes[order] > 1
    if 0 < sizes[order[shared]].sum() < _LEAST_SHARE_IN_CLUSTERS * sizes.sum():
        # Rows that are alone would crowd out the clusters, so some of those go first.
        first = shared & (
            (sizes[order] * shared).cumsum() - sizes[order]
            < _LEAST_SHARE_IN_CLUSTERS * size
        )
        order = np.r_[order[first], order[~first]]
    enough = 1 + sizes[order].cumsum().searchsorted(size)
    count = min(max(enough, *_log_uniform(2, max(2, size // 4), rng, 1)), size)
    return draw_rows([clusters[c] for c in order[:count]], size, rng)


def _log_uniform(low: int, high: int, rng: np.random.Generator, count: int) -> Indices:
    return np.exp(rng.uniform(np.log(low), np.log(high), count)).round().astype(np.intp)


def _nearest_first(centres: Table, rng: np.random.Generator) -> Indices:
    """Order the clusters by their distance from a random one."""
    count = centres.shape[0]
    if not centres.shape[1]:
        return rng.permutation(count)
    return euclidean_distances(centres[[rng.integers(count)]], centres)[0].argsort()


def _centres(table: Table, order: Indices, sizes: Indices) -> Table:
    """Return the scaled means of runs of rows, which have these sizes."""
    members = membership(np.arange(len(sizes)).repeat(sizes)).T
    rows = table[order].reshape(sizes.sum(), prod(table.shape[1:])).astype(np.float64)
    if sparse.issparse(rows):
        return normalize(members @ rows)
    rows = np.where(np.isnan(rows), np.nan_to_num(np.fmin.reduce(rows)), rows)
    centres = members @ (rows - rows[0]) / sizes[:, None]
    return StandardScaler().fit_transform(centres) if centres.size else centres
