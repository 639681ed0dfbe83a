"""Learn how two elements relate, which the graph and the classifier both need."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from sksupclust._input.read_set import Example
from sksupclust._pairs.comparison_scaling import measure_comparisons
from sksupclust._pairs.describer import THOROUGH, PairDescriber
from sksupclust._pairs.judged_pairs import draw_pairs
from sksupclust._pairs.metric import COSINE, NO_COLUMNS, learn_metric
from sksupclust._pairs.pair_functions import call_pair_features, measure_scaling
from sksupclust._pairs.units import fill_gaps, measure_units
from sksupclust._records.candidates import find_candidates
from sksupclust._records.compare import compare, name_comparisons
from sksupclust._records.fit_model import fit_record_model

_SETS_TO_MEASURE, _PAIRS_TO_MEASURE = 300, 50_000


def fit_describer(
    unfitted: PairDescriber,
    train: Sequence[Example],
    seed: int,
    metric: str = "auto",
    standardize: bool | str = "auto",
) -> PairDescriber:
    """Learn the units, the metric, and what ranks pairs."""
    encodes = unfitted.encodes
    if encodes and metric == "euclidean":
        raise ValueError(
            "metric='euclidean' weighs fixed columns, but an encoder's output is "
            "compared by its cosine. Use metric='auto'."
        )
    rng, sets = np.random.default_rng(seed), [example.read for example in train]
    compares = sets[0].is_table and not encodes
    is_sparse = any(sparse.issparse(read.source.numbers) for read in sets)
    units, learned = None, COSINE
    if not unfitted.table(sets[0]).shape[1]:
        learned = NO_COLUMNS
    else:
        if standardize if standardize != "auto" else not (is_sparse or encodes):
            units = measure_units(sets, unfitted.table)
        if not encodes and metric != "cosine" and not (metric == "auto" and is_sparse):
            middle = 0.0 if units is None else units.mean
            learned = learn_metric(
                train,
                lambda read: fill_gaps(read.numbers, middle)[0],
                may_be_cosine=metric == "auto" and not compares,
                scale=1.0 if units is None else units.scale,
                rng=rng,
            )
    keeps_units = learned.weights is not None or standardize != "auto"
    describer = replace(unfitted, metric=learned, units=units if keeps_units else None)
    if compares:
        describer = _fit_comparisons(describer, train, seed, rng)
    if describer.pair_features is not None:
        describer = _weigh_pair_features(describer, train[:_SETS_TO_MEASURE], rng)
    return describer


def _fit_comparisons(
    describer: PairDescriber,
    train: Sequence[Example],
    seed: int,
    rng: np.random.Generator,
) -> PairDescriber:
    """Fit the record model, and measure the comparisons of some candidates."""
    record_model = fit_record_model(train, seed, THOROUGH, describer.call_candidates)
    how = THOROUGH._replace(by_numbers=record_model.by_numbers)
    names, parts = name_comparisons(train[0].read.records), []
    for example in train[:_SETS_TO_MEASURE]:
        read = example.read_with_pairs()
        pairs = find_candidates(read, how, describer.call_candidates(read))
        judged = example.target.judge(pairs.left, pairs.right)
        # Those that are not judged teach nothing, but show each comparison's range.
        chosen = np.argsort(rng.random(len(judged)) + (judged < 0))
        chosen = np.sort(chosen[: _PAIRS_TO_MEASURE // min(len(train), 10)])
        values = compare(read, names, pairs.left[chosen], pairs.right[chosen])
        parts.append((values, judged[chosen] == 1))
        if sum(len(values) for values, _ in parts) >= _PAIRS_TO_MEASURE:
            break
    values, is_match = map(np.concatenate, zip(*parts, strict=True))
    scaling = measure_comparisons(values, names, is_match)
    return replace(describer, record_model=record_model, comparison_scaling=scaling)


def _weigh_pair_features(
    describer: PairDescriber, train: Sequence[Example], rng: np.random.Generator
) -> PairDescriber:
    """Measure the user's features, and fit a linear model that ranks pairs by them."""
    assert describer.pair_features is not None
    drawn: list[Any] = []
    if describer.compares:
        for example in train:
            listed = describer.list_candidates(example.read_with_pairs())
            judged = np.flatnonzero(example.target.judge(*listed[:2]) >= 0)
            chosen = np.sort(
                rng.permutation(judged)[: 2 * _PAIRS_TO_MEASURE // len(train)]
            )
            drawn.append([part[chosen] for part in listed if part is not None])
    else:
        drawn += draw_pairs([e.target for e in train], 2 * _PAIRS_TO_MEASURE, rng).pairs
    samples = [
        (*e, pairs) for e, pairs in zip(train, drawn, strict=True) if len(pairs[0])
    ]
    values = [
        (
            read.number,
            call_pair_features(describer.pair_features, read, np.r_[i, j], np.r_[j, i]),
        )
        for read, _, (i, j, *_) in samples
    ]
    describer = replace(describer, feature_scaling=measure_scaling(values))
    parts = []
    for read, target, pairs in samples:
        points = describer.metric.place(describer.scale(read).table)
        features = describer.describe(read, points, *pairs).linear_features()
        parts.append((features.astype(np.float64), target.judge(*pairs[:2])))
    features, same = map(np.concatenate, zip(*parts, strict=True))
    if len(np.unique(same)) < 2:
        return describer
    # Beside the record model its log-odds are used; without it, only their order.
    model = LogisticRegression(
        C=0.1 if describer.compares else 1,
        class_weight=None if describer.compares else "balanced",
        solver="newton-cholesky",
    ).fit(features, same)
    return replace(describer, linear=np.r_[model.coef_[0], model.intercept_])
