"""The ids that a user knows for some rows, as integers or as text."""

import reprlib
from collections.abc import Mapping, Sequence
from itertools import count
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Indices
from sksupclust._input.frames import as_python
from sksupclust._input.labels import is_unlabelled

UNKNOWN = -1

#: For each code, the id that the user gave.
Names = Mapping[int, Any]


def read_known(known: Any, n: int, name: str) -> tuple[NDArray[np.int64], Names]:
    """Return a code for each row. Integer ids are their own codes."""
    codes = np.full(n, UNKNOWN, dtype=np.int64)
    if known is None:
        return codes, {}
    values = as_list(known)
    if len(values) != n or isinstance(known, dict | str):
        raise ValueError(
            f"{name} is not a list of {n} entries. Give each row its id, or None."
        )
    given: dict[int, str | int] = {}
    for row, value in enumerate(values):
        if isinstance(value, str) and value.strip():
            given[row] = value
        elif is_whole(value) and UNKNOWN <= value < 2**63 - n:
            given.update({} if value == UNKNOWN else {row: int(value)})
        elif np.ndim(value) or not is_unlabelled(value):
            raise ValueError(
                f"{name} holds {reprlib.repr(value)} at row {row}. Use text or integer "
                "ids of 0 or more, and None, NaN or -1 where the id is unknown."
            )
    ids = dict.fromkeys(given.values())
    as_text = any(isinstance(value, str) for value in ids)
    code_of = {value: at if as_text else value for at, value in enumerate(ids)}
    codes[list(given)] = [code_of[value] for value in given.values()]
    return codes, {int(code): value for value, code in code_of.items()}


def restore_text_ids(labels: Sequence[Indices], names: Sequence[Names]) -> list[Any]:
    """If any known id is text, put those back, and give new clusters text ids too."""
    texts = [id_ for some in names for id_ in some.values() if isinstance(id_, str)]
    if not texts:
        return list(labels)
    taken = {text.partition("-")[0] for text in texts}
    prefix = next(word for word in map("new{}".format, count(1)) if word not in taken)
    fresh, restored = (f"{prefix}-{number}" for number in count()), []
    for codes, known in zip(labels, names, strict=True):
        used, index = np.unique(codes, return_inverse=True)
        given = {UNKNOWN: UNKNOWN, **known}
        ids = [given[code] if code in given else next(fresh) for code in used.tolist()]
        restored.append(np.array(ids, dtype=object)[index])
    return restored


def as_list(values: Any) -> list[Any]:
    """Return a vector of any library as a list, and a scalar as a list of one."""
    values = as_python(values)
    return list(values) if np.iterable(values) else [values]


def is_whole(value: Any) -> bool:
    """Recognise an integer of any numeric type."""
    return isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0
