"""Share out the time: a short trial for each candidate, the rest for the winners."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil, inf
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from sklearn.exceptions import FitFailedWarning
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from sksupclust._auto.folds import Folds
from sksupclust._auto.members import Fit, fit_member
from sksupclust._base import SupervisedClusterer

_TRIAL_SHARE, _ALL_TRIALS_SHARE = 0.08, 0.4  # of the time
# A candidate stays if its error, 1 - ARI, is within a factor and a margin of the
# best. One that is quick to train costs little to keep, and may still help the mix.
_SLOW_FACTOR, _QUICK_FACTOR, _MARGIN = 1.5, 2.5, 0.02
_SOLVED = 0.998
_SHORT_FIT_SHARE = 1 / 8  # of the training that a network lacked after its trial
_LEAST_SHARE_OF_FIT = 0.75  # a member that is cut much shorter would weaken the mix
_SHORTEST_FIT = 1e-3


@dataclass(eq=False)
class Candidate:
    """An estimator, and its fits so far by fold."""

    name: str
    template: SupervisedClusterer
    fits: dict[int, Fit] = field(default_factory=dict)
    seconds: float = 0
    error: Exception | None = None
    dropped: bool = False

    @property
    def score(self) -> float:
        """The mean held-out ARI."""
        scores = [fit.score for fit in self.fits.values()]
        return float(np.mean(scores)) if scores else np.nan

    @property
    def is_slow(self) -> bool:
        """Whether its first fit ran out of time."""
        return self.fits[0].missing_seconds > 0

    def is_close_to(self, others: Sequence["Candidate"], *, slow: bool) -> bool:
        """Say whether it does about as well as the best on the first fold."""
        least = 1 - max(other.fits[0].score for other in others)
        factor = _SLOW_FACTOR if slow else _QUICK_FACTOR
        return not 1 - self.fits[0].score > factor * least + _MARGIN  # NaN stays

    def describe(self, weight: float) -> dict[str, Any]:
        """Return its row of the leaderboard."""
        status = "dropped" if self.dropped else "kept" if self.fits else "not tried"
        if self.error is not None:
            status = f"failed: {type(self.error).__name__}: {self.error}"
        return {
            "name": self.name,
            "score": self.score,
            "time": self.seconds,
            "weight": weight,
            "n_fits": len(self.fits),
            "status": status,
        }


class _Task(NamedTuple):
    cost: float  # the seconds that it would like
    candidate: Candidate
    fold: int


def _costs(waves: Sequence[Sequence[_Task]]) -> list[float]:
    return [max(task.cost for task in wave) for wave in waves]


@dataclass
class Search:
    """Fits the candidates, which hold the results even if it is interrupted."""

    candidates: list[Candidate]  # the cheapest first
    folds: Folds
    deadline: float
    seed: int
    n_jobs: int | None
    verbose: bool

    def run(self) -> None:
        """Try each candidate on the first fold, then train the winners on more."""
        waves = self._in_waves([_Task(0, one, 0) for one in self.candidates])
        seconds = self._time_left() * min(_TRIAL_SHARE, _ALL_TRIALS_SHARE / len(waves))
        for wave in waves:
            if self._time_left() > _SHORTEST_FIT or not self.usable():
                self._run(wave, seconds)
        self._drop_losers()
        self._share_time(self._in_waves(self._plan()))
        self._add_folds()

    def usable(self) -> list[Candidate]:
        """Return the candidates that have a fit, and have not failed."""
        return [one for one in self.candidates if one.fits and one.error is None]

    def _drop_losers(self) -> None:
        usable = self.usable()
        slow = [one for one in usable if one.is_slow]
        solved = any(one.score >= _SOLVED for one in usable if not one.is_slow)
        for one in usable:
            if one.is_slow:  # it may yet pass the quick ones, which leave it the time
                one.dropped = solved or not one.is_close_to(slow, slow=True)
            else:
                one.dropped = not one.is_close_to(usable, slow=False)
            if one.dropped:
                self._say(f"{one.name}: dropped")

    def _plan(self) -> list[_Task]:
        """List the fits that there is time for, the cheapest first."""
        trials = {one: one.fits[0] for one in self.usable() if not one.dropped}
        costs = {one: fit.seconds + fit.missing_seconds for one, fit in trials.items()}
        if not trials:
            return []
        # With few labels, short fits on every fold beat a long one on a part of them.
        share = _SHORT_FIT_SHARE if self.folds.all_needed else 1
        spent = sum(fit.seconds for fit in trials.values())
        per_fold = spent + share * sum(fit.missing_seconds for fit in trials.values())
        time = self._time_left() * effective_n_jobs(self.n_jobs) + spent
        n_folds = ceil(min(time / per_fold - 0.5, len(self.folds.folds)))
        return [
            _Task(costs[one] if fold else trials[one].missing_seconds, one, fold)
            for one in sorted(costs, key=costs.__getitem__)
            for fold in range(0 if one.is_slow else 1, max(n_folds, 1))
        ]

    def _add_folds(self) -> None:
        """Use the time that is left when networks converge sooner than was planned."""
        last = max((max(one.fits) for one in self.usable()), default=0)
        for fold in range(last + 1, len(self.folds.folds)):
            kept = [one for one in self.usable() if not one.dropped]
            tasks = [_Task(one.seconds / len(one.fits), one, fold) for one in kept]
            waves = self._in_waves(sorted(tasks, key=lambda task: task.cost))
            if self._time_left() < _LEAST_SHARE_OF_FIT * sum(_costs(waves)):
                return
            self._share_time(waves)

    def _share_time(self, waves: list[list[_Task]]) -> None:
        """Run each wave within its share of the time that is left."""
        while waves:
            costs = _costs(waves)
            seconds = self._time_left() * costs[0] / sum(costs)
            wave = [task for task in waves.pop(0) if self._is_worth(task, seconds)]
            self._run(wave, seconds)

    def _is_worth(self, task: _Task, seconds: float) -> bool:
        """Say whether a task has the time for more than a fit's fixed costs."""
        candidate, trial = task.candidate, task.candidate.fits[0]
        if candidate.error is not None or self._time_left() < trial.seconds / 2:
            return False
        return not candidate.is_slow or seconds > trial.seconds / 2

    def _in_waves(self, tasks: list[_Task]) -> list[list[_Task]]:
        width = effective_n_jobs(self.n_jobs)
        return [tasks[start : start + width] for start in range(0, len(tasks), width)]

    def _run(self, wave: list[_Task], seconds: float) -> None:
        """Run some fits side by side, each within ``seconds``."""
        start = monotonic()
        results = Parallel(self.n_jobs, max_nbytes=None, batch_size=1)(
            self._describe(task, seconds) for task in wave
        )
        for (_, candidate, fold), result in zip(wave, results, strict=True):
            if isinstance(result, Exception):
                candidate.error = result
                candidate.seconds += monotonic() - start
                self._say(f"{candidate.name}: failed")
                continue
            candidate.fits[fold] = result
            candidate.seconds += result.seconds
            self._say(
                f"{candidate.name}, fold {fold + 1}: held-out ARI {result.score:.3f} "
                f"in {result.seconds:.1f} s"
            )

    def _describe(self, task: _Task, seconds: float) -> Any:
        """Return the call that does a task; a fit on its fold is continued."""
        _, candidate, fold = task
        if candidate.fits:
            trial = candidate.fits[0]
            seconds = seconds if candidate.is_slow else max(seconds, 2 * trial.seconds)
            seconds = min(seconds, self._time_left()) - trial.scoring_seconds
        earlier = candidate.fits.get(fold)
        return delayed(fit_member)(
            candidate.template,
            self.folds.folds[fold],
            self.seed + fold,
            None if seconds == inf else max(seconds, _SHORTEST_FIT),
            None if earlier is None else earlier.state,
        )

    def report_failures(self) -> None:
        """Warn of each candidate that failed, or raise if all did."""
        failed = {one.name: one.error for one in self.candidates if one.error}
        for name, error in failed.items():
            if not self.usable():
                error.add_note(f"Every estimator failed; this is {name!r}'s error.")
                raise error
            warnings.warn(
                f"The estimator {name!r} failed, and is left out. "
                f"{type(error).__name__}: {error}",
                FitFailedWarning,
                stacklevel=2,
            )

    def _time_left(self) -> float:
        return max(self.deadline - monotonic(), _SHORTEST_FIT)

    def _say(self, line: str) -> None:
        if self.verbose:
            tqdm.write(line)
