"""What the graph and the classifier share: learning how two elements relate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from sksupclust._arrays import Floats, Mask, Table, dense
from sksupclust._graph.candidates import compare_candidates
from sksupclust._graph.judged_pairs import draw_pairs
from sksupclust._graph.metric import COSINE, NO_COLUMNS, Metric, learn_metric
from sksupclust._graph.pair_functions import (
    FeatureScaling,
    call_candidates,
    call_pair_features,
    measure_scaling,
)
from sksupclust._graph.relations import (
    ComparisonScaling,
    Relations,
    ScaledSet,
    measure_comparisons,
)
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._scorers.network import find_zero_rows
from sksupclust._scorers.scaling import Units, fill_gaps, measure_units, standardize

_SETS_TO_MEASURE, _PAIRS_TO_MEASURE = 300, 100_000
_SCREEN_PENALTY = 10.0


@dataclass
class Relator:
    """The fitted units and relations of a scorer that reads pairs, not positions."""

    relations: Relations
    units: Units | None = None
    encodes: bool = False  # whether the rows go to an encoder

    @property
    def compares(self) -> bool:
        """Whether it reads automatic comparisons."""
        return self.relations.comparison_scaling is not None

    @property
    def by_cosine(self) -> bool:
        """Whether only the rows' directions matter."""
        return self.relations.metric.weights is None

    def table(self, read: ReadSet) -> Table:
        """Return the columns that the metric reads."""
        return read.table if self.encodes else read.numbers

    def scale(self, read: ReadSet) -> ScaledSet:
        """Bring a set to standard units."""
        table, gaps = standardize(self.table(read), self.units, read.number)
        if self.encodes or not self.by_cosine:
            table = dense(table)
        exact = table.dtype == np.float64 and not (self.encodes or self.by_cosine)
        return ScaledSet(read, table if exact else table.astype(np.float32), gaps)

    def find_blanks(self, read: ReadSet) -> Mask:
        """Mark the rows of zeros, if the cosine is all that could relate them."""
        others = self.encodes or self.compares or self.relations.pair_features
        return (
            find_zero_rows(read)
            if self.by_cosine and not others
            else np.zeros(len(read), bool)
        )

    def get_state(self) -> dict[str, Any]:
        """Return the fitted state as plain values."""
        fitted = {**vars(self.relations), "units": self.units}
        del fitted["pair_features"]
        return {
            k: v._asdict() if hasattr(v, "_asdict") else v for k, v in fitted.items()
        }

    @classmethod
    def from_state(
        cls, state: Mapping[str, Any], pair_features: Any, *, encodes: bool = False
    ) -> "Relator":
        """Undo ``get_state``."""

        def load(name: str, kind: Any) -> Any:
            return None if state[name] is None else kind(**state[name])

        relations = Relations(
            load("metric", Metric),
            pair_features,
            load("feature_scaling", FeatureScaling),
            load("comparison_scaling", ComparisonScaling),
            state["screen"],
        )
        return cls(relations, load("units", Units), encodes)


def fit_relator(
    train: Sequence[Example],
    *,
    metric: str = "auto",
    standardize: bool | str = "auto",
    encodes: bool = False,
    pair_features: Callable[..., Any] | None,
    candidates: Callable[..., Any] | None,
    seed: int,
) -> Relator:
    """Learn the units, the metric, and the linear screen that ranks pairs."""
    if encodes and metric == "euclidean":
        raise ValueError(
            "metric='euclidean' weighs fixed columns, but an encoder's output is "
            "compared by its cosine. Use metric='auto'."
        )
    rng, sets = np.random.default_rng(seed), [example.read for example in train]
    relator = Relator(Relations(COSINE), encodes=encodes)
    compares = sets[0].source.records is not None and not encodes
    is_sparse = any(sparse.issparse(read.source.numbers) for read in sets)
    if not relator.table(sets[0]).shape[1]:
        relator.relations = Relations(NO_COLUMNS)
    else:
        if standardize if standardize != "auto" else not (is_sparse or encodes):
            relator.units = measure_units(sets, relator.table)
        if not encodes and metric != "cosine" and not (metric == "auto" and is_sparse):
            units = relator.units
            learned = learn_metric(
                train,
                lambda read: fill_gaps(
                    read.numbers, 0 if units is None else units.mean
                )[0],
                may_be_cosine=metric == "auto" and not compares,
                scale=1.0 if units is None else units.scale,
                rng=rng,
            )
            relator.relations = Relations(learned)
        if relator.by_cosine and standardize == "auto":
            relator.units = None
    if compares or pair_features is not None:
        _fit_pairs(
            relator, train[:_SETS_TO_MEASURE], compares, pair_features, candidates, rng
        )
    return relator


def _fit_pairs(
    relator: Relator,
    train: Sequence[Example],
    compares: bool,
    pair_features: Callable[..., Any] | None,
    candidates: Callable[..., Any] | None,
    rng: np.random.Generator,
) -> None:
    """Measure the features of some pairs, and fit the screen to them."""
    sample: list[tuple[Any, ...]]
    if compares:
        sample = _sample_candidates(train, candidates, rng)
        scaling = measure_comparisons(np.concatenate([some[3] for some in sample]))
        relator.relations = replace(relator.relations, comparison_scaling=scaling)
    else:
        drawn = draw_pairs([target for _, target in train], _PAIRS_TO_MEASURE, rng)
        sample = [
            (one, *pairs, None) for one, pairs in zip(train, drawn.pairs, strict=True)
        ]
    if pair_features is not None:
        values = [
            (
                read.number,
                call_pair_features(pair_features, read, np.r_[i, j], np.r_[j, i]),
            )
            for (read, _), i, j, _ in sample
            if len(i)
        ]
        relator.relations = replace(
            relator.relations,
            pair_features=pair_features,
            feature_scaling=measure_scaling(values),
        )
    relations, features, judgements = relator.relations, [], []
    for (read, target), left, right, compared in sample:
        points = relations.metric.place(relator.scale(read).table)
        features.append(
            relations.describe(read, points, left, right, compared).linear_features()
        )
        judgements.append(target.judge(left, right))
    screen = _fit_screen(np.concatenate(features), np.concatenate(judgements), compares)
    relator.relations = replace(relations, screen=screen)


def _sample_candidates(
    train: Sequence[Example],
    candidates: Callable[..., Any] | None,
    rng: np.random.Generator,
) -> list[tuple[Any, ...]]:
    """Return the judged candidates of the first few sets, with their comparisons."""
    sample, count = [], 0
    for example in train:
        read, target = example
        if candidates is None:
            left, right, values = compare_candidates(read, keep=True)
        else:
            left, right = call_candidates(candidates, read)
        judged = np.flatnonzero(target.judge(left, right) >= 0)
        judged = np.sort(
            rng.permutation(judged)[: _PAIRS_TO_MEASURE // min(len(train), 10)]
        )
        if not len(judged):
            left, right = draw_pairs(
                [target], _PAIRS_TO_MEASURE // len(train), rng
            ).pairs[0]
            sample.append((example, left, right, read.compare(left, right)))
        else:
            left, right = left[judged], right[judged]
            values = values[judged] if candidates is None else read.compare(left, right)
            sample.append((example, left, right, values))
        count += len(left)
        if count >= _PAIRS_TO_MEASURE:
            break
    return sample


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
