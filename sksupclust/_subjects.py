"""Say what an error calls the set that it is about."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_NAMER: ContextVar[Callable[[int], str]] = ContextVar("namer", default="set {}".format)


@contextmanager
def naming_sets(namer: str | Callable[[int], str]) -> Iterator[None]:
    """Give the sets the names by which their user knows them, such as "the batch"."""
    token = _NAMER.set(namer if callable(namer) else lambda _: namer)
    try:
        yield
    finally:
        _NAMER.reset(token)


def name_set(index: int) -> str:
    """Return the name of a set, given its place in the list."""
    return _NAMER.get()(index)


def begin_with_set(index: int) -> str:
    """Return that name for the start of a sentence."""
    name = name_set(index)
    return name[0].upper() + name[1:]
