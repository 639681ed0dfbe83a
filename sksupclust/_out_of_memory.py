"""Run again on the CPU when the GPU that ``device="auto"`` chose is too small."""

import re
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

# torch's allocator, the driver and each of CUDA's libraries have words of their own.
_FULL = re.compile("out of memory|_ALLOC(ATION)?_FAILED")


def with_cpu_fallback(device: Any, work: Callable[[Any], T]) -> T:
    """Return ``work(device)``, or ``work("cpu")`` if that ran out of a GPU's memory."""
    try:
        return work(device)
    except RuntimeError as error:
        if device != "auto" or not _FULL.search(str(error)):
            raise
        reason = str(error).partition(" GPU ")[0].partition("\n")[0]
    # Outside the handler, whose traceback would keep the GPU's tensors alive.
    warnings.warn(
        f"The GPU ran out of memory ({reason}), so this runs on the CPU. device='cpu' "
        "silences this.",
        stacklevel=2,
    )
    return work("cpu")


def with_device(est: T, device: Any) -> T:
    """Return an estimator itself, or a shallow copy that is set to another device."""
    if device == getattr(est, "device", None):
        return est
    draft = object.__new__(type(est))
    vars(draft).update(vars(est), device=device)
    return draft
