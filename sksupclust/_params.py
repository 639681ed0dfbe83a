"""Check parameters against a table of allowed values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

_LONGEST_SHOWN = 200  # characters


@dataclass(frozen=True)
class Allowed:
    """A set of values, with the words that describe it in an error."""

    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(
            f"{self.description} or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )


def one_of(*options: str) -> Allowed:
    """Allow the given strings."""
    return Allowed(
        " or ".join(map(repr, options)),
        lambda value: isinstance(value, str) and value in options,
    )


def instance_of(kind: Any, description: str) -> Allowed:
    """Allow instances of a type, or of a union of types."""
    return Allowed(description, lambda value: isinstance(value, kind))


def number(description: str, test: Callable[[Any], bool], kind: Any = Real) -> Allowed:
    """Allow the numbers, but not the booleans, that pass ``test``."""
    return Allowed(
        description,
        lambda value: (
            isinstance(value, kind) and not isinstance(value, bool) and test(value)
        ),
    )


NONE = Allowed("None", lambda value: value is None)
BOOLEAN = instance_of(bool | np.bool_, "a boolean")
COUNT = number("an integer of 0 or more", lambda value: value >= 0, Integral)
POSITIVE_COUNT = number("an integer of 1 or more", lambda value: value >= 1, Integral)
POSITIVE = number("a number above 0", lambda value: 0 < value < inf)
NON_NEGATIVE = number("a number of 0 or more", lambda value: 0 <= value < inf)
PROBABILITY = number("a number in [0, 1]", lambda value: 0 <= value <= 1)


def check_value(name: str, value: Any, allowed: Allowed) -> None:
    """Raise a ``ValueError`` that quotes ``value`` unless it is allowed."""
    if not allowed.accepts(value):
        raise ValueError(
            f"{name} must be {allowed.description}; got {repr(value)[:_LONGEST_SHOWN]}."
        )


def check_params(owner: Any, table: Mapping[str, Allowed]) -> None:
    """Check each of the owner's parameters that the table lists."""
    for name, value in owner.get_params(deep=False).items():
        if name in table:
            what = f"The {name!r} parameter of {type(owner).__name__}"
            check_value(what, value, table[name])
