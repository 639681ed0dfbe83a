"""Read an estimator's rules for each of a user's sets."""

from collections.abc import Sequence
from math import inf
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from sksupclust._arrays import Indices
from sksupclust._columns.category import CategoryColumn
from sksupclust._columns.cells import Cells
from sksupclust._input.frames import column_names, count_rows, find_columns, get_column
from sksupclust.assign._rules import Rules


def read_rules(est: Any, sets: Sequence[Any]) -> list[Rules | None]:
    """Return the rules for each set, as the user holds it; ``None`` for no rule."""
    names, smallest, largest = est.distinct, est.min_cluster_size, est.max_cluster_size
    if largest is not None and smallest > largest:
        raise ValueError(
            f"min_cluster_size={smallest} is above max_cluster_size={largest}. "
            "Lower the one or raise the other."
        )
    if names is None and smallest == 1 and largest is None:
        return [None] * len(sets)
    names = [] if names is None else list(names) if np.ndim(names) else [names]
    rules: list[Rules | None] = []
    for index, data in enumerate(sets):
        codes = np.empty((count_rows(data), len(names)), dtype=np.intp)
        for at, name in enumerate(names if len(codes) else ()):
            codes[:, at] = _read_codes(data, name, index)
        rules.append(Rules(names, codes, smallest, largest or inf))
    return rules


def _read_codes(data: Any, name: Any, index: int) -> Indices:
    if column_names(data) is not None or not isinstance(name, Integral):
        (name,) = find_columns(data, [name], f"For distinct, set {index}")
    elif np.ndim(data) != 2 or not 0 <= int(name) < np.shape(data)[1]:
        raise ValueError(
            f"distinct names column {name}, but set {index} has shape "
            f"{np.shape(data)}. Give the position of one of its columns."
        )
    elif sparse.issparse(data):
        data, name = sparse.csr_array(data)[:, [name]].toarray(), 0
    cells = Cells(name, [get_column(data, name)], [index])
    return CategoryColumn.parse(cells, {}).codes
