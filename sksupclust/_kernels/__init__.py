"""Compiled loops over plain arrays.

Kernels release the GIL, so that a pool of threads can share out chunks of their work.
No kernel calls one in another file, since numba's cache would miss a change to it.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit
from numba.core import event
from numpy.typing import NDArray

from sksupclust._kernels.cache import OptionalCache

# A kernel compiles anew for each dtype, so its arguments state theirs.
Bools = NDArray[np.bool_]
Int8s = NDArray[np.int8]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
UInt8s = NDArray[np.uint8]
UInt16s = NDArray[np.uint16]
UInt32s = NDArray[np.uint32]
UInt64s = NDArray[np.uint64]
Float32s = NDArray[np.float32]
Float64s = NDArray[np.float64]


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function when it is first called, and keep the result on disk."""
    options = {"nogil": True, "error_model": "numpy", **options}
    dispatcher = njit(**options)(function)
    with suppress(RuntimeError):  # no folder has a cache, or can take one
        dispatcher._cache = OptionalCache(function)
    return dispatcher


def vectorized_kernel(function: Callable[..., Any]) -> Any:
    """Compile a kernel whose sums may be taken in any order."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz"})


class _AnnounceCompilation(event.Listener):
    """Explains the one long wait, which a user would take for a hang."""

    has_spoken = False

    def on_start(self, started: Any) -> None:
        is_ours = started.data["dispatcher"].py_func.__module__.startswith(
            "sksupclust."
        )
        if is_ours and not self.has_spoken:
            self.has_spoken = True
            message = "sksupclust is compiling its kernels for this machine, once."
            print(message, file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _AnnounceCompilation())
