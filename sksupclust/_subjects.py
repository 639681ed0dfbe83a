"""Say what an error calls the set that it is about, and the options that mend it."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_NAMER: ContextVar[Callable[[int], str]] = ContextVar("namer", default="set {}".format)
#: In a command, the files that stand for "the batch" and the like.
_FILES: ContextVar[Mapping[str, str] | None] = ContextVar("files", default=None)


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
    return name_table(_NAMER.get()(index))


def begin_with_set(index: int) -> str:
    """Return that name for the start of a sentence."""
    name = _NAMER.get()(index)
    return name_table(name) if name_table(name) != name else name[0].upper() + name[1:]


@contextmanager
def in_command(files: Mapping[str, str]) -> Iterator[None]:
    """Name the command's files and options, in place of sets and parameters."""
    token = _FILES.set(files)
    try:
        yield
    finally:
        _FILES.reset(token)


def name_table(name: str) -> str:
    """Return the file that stands for "the batch" or the like, or else those words."""
    return (_FILES.get() or {}).get(name, name)


def word_type(name: object, type_: str) -> str:
    """Say how a user states the type of a column."""
    if _FILES.get() is not None:
        return f"--type {shlex.quote(f'{name}={type_}')}"
    return f"column_types={{{name!r}: {type_!r}}}"


def word_pairing(name: object, other: object) -> str:
    """Say how a user pairs a column with one of a reference."""
    if _FILES.get() is not None:
        return f"--on {shlex.quote(f'{name}={other}')}"
    return f"features={{{name!r}: {other!r}}}"


def word_option(parameter: str, option: str) -> str:
    """Return the one of the two that the user knows."""
    return parameter if _FILES.get() is None else option
