"""Read labels: any scalars, ``-1`` for noise, ``None``, NaN or blank for unknown."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Mask
from sksupclust._columns.gaps import PRINTED_GAPS, is_missing
from sksupclust._input.frames import as_python, is_frame
from sksupclust._subjects import name_set

Codes = NDArray[np.int64]

UNLABELLED = -1
_NOISE = -1
_NO_LABELS = PRINTED_GAPS | {"None", "NULL", "N/A", "#N/A"}


class Labels(NamedTuple):
    """One set's labels, in which each element of noise has a code of its own."""

    codes: Codes
    noise: Mask

    def with_noise_as_one(self) -> Codes:
        """Return the codes with one for all of the noise."""
        return np.where(self.noise, self.codes[self.noise].max(initial=0), self.codes)


def is_one_set(y: Any) -> bool:
    """Tell the flat labels of one set from a sequence of label vectors."""
    first = y[:1].to_pylist() if hasattr(y, "to_pylist") else y
    return len(y) > 0 and _is_scalar(next(iter(first)))


def read_label_sets(y: Any) -> tuple[list[Labels], bool]:
    """Read every label vector in ``y``, and say whether ``y`` was one flat vector."""
    if is_frame(y):
        raise ValueError(
            "y is a table. Pass one of its columns as the labels of one set, "
            "or a list with one label vector per set."
        )
    if not isinstance(y, Iterable):
        y = np.asarray(y)
    if _is_scalar(y) or isinstance(y, dict) or not hasattr(y, "__len__"):
        raise TypeError(
            f"y is a {type(y).__name__}. Pass a label vector, or a list of them."
        )
    one_set = is_one_set(y)
    vectors = [y] if one_set else y
    return [
        read_labels(labels, f"The labels of {name_set(i)}")
        for i, labels in enumerate(vectors)
    ], one_set


def read_labels(labels: Any, name: str) -> Labels:
    """Give one set's clusters the codes ``0..k-1``.

    Each noise element gets a code of its own, and unlabelled ones ``UNLABELLED``.
    """
    if _is_scalar(labels) or len(getattr(labels, "shape", (0,))) != 1:
        raise ValueError(
            f"{name} are not a flat vector. Give one label for each element; a "
            "matrix of pair judgements needs target='pairs'."
        )
    if type(labels) is np.ndarray and labels.dtype.kind in "iuf":
        noise = labels == _NOISE
        clustered = ~noise & (labels == labels)
        codes = np.full(len(labels), UNLABELLED, dtype=np.int64)
        values = labels[clustered]
        codes[clustered] = np.unique(values).searchsorted(values)
    else:
        codes, noise = _encode_objects(labels, name)
    if noise.any():
        codes[noise] = codes.max() + 1 + np.arange(noise.sum())
    return Labels(codes, noise)


def as_label_array(labels: Any) -> NDArray[Any]:
    """Return labels as an array, of objects unless they are plain integers."""
    if type(labels) is np.ndarray:
        return labels
    values = as_python(labels)
    array = np.asarray(values)
    # NumPy turns ["a", -1] into text, and rounds long ids beside a NaN.
    return array if array.dtype.kind in "biu" else np.array(list(values), dtype=object)


def is_unlabelled(value: Any) -> bool:
    """Recognise a missing or blank label, even one that has been turned into text."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return value.strip() in _NO_LABELS if isinstance(value, str) else is_missing(value)


def _encode_objects(labels: Any, name: str) -> tuple[Codes, Mask]:
    # Not through np.asarray, which turns ["a", -1] into text and rounds long ids.
    values = list(as_python(labels))
    codes = np.full(len(values), UNLABELLED, dtype=np.int64)
    noise = np.zeros(len(values), dtype=bool)
    seen: dict[Hashable, int] = {}
    for row, value in enumerate(values):
        if not _is_scalar(value):
            raise ValueError(
                f"{name} hold a {type(value).__name__} at row {row}. "
                "Give one scalar label for each element."
            )
        if hasattr(value, "tolist"):  # tensors hash by identity
            value = value.tolist()
        if is_unlabelled(value):
            continue
        if is_noise(value):
            noise[row] = True
        else:
            codes[row] = seen.setdefault(value, len(seen))
    return codes, noise


def is_noise(value: Any) -> bool:
    """Recognise the label -1."""
    return not is_missing(value) and bool(value == _NOISE)


def _is_scalar(value: Any) -> bool:
    return (
        isinstance(value, str | bytes)
        or not isinstance(value, Iterable)
        or getattr(value, "shape", None) == ()
    )
