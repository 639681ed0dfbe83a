"""Choose the pairs that are most worth asking about."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler, normalize

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._pairs.metric import distances
from sksupclust._pairs.neighbours import neighbour_pairs
from sksupclust._pairs.pair_functions import call_candidates
from sksupclust._records.candidates import Search, find_candidates
from sksupclust._records.doubts import Doubts
from sksupclust._records.fit_model import fit_record_model

_NEIGHBOURS = 12
_FIRST_RANK_SHARE = 0.01  # of the pool: the very top holds only obvious matches
_SHORTLISTED_PER_QUESTION = 10


class Pool(NamedTuple):
    """The pairs of rows that may be asked about, the most similar first."""

    left: Indices
    right: Indices

    @property
    def ends(self) -> tuple[Indices, Indices]:
        return self.left, self.right


def make_pool(read: ReadSet, candidates: Callable[..., Any] | None) -> Pool:
    """Rank a set's candidates with no labels: a table's by the pretrained model."""
    given = None if candidates is None else call_candidates(candidates, read)
    if read.is_table:
        record_model = fit_record_model(
            [Example.unlabelled(read)], 0, Search(), lambda _: given
        )
        pairs = find_candidates(read, record_model.search, given)
        model, graph = record_model.for_table(read, pairs)
        order = np.argsort(-model.conclude(graph).log_odds, kind="stable")
        return _list_rows(read, pairs.left[order], pairs.right[order])
    table = read.numbers.reshape(len(read), -1).astype(np.float64)
    scale = normalize if sparse.issparse(table) else StandardScaler().fit_transform
    points = scale(table)
    left, right = neighbour_pairs(points, _NEIGHBOURS) if given is None else given
    order = distances(points, left, right).argsort(kind="stable")
    return _list_rows(read, left[order], right[order])


def _list_rows(read: ReadSet, left: Indices, right: Indices) -> Pool:
    one, other = (read.rows[end].astype(np.intp) for end in (left, right))
    return Pool(np.minimum(one, other), np.maximum(one, other))


def choose_questions(
    doubts: Doubts,
    read: ReadSet,
    find_open: Callable[[Indices, Indices], Mask],
    groups: Indices,
    n: int,
) -> Indices:
    """Return the ``n`` open pairs of rows whose answers would teach the most.

    While that is possible, no two pairs touch one of the rows' ``groups``.
    """
    left, right = _list_rows(read, doubts.left, doubts.right)
    is_alike = np.ones(len(left), dtype=bool)  # which nobody could tell apart
    for name in read.records.varied:
        codes = read.records.fields[name].values.codes
        is_alike &= codes[left] == codes[right]
    order = doubts.order_questions(find_open(left, right) & ~is_alike, n)
    chosen = order[take_varied(groups[left[order]], groups[right[order]], n)]
    return np.c_[left[chosen], right[chosen]]


def spread_over_ranks(
    n_open: int, n: int, *, needs_match: bool, rng: np.random.Generator
) -> Indices:
    """Order the open pairs so that the first ``n`` span all degrees of similarity."""
    first = 1 if needs_match else max(_FIRST_RANK_SHARE * n_open, 1)
    steps = (rng.permutation(n) + rng.random(n)) / n
    ranks = (first * (n_open / first) ** steps).astype(np.intp) - 1
    ranks = ranks[np.sort(np.unique(ranks, return_index=True)[1])]
    return np.r_[ranks, np.delete(np.arange(n_open), ranks)]


def nearest_the_boundary(
    probabilities: Floats, n: int, rng: np.random.Generator
) -> Indices:
    """Order pairs by their doubt. The top is shuffled, or it would be all alike."""
    doubt = abs(probabilities - 0.5)  # NaN, for unscored, sorts last
    order = doubt.argsort(kind="stable")
    rng.shuffle(order[: min(_SHORTLISTED_PER_QUESTION * n, len(order) // 10)])
    return order


def take_varied(one: Indices, other: Indices, n: int) -> list[int]:
    """Pick the first ``n`` pairs of groups, with no group twice while that is possible.

    No answer in such a round implies another.
    """
    chosen: dict[tuple[int, int], int] = {}
    used: set[int] = set()
    most = _SHORTLISTED_PER_QUESTION * 100 * n
    pairs = np.sort(np.c_[one[:most], other[:most]], axis=1).tolist()
    for may_repeat in (False, True):
        for at, (a, b) in enumerate(pairs):
            if len(chosen) == n:
                break
            if may_repeat or not used & {a, b}:
                chosen.setdefault((a, b), at)
                used |= {a, b}
    return list(chosen.values())
