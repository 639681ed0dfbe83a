"""Hold elements of different lengths, which only an encoder reads, in one array.

The array gets a last axis of two: a value, and 1 if that is real. So any further
padding with zeros, as in a batch, is marked as padding too.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sksupclust._input.arrays import read_array
from sksupclust._input.frames import column_names
from sksupclust._subjects import begin_with_set

Shape = tuple[int, ...]


def find_varying_axes(sets: Iterable[Any]) -> Shape:
    """Return the axes along which the elements of some sets differ in length."""
    shapes = {shape for data in sets for shape in _list_shapes(data)}
    if len({len(shape) for shape in shapes}) != 1:
        return ()  # which is refused as any other mismatch is
    lengths = zip(*shapes, strict=True)
    return tuple(axis for axis, along in enumerate(lengths) if len(set(along)) > 1)


def pad_elements(
    data: Any, index: int, like: Shape, varying: Shape
) -> NDArray[np.float32]:
    """Pad a set's elements, which must have the shape ``like`` but where it varies."""
    wanted = tuple("any" if axis in varying else n for axis, n in enumerate(like))
    elements = []
    for row, element in enumerate(data):
        shape = tuple(np.shape(element))
        fixed = tuple("any" if at in varying and n else n for at, n in enumerate(shape))
        if fixed != wanted:
            raise ValueError(
                f"{begin_with_set(index)} has an element of shape {shape} at row "
                f"{row}, but the encoder was given shapes like {wanted}. Give every "
                "element that shape, with at least one value."
            )
        one = element[None] if hasattr(element, "shape") else [element]
        try:
            elements.append(np.asarray(read_array(one, index, any_shape=True))[0])
        except ValueError as error:
            error.add_note(f"That element is at row {row} of its set.")
            raise
    longest = np.max([element.shape for element in elements], axis=0)
    padded = np.zeros((len(elements), *longest, 2), dtype=np.float32)
    for slot, element in zip(padded, elements, strict=True):
        real = slot[tuple(map(slice, element.shape))]
        real[..., 0], real[..., 1] = element, 1
    return padded


def _list_shapes(data: Any) -> set[Shape]:
    if column_names(data) is not None or sparse.issparse(data):
        return {()}
    if len(getattr(data, "shape", ())) > 1:
        return {tuple(data.shape[1:])}
    return {tuple(np.shape(element)) for element in data}
