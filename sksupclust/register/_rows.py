"""Give the user's rows back cell for cell, as a table."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.cells import as_objects
from sksupclust._input.frames import is_dictionaries, is_frame, plain_name
from sksupclust._threads import cut
from sksupclust.register._file import LISTED, Transaction
from sksupclust.register._json import load_all

#: In place of the id of an entity or a reading, which start from 1.
NONE = 0
#: In place of a cell that a batch does not give.
LEFT_OUT = object()

_ROWS_PER_CHUNK = 256


class Rows(NamedTuple):
    """Some stored rows, in the order in which they first came."""

    ids: Indices
    keys: NDArray[np.object_]
    cells: NDArray[np.object_]  # a JSON list for each
    readings: Indices
    entities: Indices
    confidences: Floats

    def take(self, positions: Indices) -> "Rows":
        """Return some of the rows."""
        return Rows._make(part[positions] for part in self)

    def list_columns(
        self, names: Sequence[str], wanted: Sequence[str] | None = None
    ) -> dict[str, Sequence[Any]]:
        """Return the cells of the register's columns, with ``None`` for gaps."""
        found: dict[str, Any] = {name: [] for name in wanted or names}
        # In chunks, since Python's collector would visit each row's list many times.
        for some in cut(len(self.ids), _ROWS_PER_CHUNK):
            columns = zip_longest(*load_all(self.cells[some]))
            for name in names:
                cells = next(columns, (None,) * (some.stop - some.start))
                found.get(name, []).extend(cells)
        return found

    def as_table(self, names: Sequence[str]) -> pd.DataFrame:
        """Return those as a table."""
        return make_table(self.list_columns(names))


def make_table(columns: dict[str, Sequence[Any]]) -> pd.DataFrame:
    """Give each column its natural dtype. No whole number becomes a float."""
    found = {}
    for name, cells in columns.items():
        kinds = set(map(type, cells))
        column = pd.Series(as_objects(cells), dtype=object)
        found[name] = column if kinds > {int} else column.infer_objects()
    return pd.DataFrame(found)


def load_rows(db: Transaction, by: str | None = None, values: Any = None) -> Rows:
    """Load all rows, or those whose "row", "reading" or "entity" is in ``values``."""
    statement = (
        "SELECT id, key, cells, reading, entity, confidence "
        "FROM members JOIN rows ON id = row"
    )
    if by is None:
        found = db.run(f"{statement} ORDER BY row")
    else:
        found = sorted(db.run(f"{statement} WHERE {by} IN {LISTED}", values))
    ids, keys, cells, readings, entities, confidences = (
        list(zip(*found, strict=True)) or [()] * 6
    )
    return Rows(
        np.array(ids, np.intp),
        as_objects(keys),
        as_objects(cells),
        np.array(readings, np.intp),
        np.array(entities, np.intp),
        np.array(confidences, np.float64),
    )


def match_columns(given: Sequence[Any], stored: Sequence[str], what: str) -> list[str]:
    """Give columns the stored names from which only case and spacing part them."""
    names = list(map(str, given))
    spare = {plain_name(name): name for name in stored if name not in names}
    names = [n if n in stored else spare.get(plain_name(n), n) for n in names]
    if repeated := [name for name, n in Counter(names).items() if n > 1]:
        raise ValueError(f"{what} has several columns named {repeated}. Rename them.")
    return names


def as_pandas(table: Any, what: str) -> pd.DataFrame:
    """Take any kind of frame, or a list of dictionaries, and change no cell."""
    if isinstance(table, pd.DataFrame):
        return table
    if is_frame(table):
        table = nw.from_native(table, eager_only=True).to_dict(as_series=False)
    elif not (is_dictionaries(table) or (isinstance(table, list) and not table)):
        raise TypeError(
            f"{what} is a {type(table).__name__}. Pass a DataFrame, or a list with a "
            "dictionary for each row."
        )
    return pd.DataFrame(table, dtype=object)
