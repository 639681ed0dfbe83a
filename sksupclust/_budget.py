"""The time and the circumstances of one fit, and how Ctrl-C ends it."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from time import monotonic
from typing import Any, NamedTuple

# The end of max_time is kept for the choice of assigner, whose work is bounded.
_CLOSING_SHARE, _MOST_CLOSING_SECONDS = 0.1, 12.0


class Interrupted(KeyboardInterrupt):
    """The user stopped a fit that had already learned something."""


@contextmanager
def catch_interrupt(kind: type[KeyboardInterrupt]) -> Iterator[list[KeyboardInterrupt]]:
    """End the block on an interrupt of this kind, which the yielded list then holds."""
    caught: list[KeyboardInterrupt] = []
    try:
        yield caught
    except kind as interrupt:
        caught.append(interrupt)


class Timetable(NamedTuple):
    """When training must end, and how long one validation may take."""

    training_ends: float
    validation_time: float


class FitBudget(NamedTuple):
    """The time and the circumstances of one call of ``fit``."""

    start: float  # a reading of ``time.monotonic``
    max_time: float | None
    seed: int
    verbose: bool = False
    checkpoint: Any = None
    from_scratch: bool = True  # false when it continues from a fitted state
    one_epoch: bool = False
    #: This fit's training sets, as a share of all that the model has been trained on.
    share_of_data: float = 1
    #: Whether to leave time unused once the default number of epochs is over.
    may_end_early: bool = False

    @property
    def adds_little(self) -> bool:
        """Whether most of what the model has learned came from other sets."""
        return self.share_of_data < 0.5

    @property
    def end(self) -> float:
        """When the whole fit must end."""
        return self.start + (self.max_time or inf)

    def plan(self, *, validates: bool) -> Timetable:
        """Save the end of ``max_time`` for validation and the choice of assigner."""
        if self.max_time is None:
            return Timetable(inf, inf)
        closing = min(_CLOSING_SHARE * (self.end - monotonic()), _MOST_CLOSING_SECONDS)
        return Timetable(self.end - closing * validates, closing / 3)
