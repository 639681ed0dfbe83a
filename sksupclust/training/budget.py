"""How far training has come, in steps, epochs or seconds, and the rate that follows."""

from math import inf
from time import monotonic

# With no limit given, train for this many epochs, kept within these many steps.
_DEFAULT_EPOCHS = 100
_FEWEST_STEPS, _MOST_STEPS = 600, 4000

_WARM_UP_SHARE, _MOST_WARM_UP_STEPS = 0.03, 200
_DECAY_SHARE = 0.7


class Budget:
    """Track progress towards the first of the limits on training.

    ``deadline`` is a reading of ``time.monotonic``. With neither limit, the budget
    is a number of steps that depends only on the batches in an epoch.
    """

    def __init__(self, *, max_epochs: int | None, deadline: float = inf) -> None:
        self.max_epochs = max_epochs
        self.deadline = deadline
        self.n_steps = 0
        self._max_steps = inf
        self._start = monotonic()
        self._epoch = -1
        self._step_in_epoch = 0
        self._steps_an_epoch = 1

    def begin_epoch(self, n_batches: int) -> None:
        """Note the start of a pass over the data."""
        self._epoch += 1
        self._step_in_epoch, self._steps_an_epoch = 0, n_batches
        if self._epoch == 0:
            self._start = monotonic()
            if self.max_epochs is None and self.deadline == inf:
                steps = _DEFAULT_EPOCHS * n_batches
                self._max_steps = min(max(steps, _FEWEST_STEPS), _MOST_STEPS)

    def count_step(self) -> None:
        """Note one finished step."""
        self.n_steps += 1
        self._step_in_epoch += 1

    def progress(self, steps_ahead: float = 0) -> float:
        """Return the share of the budget that is used, from 0 to 1."""
        epochs = (
            self._epoch + (self._step_in_epoch + steps_ahead) / self._steps_an_epoch
        )
        shares = (
            (self.n_steps + steps_ahead) / self._max_steps,
            epochs / (self.max_epochs or inf),
            (monotonic() - self._start) / max(self.deadline - self._start, 1e-9),
        )
        return min(max(shares), 1.0)

    def is_spent(self) -> bool:
        """Say whether a limit is reached."""
        return self.progress() >= 1

    def rate_factor(self) -> float:
        """Scale the next step's rate: warm up, hold, then fall to 0 with the budget."""
        # Taken mid-step, so that even a budget of one step moves the weights.
        progress = self.progress(steps_ahead=0.5)
        warm_up = max(
            progress / _WARM_UP_SHARE, (self.n_steps + 1) / _MOST_WARM_UP_STEPS
        )
        return min(warm_up, 1.0, (1 - progress) / _DECAY_SHARE)
