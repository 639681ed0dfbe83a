"""Write cells and models as JSON, so that reading them back runs no code."""

import base64
import datetime
import json
import uuid
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from sksupclust._columns.cells import shorten
from sksupclust.assign import Agglomerative, Filtering, Spectral

_PLAIN = frozenset({type(None), str, int, float, bool})
_ASSIGNERS = {kind.__name__: kind for kind in (Agglomerative, Filtering, Spectral)}


def _read_array(dtype: str, shape: list[int], data: bytes) -> Any:
    return np.frombuffer(data, dtype).reshape(shape).copy()


#: What JSON lacks is an object with one entry, whose name says how to read it.
_READERS: dict[str, Callable[[Any], Any]] = {
    "dict": dict,
    "tuple": tuple,
    "set": set,
    "bytes": base64.b64decode,
    "decimal": Decimal,
    "uuid": uuid.UUID,
    "datetime": pd.Timestamp,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "duration": pd.Timedelta,
    "array": lambda parts: _read_array(*parts),
    "objects": lambda values: np.array(values, dtype=object),
    "assigner": lambda parts: _ASSIGNERS[parts[0]](**parts[1]),
}
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def _read_tagged(entry: dict[str, Any]) -> Any:
    ((tag, value),) = entry.items()
    return _READERS[tag](value)


loads = json.JSONDecoder(object_hook=_read_tagged).decode


def load_all(texts: Any) -> list[Any]:
    """Read many values, sooner than one by one."""
    return loads(f"[{','.join(texts)}]")


def dumps(value: Any) -> str:
    """Write a value such that ``loads`` gives an equal one."""
    return _encode(_tag(value))


def _tag(value: Any) -> Any:
    match value:
        case list() if _PLAIN.issuperset(map(type, value)):  # as most rows are
            return value
        case None | str() | int() | float():
            return value
        case list():
            return list(map(_tag, value))
        case dict():
            return {"dict": [[_tag(name), _tag(own)] for name, own in value.items()]}
        case tuple():
            return {"tuple": list(map(_tag, value))}
        case set() | frozenset():
            return {"set": sorted(map(_tag, value), key=str)}
        case bytes():
            return {"bytes": base64.b64encode(value).decode()}
        case Decimal() | uuid.UUID():
            return {type(value).__name__.lower(): str(value)}
        case datetime.datetime() | np.datetime64():
            return {"datetime": pd.Timestamp(value).isoformat()}
        case datetime.date() | datetime.time():
            return {type(value).__name__: value.isoformat()}
        case datetime.timedelta() | np.timedelta64():
            return {"duration": str(pd.Timedelta(value))}
        case np.generic():
            return value.item()
        case np.ndarray() if value.dtype.kind == "O":
            return {"objects": _tag(value.tolist())}
        case np.ndarray():
            return {"array": [value.dtype.str, value.shape, _tag(value.tobytes())]}
        case _ if type(value) in _ASSIGNERS.values():
            return {"assigner": [type(value).__name__, _tag(value.get_params())]}
    raise TypeError(
        f"A register cannot store {shorten(value)}, a {type(value).__name__}. Convert "
        "it to text, a number, a date or a list."
    )
