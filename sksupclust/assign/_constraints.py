"""Read and check the constraints on one set's partition."""

import reprlib
from collections.abc import Callable, Sequence
from itertools import pairwise
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from sksupclust._arrays import Indices, Mask, components, renumber
from sksupclust._params import POSITIVE_COUNT, Allowed, check_value
from sksupclust._subjects import name_set
from sksupclust.assign._known import UNKNOWN, Names, as_list, is_whole, read_known
from sksupclust.assign._rules import Rules

_MOST_STEPS_SHOWN = 6
_RANGE = Allowed(
    "a range (low, high) of two such integers",
    lambda value: (
        isinstance(value, tuple | list | np.ndarray)
        and len(value) == 2
        and all(map(POSITIVE_COUNT.accepts, value))
        and value[0] <= value[1]
    ),
)


class Wording(NamedTuple):
    """What errors call the rows, and the links that the user gave."""

    row: Callable[[int], Any] = int
    must_link: str = "must_link"
    cannot_link: str = "cannot_link"
    any_link: str = "must_link or known for {}"  # and the set's name
    remedy: str = ""  # a further sentence


class Constraints(NamedTuple):
    """A user's steering and a model's rules, which do not contradict one another."""

    name: str  # of the set, for errors
    n_clusters: tuple[int, int] | None  # the fewest and the most
    group: Indices  # rows of one group must share a cluster
    apart: Indices  # (m, 2) rows that must not
    given_apart: Indices  # the same in the user's row order, for errors
    known: NDArray[np.int64]  # the code of each row's given id, or UNKNOWN
    names: Names
    rules: Rules | None

    @property
    def min_size(self) -> int:
        """The size below which a cluster is noise."""
        return 1 if self.rules is None else self.rules.min_size

    def reorder(self, order: Indices) -> "Constraints":
        """Return the same constraints for the rows taken in another order."""
        return self._replace(
            group=renumber(self.group[order]),
            apart=order.argsort()[self.apart],
            known=self.known[order],
            rules=None if self.rules is None else self.rules.take(order),
        )

    def name_clusters(self, ids: Indices, noise: Mask) -> Indices:
        """Give clusters their known ids, noise -1, and the rest fresh ids."""
        labels, given = renumber(ids[~noise]), self.known[~noise]
        codes = np.full(labels.max(initial=-1) + 1, UNKNOWN)
        codes[labels[given != UNKNOWN]] = given[given != UNKNOWN]
        fresh = codes == UNKNOWN
        codes[fresh] = codes.max(initial=-1) + 1 + np.arange(fresh.sum())
        named = np.full(len(ids), -1)
        named[~noise] = codes[labels]
        return named


def read_constraints(
    n: int,
    name: str,
    *,
    n_clusters: Any = None,
    must_link: Any = None,
    cannot_link: Any = None,
    known: Any = None,
    rules: Rules | None = None,
    wording: Wording = Wording(),  # noqa: B008
) -> Constraints | None:
    """Check the constraints on a set of ``n`` rows; ``None`` if there are none."""
    call = wording.row
    if all(x is None for x in (n_clusters, must_link, cannot_link, known, rules)):
        return None
    together = read_pairs(must_link, n, f"must_link for {name}")
    apart = read_pairs(cannot_link, n, f"cannot_link for {name}")
    ids, names = read_known(known, n, f"known for {name}")
    rows = np.flatnonzero(ids != UNKNOWN)
    _, first, inverse = np.unique(ids[rows], return_index=True, return_inverse=True)
    leaders = rows[first]
    by_column = {} if rules is None else rules.list_links()
    links = np.concatenate(
        [together, np.c_[leaders[inverse], rows], *by_column.values()]
    )
    group = components(n, *links.T)

    def show(row: int) -> str | None:
        return None if ids[row] == UNKNOWN else reprlib.repr(names[ids[row]])

    def explain(a: int, b: int) -> str:
        if show(a) is not None and show(a) == show(b):
            return f"rows {a} and {b} have the known id {show(a)}"
        for column, codes in () if rules is None else rules.linking.items():
            if codes[a] == codes[b] >= 0:
                rows = f"rows {call(a)} and {call(b)}"
                return f"{rows} agree in the must_link_on column {column!r}"
        return f"{wording.must_link} joins ({call(min(a, b))}, {call(max(a, b))})"

    for i, j in apart[group[apart[:, 0]] == group[apart[:, 1]]][:1]:
        cause = f"{wording.cannot_link} parts ({call(i)}, {call(j)})"
        _refuse(cause, find_chain(i, j, links), explain, name, wording)
    leaders = leaders[group[leaders].argsort(kind="stable")]
    for at in np.flatnonzero(np.diff(group[leaders]) == 0)[:1]:
        i, j = leaders[at : at + 2]
        cause = f"known gives rows {i} and {j} the ids {show(i)} and {show(j)}"
        _refuse(cause, find_chain(i, j, links), explain, name, wording)
    if rules is not None:
        rules.check_groups(group, wording.any_link.format(name), call, wording.remedy)
    bounds = None
    if n_clusters is not None:
        bounds = _read_bounds(n_clusters, n, len(np.unique(group)), len(leaders), name)
    return Constraints(name, bounds, group, apart, apart, ids, names, rules)


def read_pairs(pairs: Any, n: int, name: str) -> Indices:
    """Check a list of pairs of row positions."""
    if pairs is None:
        pairs = []
    rows = np.asarray(
        pairs if hasattr(pairs, "shape") else as_list(pairs), dtype=object
    )
    if not len(rows):
        return np.empty((0, 2), dtype=np.intp)
    if rows.ndim != 2 or rows.shape[1] != 2 or not all(map(is_whole, rows.flat)):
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


def find_chain(i: int, j: int, links: Indices) -> list[int]:
    """Return the rows on a shortest path of links from ``i`` to ``j``."""
    shape = (max(i, links.max(initial=0)) + 1,) * 2
    graph = sparse.coo_matrix((np.ones(len(links)), links.T), shape=shape)
    previous = breadth_first_order(graph, j, directed=False)[1]
    chain = [int(i)]
    while chain[-1] != j:
        chain.append(int(previous[chain[-1]]))
    return chain


def _refuse(
    cause: str,
    chain: list[int],
    explain: Callable[[int, int], str],
    name: str,
    wording: Wording,
) -> None:
    steps = [explain(a, b) for a, b in pairwise(chain)]
    if len(steps) > _MOST_STEPS_SHOWN:
        steps[_MOST_STEPS_SHOWN - 1 : -1] = [
            f"{len(steps) - _MOST_STEPS_SHOWN} more links"
        ]
    raise ValueError(
        f"The constraints on {name} contradict each other: {cause}, but "
        f"{' and '.join(steps) or 'that is one row'}. Remove one of "
        f"these.{wording.remedy}"
    )


def _read_bounds(
    n_clusters: Any, n: int, n_groups: int, n_ids: int, name: str
) -> tuple[int, int]:
    check_value(f"n_clusters for {name}", n_clusters, POSITIVE_COUNT | _RANGE)
    low, high = n_clusters if np.iterable(n_clusters) else (n_clusters, n_clusters)
    if low > n_groups:
        most = f"{n} elements" if n_groups == n else f"{n_groups} linked groups"
        raise ValueError(
            f"n_clusters={n_clusters} is more than the {most} of {name}. "
            "Ask for fewer clusters."
        )
    if high < n_ids:
        raise ValueError(
            f"n_clusters={n_clusters} is fewer than the {n_ids} known ids of {name}. "
            "Ask for more clusters."
        )
    return int(low), int(high)


def read_constraints_of_sets(
    sizes: Sequence[int],
    rules: Sequence[Rules | None],
    *,
    one_set: bool,
    **arguments: Any,
) -> list[Constraints | None]:
    """Share out the arguments of ``predict`` among the sets, and check them."""
    entries = {
        name: [value] if one_set else _one_per_set(value, len(sizes), name)
        for name, value in arguments.items()
    }
    entries["rules"] = list(rules)
    return [
        read_constraints(
            size, name_set(i), **{name: each[i] for name, each in entries.items()}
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
