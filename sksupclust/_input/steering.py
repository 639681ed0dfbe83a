"""Share out the steering arguments of ``predict`` among the sets."""

from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np

from sksupclust.assign._steering import Steering, read_steering


def read_steerings(
    sizes: Sequence[int], *, one_set: bool, **arguments: Any
) -> list[Steering | None]:
    """Check every set's demands, before any set is scored."""
    entries = {
        name: [value] if one_set else _one_a_set(value, len(sizes), name)
        for name, value in arguments.items()
    }
    return [
        read_steering(
            size, f"set {i}", **{name: each[i] for name, each in entries.items()}
        )
        for i, size in enumerate(sizes)
    ]


def _one_a_set(value: Any, n_sets: int, name: str) -> list[Any]:
    if value is None or (name == "n_clusters" and isinstance(value, Number)):
        return [value] * n_sets
    listed = np.iterable(value) and not isinstance(value, dict)
    entries = list(value) if listed else None
    if entries is None or len(entries) != n_sets:
        raise ValueError(
            f"X holds {n_sets} sets, so {name} must be a list of {n_sets} entries. "
            "Give one for each set, with None where there is nothing to ask."
        )
    return entries
