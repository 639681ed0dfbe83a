"""Row and column operations on sets as users hold them, with no import of pandas."""

import sys
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import _safe_indexing


def count_rows(data: Any) -> int:
    """Return the number of rows of a set in any form."""
    return (*data.shape, 1)[0] if hasattr(data, "shape") else len(data)


def take_rows(data: Any, rows: NDArray[np.intp]) -> Any:
    """Return the rows at these positions, in the set's own form and with no index."""
    if hasattr(data, "iloc"):
        return data.take(rows).reset_index(drop=True)
    return _safe_indexing(data.tocsr() if sparse.issparse(data) else data, rows)


def take_columns(data: Any, names: Sequence[Any], what: str) -> Any:
    """Return the named columns of a frame; ``what`` names it in an error."""
    if not hasattr(data, "columns"):
        raise TypeError(
            f"{what} is a {type(data).__name__}, which has no column names. "
            f"Pass a pandas or polars DataFrame with the columns {list(names)}."
        )
    present = list(data.columns)
    if missing := [name for name in names if name not in present]:
        raise ValueError(
            f"{what} lacks the columns {missing}. Add them, or pick from {present}."
        )
    if repeated := [name for name in names if present.count(name) > 1]:
        raise ValueError(f"{what} has several columns named {repeated}. Rename them.")
    return data[list(names)]


def numeric_columns(frames: Sequence[Any]) -> list[Any]:
    """Return the columns that have a numeric or boolean type in every frame."""

    def names(frame: Any) -> list[Any]:
        return [
            name
            for name, dtype in zip(frame.columns, frame.dtypes, strict=True)
            if (
                dtype.kind in "biuf"
                if hasattr(dtype, "kind")
                else dtype.is_numeric() or str(dtype) == "Boolean"
            )
        ]

    shared = set.intersection(*(set(names(frame)) for frame in frames))
    return [name for name in frames[0].columns if name in shared]


def pool_rows(sets: Sequence[Any]) -> Any:
    """Stack the rows of all sets; frames keep the columns that they all have."""
    sets = [data for data in sets if count_rows(data)]
    if not sets:
        raise ValueError("X has no elements. Pass at least one set with rows.")
    first = sets[0]
    library = sys.modules[type(first).__module__.partition(".")[0]]
    if hasattr(first, "columns"):
        for data in sets:
            take_columns(data, [], "A set among DataFrames")
        shared = [c for c in first.columns if all(c in data.columns for data in sets)]
        sets = [data[shared] for data in sets]
    if library.__name__ == "pandas":
        return library.concat(sets, ignore_index=True)
    if library.__name__ == "polars":
        relaxed = "vertical_relaxed" if hasattr(first, "columns") else "vertical"
        return library.concat(sets, how=relaxed)
    if sparse.issparse(first):
        return sparse.vstack(sets, format="csr")
    return np.concatenate(sets) if hasattr(first, "shape") else list(chain(*sets))


def rank_rows(data: Any) -> NDArray[np.intp]:
    """Give each row a rank by its content alone; only identical rows share one."""
    return np.unique(np.array(spell_rows(data), dtype=object), return_inverse=True)[1]


def spell_rows(data: Any) -> list[str]:
    """Write out each row in full, whatever the order of the columns."""
    if hasattr(data, "columns"):
        columns = [data[name].to_list() for name in sorted(set(data.columns), key=str)]
        rows = list(zip(*columns, strict=True))
    else:
        rows = list(data)
    return [_spell(row) for row in rows]


def _spell(value: Any) -> str:
    if sparse.issparse(value):
        value = value.toarray()
    if hasattr(value, "tolist"):  # an array's repr leaves out its middle
        value = value.tolist()
    if isinstance(value, set | frozenset):
        return repr(sorted(map(_spell, value)))
    return ",".join(map(_spell, value)) if type(value) is tuple else repr(value)
