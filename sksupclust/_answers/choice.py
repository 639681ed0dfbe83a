"""Choose the pairs that are most worth asking about."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit
from sklearn.preprocessing import StandardScaler, normalize

from sksupclust._arrays import Floats, Indices
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._pairs.metric import distances
from sksupclust._pairs.neighbours import neighbour_pairs
from sksupclust._pairs.pair_functions import call_candidates
from sksupclust._records.candidates import Search, find_candidates
from sksupclust._records.correction import SPREAD, scale_to_prior
from sksupclust._records.fit_model import fit_record_model
from sksupclust._records.networks import Inputs
from sksupclust._records.table_summary import draw_by_priority

_NEIGHBOURS = 12
_FIRST_RANK_SHARE = 0.01  # of the pool: the very top holds only obvious matches
_SHORTLISTED_PER_QUESTION = 10
_TEMPERATURE = 1.5  # since a model with few answers is too sure
_LEAST_DOUBT = 0.04  # of any match, since a whole kind of them may be wrong
_PAIRS_TO_WEIGH, _MOST_PLANNED = 1000, 100
_INFORMATION = 0.2  # of one answer; p(1 - p) is at most 0.25


class Pool(NamedTuple):
    """The pairs of rows that may be asked about, the most similar first."""

    left: Indices
    right: Indices
    #: For a table, gives the comparisons of some of them.
    compare: Callable[[Indices], Inputs] | None = None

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
        log_odds = record_model.score_training_set(read, pairs).log_odds
        order = np.argsort(-log_odds, kind="stable")
        evidence = record_model.compare(read, pairs)
        pool = _list_rows(read, pairs.left[order], pairs.right[order])
        return pool._replace(
            compare=lambda pair_index: evidence.take(order[pair_index])
        )
    table = read.numbers.reshape(len(read), -1).astype(np.float64)
    scale = normalize if sparse.issparse(table) else StandardScaler().fit_transform
    points = scale(table)
    left, right = neighbour_pairs(points, _NEIGHBOURS) if given is None else given
    order = distances(points, left, right).argsort(kind="stable")
    return _list_rows(read, left[order], right[order])


def _list_rows(read: ReadSet, left: Indices, right: Indices) -> Pool:
    one, other = (read.rows[end].astype(np.intp) for end in (left, right))
    return Pool(np.minimum(one, other), np.maximum(one, other))


def most_telling(
    pool: Pool,
    probabilities: Floats,
    open_: Indices,
    answered: Indices,
    n: int,
    rng: np.random.Generator,
) -> Indices:
    """Order the open pairs so that the first ``n`` settle the most doubtful ones.

    Each in turn most lowers the variance that a linear correction leaves on those. So
    it is typical of many doubtful pairs, and unlike those that have an answer.
    """
    assert pool.compare is not None
    log_odds = (
        logit(np.nan_to_num(probabilities[open_]).clip(1e-6, 1 - 1e-6)) / _TEMPERATURE
    )
    doubt = (expit(log_odds) * (expit(-log_odds) + _LEAST_DOUBT)).astype(np.float32)
    drawn, shares = draw_by_priority(
        doubt, _PAIRS_TO_WEIGH, rng.random(len(doubt), np.float32)
    )
    doubt, weights = doubt[drawn], doubt[drawn] * shares
    inputs = pool.compare(np.r_[open_[drawn], answered[-_PAIRS_TO_WEIGH:]])
    features = scale_to_prior(
        inputs, np.average(inputs[: len(drawn)], 0, weights), SPREAD
    )
    new, old = np.split(features, [len(drawn)])
    precision = np.eye(features.shape[1]) + _INFORMATION * old.T @ old
    covariance, chosen = new @ np.linalg.solve(precision, new.T), []
    ends = np.c_[pool.left[open_[drawn]], pool.right[open_[drawn]]]
    for _ in range(min(n, _MOST_PLANNED)):
        variances = covariance.diagonal()
        gains = doubt * (weights @ covariance**2) / (1 + doubt * variances)
        chosen.append(drawn[best := gains.argmax()])
        update = covariance[best] / np.sqrt(1 / _INFORMATION + variances[best])
        covariance = covariance - np.outer(update, update)
        doubt[np.isin(ends, ends[best]).any(axis=1)] = 0
    first = np.array(list(dict.fromkeys(chosen)), dtype=np.intp)
    rest = abs(log_odds).argsort()
    return np.r_[first, rest[~np.isin(rest, first)]]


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
