"""Estimate a register's quality from a random sample of pairs of rows and of entities.

The pairs inside entities fall into three strata by their entity's confidence. The
pairs across two entities fall into three by the likeliest match between the two. Rows
that are equal in all compared columns count as the same, and are not asked about.
"""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet
from scipy.special import logit
from scipy.stats import beta

from sksupclust._arrays import Floats, Indices, Mask, rank_rows
from sksupclust._columns.records import Records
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
_SHARE_FOR_ENTITIES, _MOST_LINKS = 0.45, 4  # of the questions; and for one entity
_FEWEST_ANSWERS = 10  # pairs or entities, for an estimate to say anything


class Audit(NamedTuple):
    """Pairs of rows to ask about. One pair may stand twice, for two purposes."""

    pairs: Indices
    #: The stratum of each; or for a link inside a sampled entity, minus its id.
    strata: Indices
    #: The pairs in each stratum; then the pairs of equal rows inside entities, and the
    #: merged entities whose rows differ, and those whose rows are equal.
    sizes: list[int]

    @property
    def questions(self) -> Indices:
        return self.pairs[np.sort(np.unique(self.pairs, True, axis=0)[1])]


def draw_audit(scored: Scored, n: int, rng: np.random.Generator) -> Audit:
    """Draw ``n`` questions in random order, with those on one entity together."""
    entities = scored.rows.entities
    first, kind = rank_rows([entities, *_list_codes(scored.read.records)])
    blocks = _list_blocks(scored, first, kind)
    counts = blocks[1] * blocks[3]
    totals = np.bincount(blocks[4], counts, _N_STRATA).astype(np.int64)
    ids, n_kinds = np.unique(entities[first], return_counts=True)
    copies = np.bincount(kind)
    n_copied = (np.bincount(entities)[ids[n_kinds == 1]] > 1).sum()
    sizes = [*totals, (copies * (copies - 1) // 2).sum(), (n_kinds > 1).sum(), n_copied]

    units, n_links = [], 0
    for links in _link_entities(scored, first, kind, rng.permutation(ids[n_kinds > 1])):
        if n_links >= _SHARE_FOR_ENTITIES * n or n_links + len(links) > n:
            break
        units.append(links)
        n_links += len(links)
    members, strata = kind.argsort(kind="stable"), []
    for number, total in enumerate(totals):
        own = np.flatnonzero(blocks[4] == number)
        drawn, ends = rng.choice(total, min(n, total), False), counts[own].cumsum()
        at = ends.searchsorted(drawn, side="right")
        start, _, other, width, stratum = blocks[:, own[at]]
        i, j = np.divmod(drawn - (ends - counts[own])[at], width)
        pairs = np.sort(members[np.c_[start + i, other + j]], axis=1)
        strata.append(iter(np.c_[pairs, stratum].tolist()))
    asked = {(i, j) for links in units for i, j, _ in links}
    for turn in _TURNS * min(n, totals.max()):
        if len(asked) < n and (line := next(strata[turn], None)):
            units.append([line])
            asked.add((line[0], line[1]))
    lines = [line for at in rng.permutation(len(units)) for line in units[at]]
    sample = np.array(lines, np.intp).reshape(-1, 3)
    return Audit(sample[:, :2], sample[:, 2], list(map(int, sizes)))


def store_audit(db: Transaction, change: int, ids: Indices, audit: Audit) -> None:
    """Keep a sample of the state after a change. Samples of one state add up."""
    (stored,) = db.column("SELECT sizes FROM audits WHERE id = ?", change) or [None]
    if stored is not None and len(loads(stored)) != len(audit.sizes):
        db.run("DELETE FROM asked WHERE audit = ?", change)  # of other strata
        stored = None
    if stored is None:
        db.run("REPLACE INTO audits VALUES (?, ?)", change, dumps(audit.sizes))
    db.run_each(
        "INSERT INTO asked VALUES (?, ?, ?, ?, NULL)",
        *ids[audit.pairs].T,
        [change] * len(audit.pairs),
        audit.strata,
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
    # An audit of release 0.3 has only the strata.
    sizes, (n_equal, *of_entities) = np.split([*loads(text), 0, 0, 0], [_N_STRATA])
    lines = db.run(
        "SELECT stratum, ifnull(max(same), -1) FROM asked WHERE audit = ? "
        "GROUP BY stratum, one, other",
        audit,
    )
    strata, same = np.array(lines).T
    is_answered = (strata >= 0) & (same >= 0)
    quality = estimate_quality(sizes, strata[is_answered], same[is_answered], n_equal)
    # An entity is right if each of its links is, and counts once all have an answer.
    lowest = pd.Series(same).groupby(strata).min().loc[:-1]
    are_right, (n_differing, n_copied) = lowest[lowest >= 0], of_entities[:2]
    differing = _estimate_share(are_right.sum(), len(are_right), n_differing)
    if n_differing + n_copied:
        totals = np.nan_to_num(differing) * n_differing + n_copied
        quality.loc["entities"] = totals / (n_differing + n_copied)
    else:
        quality.loc["entities"] = np.nan
    quality.loc["entities with differences"] = differing
    few = {
        "precision and recall": is_answered.sum() < min(_FEWEST_ANSWERS, sizes.sum()),
        "entities": len(are_right) < min(_FEWEST_ANSWERS, n_differing),
    }
    if vague := [what for what in few if few[what]]:
        warnings.warn(
            f"There are too few answers to tell the quality of {' or '.join(vague)}: "
            f"{is_answered.sum()} pairs and {len(are_right)} whole entities. Answer "
            "more of the audit, or draw a larger one.",
            stacklevel=3,
        )
    return quality


def _estimate_share(n_right: int, n_judged: int, total: int) -> Floats:
    """Return the share that is right, and Clopper and Pearson's interval."""
    if not total:
        return np.full(3, np.nan)
    n_wrong, n_open = n_judged - n_right, total - n_judged
    shares = [
        n_right / n_judged if n_judged else 0.5,
        beta.ppf(0.025, n_right, n_wrong + 1) if n_right else 0,
        beta.ppf(0.975, n_right + 1, n_wrong) if n_wrong else 1,
    ]
    least, most = n_right / total, (n_right + n_open) / total
    return np.clip(shares, least, most)


def estimate_quality(
    sizes: Indices, strata: Indices, same: Indices, n_equal: int = 0
) -> pd.DataFrame:
    """Weigh each stratum's share of matches by its size, beside pairs of equal rows.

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
        found = totals[:, is_inside].sum(axis=1) + n_equal
        wholes = np.array([0 * found + sizes[is_inside].sum(), totals.sum(axis=1)])
        wholes = wholes + n_equal
        return np.where(wholes > 0, found / wholes.clip(min=1e-9), 1)  # none is wrong

    shares = np.where(asked > 0, matches / asked.clip(min=1), 0.5)
    estimate = score((sizes * shares)[None])[:, 0]
    low = np.minimum(np.quantile(draw(~is_inside), 0.025, axis=1), estimate)
    high = np.maximum(np.quantile(draw(is_inside), 0.975, axis=1), estimate)
    columns = {"estimate": estimate, "low": low, "high": high}
    return pd.DataFrame(columns, index=["precision", "recall"])


def _list_blocks(scored: Scored, first: Indices, kind: Indices) -> Indices:
    """List runs of rows that are to be paired, where rows are sorted by their kind.

    Each block has the start and the length of two runs, and its stratum. A kind of row
    meets the earlier kinds of its entity, and an entity meets those that it may match.
    """
    entity = np.unique(scored.rows.entities, return_inverse=True)[1]
    sizes, copies = np.bincount(entity), np.bincount(kind)
    starts, kind_starts = sizes.cumsum() - sizes, copies.cumsum() - copies
    n_earlier = kind_starts - starts[entity[first]]
    sureness = np.bincount(entity, scored.rows.confidences) / sizes
    order = sureness[entity[first]].argsort(kind="stable")
    before = np.append(0, (copies * n_earlier)[order].cumsum())
    strata = np.searchsorted(np.multiply(_SHARES_INSIDE, before[-1]), before[:-1])
    inside = np.array([kind_starts, copies, starts[entity[first]], n_earlier])[:, order]

    levels = logit(_LEVELS_ACROSS).searchsorted(scored.log_odds)
    left, right = scored.ends
    records = scored.read.records
    differ = np.any([c[left] != c[right] for c in _list_codes(records)], axis=0)
    kept = np.flatnonzero((levels > 0) & (entity[left] != entity[right]) & differ)
    kept = kept[np.argsort(-levels[kept], kind="stable")]
    ends = np.sort(entity[np.c_[left[kept], right[kept]]], axis=1)
    best = np.unique(ends @ [len(sizes), 1], return_index=True)[1]
    (one, other), of_across = ends[best].T, _N_INSIDE + levels[kept[best]] - 1
    across = starts[one], sizes[one], starts[other], sizes[other], of_across
    return np.hstack([[*inside, strata], across])


def _link_entities(
    scored: Scored, first: Indices, kind: Indices, ids: Indices
) -> Iterator[list[list[int]]]:
    """Yield the weakest links of the likeliest tree over each entity's kinds of row."""
    entities, (left, right) = scored.rows.entities, scored.ends
    inside = np.flatnonzero(entities[left] == entities[right])
    inside = inside[np.lexsort((-scored.log_odds[inside], entities[left[inside]]))]
    of_pairs, of_kinds = entities[left[inside]], entities[first]
    for entity in ids.tolist():
        rows = first[slice(*of_kinds.searchsorted([entity, entity + 1]))].tolist()
        own = inside[slice(*of_pairs.searchsorted([entity, entity + 1]))]
        scored_pairs = first[kind[np.c_[left[own], right[own]]]].tolist()
        joined = DisjointSet(rows)  # by a rule or an answer, where no pair is scored
        pairs = (*scored_pairs, *((rows[0], row) for row in rows))
        tree = [[*sorted(pair), -entity] for pair in pairs if joined.merge(*pair)]
        yield tree[-_MOST_LINKS:]


def _list_codes(records: Records) -> list[Indices]:
    return [records.fields[name].values.codes + 1 for name in records.varied]
