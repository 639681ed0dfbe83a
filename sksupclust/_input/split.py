"""Plan one fit: which sets are held out, and how the time is shared."""

from collections.abc import Callable, Sequence, Sized
from math import inf
from time import monotonic
from typing import NamedTuple

import numpy as np
import torch

from sksupclust._input.labels import UNLABELLED
from sksupclust._input.read_set import Example
from sksupclust._input.subsets import sample_examples
from sksupclust._training.checkpoints import Checkpoint

# From a validation fraction to the sets to train on and to hold out.
Split = Callable[[float], tuple[list[Example], list[Example]]]

_MOST_HELD_OUT = 500
_CLOSING_SHARE, _MOST_CLOSING_SECONDS = 0.1, 12.0


class Timetable(NamedTuple):
    """When training must end, how long validation may take, and when all must end."""

    training_ends: float
    validation_time: float
    fit_ends: float


class Run(NamedTuple):
    """The circumstances of one fit."""

    device: torch.device
    times: Timetable
    checkpoint: Checkpoint | None
    fresh: bool  # false when it continues from fitted weights
    one_epoch: bool


def plan_time(start: float, max_time: float | None, held_out: Sized) -> Timetable:
    """Save the end of ``max_time`` for validation and the choice of back end."""
    if max_time is None:
        return Timetable(inf, inf, inf)
    end = start + max_time
    closing = min(_CLOSING_SHARE * (end - monotonic()), _MOST_CLOSING_SECONDS)
    return Timetable(end - closing * bool(held_out), closing / 3, end)


def split_examples(
    examples: Sequence[Example],
    validation_fraction: float,
    *,
    largest_whole: float,
    largest_drawn: float,
    seed: int,
) -> tuple[list[Example], list[Example]]:
    """Return the sets to train on and to hold out, of those with a labelled pair.

    A set past ``largest_whole`` gives way to smaller ones drawn from it.
    """
    usable = [e for e in examples if np.count_nonzero(e.target != UNLABELLED) > 1]
    if not usable:
        raise ValueError(
            f"None of the {len(examples)} sets has two labelled elements, so there is "
            "no pair to learn from (1 sample is not enough). Label more elements."
        )
    whole: list[Example] = []
    large: list[Example] = []
    for index in np.random.default_rng(seed).permutation(len(usable)):
        example = usable[index]
        too_large = example.target.ndim == 1 and len(example.target) > largest_whole
        (large if too_large else whole).append(example)
    n_held_out = min(int(validation_fraction * len(whole)), _MOST_HELD_OUT)
    train, held_out = whole[n_held_out:], whole[:n_held_out]
    for example in large:
        drawn = sample_examples(example, int(largest_drawn), validation_fraction, seed)
        train += drawn[0]
        held_out += drawn[1]
    return train, held_out[:_MOST_HELD_OUT]
