"""Choose the pairs that are most worth asking about."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.preprocessing import StandardScaler, normalize

from sksupclust._arrays import Floats, Indices
from sksupclust._input.read_set import ReadSet
from sksupclust._matching.candidates import find_candidates
from sksupclust._matching.compare import compare, name_comparisons
from sksupclust._matching.describer import THOROUGH
from sksupclust._matching.metric import distances
from sksupclust._matching.neighbours import neighbour_pairs
from sksupclust._matching.pair_functions import call_candidates

_NEIGHBOURS = 12
_SIMILARITIES = {"trigrams", "cosine", "words, cosine", "values between", "rare match"}
_NUMBER_DISCOUNT = 10  # of exact and numeric agreement, beside that of text
_FIRST_RANK_SHARE = 0.01  # of the pool: the very top holds only obvious matches
_SHORTLISTED_PER_QUESTION = 10


class Pool(NamedTuple):
    """The pairs of rows that may be asked about, the most similar first."""

    left: Indices
    right: Indices


def make_pool(read: ReadSet, candidates: Callable[..., Any] | None) -> Pool:
    """Rank a set's candidates with no labels."""
    if not read.is_table:
        table = read.numbers.reshape(len(read), -1).astype(np.float64)
        scale = normalize if sparse.issparse(table) else StandardScaler().fit_transform
        points = scale(table)
        if candidates is None:
            left, right = neighbour_pairs(points, _NEIGHBOURS)
        else:
            left, right = call_candidates(candidates, read)
        ranks = distances(points, left, right)
    else:
        given = None if candidates is None else call_candidates(candidates, read)
        has_text = any(field.tokens for field in read.records.fields.values())
        left, right, *_ = find_candidates(
            read, THOROUGH._replace(by_numbers=not has_text), given
        )
        ranks = _rank_records(read, left, right)
    order = ranks.argsort(kind="stable")
    one, other = (read.rows[end[order]].astype(np.intp) for end in (left, right))
    return Pool(np.minimum(one, other), np.maximum(one, other))


def _rank_records(read: ReadSet, left: Indices, right: Indices) -> Floats:
    """Give each pair the better of its ranks under two kinds of similarity."""
    names = [
        name for name in name_comparisons(read.records) if name[1] in _SIMILARITIES
    ]
    by_column, whole = [], np.zeros(len(left))
    for values, (columns, what) in zip(
        compare(read, names, left, right).T, names, strict=True
    ):
        if what in ("trigrams", "cosine") and columns:
            by_column.append(values)
        elif what in ("trigrams", "words, cosine") and not columns:
            whole += np.nan_to_num(values) / 2
        elif what == "values between":
            whole -= (
                np.nan_to_num(values / np.log(len(read) + 1), nan=1) / _NUMBER_DISCOUNT
            )
        elif what == "rare match":
            whole += np.nan_to_num(values / np.log(len(read) + 1)) / _NUMBER_DISCOUNT
    filled = np.ma.masked_invalid(np.array(by_column or [whole], dtype=np.float32))
    mean = filled.mean(axis=0).filled(0)
    # Among rows that are all alike, such as a family of products, the best stands out.
    total, best = whole + mean, np.full(len(read), -np.inf)
    for end in (left, right):
        np.maximum.at(best, end, total)
    relative = 1.5 * total - np.maximum(best[left], best[right])
    return np.minimum(rankdata(-mean, "ordinal"), rankdata(-relative, "ordinal"))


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
