"""Keep related sets on one side of what is held out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sksupclust._arrays import Mask, group_rows
from sksupclust._input.frames import as_python
from sksupclust._input.labels import is_unlabelled
from sksupclust._input.read_set import Example
from sksupclust._subjects import name_set

_MOST_HELD_SHARE = 1 / 3  # unless the user asks for more


def read_groups(groups: Any, n_sets: int) -> Sequence[int | None]:
    """Return a code for the group of each set; ``None`` if there are no groups."""
    if groups is None:
        return [None] * n_sets
    if np.shape(groups) != (n_sets,):
        raise ValueError(
            f"groups has shape {np.shape(groups)}, but X holds {n_sets} sets. Give one "
            "value for each set, and not for each element."
        )
    codes: dict[Any, int] = {}
    values = list(as_python(groups))
    for index in np.flatnonzero(list(map(is_unlabelled, values)))[:1]:
        raise ValueError(
            f"groups has no value for {name_set(index)}. Give a set that is related "
            "to no other a value of its own."
        )
    return [codes.setdefault(value, len(codes)) for value in values]


def hold_out_groups(
    examples: Sequence[Example], is_new: Mask, fraction: float, rng: np.random.Generator
) -> Mask:
    """Mark random groups whose sets are all new, until they make up a fraction."""
    held = np.zeros(len(examples), dtype=bool)
    most = min(max(1.5 * fraction, _MOST_HELD_SHARE) * len(held), len(held) - 1)
    groups = group_rows(np.array([example.read.source.group for example in examples]))
    for members in map(groups.__getitem__, rng.permutation(len(groups))):
        if held.sum() >= fraction * len(held):
            break
        held[members] = is_new[members].all() and held.sum() + len(members) <= most
    return held
