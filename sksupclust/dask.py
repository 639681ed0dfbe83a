"""Cluster a table that is larger than memory, on Dask.

This needs the ``dask`` extra.
"""

import copy
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from sksupclust._arrays import Indices
from sksupclust._base import SupervisedClusterer
from sksupclust._columns.cells import shorten
from sksupclust._columns.gaps import is_missing
from sksupclust._distributed.table import cluster_table, fit_to_sample
from sksupclust._estimators.record import RecordClusterer
from sksupclust._input.frames import find_columns
from sksupclust._model.rules import name_rule_columns
from sksupclust._subjects import naming_sets
from sksupclust._threads import use_threads

__all__ = ["predict_table"]

_ROWS_PER_BATCH, _ROWS_TO_WIDEN = 50_000, 5000
_IDS_PER_PARTITION = 2**32


def predict_table(
    est: Any, table: Any, *, by: Any = None, label: Any = "cluster"
) -> Any:
    """Cluster a Dask DataFrame, as one table of records or set by set.

    With ``by``, the rows are shuffled so that each set lies in one partition, and
    nothing is computed yet. Without it, the call returns once the pairs have been
    scored, and the rest is lazy. See :ref:`dask`.

    Parameters
    ----------
    est : supervised estimator, or a Pipeline that ends in one
        It must have been fitted on named columns. Without ``by``, it may be unfitted: a
        copy then learns the columns from a random sample of the table.
    table : dask.dataframe.DataFrame
        The rows of all sets, in any order and over any partitions.
    by : str or list of str, default=None
        The columns whose values say which set a row is in. None may be missing. By
        default the whole table is one set, which needs a ``RecordClusterer``.
    label : str, default="cluster"
        The name of the new column.

    Returns
    -------
    dask.dataframe.DataFrame
        The same rows with their index, in another order, and a column of integer ids.
        No two sets share an id, and noise is -1. The clusters do not depend on the
        partitioning, but their ids do.

    See Also
    --------
    sksupclust.preprocessing.split_sets : Splits a table that fits in memory.
    """
    if not isinstance(table, dd.DataFrame):
        raise TypeError(
            f"table is a {type(table).__name__}, not a Dask DataFrame. Use "
            "dask.dataframe.from_pandas, or split_sets for a table in memory."
        )
    if label in table.columns:
        raise ValueError(
            f"The table already has a column {label!r}. Drop it, or pass another label."
        )
    empty = dd.utils.make_meta(table)
    meta = _with_ids(empty, label, np.empty(0, np.int64))
    if by is None:
        if not isinstance(est, RecordClusterer):
            raise ValueError(
                f"{type(est).__name__} cannot cluster a whole table on Dask. Pass by=, "
                "the column that says which set a row is in, or use a RecordClusterer."
            )
        if not hasattr(est, "_model"):
            est = fit_to_sample(est, table)
        find_columns(empty, _needed_columns(est), "The table")
        schema: Any = est._model.reader.schema
        if blank := [name for name in schema.blank if name in table.columns]:
            count = 1 + _ROWS_TO_WIDEN // table.npartitions
            filled = table.dropna(how="all", subset=blank)
            sample = filled.map_partitions(pd.DataFrame.head, count).compute()
            est = est._widen([sample])
        names = find_columns(empty, _needed_columns(est), "The table")
        return cluster_table(est, table, names, label, meta)
    by = list(by) if np.iterable(by) and not isinstance(by, str) else [by]
    if not by:
        raise ValueError(
            "by is empty. Name the column that says which set a row is in."
        )
    by = find_columns(empty, by, "The table")
    find_columns(empty, _needed_columns(est), "The table")
    # A copy, so that a refit before the result is computed does not change it.
    model = dask.delayed(copy.deepcopy(est), traverse=False)
    # Dask's own partition_info counts from 0 again in a selection of partitions.
    first_ids = pd.Series(_IDS_PER_PARTITION * np.arange(table.npartitions))
    # Dask hashes a time by its count of units, and files may differ in their unit.
    times = {n: empty[n].dtype for n in by if empty[n].dtype.kind in "mM"}
    if times:
        table = table.map_partitions(pd.DataFrame.astype, times, meta=empty)
    return table.shuffle(on=by).map_partitions(
        _predict_partition,
        dd.from_pandas(first_ids, chunksize=1),
        model,
        by,
        label,
        meta=meta,
    )


def _needed_columns(est: Any) -> list[Any]:
    """Check the estimator, and list the columns that it reads."""
    first, last = (est[0], est[-1]) if isinstance(est, Pipeline) else (est, est)
    if not isinstance(last, SupervisedClusterer):
        raise TypeError(
            f"est is a {type(last).__name__}. Pass a supervised estimator, a Pipeline "
            "that ends in one, or a search's best_estimator_."
        )
    check_is_fitted(last)
    last._check_params()
    if not hasattr(first, "feature_names_in_"):
        raise ValueError(
            "The model was fitted without column names, so it cannot find its columns "
            "in a table. Fit it on DataFrames with named columns."
        )
    names = list(first.feature_names_in_)
    transformer = getattr(first, "transformer_", getattr(first, "features_", first))
    if isinstance(transformer, ColumnTransformer):  # which lists those it drops too
        for name, step, columns in transformer.transformers_:
            if name == "remainder" and step == "drop":
                # In scikit-learn 1.6 this is a UserList that warns when it is read.
                dropped = set(getattr(columns, "data", columns))
                names = [n for i, n in enumerate(names) if not {i, n} & dropped]
    if first is last:
        names += chain(*name_rule_columns(last).values())
    return list(dict.fromkeys(names))


def _predict_partition(
    part: Any, first_id: Any, est: Any, by: list[Any], label: Any
) -> Any:
    """Return a partition of whole sets, with its ids."""
    for name in by:
        if part[name].isna().any() or any(map(is_missing, part[name].unique())):
            raise ValueError(
                f"Column {name!r} is missing in a row, so that row is in no set. Fill "
                "it in, or drop the row."
            )
    # Sorted by key, so that a partition gets the same ids if it is computed again.
    number = part[by].reset_index(drop=True).groupby(by, observed=True).ngroup()
    part, ends = part.take(number.argsort(kind="stable")), np.bincount(number).cumsum()
    starts, ids = np.r_[0, ends[:-1]], np.empty(len(part), np.int64)
    next_id = first_id.item()
    batches = np.flatnonzero(np.diff(starts // _ROWS_PER_BATCH)) + 1
    inputs, keys = _pick_inputs(est, part), part[by].take(starts[: len(ends)])
    with _one_thread():
        for batch in np.split(np.arange(len(ends)), batches) if len(part) else ():
            rows = [slice(starts[at], ends[at]) for at in batch]
            found = _predict(
                est, [inputs.iloc[some] for some in rows], keys.take(batch)
            )
            for some, labels in zip(rows, found, strict=True):
                ids[some] = np.where(labels < 0, -1, labels + next_id)
                next_id += int(labels.max()) + 1
    return _with_ids(part, label, ids)


def _pick_inputs(est: Any, part: Any) -> Any:
    """Pick the columns once, and not in each set, unless users' code may read any."""
    if (
        isinstance(est, Pipeline)
        or est.features is not None
        or est._model.reader.keeps_raw
    ):
        return part
    return part[find_columns(part, _needed_columns(est), "The table")]


def _predict(est: Any, sets: Sequence[Any], keys: Any) -> list[Indices]:
    """Cluster sets; an error names the key of the one that it is about."""

    def name(index: int) -> str:
        first_row = keys.take([index]).to_dict("records")[0]
        key = ", ".join(f"{k}={shorten(value)}" for k, value in first_row.items())
        return f"the set with {key}"

    with naming_sets(name):
        return est.predict(list(sets))


def _with_ids(part: Any, label: Any, ids: Any) -> Any:
    part = part.copy(deep=False)
    part[label] = ids
    return part


@contextmanager
def _one_thread() -> Iterator[None]:
    """Leave the cores to Dask, which already runs a task on each.

    OpenMP starts a pool for each task's thread. BLAS has one for the whole process,
    which Dask's workers limit themselves.
    """
    if torch := sys.modules.get("torch"):
        torch.get_num_threads()  # or else it sets this thread's count at its first use
    with (
        ThreadpoolController().select(user_api="openmp").limit(limits=1),
        use_threads(1),
    ):
        yield
