"""How far training has come, in steps, epochs or seconds, and the rate that follows."""

from dataclasses import dataclass
from math import inf
from time import monotonic

# With no limit given, train for this many epochs, kept within these many steps.
_DEFAULT_EPOCHS = 100
_FEWEST_STEPS, _MOST_STEPS = 600, 4000

_WARM_UP_SHARE, _MOST_WARM_UP_STEPS = 0.03, 200
_DECAY_SHARE = 0.7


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
    is a number of steps that depends only on the batches in an epoch.
    """

    def __init__(self, *, max_epochs: int | None, deadline: float = inf) -> None:
        self.max_epochs = max_epochs
        self.deadline = deadline
        self.position = Position()
        self._start: float | None = None
        self._steps_an_epoch = 1

    def begin_epoch(self, n_batches: int) -> int:
        """Note the start of a pass; return its steps taken before an interruption."""
        at = self.position
        self._steps_an_epoch = n_batches
        if self._start is None:
            self._start = monotonic() - at.seconds
        if not at.n_steps and self.max_epochs is None and self.deadline == inf:
            steps = _DEFAULT_EPOCHS * n_batches
            at.max_steps = min(max(steps, _FEWEST_STEPS), _MOST_STEPS)
        return at.step_in_epoch

    def count_step(self) -> None:
        """Note one finished step."""
        at = self.position
        at.n_steps += 1
        finished, at.step_in_epoch = divmod(at.step_in_epoch + 1, self._steps_an_epoch)
        at.epoch += finished
        at.seconds = self._clock()[0]

    def progress(self, steps_ahead: float = 0) -> float:
        """Return the share of the budget that is used, from 0 to 1."""
        at = self.position
        epochs = at.epoch + (at.step_in_epoch + steps_ahead) / self._steps_an_epoch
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

    def rate_factor(self) -> float:
        """Scale the next step's rate: warm up, hold, then fall to 0 with the budget."""
        # Taken mid-step, so that even a budget of one step moves the weights.
        progress = self.progress(steps_ahead=0.5)
        by_steps = (self.position.n_steps + 1) / _MOST_WARM_UP_STEPS
        warm_up = max(progress / _WARM_UP_SHARE, by_steps)
        return min(warm_up, 1.0, (1 - progress) / _DECAY_SHARE)

    def _clock(self) -> tuple[float, float]:
        """Return the seconds of training so far, and those allowed in all."""
        if self._start is None:
            return 0, inf
        return monotonic() - self._start, self.deadline - self._start
