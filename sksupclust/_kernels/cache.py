"""A cache of compiled kernels that saves time where it can, and never stops a run."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache


class _AcceptsReadOnly:
    """Lets a locator choose a folder that is warm, but cannot be written to."""

    def ensure_cache_path(self) -> None:
        locator: Any = self
        if not any(Path(locator.get_cache_path()).glob("*.nbi")):
            super().ensure_cache_path()  # type: ignore[misc]


class _Impl(CompileResultCacheImpl):
    _locator_classes: Any = [  # noqa: RUF012
        type(locator.__name__, (_AcceptsReadOnly, locator), {})
        for locator in CompileResultCacheImpl._locator_classes
    ]


class OptionalCache(FunctionCache):
    """Takes a damaged file for none, and a failure to write for no harm."""

    _impl_class = _Impl

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # unpickling damaged bytes may raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)
