"""Go from one long table to sets, and from their labels back to its rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Indices, group_rows
from sksupclust._columns.gaps import is_missing
from sksupclust._input.frames import as_python, take_columns, take_rows
from sksupclust._input.labels import UNLABELLED, as_label_array, read_label_sets


def split_sets(
    table: Any, *, by: Any, features: Any, label: Any = None
) -> tuple[list[Any], list[NDArray[Any]] | None]:
    """Split a table with one row per element into sets.

    Parameters
    ----------
    table : DataFrame
        The elements of all sets, in any order.
    by : str or list of str
        The columns whose values say which set a row is in. None may be missing.
    features : list of str, or str
        The columns to keep, which may include neither ``by`` nor ``label``. One name
        outside a list makes each set a Series, as ``TfidfVectorizer`` needs.
    label : str, default=None
        The column of true clusters.

    Returns
    -------
    sets : list of DataFrames
        In order of first appearance. Rows keep their order, and their index.
    labels : list of ndarrays, or None
        One label vector per set, or ``None`` without ``label``.

    See Also
    --------
    join_labels : Put predicted labels back on the table's rows.

    Examples
    --------
    >>> import pandas as pd
    >>> from sksupclust.preprocessing import split_sets
    >>> table = pd.DataFrame({"page": [7, 3, 7], "x": [1, 2, 3], "story": list("aab")})
    >>> sets, labels = split_sets(table, by="page", features=["x"], label="story")
    >>> [page["x"].tolist() for page in sets], labels[0].tolist()
    ([[1, 3], [2]], ['a', 'b'])
    """
    names = _as_names(features)
    leaked = [name for name in names if name == label or name in _as_names(by)]
    if leaked or not names:
        raise ValueError(
            f"features={features!r} must name some columns, but not those of "
            f"by={by!r} or label={label!r}, which a model must not read."
        )
    kept = take_columns(table, names, "The table")
    if not _is_list(features):
        kept = kept[features]
    groups = _group(table, by)
    sets = [take_rows(kept, rows, keep_index=True) for rows in groups]
    if label is None:
        return sets, None
    values = as_label_array(take_columns(table, [label], "The table")[label])
    return sets, [values[rows] for rows in groups]


def join_labels(
    table: Any, labels: Sequence[Any], *, by: Any, keep_ids: bool = False
) -> NDArray[Any]:
    """Put the sets' labels back on the rows of the table that they were split from.

    Parameters
    ----------
    table : DataFrame
        As given to :func:`split_sets`, with its rows in the same order.
    labels : sequence of label vectors
        One for each set, as ``predict`` returns them.
    by : str or list of str
        As given to :func:`split_sets`.
    keep_ids : bool, default=False
        Whether to return the labels as they are, such as the ids that ``known`` gave.
        Two sets may then use one integer for different clusters.

    Returns
    -------
    ndarray of shape (n_rows,)
        A cluster id for each row, by position. Without ``keep_ids``, no two sets share
        an id, a noise element gets one of its own, and an unlabelled one gets -1.

    Examples
    --------
    >>> import pandas as pd
    >>> from sksupclust.preprocessing import join_labels
    >>> table = pd.DataFrame({"page": [7, 3, 7]})
    >>> join_labels(table, [[0, 1], [0]], by="page")
    array([0, 2, 1])
    """
    groups, (read, one_set) = _group(table, by), read_label_sets(labels)
    codes = [one.codes for one in read]
    if len(groups) != len(codes):
        raise ValueError(
            f"The table holds {len(groups)} sets by {by!r}, but labels holds "
            f"{len(codes)}. Pass the table and the by that split_sets got."
        )
    joined = np.empty(len(table), dtype=np.int64)
    next_id = 0
    for index, (rows, ids) in enumerate(zip(groups, codes, strict=True)):
        if len(rows) != len(ids):
            raise ValueError(
                f"Set {index} has {len(rows)} rows in the table but {len(ids)} labels. "
                "Pass the table that split_sets got, with no row dropped or moved."
            )
        joined[rows] = np.where(ids == UNLABELLED, UNLABELLED, ids + next_id)
        next_id += ids.max() + 1
    if not keep_ids or not groups:
        return joined
    vectors = map(as_label_array, [labels] if one_set else labels)
    parts = [v.astype(object) if v.dtype.kind in "US" else v for v in vectors]
    return np.concatenate(parts)[np.concatenate(groups).argsort()]


def _is_list(names: Any) -> bool:
    return np.iterable(names) and not isinstance(names, str)


def _as_names(names: Any) -> list[Any]:
    return list(names) if _is_list(names) else [names]


def _group(table: Any, by: Any) -> list[Indices]:
    names = _as_names(by)
    if not names:
        raise ValueError(
            "by is empty. Name the column that says which set a row is in."
        )
    keys = take_columns(table, names, "The table")
    columns = [as_python(keys[name]) for name in names]
    for name, values in zip(names, columns, strict=True):
        if any(map(is_missing, set(values))):
            row = next(i for i, value in enumerate(values) if is_missing(value))
            raise ValueError(
                f"Column {name!r} is missing at row {row}, so that row is in no set. "
                "Fill it in, or drop the row."
            )
    seen: dict[Any, int] = {}
    codes = [seen.setdefault(key, len(seen)) for key in zip(*columns, strict=True)]
    return group_rows(np.array(codes, dtype=np.intp))
