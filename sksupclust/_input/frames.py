"""Row and column operations on sets as users hold them. narwhals reads the frames."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.exceptions import DuplicateError
from narwhals.stable.v2.dependencies import (
    is_into_dataframe,
    is_into_series,
    is_pandas_dataframe,
    is_pandas_like_dataframe,
    is_pandas_like_series,
    is_pyarrow_table,
)
from numpy.typing import NDArray
from scipy import sparse

from sksupclust._arrays import Indices
from sksupclust._columns.cells import (
    LARGEST_EXACT_FLOAT,
    Factorized,
    as_objects,
    shorten,
)
from sksupclust._columns.spell import fold

_FEWEST_FACTORIZED = 1000  # cells; fewer are hashed sooner in Python
_LONGEST_LIST_SHOWN = 300  # characters


class PlainTable(dict[Any, NDArray[Any]]):
    """A table that we have put together, and that needs no library: named arrays."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(next(iter(self.values()))), len(self)

    def list_rows(self) -> list[dict[Any, Any]]:
        """Return a form that estimators read."""
        rows = zip(*self.values(), strict=True)
        return [dict(zip(self, row, strict=True)) for row in rows]


def is_frame(data: Any) -> bool:
    """Recognise a pandas or polars DataFrame, or an Arrow table."""
    return not isinstance(data, np.ndarray | list) and is_into_dataframe(data)


def is_dictionaries(data: Any) -> bool:
    """Recognise a table that is a list with one dictionary per row."""
    return (
        isinstance(data, list | tuple) and bool(data) and isinstance(data[0], Mapping)
    )


def count_rows(data: Any) -> int:
    """Return the number of rows of a set in any form."""
    return (*data.shape, 1)[0] if hasattr(data, "shape") else len(data)


def column_names(data: Any) -> list[Any] | None:
    """Return the names of a table's columns, or ``None`` if it has none."""
    if is_dictionaries(data):
        return list(dict.fromkeys(chain.from_iterable(data)))
    if not is_frame(data):
        return list(data) if isinstance(data, PlainTable) else None
    return list(data.schema.names if hasattr(data, "column_names") else data.columns)


def get_column(data: Any, name: Any) -> NDArray[Any]:
    """Return one column of a frame, a list of dictionaries or an array."""
    if is_dictionaries(data):
        return as_objects([row.get(name) for row in data])
    if isinstance(data, PlainTable):
        return data[name]
    if not is_frame(data):
        return np.asarray(data, dtype=getattr(data, "dtype", object))[:, name]
    # Wrapping a pandas frame checks all of its names, which is slow for a wide one.
    column = (
        _wrap(data[name]) if is_pandas_dataframe(data) else _wrap(data).get_column(name)
    )
    dtype = column.dtype
    # As an array, these would lose nulls, the names of fields, or digits.
    is_coded = dtype in (nw.Categorical, nw.Enum)
    is_nested = dtype.is_nested() and not column.implementation.is_pandas_like()
    if is_coded or is_nested or dtype in (nw.Int128, nw.UInt128, nw.Struct):
        return as_objects(column.to_list())
    values = column.to_numpy()
    if values.dtype.kind == "f" and dtype.is_integer():
        return as_objects(column.to_list())
    return values


def read_cells(data: Any, name: Any) -> NDArray[Any] | Factorized:
    """Return one column for ``Cells``, by the quickest way that its library has."""
    if is_pandas_dataframe(data):
        column = data[name]
        if isinstance(column.dtype, np.dtype):
            return column.to_numpy()
        if column.dtype.type is str and len(column) > _FEWEST_FACTORIZED:
            codes, values = column.factorize()
            return Factorized(values.tolist(), codes)
        if column.dtype.type is str:
            return column.array.to_numpy(object)
    return get_column(data, name)


def as_python(values: Any) -> Any:
    """Return a vector's values as Python objects; anything else is left as it is."""
    if is_into_series(values):
        return nw.from_native(values, series_only=True).to_list()
    for method in ("to_pylist", "tolist"):
        if hasattr(values, method):
            return getattr(values, method)()
    return values


def numeric_array(data: Any) -> NDArray[Any] | None:
    """Return a frame as an array, if its columns are all of plain numeric types."""
    if not is_frame(data) or not _may_be_numbers(data):
        return None
    array = data.to_numpy() if hasattr(data, "iloc") else np.asarray(data)
    if array.dtype.kind not in "biuf":
        return None
    largest = max(float(array.max(initial=0)), -float(array.min(initial=0)))
    return None if largest > LARGEST_EXACT_FLOAT else array


def _may_be_numbers(data: Any) -> bool:
    # Asking narwhals takes a third of the time to predict a small set.
    dtypes = set(data.dtypes) if hasattr(data, "iloc") else {None}
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return True
    # polars would turn dates into numbers, in whichever unit they have.
    frame = _wrap(data)
    cells, types = next(frame.head(1).iter_rows(), ()), map(type, frame.schema.values())
    is_coded = {nw.Categorical, nw.Int128} & set(types)
    return not is_coded and all(isinstance(cell, Real | np.bool_) for cell in cells)


def take_rows(data: Any, rows: Indices, *, keep_index: bool = False) -> Any:
    """Return the rows at these positions, in the set's own form."""
    if isinstance(data, PlainTable):
        return PlainTable({name: cells[rows] for name, cells in data.items()})
    if is_pyarrow_table(data):
        data = _without_views(data)
    if is_frame(data) or is_into_series(data):
        taken = _wrap(data)[rows]
        return (taken if keep_index else nw.maybe_reset_index(taken)).to_native()
    if not hasattr(data, "shape"):
        return [data[row] for row in rows]
    return (data.tocsr() if sparse.issparse(data) else data)[rows]


def find_columns(data: Any, names: Sequence[Any], what: str) -> list[Any]:
    """Return a table's own names for these columns; ``what`` names it in an error."""
    present = column_names(data)
    if present is None:
        raise TypeError(
            f"{what} is a {type(data).__name__}, which has no column names. "
            f"Pass a DataFrame with the columns {_show(names)}."
        )
    own = {str(name): name for name in present} | {name: name for name in present}
    found = [own.get(name, own.get(str(name), name)) for name in names]
    counts = Counter(present)
    if not all(map(counts.get, found)):  # perhaps in other case, or spaced otherwise
        spare = [name for name in present if name not in found]
        plain = Counter(map(plain_name, spare))
        own = {plain_name(n): n for n in spare if plain[plain_name(n)] == 1}
        found = [n if counts[n] else own.get(plain_name(n), n) for n in found]
    missing = [name for name in found if not counts[name]]
    if (missing and not is_dictionaries(data)) or len(missing) == len(names) > 0:
        raise ValueError(
            f"{what} lacks the columns {_show(missing)}. Add them; it has "
            f"{_show(present)}."
        )
    if repeated := [name for name in found if counts[name] > 1]:
        raise ValueError(
            f"{what} has several columns named {_show(repeated)}. Rename them."
        )
    return found


def take_columns(data: Any, names: Sequence[Any], what: str) -> Any:
    """Return the named columns of a table; ``what`` names it in an error."""
    found = find_columns(data, names, what)
    if is_dictionaries(data):
        return [{name: row.get(name) for name in found} for row in data]
    if found == column_names(data):
        return data
    frame = _wrap(data)
    position = {name: index for index, name in enumerate(frame.columns)}
    return frame[:, [position[name] for name in found]].to_native()


def replace_column(data: Any, name: Any, values: NDArray[Any]) -> Any:
    """Return a copy of a table with other values in one column."""
    if is_dictionaries(data):
        return [{**row, name: value} for row, value in zip(data, values, strict=True)]
    if not is_frame(data):
        array = np.array(data, dtype=values.dtype)
        array[:, name] = values
        return array
    frame = _wrap(data)
    column = nw.new_series(name, values, backend=frame.implementation)
    return frame.with_columns(column).to_native()


def permute_column(data: Any, name: Any, order: Indices) -> Any:
    """Return a copy of a table with one column's values in another order."""
    if not is_frame(data):
        return replace_column(data, name, get_column(data, name)[order])
    frame = _wrap(data)
    return frame.with_columns(frame.get_column(name)[order]).to_native()


def pool_rows(sets: Sequence[Any]) -> Any:
    """Stack the rows of all sets; frames keep the columns that they all have."""
    sets = [data for data in sets if count_rows(data)]
    if not sets:
        raise ValueError("X has no elements. Pass at least one set with rows.")
    first = sets[0]
    if is_frame(first):
        names = shared_columns(sets)
        return _stack(
            [_wrap(take_columns(data, names, "")) for data in sets]
        ).to_native()
    if is_into_series(first):
        frames = [_wrap(data).alias("values").to_frame() for data in sets]
        return _stack(frames)["values"].alias(_wrap(first).name).to_native()
    if sparse.issparse(first):
        return sparse.vstack(sets, format="csr")
    return np.concatenate(sets) if hasattr(first, "shape") else list(chain(*sets))


def list_rows(data: Any) -> list[Any]:
    """Return each row of a set; a frame's is a tuple, sorted by column name."""
    if not is_frame(data):
        return list(as_python(data) if is_into_series(data) else data)
    frame = _wrap(data)
    columns = [
        frame.get_column(name).to_list() for name in sorted(frame.columns, key=str)
    ]
    return list(zip(*columns, strict=True))


def check_aligned(values: Any, data: Any, what: str) -> None:
    """Refuse a pandas Series whose index is that of its table, in another order."""
    if not (is_pandas_like_series(values) and is_pandas_like_dataframe(data)):
        return
    own, wanted = values.index, data.index
    if len(own) != len(wanted) or own.equals(wanted):
        return
    if own.isin(wanted).all() and wanted.isin(own).all():
        raise ValueError(
            f"{what} is a Series whose index is the table's, in another order. Pass "
            "series.loc[table.index] to match rows by the index, or series.to_numpy() "
            "to match them by position."
        )


def _wrap(data: Any) -> Any:
    try:
        return nw.from_native(data, eager_only=True, allow_series=True)
    except DuplicateError:
        # find_columns refuses a repeated name only if a model reads that column.
        counts = Counter(names := column_names(data) or [])
        kept = [at for at, name in enumerate(names) if counts[name] == 1]
        return _wrap(data.iloc[:, kept] if hasattr(data, "iloc") else data.select(kept))


def _without_views(table: Any) -> Any:
    """Convert an Arrow table's views of strings, of which it cannot take rows."""
    for at, field in enumerate(table.schema):
        if str(field.type) == "string_view":
            table = table.set_column(at, field.name, table[at].cast("large_string"))
        elif "_view" in str(field.type):
            rebuilt = table.from_pydict({field.name: table[at].to_pylist()})
            table = table.set_column(at, field.name, rebuilt[0])
    return table


def shared_columns(tables: Sequence[Any]) -> list[Any]:
    """Return the names of the columns that every table has."""
    for data in tables:
        find_columns(data, [], "A set among DataFrames")
    first, *others = (column_names(data) or [] for data in tables)
    shared = set(first).intersection(*others)
    return [name for name in first if name in shared]


def _stack(frames: list[Any]) -> Any:
    if not frames[0].implementation.is_pandas_like():  # which reconciles types itself
        common = {}
        for name in frames[0].columns:
            types = {frame.schema[name] for frame in frames} - {nw.Unknown()}
            if types:
                common[name] = _common_type(types)
        casts = [nw.col(name).cast(dtype) for name, dtype in common.items()]
        if any(frame.schema != frames[0].schema for frame in frames):
            frames = [frame.with_columns(casts) for frame in frames]
    return nw.maybe_reset_index(nw.concat(frames))


def _common_type(types: set[Any]) -> Any:
    """Return a type that holds the values of all of these."""
    if len(types) == 1:
        return next(iter(types))
    if all(dtype.is_integer() for dtype in types):
        return nw.Int64 if nw.UInt64() not in types else nw.String
    if all(dtype.is_numeric() or dtype == nw.Boolean for dtype in types):
        return nw.Float64
    if all(dtype in (nw.Date, nw.Datetime) for dtype in types):
        is_zoned = any(getattr(dtype, "time_zone", None) for dtype in types)
        return nw.Datetime("us", "UTC" if is_zoned else None)
    if all(dtype == nw.Duration for dtype in types):
        return nw.Duration("us")
    nested = [dtype for dtype in types if dtype.is_nested()]
    return min(nested, key=str, default=nw.String)


def plain_name(name: Any) -> str:
    """Spell a column's name such that its case and spacing do not matter."""
    return fold(str(name).replace("_", " "))


def _show(names: Sequence[Any]) -> str:
    return shorten(list(names), _LONGEST_LIST_SHOWN)
