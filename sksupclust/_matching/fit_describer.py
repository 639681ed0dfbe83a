"""What the graph and the classifier share: learning how two elements relate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from sksupclust._arrays import Mask, Table, dense
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._matching.describer import (
    ComparisonScaling,
    Relations,
    ScaledSet,
)
from sksupclust._matching.lookalikes import Lookalikes
from sksupclust._matching.metric import COSINE, NO_COLUMNS, Metric, learn_metric
from sksupclust._matching.pair_functions import (
    FeatureScaling,
)
from sksupclust._matching.screen import fit_screen
from sksupclust._matching.units import Units, fill_gaps, measure_units, standardize
from sksupclust._neural.scorer import find_zero_rows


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
            load("lookalikes", Lookalikes),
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
        relator.relations = fit_screen(
            replace(relator.relations, pair_features=pair_features),
            train,
            relator.scale,
            candidates,
            compares=compares,
            rng=rng,
        )
    return relator
