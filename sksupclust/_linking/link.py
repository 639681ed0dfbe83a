"""The public function that links a list to a reference, and its result."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import is_into_series

from sksupclust._estimators.record import RecordClusterer
from sksupclust._input.frames import count_rows, is_frame
from sksupclust._linking.linker import Linker, Links
from sksupclust._params import PROBABILITY, check_value

THRESHOLD = 0.5


def link(
    table: Any,
    reference: Any,
    *,
    features: Any = None,
    key: Any = None,
    estimator: RecordClusterer | None = None,
    threshold: float = THRESHOLD,
) -> Any:
    """Find each row of a messy list in a clean one, or say that it is not there.

    It needs no labels. Each row is judged against the reference alone, so any number
    of rows may have one match. The share of the rows that have a match is estimated
    from the list. See :ref:`linking`.

    Parameters
    ----------
    table : DataFrame or list of str
        The rows to look up: a pandas or polars DataFrame, or an Arrow table.
    reference : DataFrame or list of str
        The things to find. It lists each one once, unless ``key`` repeats.
    features : column name, list of them or dict, default=None
        The table's columns to compare. A dictionary maps each to the reference's
        column, or to a list of those that hold its parts. By default, columns are
        paired by their names and then by the words in them, and the rest are left out.
    key : column name, default=None
        The reference's column that names each thing. By default its position does.
    estimator : RecordClusterer, default=None
        Gives the column types, the rules and the number of threads. If it is fitted,
        what it has learned counts too.
    threshold : float, default=0.5
        The least probability of a match. With 0, each row gets its nearest candidate.

    Returns
    -------
    DataFrame
        A row for each of the table's, in its order and of its library; for lists, of
        pandas. ``match`` is the likeliest thing, or null if its ``probability`` is
        below the threshold. ``runner_up`` and ``runner_up_probability`` are the next.

    Warns
    -----
    UserWarning
        If the :ref:`stability <active>` is below 0.7.

    Examples
    --------
    >>> from sksupclust import link
    >>> suppliers = ["Harbour Foods Ltd", "Northern Glass plc", "Okafor & Sons"]
    >>> payees = ["OKAFOR AND SONS", "harbor foods", "City Taxis", "Harbour Foods"]
    >>> link(payees, suppliers).match.tolist()
    [2, 0, <NA>, 0]
    """
    check_value("threshold", threshold, PROBABILITY)
    if not count_rows(table):
        nothing = Links(np.empty((0, 2), np.intp), np.empty((0, 2)))
        return make_result(nothing, None, threshold, table, reference)
    linker = Linker(table, reference, features, key, estimator)
    doubts = linker.model.find_doubts(linker.shortlist)
    doubts.warn("This list", "ActiveLabeler(table, reference=reference)")
    links = linker.link(linker.model)
    return make_result(links, linker.aligned.keys, threshold, table, reference)


link.__module__ = "sksupclust"


def make_result(
    links: Links, keys: Sequence[Any] | None, threshold: float, *tables: Any
) -> Any:
    """Return a frame of the first of these tables' libraries, or else of pandas."""
    frames = [
        nw.from_native(data, allow_series=True)
        for data in tables
        if is_frame(data) or is_into_series(data)
    ]
    backend: Any = frames[0].implementation if frames else nw.Implementation.PANDAS
    library = backend.to_native_namespace()
    columns: dict[str, Any] = {}
    for at, name in enumerate(["match", "runner_up"]):
        rows, shares = links.rows[:, at], links.probabilities[:, at]
        cells = rows.tolist() if keys is None else [keys[row] for row in rows.tolist()]
        # One more cell gives the column its type, even if all others are null.
        cells.append(0 if keys is None else keys[0])
        for row in np.flatnonzero((rows < 0) | (shares < (0 if at else threshold))):
            cells[row] = None
        if backend.is_pandas_like():  # whose plain integers have no null
            columns[name] = library.array(cells)[:-1]
        else:
            columns[name] = nw.new_series(name, cells, backend=backend)[:-1]
        columns[f"{name}_probability" if at else "probability"] = shares
    result: Any = nw.from_dict(columns, backend=backend).to_native()
    if backend.is_pandas_like() and frames and frames[0].to_native() is tables[0]:
        result.index = tables[0].index
    return result
