"""Carry results from the elements that were scored to all the rows of a set."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sksupclust._arrays import Floats, Indices, rank_in_group, renumber
from sksupclust.assign._scores import Ties

BLANK = -1

_SURELY_APART = 0.1  # times the threshold


class Copies(NamedTuple):
    """Identical rows are scored as one element, and blank rows are not scored."""

    element: Indices  # of each row, or BLANK; equal values are adjacent
    together: Floats  # the probability that an element's copies share a cluster

    def count_for_elements(self, n_clusters: int | None) -> int | None:
        """Return how many of ``n_clusters`` the elements should make."""
        if n_clusters is None:
            return None
        n_blank = int((self.element == BLANK).sum())
        # Blank rows stay alone if the count allows it, and else share one cluster.
        left = n_clusters - (n_blank if n_blank < n_clusters else 1)
        return min(max(left, 1), len(self.together))

    def expand(
        self, ids: Indices, threshold: float, n_clusters: int | None
    ) -> tuple[Indices, Indices]:
        """Return each row's cluster, and the first of the rows that it follows."""
        ids, rows = renumber(ids), np.arange(len(self.element))
        blank = self.element == BLANK
        # Copies that match another row belong together, unless they surely do not.
        is_matched = np.bincount(ids)[ids] > 1
        limit = np.where(is_matched, _SURELY_APART * threshold, threshold)
        apart = ((self.together < 1) & (self.together <= limit))[self.element]
        copy = rank_in_group(self.element)
        alone = blank | (apart & ((copy > 0) | ~is_matched[self.element]))
        found = np.where(alone, len(ids) + rows, ids[self.element])
        if n_clusters is not None and blank.sum() >= n_clusters:
            found[blank] = -1
        first_copy = np.where(alone, rows, rows - copy)
        # Blank rows are numbered last, so that they change no other row's label.
        order = blank.argsort(kind="stable")
        return renumber(found[order])[order.argsort()], first_copy

    def ties(self, of_elements: Callable[[Indices], Ties], ids: Indices) -> Ties:
        """Relate the rows to their clusters; an element is where its first row is."""
        rows = np.flatnonzero(self.element != BLANK)
        element_ids = np.zeros(len(self.together), dtype=np.intp)
        element_ids[self.element[rows[::-1]]] = ids[rows[::-1]]
        clusters, element_ids = np.unique(element_ids, return_inverse=True)
        ties = of_elements(element_ids)
        if len(rows) == len(ids) == len(element_ids):
            return ties._replace(cluster=clusters[ties.cluster])
        entries = 1 + np.arange(len(ties.element))  # from 1, since 0 is not stored
        shape = len(element_ids), len(clusters)
        table = sparse.csr_array((entries, (ties.element, ties.cluster)), shape)
        found = table[self.element[rows]].tocoo()
        return Ties(rows[found.row], clusters[found.col], ties.strength[found.data - 1])

    def matrix(self, of_elements: Any, order: Indices) -> Any:
        """Expand the elements' affinities to the rows, taken in this order."""
        element = self.element[order]
        n, scored = len(element), element != BLANK
        if n == len(self.together) and scored.all():
            return of_elements[element][:, element]
        if not sparse.issparse(of_elements):
            matrix = of_elements.copy()
            np.fill_diagonal(matrix, self.together)
            matrix = matrix[element][:, element] * scored * scored[:, None]
            np.fill_diagonal(matrix, 1)
            return matrix
        matrix = of_elements.copy()
        matrix.setdiag(self.together.clip(min=np.finfo(np.float32).tiny))
        entries = (
            np.ones(scored.sum(), matrix.dtype),
            (scored.nonzero()[0], element[scored]),
        )
        rows = sparse.csr_array(entries, (n, len(self.together)))
        matrix = rows @ matrix @ rows.T
        identity = sparse.eye_array(n, dtype=matrix.dtype, format="csr")
        return matrix - matrix * identity + identity


def no_copies(n: int) -> Copies:
    """Describe a set in which every row is scored."""
    return Copies(np.arange(n), np.ones(n))
