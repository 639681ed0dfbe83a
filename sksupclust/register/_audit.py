"""Estimate precision and recall from a stratified random sample of pairs of rows.

The pairs inside entities fall into three strata by their entity's confidence. The
pairs across two entities fall into three by the likeliest match between the two.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust.register._file import Transaction
from sksupclust.register._json import dumps, loads
from sksupclust.register._scoring import Scored

_SHARES_INSIDE = 0.15, 0.5  # of the pairs, from the least sure, at which strata begin
#: The least probabilities of the strata across. Below them, pairs are so many and
#: matches so few that a sample says nothing.
_LEVELS_ACROSS = 0.02, 0.08, 0.3
_N_INSIDE = len(_SHARES_INSIDE) + 1
_N_STRATA = _N_INSIDE + len(_LEVELS_ACROSS)
_TURNS = 0, 5, 1, 4, 2, 3, 0, 1, 2  # of the strata; two thirds go to precision
_N_DRAWS = 20_000


def draw_audit(
    db: Transaction, scored: Scored, n: int, rng: np.random.Generator
) -> tuple[Indices, Indices, list[int]]:
    """Return ``n`` pairs of rows in random order, their strata, and each one's size."""
    entity = np.unique(scored.rows.entities, return_inverse=True)[1]
    sizes, members = np.bincount(entity), entity.argsort(kind="stable")
    one, other, stratum = _list_blocks(scored, entity, sizes)
    counts = np.where(
        one == other, sizes[one] * (sizes[one] - 1) // 2, sizes[one] * sizes[other]
    )
    totals = np.bincount(stratum, counts, _N_STRATA).astype(np.int64)
    starts, found = sizes.cumsum() - sizes, []
    for number, share in enumerate(_share_out(n, totals)):
        own = np.flatnonzero(stratum == number)
        drawn, ends = (
            rng.choice(totals[number], share, replace=False),
            counts[own].cumsum(),
        )
        at = ends.searchsorted(drawn, side="right")
        a, b, rank = one[own[at]], other[own[at]], drawn - (ends - counts[own])[at]
        high = ((1 + np.sqrt(1 + 8 * rank)) // 2).astype(np.intp)
        inside = rank - high * (high - 1) // 2, high
        i, j = np.where(a == b, inside, np.divmod(rank, sizes[b]))
        found.append(
            np.c_[members[starts[a] + i], members[starts[b] + j], 0 * i + number]
        )
    sample = rng.permutation(np.concatenate(found))
    return np.sort(sample[:, :2], axis=1), sample[:, 2], totals.tolist()


def store_audit(
    db: Transaction, change: int, ids: Indices, strata: Indices, sizes: list[int]
) -> None:
    """Keep a sample of the state after a change. Samples of one state add up."""
    if not db.run("SELECT 1 FROM audits WHERE id = ?", change):
        db.run("INSERT INTO audits VALUES (?, ?)", change, dumps(sizes))
    db.run_each(
        "INSERT INTO asked VALUES (?, ?, ?, ?, NULL)",
        *ids.T,
        [change] * len(ids),
        strata,
    )


def measure_quality(db: Transaction) -> pd.DataFrame:
    """Return the estimates of the latest audit that has answers."""
    (audit,) = db.column("SELECT max(audit) FROM asked WHERE same IS NOT NULL")
    if audit is None:
        raise ValueError(
            "No audit has been answered. Draw one with review(200, audit=True), fill "
            "in its column 'same', and pass it to teach."
        )
    if db.run("SELECT 1 FROM changes WHERE id > ? AND action != 'audit'", audit):
        warnings.warn(
            "The register has changed since its last audit was drawn, and these "
            "figures are of that time. Draw a new audit to measure it as it is.",
            stacklevel=3,
        )
    (text,) = db.column("SELECT sizes FROM audits WHERE id = ?", audit)
    answers = db.run(
        "SELECT DISTINCT stratum, same, one, other FROM asked "
        "WHERE audit = ? AND same IS NOT NULL",
        audit,
    )
    return estimate_quality(np.array(loads(text)), *np.array(answers).T[:2])


def estimate_quality(sizes: Indices, strata: Indices, same: Indices) -> pd.DataFrame:
    """Weigh each stratum's share of matches by its size.

    Each end of the interval is a quantile of the posterior, under a prior that adds
    half an answer against that end to every stratum.
    """
    asked, matches = (np.bincount(strata, w, _N_STRATA) for w in (None, same))
    rng = np.random.RandomState(0)  # whose draws no release of NumPy changes
    is_inside = np.arange(_N_STRATA) < _N_INSIDE

    def draw(more_matches: Mask) -> Floats:
        prior = np.where(more_matches, 0.5, 1e-3), np.where(more_matches, 1e-3, 0.5)
        counts = matches + prior[0], asked - matches + prior[1]
        shares = rng.beta(*counts, (_N_DRAWS, _N_STRATA))
        return score(matches + rng.binomial(sizes - asked, shares))

    def score(totals: Any) -> Floats:
        found = totals[:, is_inside].sum(axis=1)
        wholes = np.array([0 * found + sizes[is_inside].sum(), totals.sum(axis=1)])
        return np.where(wholes > 0, found / wholes.clip(min=1e-9), 1)  # none is wrong

    shares = np.where(asked > 0, matches / asked.clip(min=1), 0.5)
    estimate = score((sizes * shares)[None])[:, 0]
    low = np.minimum(np.quantile(draw(~is_inside), 0.025, axis=1), estimate)
    high = np.maximum(np.quantile(draw(is_inside), 0.975, axis=1), estimate)
    columns = {"estimate": estimate, "low": low, "high": high}
    return pd.DataFrame(columns, index=["precision", "recall"])


def _list_blocks(scored: Scored, entity: Indices, sizes: Indices) -> Indices:
    """List each entity with itself, and with those it may match; and their strata."""
    sureness = np.bincount(entity, scored.rows.confidences) / sizes
    inside = sureness.argsort(kind="stable")
    before = np.append(0, (sizes * (sizes - 1))[inside].cumsum())
    of_inside = np.searchsorted(np.multiply(_SHARES_INSIDE, before[-1]), before[:-1])
    levels = logit(_LEVELS_ACROSS).searchsorted(scored.log_odds) - 1
    # Copies have no pair of their own, but a rule or a doubt may have parted them.
    element = scored.read.elements_of()
    copies = np.flatnonzero(element >= 0)
    left, right = scored.ends
    left, right = np.r_[left, copies], np.r_[right, scored.read.rows[element[copies]]]
    levels = np.r_[levels, np.full(len(copies), len(_LEVELS_ACROSS) - 1)]
    kept = np.flatnonzero((levels >= 0) & (entity[left] != entity[right]))
    kept = kept[np.argsort(-levels[kept], kind="stable")]
    ends = np.sort(entity[np.c_[left[kept], right[kept]]], axis=1)
    first = np.unique(ends @ [len(sizes), 1], return_index=True)[1]
    across = *ends[first].T, _N_INSIDE + levels[kept[first]]
    return np.hstack([[inside, inside, of_inside], across])


def _share_out(n: int, totals: Indices) -> Indices:
    """Give the strata their turns until ``n`` pairs are taken, or all."""
    shares = np.zeros(_N_STRATA, dtype=np.intp)
    while shares.sum() < min(n, totals.sum()):
        for stratum in _TURNS:
            shares[stratum] += shares[stratum] < totals[stratum] and shares.sum() < n
    return shares
