"""Describe an estimator's clusters, or a list's links, for a report."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from sksupclust._arrays import Indices
from sksupclust._input.frames import as_python, column_names, find_columns, get_column
from sksupclust._input.schema import Schema
from sksupclust._linking.linker import Linker
from sksupclust._model.result import Result
from sksupclust._records.link_model import LinkModel
from sksupclust._report.survey import Clustering


def describe_clusters(est: Any, X: Any) -> Clustering:
    """Cluster one table."""
    result = Result.of(est, X, must_link=None)
    if not result.one_set or column_names(X) is None or not len(result.sets[0]):
        raise ValueError("A report is on one table, with named columns and some rows.")
    est, (read,), doubt = result.est, result.sets, None
    pairs = sparse.triu(result.affinities(), k=1, format="coo")
    if hasattr(est, "predict_stability"):
        doubts = est._find_doubts(read)
        doubt = doubts.measure_stability(), doubts.describe()
    schema = result.model.reader.schema or Schema({})
    columns = describe_columns(schema, {})
    own = dict(zip(schema.names, find_columns(X, schema.names, "X"), strict=True))
    cells = {name: get_column(X, own[name]) for name in own}
    return Clustering(
        result.labels(),
        result.confidences(),
        (pairs.row, pairs.col, pairs.data),
        columns,
        _read_from(cells, "row {}".format),
        doubt,
    )


def describe_links(
    linker: Linker, model: LinkModel, judged: Indices | None, threshold: float
) -> Clustering:
    """Take each row of the reference for a cluster, with the rows that match it."""
    (rows, shares), n = linker.link(model, judged), linker.n_listed
    n_stored, keys = len(linker.entity_of), linker.aligned.keys
    is_linked = (rows[:, 0] >= 0) & (shares[:, 0] >= threshold)
    labels = np.where(is_linked, rows[:, 0], n_stored + np.arange(n))
    listed, place = np.nonzero(rows >= 0)
    fields, doubts = linker.read.records.fields, model.find_doubts(linker.shortlist)
    types = linker.schema.types

    def name_row(row: int) -> str:
        if row < n:
            return f"row {row}"
        return f"reference {row - n if keys is None else keys[row - n]}"

    return Clustering(
        np.r_[labels, np.arange(n_stored)],
        np.r_[shares[:, 0], np.full(n_stored, np.inf)],
        (listed, n + rows[listed, place], shares[listed, place]),
        {
            name: (types[name], fields[name].role if name in fields else None)
            for name in linker.aligned.compared
        },
        _read_from(linker.table, name_row),
        (doubts.measure_stability(), doubts.describe()),
        "",
        f"{is_linked.sum():,} of {n:,} rows have a match, in "
        f"{len(np.unique(labels[is_linked])):,} of the reference's {n_stored:,} rows.",
    )


def describe_columns(schema: Schema, roles: Any) -> dict[Any, tuple[str, str | None]]:
    """Return each column's type, and its role if it is read."""
    described = {}
    for name, type_ in schema.types.items():
        settings = schema.settings.get(name, {}) | roles.get(name, {})
        described[name] = (
            type_,
            None if type_ == "ignore" else settings.get("role", "other"),
        )
    return described


def _read_from(cells: Any, name_row: Callable[[int], str]) -> Any:
    def read_rows(rows: Indices, names: list[Any]) -> Any:
        return list(map(name_row, rows.tolist())), [
            as_python(cells[n][rows]) for n in names
        ]

    return read_rows
