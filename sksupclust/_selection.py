"""Choose the back end for ``assigner="auto"`` on the held-out sets."""

from collections.abc import Sequence
from time import monotonic
from typing import Any

import numpy as np

from sksupclust._input.read_set import Example
from sksupclust._input.targets import agreement
from sksupclust._predict import Predictor
from sksupclust.assign import Agglomerative, Filtering, Spectral
from sksupclust.assign._base import Assigner
from sksupclust.assign._scores import RememberedScores

# A back end's name and parameters: plain values, so that they can be stored.
Choice = tuple[str, dict[str, Any]]

ASSIGNERS: dict[str, type[Assigner]] = {
    "agglomerative": Agglomerative,
    "filtering": Filtering,
    "spectral": Spectral,
}

_THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
_FEWEST_SETS, _MOST_SETS = 5, 300
_ELEMENTS_BETWEEN_CLOCK_CHECKS = 500
_OUTSIZED = 10  # times the median set


def make_assigner(choice: Choice) -> Assigner:
    """Build the back end that a choice describes."""
    name, params = choice
    return ASSIGNERS[name](**params)


def list_choices(*names: str, default: float = 0.5) -> list[Choice]:
    """List the settings to try for the named back ends; the first is the default."""
    thresholds = sorted(_THRESHOLDS, key=lambda value: abs(value - default))
    choices: list[Choice] = []
    for name in names:
        if name == "spectral":
            choices.append((name, {}))
        else:
            choices += [(name, {"threshold": value}) for value in thresholds]
    return choices


def choose_assigner(
    choices: Sequence[Choice],
    predictor: Predictor,
    examples: Sequence[Example],
    deadline: float,
) -> Choice:
    """Return the choice of best mean ARI, or the first unless it is clearly beaten."""
    # One outsized set would cost more than all the others, and count no more.
    usual = np.median([example.checked.size for example in examples])
    largest = max(_OUTSIZED * usual, _ELEMENTS_BETWEEN_CLOCK_CHECKS)
    examples = [example for example in examples if example.checked.size <= largest]
    if len(examples) < _FEWEST_SETS:
        return choices[0]
    assigners = [make_assigner(choice) for choice in choices]
    scores: list[list[float]] = []
    batch_time = 0.0
    for batch in predictor.batches(
        [example.checked for example in examples[:_MOST_SETS]],
        max_elements=_ELEMENTS_BETWEEN_CLOCK_CHECKS,
        rng=np.random.default_rng(0),  # a cut by the clock then favours no size
    ):
        start = monotonic()
        if start + batch_time > deadline:
            break
        remembered = batch._replace(scores=RememberedScores(batch.scores))
        found = [remembered.labels(assigner) for assigner in assigners]
        for index, *partitions in zip(batch.indices, *found, strict=True):
            distinct = {labels.tobytes(): labels for labels in partitions}  # most agree
            target = examples[index].target
            score = {key: agreement(target, ids) for key, ids in distinct.items()}
            scores.append([score[labels.tobytes()] for labels in partitions])
        batch_time = max(batch_time, monotonic() - start)
    if len(scores) < _FEWEST_SETS:
        return choices[0]
    gains = np.array(scores) - np.array(scores)[:, :1]
    # Less one standard error: the best of many tries wins by luck otherwise.
    sure_gains = gains.mean(axis=0) - gains.std(axis=0, ddof=1) / np.sqrt(len(gains))
    return choices[int(sure_gains.argmax())]
