"""Read an estimator's rules for each of a user's sets."""

from collections.abc import Mapping, Sequence
from math import inf
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from sksupclust._arrays import Indices
from sksupclust._columns.base import Values
from sksupclust._columns.category import CategoryColumn
from sksupclust._columns.cells import Cells
from sksupclust._columns.fillers import blank_fillers
from sksupclust._input.frames import column_names, count_rows, find_columns, get_column
from sksupclust._input.read_set import ReadSet
from sksupclust._input.schema import infer_schema
from sksupclust._subjects import name_set
from sksupclust.assign._rules import RuleColumns, Rules

_BY_COLUMN = "distinct", "cannot_link_on", "must_link_on"


def name_rule_columns(est: Any) -> dict[str, list[Any]]:
    """Return the columns that each of an estimator's rules names."""
    given = {rule: getattr(est, rule, None) for rule in _BY_COLUMN}
    return {
        rule: [] if names is None else list(names) if np.ndim(names) else [names]
        for rule, names in given.items()
    }


def resolve_min_size(est: Any) -> int:
    """Return ``min_cluster_size``, or what the fitted model has for ``"auto"``."""
    if not isinstance(est.min_cluster_size, str):
        return est.min_cluster_size
    learned = est._model.min_size if hasattr(est, "_model") else 1
    return min(learned, est.max_cluster_size or learned)


def has_rules(est: Any) -> bool:
    """Say whether an estimator has any rule, by column or on the sizes."""
    sizes = resolve_min_size(est), est.max_cluster_size
    return any(name_rule_columns(est).values()) or sizes != (1, None)


def read_rules(
    est: Any, sets: Sequence[Any], read: Sequence[ReadSet]
) -> list[Rules | None]:
    """Return the rules for each set, in the user's row order; ``None`` for no rule."""
    smallest, largest = resolve_min_size(est), est.max_cluster_size
    if largest is not None and smallest > largest:
        raise ValueError(
            f"min_cluster_size={smallest} is above max_cluster_size={largest}. "
            "Lower the one or raise the other."
        )
    named, rules = name_rule_columns(est).items(), []
    for data, one in zip(sets, read, strict=True):
        n = count_rows(data)
        codes = {
            rule: [read_rule_column(data, one, rule, name).codes for name in names if n]
            for rule, names in named
        }
        rules.append(make_rules(est, codes, n))
    return rules


def make_rules(est: Any, codes: Mapping[str, list[Indices]], n: int) -> Rules | None:
    """Return the rules for ``n`` rows, given the codes of each rule's columns."""
    named, sizes = name_rule_columns(est), (resolve_min_size(est), est.max_cluster_size)
    if not has_rules(est):
        return None
    distinct, uniform, linking = (
        RuleColumns(names, np.array(codes[rule], np.intp).reshape(len(names), n))
        for rule, names in named.items()
    )
    return Rules(
        distinct.names, distinct.codes.T, sizes[0], sizes[1] or inf, uniform, linking
    )


def read_rule_column(data: Any, read: ReadSet, rule: str, name: Any) -> Values:
    """Read one of the columns that a rule names."""
    column = _get_column(data, name, rule, read.number)
    if rule == "distinct":  # in which one value may well stand in most rows
        return CategoryColumn.parse(Cells(name, [column], [read.number]), {})
    return _read_as_compared(data, name, read)


def _get_column(data: Any, name: Any, rule: str, index: int) -> Any:
    if column_names(data) is not None or not isinstance(name, Integral):
        (name,) = find_columns(data, [name], f"For {rule}, {name_set(index)}")
    elif np.ndim(data) != 2 or not 0 <= int(name) < np.shape(data)[1]:
        raise ValueError(
            f"{rule} names column {name}, but {name_set(index)} has shape "
            f"{np.shape(data)}. Give the position of one of its columns."
        )
    elif sparse.issparse(data):
        data, name = sparse.csr_array(data)[:, [name]].toarray(), 0
    return get_column(data, name)


def _read_as_compared(data: Any, name: Any, read: ReadSet) -> Values:
    """Read a column with one code for each value, and with none for fillers."""
    columns = {own: field.values for own, field in read.records.fields.items()}
    if name in columns:
        return columns[name]
    parsed = infer_schema({read.number: data}, [name], {})[1][read.number]
    if name not in parsed:  # it has no value
        return Values(np.full(count_rows(data), -1))
    return blank_fillers(columns | parsed)[name]
