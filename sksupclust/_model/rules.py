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
from sksupclust._columns.fillers import blank_fillers
from sksupclust._input.frames import column_names, count_rows, find_columns, get_column
from sksupclust._input.read_set import ReadSet
from sksupclust._input.schema import infer_schema
from sksupclust.assign._rules import RuleColumns, Rules

_BY_COLUMN = "distinct", "cannot_link_on", "must_link_on"


def name_rule_columns(est: Any) -> dict[str, list[Any]]:
    """Return the columns that each of an estimator's rules names."""
    given = {rule: getattr(est, rule, None) for rule in _BY_COLUMN}
    return {
        rule: [] if names is None else list(names) if np.ndim(names) else [names]
        for rule, names in given.items()
    }


def read_rules(
    est: Any, sets: Sequence[Any], read: Sequence[ReadSet]
) -> list[Rules | None]:
    """Return the rules for each set, in the user's row order; ``None`` for no rule."""
    smallest, largest = est.min_cluster_size, est.max_cluster_size
    if largest is not None and smallest > largest:
        raise ValueError(
            f"min_cluster_size={smallest} is above max_cluster_size={largest}. "
            "Lower the one or raise the other."
        )
    named = name_rule_columns(est)
    if not any(named.values()) and smallest == 1 and largest is None:
        return [None] * len(sets)
    rules: list[Rules | None] = []
    for data, one in zip(sets, read, strict=True):
        distinct, uniform, linking = (
            _read_columns(data, one, rule, names) for rule, names in named.items()
        )
        sizes = smallest, largest or inf
        rules.append(Rules(distinct.names, distinct.codes.T, *sizes, uniform, linking))
    return rules


def _read_columns(data: Any, read: ReadSet, rule: str, names: list[Any]) -> RuleColumns:
    codes = np.empty((len(names), count_rows(data)), dtype=np.intp)
    for at, name in enumerate(names if count_rows(data) else ()):
        column = _get_column(data, name, rule, read.number)
        if rule == "distinct":  # in which one value may well stand in most rows
            cells = Cells(name, [column], [read.number])
            codes[at] = CategoryColumn.parse(cells, {}).codes
        else:
            codes[at] = _read_as_compared(data, name, read)
    return RuleColumns(names, codes)


def _get_column(data: Any, name: Any, rule: str, index: int) -> Any:
    if column_names(data) is not None or not isinstance(name, Integral):
        (name,) = find_columns(data, [name], f"For {rule}, set {index}")
    elif np.ndim(data) != 2 or not 0 <= int(name) < np.shape(data)[1]:
        raise ValueError(
            f"{rule} names column {name}, but set {index} has shape "
            f"{np.shape(data)}. Give the position of one of its columns."
        )
    elif sparse.issparse(data):
        data, name = sparse.csr_array(data)[:, [name]].toarray(), 0
    return get_column(data, name)


def _read_as_compared(data: Any, name: Any, read: ReadSet) -> Indices:
    """Read a column with one code for each value, and with none for fillers."""
    columns = {own: field.values for own, field in read.records.fields.items()}
    if name in columns:
        return columns[name].codes
    parsed = infer_schema({read.number: data}, [name], {})[1][read.number]
    if name not in parsed:  # it has no value
        return np.full(count_rows(data), -1)
    return blank_fillers(columns | parsed)[name].codes
