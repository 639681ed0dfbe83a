"""Learn from one large set, by drawing many small ones from its labelled rows."""

from math import prod

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler, normalize

from sksupclust._arrays import Indices, Mask, Table, group_rows, membership
from sksupclust._input.pair_lists import PairList
from sksupclust._input.read_set import Example
from sksupclust._input.sampling import draw_rows

_DRAWS_PER_ROW, _FEWEST_DRAWS, _MOST_DRAWS = 10, 30_000, 100_000
_SMALLEST_SET = 30
_LEAST_SHARE_IN_CLUSTERS = 0.25
_FEWEST_HELD_OUT_CLUSTERS, _FEWEST_HELD_OUT_ROWS = 5, 40
_MOST_LISTED, _FEWEST_LISTED_SETS = 20_000, 300
_PAIRS_PER_SET, _ROWS_PER_END = 8, 5


def sample_examples(
    example: Example, largest: int, validation_fraction: float, seed: int, is_new: Mask
) -> tuple[list[Example], list[Example], Mask]:
    """Draw sets of up to ``largest`` rows to train on, and others to hold out.

    Only rows that are ``is_new`` may be held out; their mask is returned last.
    """
    rng = np.random.default_rng(seed)
    clusters = group_rows(example.target.groups())
    sizes = np.array([len(rows) for rows in clusters])
    centres = _centres(example.read.table, np.concatenate(clusters), sizes)
    n_rows = sum(map(len, clusters))
    largest = min(largest, n_rows)
    smallest = min(_SMALLEST_SET, largest)
    n_draws = np.clip(_DRAWS_PER_ROW * n_rows, _FEWEST_DRAWS, _MOST_DRAWS)
    n_sets = int(n_draws / max(np.sqrt(smallest * largest), _SMALLEST_SET))
    held_out = np.zeros(len(example.target), dtype=bool)
    n_held_out = int(validation_fraction * len(clusters))
    if n_held_out >= _FEWEST_HELD_OUT_CLUSTERS:
        # Whole clusters, as new groups are; and neighbours, as crowded as the rest.
        order = _nearest_first(centres, rng)
        new = np.array([is_new[rows].all() for rows in clusters])
        for cluster in order[new[order]][:n_held_out]:
            held_out[clusters[cluster]] = True
    elif validation_fraction * n_rows >= _FEWEST_HELD_OUT_ROWS:
        held_out = is_new & (rng.random(len(held_out)) < validation_fraction)

    def draw(allowed: NDArray[np.bool_], count: int) -> list[Example]:
        parts = [rows[allowed[rows]] for rows in clusters]
        kept = np.flatnonzero([len(rows) for rows in parts])
        if sum(map(len, parts)) < 2:
            return []
        parts, places = [parts[c] for c in kept], centres[kept]
        sizes = np.array([len(rows) for rows in parts])
        wanted = _log_uniform(smallest, largest, rng, count)
        return [example.take(_draw(parts, sizes, places, n, rng)) for n in wanted]

    n_held_out = int(validation_fraction * n_sets)
    return draw(~held_out, n_sets), draw(held_out, n_held_out), held_out


def sample_around_pairs(
    example: Example,
    largest: float,
    validation_fraction: float,
    rng: np.random.Generator,
    is_new: Mask,
) -> tuple[list[Example], list[Example], Mask]:
    """Draw small sets of a few listed pairs, with their ends' neighbours as context.

    The result is as that of ``sample_examples``, but it is pairs that are held out.
    """
    read, target = example
    listed = rng.permutation(target.array)[:_MOST_LISTED]
    ends, index = np.unique(listed[:, :2], return_inverse=True)
    points = _centres(read.table, np.arange(len(read)), np.ones(len(read), np.intp))
    near = np.empty((len(ends), 0), dtype=np.intp)
    if points.shape[1]:
        search = NearestNeighbors(n_neighbors=_ROWS_PER_END).fit(points)
        near = search.kneighbors(points[ends], return_distance=False)
    context = near[index.reshape(-1, 2)]
    held = np.zeros(len(listed), dtype=bool)
    if (count := int(validation_fraction * len(listed))) >= _FEWEST_HELD_OUT_ROWS:
        held[np.flatnonzero(is_new[listed[:, :2]].all(axis=1))[:count]] = True

    def draw(allowed: Mask, n_sets: int) -> list[Example]:
        pairs, sets = np.flatnonzero(allowed), []
        left, right, same = listed[pairs].T
        judged = Example(read, PairList.of(left, right, same, len(read)))
        for _ in range(n_sets if len(pairs) else 0):
            some = rng.permutation(pairs)[:_PAIRS_PER_SET]
            rows = np.r_[listed[some, :2].ravel(), context[some].T.ravel()]
            first = np.sort(np.unique(rows, return_index=True)[1])
            sets.append(judged.take(rows[first][: int(min(largest, len(rows)))]))
        return sets

    n_sets = max(_FEWEST_LISTED_SETS, 2 * len(listed) // _PAIRS_PER_SET)
    only_held = np.isin(np.arange(len(read)), listed[held, :2])
    only_held[listed[~held, :2]] = False
    return draw(~held, n_sets), draw(held, int(validation_fraction * n_sets)), only_held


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
