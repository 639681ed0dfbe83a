"""Score only the surroundings of the new rows, where the others have known ids."""

import numpy as np
from scipy import sparse

from sksupclust._arrays import Indices, Mask, rank_in_group, unique_pairs
from sksupclust._input.read_set import ReadSet
from sksupclust._input.targets import Pairs
from sksupclust._matching.candidates import find_candidates, nearest_pairs
from sksupclust._matching.describer import PairDescriber
from sksupclust._matching.pair_functions import call_candidates
from sksupclust.assign._edge_scores import LEAST_PROBABILITY

_SMALLEST_CUT_SET, _MOST_KEPT_SHARE = 80, 0.8
_BEST_CANDIDATES, _NEAREST = 10, 24  # of each new row, that are its context
_BEST_CLUSTERS, _ROWS_PER_CLUSTER = 2, 3


def cut_to_context(read: ReadSet, describer: PairDescriber) -> tuple[ReadSet, Indices]:
    """Return the new elements with those near them, and their places in ``read``."""
    n, known = len(read), read.known
    if known is None or n <= _SMALLEST_CUT_SET or describer.encodes:
        return read, np.arange(n)
    kept = known < 0
    if kept.mean() > _MOST_KEPT_SHARE / 2:
        return read, np.arange(n)
    if kept.any():
        rank, near = _rank_neighbours(read, kept, describer)
        kept[near] = True
        # Whether a row already has a better match bears on its match with a new one.
        order = known.argsort(kind="stable")
        members = order[rank_in_group(known[order]) < _ROWS_PER_CLUSTER]
        kept[members[np.isin(known[members], known[near[rank < _BEST_CLUSTERS]])]] = (
            True
        )
    kept[0] = True  # so that there is a set to score
    if kept.mean() > _MOST_KEPT_SHARE:
        return read, np.arange(n)
    elements = np.flatnonzero(kept)
    return ReadSet(read.source, read.rows[elements], known=known[elements]), elements


def restore_edges(
    edges: sparse.csr_array, elements: Indices, read: ReadSet
) -> sparse.csr_array:
    """Undo ``cut_to_context``; between two known elements, their ids decide."""
    if read.known is None:
        return edges
    found = edges.tocoo()
    left, right = elements[found.row], elements[found.col]
    decided, same = judge_known(read, left, right)
    scores = np.where(decided, np.maximum(same, LEAST_PROBABILITY), found.data)
    return sparse.csr_array((scores, (left, right)), (len(read),) * 2, edges.dtype)


def judge_known(read: ReadSet, left: Indices, right: Indices) -> tuple[Mask, Mask]:
    """Mark the pairs in which both have a known id, and those in which it is one."""
    if read.known is None:
        return (np.zeros(len(left), dtype=bool),) * 2
    one, other = read.known[left], read.known[right]
    decided = (one >= 0) & (other >= 0)
    return decided, decided & (one == other)


def _rank_neighbours(read: ReadSet, new: Mask, describer: PairDescriber) -> Pairs:
    """Return the best few neighbours of each new element, after their ranks."""
    candidates, n = describer.candidates, len(read)
    points = describer.metric.place(describer.scale(read).table)
    if candidates is not None:
        left, right = call_candidates(candidates, read)
        left, right = (end[new[left] | new[right]] for end in (left, right))
    elif describer.compares:
        left, right = find_candidates(read.records, read.rows, new)
    elif describer.pair_features is not None:
        asked = np.flatnonzero(new)
        left, right = unique_pairs(
            asked.repeat(n), np.tile(np.arange(n), len(asked)), n
        )
    else:
        left, right = nearest_pairs(points, _NEAREST, new)
        return rank_in_group(left), right
    costs = np.tile(describer.costs(describer.describe(read, points, left, right)), 2)
    sources, targets = np.r_[left, right], np.r_[right, left]
    order = np.lexsort((costs, sources))
    order = order[new[sources[order]]]
    rank = rank_in_group(sources[order])
    return rank[rank < _BEST_CANDIDATES], targets[order[rank < _BEST_CANDIDATES]]
