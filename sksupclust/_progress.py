"""Progress bars for the long steps, which ``verbose`` turns on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm.auto import tqdm

T = TypeVar("T")

_VERBOSE = ContextVar("verbose", default=False)


@contextmanager
def show_progress(verbose: bool | int) -> Iterator[None]:
    """Turn the bars of ``progress`` on or off."""
    token = _VERBOSE.set(bool(verbose))
    try:
        yield
    finally:
        _VERBOSE.reset(token)


def progress(steps: Iterable[T], description: str) -> Iterable[T]:
    """Iterate, with a bar if those are on."""
    return tqdm(steps, description, leave=False) if _VERBOSE.get() else steps
