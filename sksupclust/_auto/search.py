"""Share out the time: a short trial for each candidate, the rest for the winners."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import gen_batches
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from sksupclust._auto.folds import Fold
from sksupclust._auto.members import Fit, fit_member
from sksupclust._base import SupervisedClusterer

_TRIAL_SHARE, _ALL_TRIALS_SHARE = 0.08, 0.4  # of the time
# A candidate stays if its error, 1 - ARI, is within a factor and a margin of the
# best. One that is quick to train costs little to keep, and may still help the mix.
_SLOW_FACTOR, _QUICK_FACTOR, _MARGIN = 1.5, 2.5, 0.02
_SOLVED = 0.998
_LEAST_SHARE_OF_FIT = 0.75  # a member that is cut much shorter would weaken the mix
_SHORTEST_FIT = 1e-3


@dataclass(eq=False)
class Candidate:
    """An estimator, and its fits so far by fold."""

    name: str
    template: SupervisedClusterer
    fits: dict[int, Fit] = field(default_factory=dict)
    trial: Any = None  # its first fit, which a longer one may replace in ``fits``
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
        """Whether its trial ran out of time."""
        return self.trial.missing_seconds > 0

    def cost(self, share: float) -> float:
        """Estimate the seconds of a fit, with this share of the training it lacked."""
        if self.fits[max(self.fits)].missing_seconds:
            return self.trial.seconds + share * self.trial.missing_seconds
        return self.seconds / len(self.fits)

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


@dataclass
class MemberSearch:
    """Fits the candidates, which hold the results even if it is interrupted."""

    candidates: list[Candidate]  # the cheapest first
    folds: list[Fold]
    #: The share of a network's missing training that is worth more than a further fold.
    training_share: float
    deadline: float
    seed: int
    n_jobs: int | None
    verbose: bool

    def run(self) -> None:
        """Try each candidate on the first fold, then train the winners on more."""
        width = effective_n_jobs(self.n_jobs)
        waves = list(gen_batches(len(self.candidates), width))
        seconds = self._time_left() * min(_TRIAL_SHARE, _ALL_TRIALS_SHARE / len(waves))
        for wave in waves:
            if self._time_left() > _SHORTEST_FIT or not self.usable():
                self._run([(one, 0) for one in self.candidates[wave]], seconds)
        self._drop_losers()
        firsts = range(0, len(self.folds), width)
        for at, first in enumerate(firsts):
            folds = range(len(self.folds))[first : first + width]
            self._train_winners(folds, len(firsts) - at)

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

    def _train_winners(self, folds: range, rounds_left: int) -> None:
        """Train on some folds, and leave time for as many later rounds as fit in it."""
        kept = [one for one in self.usable() if not one.dropped]
        costs = {one: one.cost(self.training_share) for one in kept}
        affordable = self._time_left() / max(sum(costs.values()), _SHORTEST_FIT)
        if folds[0] and affordable < _LEAST_SHARE_OF_FIT:
            return
        n_rounds = max(int(min(affordable + 1 - _LEAST_SHARE_OF_FIT, rounds_left)), 1)
        seconds_per_round = self._time_left() / n_rounds
        for one in sorted(kept, key=costs.__getitem__):
            seconds = seconds_per_round * costs[one] / sum(costs.values())
            seconds = seconds if one.is_slow else max(seconds, 2 * one.trial.seconds)
            seconds = min(seconds, self._time_left())
            if seconds > one.trial.seconds / 2:  # or fixed costs would take it all
                tasks = [(one, fold) for fold in folds if fold or one.is_slow]
                self._run(tasks, seconds - one.trial.scoring_seconds)

    def _run(self, tasks: list[tuple[Candidate, int]], seconds: float) -> None:
        """Fit candidates on folds, side by side; an earlier fit there is continued."""
        start = monotonic()
        results = Parallel(self.n_jobs, max_nbytes=None, batch_size=1)(
            delayed(fit_member)(
                one.template,
                self.folds[fold],
                self.seed + fold,
                max(seconds, _SHORTEST_FIT),
                one.fits[fold].state if fold in one.fits else None,
            )
            for one, fold in tasks
        )
        for (candidate, fold), result in zip(tasks, results, strict=True):
            if isinstance(result, Exception):
                candidate.error = result
                candidate.seconds += monotonic() - start
                self._say(f"{candidate.name}: failed")
                continue
            candidate.fits[fold], candidate.trial = result, candidate.trial or result
            candidate.seconds += result.seconds
            self._say(
                f"{candidate.name}, fold {fold + 1}: held-out ARI {result.score:.3f} "
                f"in {result.seconds:.1f} s"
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
