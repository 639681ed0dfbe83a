"""Measure the features of training pairs, and fit the linear screen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from sksupclust._arrays import Floats, Indices
from sksupclust._input.read_set import Example
from sksupclust._input.targets import Judgements
from sksupclust._matching.candidates import compare_candidates
from sksupclust._matching.comparison_scaling import measure_comparisons
from sksupclust._matching.describer import Described, PairDescriber, list_candidates
from sksupclust._matching.judged_pairs import draw_pairs
from sksupclust._matching.lookalikes import Lookalikes, fit_lookalikes
from sksupclust._matching.pair_functions import call_pair_features, measure_scaling

_SETS_TO_MEASURE, _PAIRS_TO_MEASURE = 300, 100_000
_UNJUDGED_TO_MEASURE, _MOST_MATCHES, _RANDOM_PAIRS = 5000, 5000, 1000
_SCREEN_PENALTY = 10.0


class Sample(NamedTuple):
    """Some pairs of one training set, with their raw comparisons if it has any."""

    example: Example
    left: Indices
    right: Indices
    compared: NDArray[np.float16] | None = None


def fit_screen(
    describer: PairDescriber,
    train: Sequence[Example],
    *,
    compares: bool,
    rng: np.random.Generator,
) -> PairDescriber:
    """Return the describer with its scalings, its screen and its lookalikes."""
    first = train[:_SETS_TO_MEASURE]
    if compares:
        samples = _sample_candidates(first, describer.candidates, rng)
        raw = np.concatenate(
            [one.compared for one in samples if one.compared is not None]
        )
        judged = np.concatenate([e.target.judge(i, j) for e, i, j, _ in samples])
        scaling = measure_comparisons(raw, first[0].read.records.names, judged == 1)
        describer = replace(describer, comparison_scaling=scaling)
    else:
        drawn = draw_pairs(
            [target for _, target in first], _PAIRS_TO_MEASURE, rng
        ).pairs
        samples = [Sample(one, *pairs) for one, pairs in zip(first, drawn, strict=True)]
    if (function := describer.pair_features) is not None:
        values = [
            (read.number, call_pair_features(function, read, np.r_[i, j], np.r_[j, i]))
            for (read, _), i, j, _ in samples
            if len(i)
        ]
        describer = replace(describer, feature_scaling=measure_scaling(values))
    pairs, judgements = _describe(describer, samples)
    judged = judgements >= 0
    screen = _fit_screen(
        pairs.take(judged).linear_features(), judgements[judged], compares
    )
    describer = replace(describer, screen=screen)
    if not compares or screen is None:
        return describer
    lookalikes = _fit_lookalikes(describer, train, pairs, judgements, rng)
    return replace(describer, lookalikes=lookalikes)


def _sample_candidates(
    train: Sequence[Example],
    candidates: Callable[..., Any] | None,
    rng: np.random.Generator,
) -> list[Sample]:
    """Return the judged candidates of the first sets, and others if those are few."""
    samples, count = [], 0
    for example in train:
        read, target = example
        if candidates is None:
            compare_candidates(read, keep=True)
        left, right, values = list_candidates(
            example.read_with_pairs(), candidates, compares=True
        )
        judged = target.judge(left, right) >= 0
        if judged.any():
            most = _PAIRS_TO_MEASURE // min(len(train), 10)
            chosen = rng.permutation(np.flatnonzero(judged))[:most]
            # They teach nothing, but show the range of each comparison.
            n_others = max(_UNJUDGED_TO_MEASURE // len(train) - len(chosen), 0)
            others = np.flatnonzero(~judged)
            others = others[:: 1 + len(others) // (n_others + 1)][:n_others]
            chosen = np.sort(np.r_[chosen, others])
            left, right = left[chosen], right[chosen]
            values = None if values is None else values[chosen]
        else:
            most = _PAIRS_TO_MEASURE // len(train)
            (left, right), values = draw_pairs([target], most, rng).pairs[0], None
        values = read.compare(left, right) if values is None else values
        samples.append(Sample(example, left, right, values))
        count += len(left)
        if count >= _PAIRS_TO_MEASURE:
            break
    return samples


def _describe(
    describer: PairDescriber,
    samples: Sequence[Sample],
) -> tuple[Described, Judgements]:
    """Describe each pair once, though it may be in many sets drawn from one table."""
    parts, judgements, keys = [], [], []
    for (read, target), left, right, compared in samples:
        points = describer.metric.place(describer.scale(read).table)
        parts.append(describer.describe(read, points, left, right, compared))
        judgements.append(target.judge(left, right))
        rows = read.rows.astype(np.int64)
        keys.append(read.number << 42 ^ rows[left] << 21 ^ rows[right])
    first = np.sort(np.unique(np.concatenate(keys), return_index=True)[1])
    pairs = Described(*map(np.concatenate, zip(*parts, strict=True)))
    return pairs.take(first), np.concatenate(judgements)[first]


def _fit_screen(features: Floats, judgements: Any, calibrated: bool) -> Floats | None:
    """Fit a linear model that ranks pairs, cheaply enough to run on all candidates."""
    if len(np.unique(judgements)) < 2:
        return None
    model = LogisticRegression(
        C=1 / _SCREEN_PENALTY if calibrated else 1,
        class_weight=None if calibrated else "balanced",
        solver="newton-cholesky",
    ).fit(features.astype(np.float64), judgements)
    return np.r_[model.coef_[0], model.intercept_]


def _fit_lookalikes(
    describer: PairDescriber,
    train: Sequence[Example],
    pairs: Described,
    judgements: Judgements,
    rng: np.random.Generator,
) -> Lookalikes | None:
    records, scaling = train[0].read.records, describer.comparison_scaling
    assert scaling is not None
    position = {(name,): at for at, name in enumerate(records.columns)}
    column = np.array([position.get(names, -1) for names, _ in scaling.names])
    random_pairs = []
    for read, target in train[:10]:
        count = _RANDOM_PAIRS // len(train[:10])
        left, right = rng.integers(len(read), size=(2, count))
        apart = (left != right) & (target.judge(left, right) != 1)
        raw = read.compare(left[apart], right[apart])
        random_pairs.append(scaling.apply(raw, read.records.names))
    matches = rng.permutation(np.flatnonzero(judgements == 1))[:_MOST_MATCHES]
    model = fit_lookalikes(
        pairs.compared[matches],
        np.concatenate(random_pairs),
        column,
        max(len(one.read.records.distinct) for one in train),
        rng,
    )
    if model is None:
        return None
    return model._replace(
        rate=model.estimate_rate(pairs.compared, describer.costs(pairs))
    )
