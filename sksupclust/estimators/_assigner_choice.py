"""Choose the back end for ``assigner="auto"`` on the held-out sets."""

from collections.abc import Sequence
from time import monotonic
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

from sksupclust._labels import UNLABELLED, Codes
from sksupclust._validation import Table
from sksupclust.assign import Agglomerative, Filtering, Spectral
from sksupclust.assign._base import Assigner
from sksupclust.assign._scores import Indices, RememberedScores
from sksupclust.estimators._predictor import Predictor

# A back end's name and parameters: plain values, so that they can be stored.
Choice = tuple[str, dict[str, Any]]

ASSIGNERS: dict[str, type[Assigner]] = {
    "agglomerative": Agglomerative,
    "filtering": Filtering,
    "spectral": Spectral,
}

_THRESHOLDS = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8)
_FEWEST_SETS, _MOST_SETS = 5, 300
_ELEMENTS_BETWEEN_CLOCK_CHECKS = 500


def make_assigner(choice: Choice) -> Assigner:
    """Build the back end that a choice describes."""
    name, params = choice
    return ASSIGNERS[name](**params)


def list_choices(names: Sequence[str]) -> list[Choice]:
    """List the settings to try for the named back ends; the first is the default."""
    choices: list[Choice] = []
    for name in names:
        if name == "spectral":
            choices.append((name, {}))
        else:
            choices += [(name, {"threshold": value}) for value in _THRESHOLDS]
    return choices


def choose_assigner(
    choices: Sequence[Choice],
    predictor: Predictor,
    tables: Sequence[Table],
    codes: Sequence[Codes],
    deadline: float,
) -> Choice:
    """Return the choice of best mean ARI, or the first unless it is clearly beaten."""
    if len(tables) < _FEWEST_SETS:
        return choices[0]
    assigners = [make_assigner(choice) for choice in choices]
    scores: list[list[float]] = []
    batch_time = 0.0
    for batch in predictor.batches(
        tables[:_MOST_SETS],
        max_elements=_ELEMENTS_BETWEEN_CLOCK_CHECKS,
        rng=np.random.default_rng(0),  # a cut by the clock then favours no size
    ):
        start = monotonic()
        if start + batch_time > deadline:
            break
        remembered = batch._replace(scores=RememberedScores(batch.scores))
        found = [remembered.labels(assigner) for assigner in assigners]
        for index, *partitions in zip(batch.indices, *found, strict=True):
            scores.append(_score_each(codes[index], partitions))
        batch_time = max(batch_time, monotonic() - start)
    if len(scores) < _FEWEST_SETS:
        return choices[0]
    gains = np.array(scores) - np.array(scores)[:, :1]
    # Less one standard error: the best of many tries wins by luck otherwise.
    sure_gains = gains.mean(axis=0) - gains.std(axis=0, ddof=1) / np.sqrt(len(gains))
    return choices[int(sure_gains.argmax())]


def _score_each(truth: Codes, partitions: Sequence[Indices]) -> list[float]:
    labelled = truth != UNLABELLED
    distinct = {labels.tobytes(): labels for labels in partitions}  # most agree
    scores = {
        key: adjusted_rand_score(truth[labelled], labels[labelled])
        for key, labels in distinct.items()
    }
    return [scores[labels.tobytes()] for labels in partitions]
