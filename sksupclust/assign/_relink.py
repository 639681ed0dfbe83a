"""Average linkage that skips forbidden merges, and splitting clusters by it."""

import numpy as np
from scipy import sparse

from sksupclust._arrays import Indices, group_rows, renumber
from sksupclust.assign._conflicts import Conflicts, Merger
from sksupclust.assign._rules import Rules
from sksupclust.assign._scores import Tie, Ties

# Links are made in these bands, so that a few rounds come close to exact linkage.
_LEVELS = (0.99, 0.97, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2)
_FORBIDDEN = -1e12  # as a summed score, which no other term can make up for
_OPEN_CLUSTERS = 20  # that a further copy of a row is tried against


def split_broken_clusters(
    ids: Indices,
    rules: Rules,
    conflicts: Conflicts,
    tie: Tie,
    first_copy: Indices,
    threshold: float,
) -> Indices:
    """Run average linkage inside each broken cluster, skipping forbidden merges."""
    broken = rules.find_broken(ids)[ids]
    if not broken.any():
        return ids
    pieces = renumber(np.where(broken, len(ids) + conflicts.group, ids))
    pieces = _join_copies(pieces, Merger(conflicts, pieces, rules), ids, first_copy)
    origin = np.empty(pieces.max() + 1, dtype=np.intp)
    origin[pieces] = ids
    ties = tie(pieces)
    ties = ties.where(origin[ties.cluster] == ids[ties.element])
    merger = Merger(conflicts, pieces, rules)
    link_pieces(pieces, ties, merger, threshold)
    return renumber(merger.apply(pieces))


def link_pieces(
    pieces: Indices, ties: Ties, merger: Merger, threshold: float = -1, fewest: int = 1
) -> None:
    """Merge tied pieces while their mean is above ``threshold``, down to ``fewest``."""
    # The imaginary part counts the terms of each sum.
    totals = _sum_pairs(ties.strength + 1j, pieces[ties.element], ties.cluster)
    for level in [*(level for level in _LEVELS if level > threshold), threshold]:
        while _merge_above(level, totals, merger, fewest):
            roots, at = np.unique(totals.coords, return_inverse=True)
            totals = _sum_pairs(totals.data, *merger.roots(roots)[at].reshape(2, -1))


def _join_copies(
    pieces: Indices, merger: Merger, ids: Indices, first_copy: Indices
) -> Indices:
    copied = np.bincount(first_copy)[first_copy] > 1
    for rows in group_rows(np.where(copied, renumber(first_copy * len(ids) + ids), -1)):
        opened: list[int] = []
        for piece in dict.fromkeys(pieces[rows].tolist()):
            if not any(merger.merge(one, piece) for one in opened[-_OPEN_CLUSTERS:]):
                opened.append(piece)
    return renumber(merger.apply(pieces)) if copied.any() else pieces


def _sum_pairs(values: np.ndarray, one: Indices, other: Indices) -> sparse.coo_array:
    kept = one != other
    pairs = np.minimum(one, other)[kept], np.maximum(one, other)[kept]
    shape = (pairs[1].max(initial=0) + 1,) * 2
    return sparse.csr_array((values[kept], pairs), shape, dtype=complex).tocoo()


def _merge_above(
    level: float, totals: sparse.coo_array, merger: Merger, fewest: int
) -> bool:
    """Make one round of merges, the best first; say whether there was any."""
    means = totals.data.real / totals.data.imag
    above = np.flatnonzero(means > level)
    above = above[np.argsort(-means[above], kind="stable")]
    merged: set[int] = set()
    pairs = above.tolist(), totals.row[above].tolist(), totals.col[above].tolist()
    for entry, one, other in zip(*pairs, strict=True):
        if merger.count <= fewest:
            return False
        if one in merged and other in merged:
            continue  # their mean is out of date
        if merger.merge(one, other):
            merged.update((one, other))
        else:
            totals.data[entry] += _FORBIDDEN
    return bool(merged)
