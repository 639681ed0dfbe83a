"""Declare an estimator's parameters, and check them against allowed values."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, make_dataclass
from math import inf
from numbers import Integral, Real
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

import numpy as np

T = TypeVar("T")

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
    for name, value in vars(owner).items():
        if name in table and not table[name].accepts(value):
            what = f"The {name!r} parameter of {type(owner).__name__}"
            check_value(what, value, table[name])


def draw_seed(random_state: int | np.random.RandomState | None) -> int:
    """Reduce ``random_state`` to an integer, leaving NumPy's global generator alone."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return int(np.random.default_rng(random_state).integers(2**31 - 1))


def is_from_torch(value: Any, name: str) -> bool:
    """Recognise an instance of a torch class, without loading torch to do so."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, attrgetter(name)(torch))


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_parameters(cls: type[T]) -> type[T]:
    """Give an estimator an ``__init__`` that stores its own and inherited parameters.

    The class lists its own as a dataclass lists fields. It does not become one: a
    subclass would inherit the defaults as attributes, and Dask takes dataclasses apart.
    """
    found = {}
    for name, kind in inspect.get_annotations(cls).items():
        if name in vars(cls) and not name.startswith("_"):
            found[name] = kind, getattr(cls, name)
            delattr(cls, name)
    for name, inherited in inspect.signature(cls).parameters.items():
        found.setdefault(name, (inherited.annotation, inherited.default))
    fields = [(name, *spec) for name, spec in found.items()]
    cls.__init__ = make_dataclass(cls.__name__, fields, kw_only=True).__init__  # type: ignore[method-assign, misc]
    return cls
