"""Vectors: a list of numbers in each cell, such as an embedding that the user made."""

from typing import Any

import numpy as np

from sksupclust._arrays import Floats
from sksupclust._columns.base import Column, Settings, Values, rank_values
from sksupclust._columns.cells import Cells, is_doubtful_word
from sksupclust._columns.gaps import is_empty


class VectorColumn(Column):
    """Compared by cosine and by length. A vector of zeros, or with NaN, is a gap."""

    @staticmethod
    def recognises(cells: Cells) -> bool:
        if cells.kind != "O":
            return False
        shapes = set()
        for value in cells.values:
            if _is_list(value) and len(value):
                if np.asarray(value).dtype.kind not in "fiu":
                    return False
                shapes.add((np.shape(value), np.asarray(value).dtype.kind == "f"))
            elif not _is_gap(value):
                return False
        # Lists of whole numbers are more likely ids than coordinates.
        return len({shape for shape, _ in shapes}) == 1 and any(f for _, f in shapes)

    @staticmethod
    def parse(cells: Cells, settings: Settings) -> Values:
        filled = [row for row, value in enumerate(cells.values) if not _is_gap(value)]
        first = np.size(cells.values[filled[0]]) if filled else 1
        width = settings.setdefault("width", int(first))
        vectors = np.zeros((len(cells.values), width), dtype=np.float32)
        for row in filled:
            vector = np.asarray(cells.values[row])
            readable = vector.shape == (width,) and vector.dtype.kind in "biuf"
            if not readable or np.isinf(vector).any():
                raise ValueError(
                    f"{cells.describe(row)}, which is not a list of {width} finite "
                    "numbers. Give every cell such a vector, or None."
                )
            vectors[row] = vector
        return index_vectors(vectors)

    @staticmethod
    def comparisons(settings: Settings) -> list[str]:
        return ["cosine", "log angle", "length"]


def index_vectors(vectors: Floats) -> Values:
    """Merge the equal vectors of some rows. One of zeros, or with NaN, is a gap."""
    vectors = np.ascontiguousarray(vectors + vectors.dtype.type(0))  # -0 becomes 0
    keys = vectors.view(f"V{vectors.itemsize * vectors.shape[1]}")[:, 0]
    filled = vectors.any(axis=1) & ~np.isnan(vectors).any(axis=1)
    distinct, codes = rank_values(keys, filled)
    return Values(codes, (), distinct.view(vectors.dtype).reshape(-1, vectors.shape[1]))


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or np.ndim(value) > 0


def _is_gap(value: Any) -> bool:
    if _is_list(value):
        return not len(value)
    return is_empty(value) or is_doubtful_word(value)
