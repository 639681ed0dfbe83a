"""Plan one run of training: which sets are held out, and how the time is shared."""

from collections.abc import Sequence
from math import inf
from time import monotonic
from typing import NamedTuple

import numpy as np

from sksupclust._labels import UNLABELLED, Codes
from sksupclust.assign._scores import Indices

_MOST_HELD_OUT = 500
_CLOSING_SHARE, _MOST_CLOSING_SECONDS = 0.1, 12.0


class Timetable(NamedTuple):
    """When training must end, how long validation may take, and when all must end."""

    training_ends: float
    validation_time: float
    fit_ends: float


def plan_time(start: float, max_time: float | None, *, validating: bool) -> Timetable:
    """Save the end of ``max_time`` for validation and the choice of back end."""
    if max_time is None:
        return Timetable(inf, inf, inf)
    end = start + max_time
    closing = min(_CLOSING_SHARE * (end - monotonic()), _MOST_CLOSING_SECONDS)
    return Timetable(end - closing * validating, closing / 3, end)


def hold_out(
    codes: Sequence[Codes], validation_fraction: float, seed: int
) -> tuple[Indices, Indices]:
    """Return the sets to train on and to hold out, of those with a labelled pair."""
    usable = np.flatnonzero([np.count_nonzero(c != UNLABELLED) > 1 for c in codes])
    if not len(usable):
        raise ValueError(
            f"None of the {len(codes)} sets has two labelled elements, so there is no "
            "pair to learn from (1 sample is not enough). Label more elements."
        )
    usable = np.random.default_rng(seed).permutation(usable)
    n_held_out = min(int(validation_fraction * len(usable)), _MOST_HELD_OUT)
    return usable[n_held_out:], usable[:n_held_out]


def draw_seed(random_state: int | np.random.RandomState | None) -> int:
    """Reduce ``random_state`` to an integer, leaving NumPy's global generator alone."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return int(np.random.default_rng(random_state).integers(2**31 - 1))
