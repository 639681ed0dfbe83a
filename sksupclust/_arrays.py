"""Array types, and operations on cluster ids, that every part of the package uses."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import (
    connected_components,
    min_weight_full_bipartite_matching,
    minimum_spanning_tree,
)
from scipy.special import logit

Indices: TypeAlias = NDArray[np.signedinteger[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Hashes: TypeAlias = NDArray[np.uint32]
Floats: TypeAlias = NDArray[np.floating[Any]]
Table: TypeAlias = NDArray[Any] | sparse.csr_array


def dense(table: Table) -> NDArray[Any]:
    """Return a table as an array."""
    return table if isinstance(table, np.ndarray) else table.toarray()


def renumber(ids: NDArray[Any]) -> Indices:
    """Relabel clusters as ``0..k-1``, in order of first appearance."""
    _, first, inverse = np.unique(ids, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse]


def match_clusters(counts: sparse.csr_array) -> Indices:
    """Give each row a column of its own, or -1, for the largest total count."""
    n_rows, n_columns = counts.shape
    # The solver must match every row, so each gets a spare column worth no element.
    # It reads zero as no edge, so all weights are raised by one.
    weights = sparse.hstack([counts + counts.sign(), sparse.eye(n_rows)], format="csr")
    columns = min_weight_full_bipartite_matching(weights, maximize=True)[1]
    return np.where(columns < n_columns, columns, -1)


def part_noise(labels: Indices) -> Indices:
    """Give each row that is labelled -1 a cluster of its own."""
    noise = labels < 0
    return np.where(noise, labels.max(initial=0) + noise.cumsum(), labels)


def group_rows(codes: NDArray[np.signedinteger[Any]]) -> list[Indices]:
    """Return the rows of each code from 0 up; negative codes are left out."""
    order = codes.argsort(kind="stable")
    order = order[codes[order] >= 0]
    return (
        np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(order) else []
    )


def membership(ids: Indices) -> sparse.csr_array:
    """Return the ``(n, k)`` matrix with a 1 for each element's cluster."""
    ones = np.ones(len(ids), dtype=np.float32)
    return sparse.csr_array((ones, ids, np.arange(len(ids) + 1)))


def components(n: int, left: Indices, right: Indices) -> Indices:
    """Label ``n`` elements by the components that the given pairs join."""
    graph = sparse.coo_matrix((np.ones(len(left), bool), (left, right)), shape=(n, n))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def link_if(
    costs: sparse.csr_matrix,
    sizes: Indices,
    may_join: Callable[[int, int, float], bool],
) -> Indices:
    """Run single linkage, and skip the merges that a rule refuses.

    The rule reads the sizes of two parts and the cost of their edge. The result holds
    the pairs that were joined, in that order.
    """
    tree, joined = minimum_spanning_tree(costs).tocoo(), []
    parts, totals = DisjointSet(range(len(sizes))), sizes.tolist()
    order = tree.data.argsort(kind="stable")
    pairs = np.c_[tree.row, tree.col][order].tolist()
    for ends, cost in zip(pairs, tree.data[order].tolist(), strict=True):
        one, other = (totals[parts[end]] for end in ends)
        if may_join(one, other, cost):
            parts.merge(*ends)
            totals[parts[ends[0]]] = one + other
            joined.append(ends)
    return np.array(joined, dtype=np.intp).reshape(-1, 2)


def rank_in_group(groups: NDArray[Any]) -> Indices:
    """Count from 0 inside each run of equal values."""
    positions = np.arange(len(groups))
    starts = positions.copy()
    starts[1:] *= groups[1:] != groups[:-1]
    return positions - np.maximum.accumulate(starts)


def unique_pairs(
    one: Indices, other: NDArray[np.integer], n: int
) -> tuple[Indices, Indices]:
    """Return each pair once, sorted, with the lower position first."""
    keys = np.sort(np.minimum(one, other).astype(np.intp) * n + np.maximum(one, other))
    left, right = np.divmod(keys[np.diff(keys, prepend=-1) > 0], n)
    return left[left < right], right[left < right]


def log_odds(probabilities: Floats, margin: float = 1e-6) -> Floats:
    """Return finite log-odds. The default margin is what float32 resolves near 1."""
    return logit(probabilities.clip(margin, 1 - margin))


def rank_rows(columns: Sequence[Indices]) -> tuple[Indices, Indices]:
    """Sort the rows of some columns of codes from -1 up, by the first and so on.

    Return the first row of each kind, and the kind of every row.
    """
    keys, count = np.zeros(len(columns[0]), dtype=np.int64), 1
    for codes in columns:  # packed into few integers, since each sort is dear
        size = int(codes.max(initial=0)) + 2
        if count * size >= 2**63:
            distinct, keys = np.unique(keys, return_inverse=True)
            if (count := len(distinct)) == len(keys):
                break
        keys, count = keys * size + codes + 1, count * size
    # Not np.unique, whose stable sort takes three times as long.
    order, kinds = keys.argsort(), np.empty(len(keys), dtype=np.intp)
    is_first = np.diff(keys[order], prepend=-1) > 0
    kinds[order] = is_first.cumsum() - 1
    return np.minimum.reduceat(order, np.flatnonzero(is_first)), kinds
