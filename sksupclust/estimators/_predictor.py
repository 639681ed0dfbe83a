"""The list that ``predict`` returns. Stored predictions name it by this path."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class PerSetList(list[Any]):
    """A list with one array per set, which NumPy reads as a 1-D array of objects.

    ``cross_val_predict`` concatenates predictions, which a plain ragged list fails.
    """

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if dtype is not None and np.dtype(dtype) != object:
            return np.array(list(self), dtype=dtype)
        return np.fromiter(self, dtype=object, count=len(self))
