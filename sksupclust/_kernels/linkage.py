"""The steps of average linkage on a graph. A list of edges has each pair once."""

from typing import Any

import numpy as np

from sksupclust._kernels import kernel


@kernel
def mirror_edges(
    left: Any, right: Any, scores: Any, rows: Any, ends: Any, columns: Any, out: Any
) -> None:
    """Fill a range of rows of a symmetric CSR matrix from sorted pairs.

    ``ends`` moves on from the rows' starts.
    """
    for edge in range(len(left)):
        for one, other in ((left[edge], right[edge]), (right[edge], left[edge])):
            if rows[0] <= one < rows[1]:
                columns[ends[one]], out[ends[one]] = other, scores[edge]
                ends[one] += 1


@kernel
def _find_root(parent: Any, element: int) -> int:
    while parent[element] != element:
        parent[element] = parent[parent[element]]
        element = parent[element]
    return element


@kernel
def list_useful_edges(
    starts: Any, columns: Any, is_strong: Any, parent: Any, rows: Any, entries: Any
) -> int:
    """List the entries of a CSR matrix whose ends a path of strong ones joins.

    No other edge can take part in a merge. ``parent`` starts as each element itself.
    """
    for row in range(len(parent)):
        for at in range(starts[row], starts[row + 1]):
            if is_strong[at] and columns[at] > row:
                one = _find_root(parent, row)
                other = _find_root(parent, np.int64(columns[at]))
                parent[max(one, other)] = min(one, other)
    for row in range(len(parent)):
        parent[row] = parent[parent[row]]
    count = 0
    for row in range(len(parent)):
        for at in range(starts[row], starts[row + 1]):
            if columns[at] > row and parent[columns[at]] == parent[row]:
                rows[count], entries[count] = row, at
                count += 1
    return count


@kernel
def find_best_matches(
    edges: Any,
    size: Any,
    spare: Any,
    support: float,
    best: Any,
    level: Any,
    ceiling: Any,
) -> None:
    """Find each cluster's best match with its level, and its highest plain mean."""
    left, right, totals, counts = edges
    for edge in range(len(left)):
        a, b = left[edge], right[edge]
        evidence = min(min(size[a], size[b]), max(spare[a], spare[b]))
        needed = min(size[a] * size[b], support * evidence)
        mean = totals[edge] / max(counts[edge], needed)
        for one, other in ((a, b), (b, a)):
            ceiling[one] = max(ceiling[one], totals[edge] / counts[edge])
            # The lowest index wins a tie, so that some pair is always mutual.
            if mean > level[one] or (mean == level[one] and other < best[one]):
                best[one], level[one] = other, mean


@kernel
def contract(edges: Any, cluster: Any, inside: Any, out: Any) -> int:
    """Sum the edges between new clusters into ``out``, and count those inside each.

    An edge at a cluster of -1 is dropped. Return the number of edges that are left.
    """
    left, right, totals, counts = edges
    new_left, new_right, new_totals, new_counts = out
    ends = np.zeros(len(inside) + 1, np.int64)
    for edge in range(len(left)):
        a, b = cluster[left[edge]], cluster[right[edge]]
        if a == b and a >= 0:
            inside[a] += counts[edge]
        elif min(a, b) >= 0:
            ends[min(a, b) + 1] += 1
    for a in range(len(inside)):
        ends[a + 1] += ends[a]
    for edge in range(len(left)):
        a, b = cluster[left[edge]], cluster[right[edge]]
        if a != b and min(a, b) >= 0:
            at = ends[min(a, b)]
            new_right[at] = max(a, b)
            new_totals[at] = totals[edge]
            new_counts[at] = counts[edge]
            ends[min(a, b)] += 1
    place, kept, start = np.zeros(len(inside), np.int64), 0, 0
    for a in range(len(inside)):
        first = kept
        for at in range(start, ends[a]):
            b, total, count = new_right[at], new_totals[at], new_counts[at]
            if place[b] <= first:
                new_left[kept] = a
                new_right[kept] = b
                new_totals[kept] = 0
                new_counts[kept] = 0
                kept += 1
                place[b] = kept
            new_totals[place[b] - 1] += total
            new_counts[place[b] - 1] += count
        start = ends[a]
    return kept
