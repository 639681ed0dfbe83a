"""Read and check the constraints on one set's partition."""

import reprlib
from collections.abc import Sequence
from itertools import pairwise
from numbers import Number, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from sksupclust._arrays import Indices, components, renumber
from sksupclust._columns.cells import is_missing
from sksupclust._input.frames import as_python
from sksupclust._params import NONE, POSITIVE_COUNT, check_value

UNKNOWN = -1

_MOST_STEPS_SHOWN = 6


class Constraints(NamedTuple):
    """Constraints on a partition that do not contradict one another."""

    name: str  # of the set, for errors
    n_clusters: int | None
    group: Indices  # rows of one group must share a cluster
    apart: Indices  # (m, 2) rows that must not
    given_apart: Indices  # the same in the user's row order, for errors
    known: NDArray[np.int64]  # each row's given id, or UNKNOWN

    def reorder(self, order: Indices) -> "Constraints":
        """Return the same constraints for the rows taken in another order."""
        return self._replace(
            group=renumber(self.group[order]),
            apart=order.argsort()[self.apart],
            known=self.known[order],
        )

    def name_clusters(self, labels: Indices) -> Indices:
        """Give clusters ``0..k-1`` their known ids, and the rest fresh ones."""
        given = self.known != UNKNOWN
        ids = np.full(labels.max() + 1, UNKNOWN)
        ids[labels[given]] = self.known[given]
        fresh = ids == UNKNOWN
        ids[fresh] = ids.max() + 1 + np.arange(fresh.sum())
        return ids[labels]


def read_constraints(
    n: int,
    name: str,
    *,
    n_clusters: Any = None,
    must_link: Any = None,
    cannot_link: Any = None,
    known: Any = None,
) -> Constraints | None:
    """Check the constraints on a set of ``n`` rows; ``None`` if there are none."""
    if (
        n_clusters is None
        and must_link is None
        and cannot_link is None
        and known is None
    ):
        return None
    check_value(f"n_clusters for {name}", n_clusters, POSITIVE_COUNT | NONE)
    together = _read_pairs(must_link, n, f"must_link for {name}")
    apart = _read_pairs(cannot_link, n, f"cannot_link for {name}")
    ids = _read_known(known, n, f"known for {name}")

    rows = np.flatnonzero(ids != UNKNOWN)
    _, first, inverse = np.unique(ids[rows], return_index=True, return_inverse=True)
    leaders = rows[first]
    links = np.concatenate([together, np.c_[leaders[inverse], rows]])
    group = components(n, *links.T)

    for i, j in apart[group[apart[:, 0]] == group[apart[:, 1]]][:1]:
        _refuse(f"cannot_link parts ({i}, {j})", i, j, links, ids, name)
    leaders = leaders[group[leaders].argsort(kind="stable")]
    for at in np.flatnonzero(np.diff(group[leaders]) == 0)[:1]:
        i, j = leaders[at : at + 2]
        cause = f"known gives rows {i} and {j} the ids {ids[i]} and {ids[j]}"
        _refuse(cause, i, j, links, ids, name)
    if n_clusters is not None:
        _check_count(n_clusters, n, len(np.unique(group)), len(leaders), name)
    return Constraints(name, n_clusters, group, apart, apart, ids)


def _read_pairs(pairs: Any, n: int, name: str) -> Indices:
    if pairs is None:
        pairs = []
    rows = np.asarray(
        pairs if hasattr(pairs, "shape") else _listed(pairs), dtype=object
    )
    if not len(rows):
        return np.empty((0, 2), dtype=np.intp)
    if rows.ndim != 2 or rows.shape[1] != 2 or not all(map(_is_whole, rows.flat)):
        raise ValueError(
            f"{name} is not a list of pairs of row positions. Pass such a list, like "
            "[(0, 3), (1, 2)]; for many sets, pass one list or None for each."
        )
    for i, j in rows[((rows < 0) | (rows >= n)).any(axis=1)][:1]:
        raise ValueError(
            f"{name} holds the pair ({i}, {j}), but there are {n} rows. Use positions "
            f"from 0 to {n - 1}, not index labels."
        )
    return rows.astype(np.intp)


def _read_known(known: Any, n: int, name: str) -> NDArray[np.int64]:
    ids = np.full(n, UNKNOWN, dtype=np.int64)
    if known is None:
        return ids
    values = _listed(known)
    if len(values) != n or isinstance(known, dict):
        raise ValueError(
            f"{name} is not a list of {n} entries. Give each row its id, or None."
        )
    for row, value in enumerate(values):
        if _is_whole(value) and UNKNOWN <= value < 2**63 - n:
            ids[row] = value
        elif np.ndim(value) or not is_missing(value):
            raise ValueError(
                f"{name} holds {reprlib.repr(value)} at row {row}. Use "
                "integer ids of 0 or more, "
                "and None, NaN or -1 where the id is unknown."
            )
    return ids


def _listed(values: Any) -> list[Any]:
    values = as_python(values)
    return list(values) if np.iterable(values) else [values]


def _is_whole(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0


def _refuse(
    cause: str, i: int, j: int, links: Indices, ids: NDArray[np.int64], name: str
) -> None:
    graph = sparse.coo_matrix((np.ones(len(links)), links.T), shape=(len(ids),) * 2)
    previous = breadth_first_order(graph, j, directed=False)[1]
    chain = [i]
    while chain[-1] != j:
        chain.append(previous[chain[-1]])
    steps = [
        f"rows {a} and {b} have the known id {ids[a]}"
        if ids[a] == ids[b] != UNKNOWN
        else f"must_link joins ({min(a, b)}, {max(a, b)})"
        for a, b in pairwise(chain)
    ]
    if len(steps) > _MOST_STEPS_SHOWN:
        steps[_MOST_STEPS_SHOWN - 1 : -1] = [
            f"{len(steps) - _MOST_STEPS_SHOWN} more links"
        ]
    raise ValueError(
        f"The constraints on {name} contradict each other: {cause}, but "
        f"{' and '.join(steps) or 'that is one row'}. Remove one of these."
    )


def _check_count(n_clusters: int, n: int, n_groups: int, n_ids: int, name: str) -> None:
    if n_clusters > n_groups:
        most = f"{n} elements" if n_groups == n else f"{n_groups} linked groups"
        raise ValueError(
            f"n_clusters={n_clusters} is more than the {most} of {name}. "
            "Ask for fewer clusters."
        )
    if n_clusters < n_ids:
        raise ValueError(
            f"n_clusters={n_clusters} is fewer than the {n_ids} known ids of {name}. "
            "Ask for more clusters."
        )


def read_constraints_of_sets(
    sizes: Sequence[int], *, one_set: bool, **arguments: Any
) -> list[Constraints | None]:
    """Share out the arguments of ``predict`` among the sets, and check them."""
    entries = {
        name: [value] if one_set else _one_per_set(value, len(sizes), name)
        for name, value in arguments.items()
    }
    return [
        read_constraints(
            size, f"set {i}", **{name: each[i] for name, each in entries.items()}
        )
        for i, size in enumerate(sizes)
    ]


def _one_per_set(value: Any, n_sets: int, name: str) -> list[Any]:
    if value is None or (name == "n_clusters" and isinstance(value, Number)):
        return [value] * n_sets
    listed = np.iterable(value) and not isinstance(value, dict)
    entries = list(value) if listed else None
    if entries is None or len(entries) != n_sets:
        raise ValueError(
            f"X holds {n_sets} sets, so {name} must be a list of {n_sets} entries. "
            "Give one for each set, with None where there is nothing to ask."
        )
    return entries
