"""The ids that a user knows for some rows."""

import reprlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import count, repeat
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Indices
from sksupclust._columns.cells import LARGEST_EXACT_FLOAT, as_objects
from sksupclust._input.frames import as_python
from sksupclust._input.labels import is_noise, is_unlabelled

UNKNOWN = -1
#: Stands for the id of a row that no other may join, and which gets a new one.
ALONE = object()

#: For each code, the id that the user gave.
Names = Mapping[int, Any]


def read_known(known: Any, n: int, name: str) -> tuple[NDArray[np.int64], Names]:
    """Return a code for each row. Integer ids of 0 or more are their own codes."""
    codes = np.full(n, UNKNOWN, dtype=np.int64)
    if known is None:
        return codes, {}
    values = as_list(known)
    if len(values) != n or isinstance(known, dict | str):
        raise ValueError(
            f"{name} is not a list of {n} entries. Give each row its id, or None."
        )
    try:
        distinct = dict.fromkeys(values)
    except TypeError:
        row = next(at for at, id_ in enumerate(values) if not _is_hashable(id_))
        raise ValueError(
            f"{name} holds {reprlib.repr(values[row])} at row {row}. Use hashable ids, "
            "such as integers or text, and None, NaN or -1 where the id is unknown."
        ) from None
    ids = [i for i in distinct if not (i is ALONE or is_unlabelled(i) or is_noise(i))]
    for id_ in ids:
        if isinstance(id_, float) and abs(id_) > LARGEST_EXACT_FLOAT:
            raise ValueError(
                f"{name} holds {id_!r}, an id that has lost its last digits to a "
                "float. Hold the ids as text, or in a nullable integer type."
            )
    if all(is_whole(id_) and 0 <= id_ < 2**63 - n for id_ in ids):
        code_of, names = {i: int(i) for i in ids}, {int(i): int(i) for i in ids}
    else:
        code_of, names = {id_: at for at, id_ in enumerate(ids)}, dict(enumerate(ids))
    codes = np.fromiter(map(code_of.get, values, repeat(UNKNOWN)), np.int64, n)
    if ALONE in distinct:
        alone = np.array([value is ALONE for value in values])
        codes[alone] = codes.max() + 1 + np.arange(alone.sum())
    return codes, names


def restore_ids(labels: Sequence[Indices], names: Sequence[Names]) -> list[Any]:
    """Put back the ids that are not their own codes, and name the new clusters.

    Beside integers those get larger integers, and beside any other ids, texts.
    """
    if all(type(i) is int and i == code for some in names for code, i in some.items()):
        return list(labels)
    given = [id_ for some in names for id_ in some.values()]
    texts = [id_ for id_ in given if isinstance(id_, str)]
    taken = {text.partition("-")[0] for text in texts}
    prefix = next(word for word in map("new{}".format, count(1)) if word not in taken)
    fresh: Iterator[Any] = (f"{prefix}-{number}" for number in count())
    if all(map(is_whole, given)):
        fresh = count(max(int(max(given)) + 1, 0))
    restored = []
    for codes, known in zip(labels, names, strict=True):
        used, index = np.unique(codes, return_inverse=True)
        kept = {UNKNOWN: UNKNOWN, **known}
        ids = [kept[code] if code in kept else next(fresh) for code in used.tolist()]
        restored.append(as_objects(ids)[index])
    return restored


def as_list(values: Any) -> list[Any]:
    """Return a vector of any library as a list, and a scalar as a list of one."""
    values = as_python(values)
    return list(values) if np.iterable(values) else [values]


def is_whole(value: Any) -> bool:
    """Recognise an integer of any numeric type."""
    return isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0


def _is_hashable(value: Any) -> bool:
    parts = value if isinstance(value, tuple) else ()
    return isinstance(value, Hashable) and all(map(_is_hashable, parts))
