"""How far training has come, in steps, epochs or seconds, and the rate that follows."""

from dataclasses import dataclass
from math import inf
from time import monotonic

# With no limit given, train for this many epochs, kept within these many steps.
DEFAULT_STEPS = 100, 600, 4000
_STEPS_THAT_TEACH = 100

_WARM_UP_SHARE, _MOST_WARM_UP_STEPS = 0.03, 200
_DECAY_SHARE = 0.7
# At a constant rate the weights keep growing, and a long fit can end worse than a
# short one.
_FULL_RATE_STEPS = 5000


def fall_with_steps(n_steps: int, n_at_full_rate: int) -> float:
    """Return 1 for the first steps, and then the inverse square root of their share."""
    return (n_at_full_rate / max(n_steps, n_at_full_rate)) ** 0.5


@dataclass
class Position:
    """Where training stands, in values that a checkpoint can hold."""

    n_steps: int = 0
    epoch: int = 0
    step_in_epoch: int = 0
    max_steps: float = inf
    seconds: float = 0


class Budget:
    """Track progress towards the first of the limits on training.

    ``deadline`` is a reading of ``time.monotonic``. With neither limit, the budget
    is ``default``: a number of epochs, then the fewest and the most steps. With
    ``may_end_early``, a deadline takes the place only of the most steps.
    """

    def __init__(
        self,
        *,
        max_epochs: int | None,
        deadline: float = inf,
        default: tuple[int, int, int] = DEFAULT_STEPS,
        may_end_early: bool = False,
    ) -> None:
        self.default = default
        self.may_end_early = may_end_early
        self.max_epochs = max_epochs
        self.deadline = deadline
        self.position = Position()
        self._start: float | None = None
        self._steps_per_epoch = 1

    def begin_epoch(self, n_batches: int) -> int:
        """Note the start of a pass; return its steps taken before an interruption."""
        at = self.position
        self._steps_per_epoch = n_batches
        if self._start is None:
            self._start = monotonic() - at.seconds
        if not at.n_steps and self.max_epochs is None:
            epochs, fewest, most = self.default
            if self.deadline == inf:
                at.max_steps = min(max(epochs * n_batches, fewest), most)
            elif self.may_end_early:
                at.max_steps = max(epochs * n_batches, fewest)
        return at.step_in_epoch

    def count_step(self) -> None:
        """Note one finished step."""
        at = self.position
        at.n_steps += 1
        finished, at.step_in_epoch = divmod(at.step_in_epoch + 1, self._steps_per_epoch)
        at.epoch += finished
        at.seconds = self._clock()[0]

    def progress(self, steps_ahead: float = 0) -> float:
        """Return the share of the budget that is used, from 0 to 1."""
        at = self.position
        epochs = at.epoch + (at.step_in_epoch + steps_ahead) / self._steps_per_epoch
        used, allowed = self._clock()
        shares = (
            (at.n_steps + steps_ahead) / at.max_steps,
            epochs / (self.max_epochs or inf),
            used / max(allowed, 1e-9),
        )
        return min(max(shares), 1.0)

    def is_spent(self) -> bool:
        """Say whether a limit is reached."""
        return self.progress() >= 1

    def ran_out_of_time(self) -> bool:
        """Say whether the deadline, and no other limit, ended training."""
        unfinished = self.position.epoch < (self.max_epochs or inf)
        return unfinished and monotonic() >= self.deadline

    def has_learned(self) -> bool:
        """Say whether training has gone far enough to be worth keeping."""
        return self.position.epoch > 0 or self.position.n_steps >= _STEPS_THAT_TEACH

    def rate_factor(self) -> float:
        """Scale the next step's rate: warm up, hold, then fall to 0 with the budget."""
        # Taken mid-step, so that even a budget of one step moves the weights.
        progress = self.progress(steps_ahead=0.5)
        by_steps = (self.position.n_steps + 1) / _MOST_WARM_UP_STEPS
        warm_up = max(progress / _WARM_UP_SHARE, by_steps)
        held = fall_with_steps(self.position.n_steps, _FULL_RATE_STEPS)
        return held * min(warm_up, 1.0, (1 - progress) / _DECAY_SHARE)

    def _clock(self) -> tuple[float, float]:
        """Return the seconds of training so far, and those allowed in all."""
        if self._start is None:
            return 0, inf
        return monotonic() - self._start, self.deadline - self._start
