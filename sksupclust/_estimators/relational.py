"""What GraphClusterer and PairClusterer share: reading tables, and relating rows."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import clone

from sksupclust._base import SupervisedClusterer
from sksupclust._graph.metric import COSINE, NO_COLUMNS, Metric, learn_metric
from sksupclust._graph.pair_functions import Scaling
from sksupclust._graph.pairs import JudgedPairs, Relations, draw_pairs, fit_scaling
from sksupclust._input.arrays import depth
from sksupclust._input.frames import (
    count_rows,
    numeric_columns,
    pool_rows,
    take_columns,
)
from sksupclust._input.read_set import CheckedSet, Example, PreparedSet, Units, prepare
from sksupclust._params import NONE, Allowed
from sksupclust.preprocessing._per_set import transform_sets

FUNCTION = Allowed("a function", callable) | NONE
RELATIONAL_PARAMS = {
    "features": Allowed(
        "a list of column names or a transformer",
        lambda value: hasattr(value, "fit") or np.ndim(value) == 1,
    )
    | NONE,
    "pair_features": FUNCTION,
}

_SETS_TO_MEASURE, _PAIRS_TO_MEASURE = 300, 100_000


class RelationalClusterer(SupervisedClusterer):
    """Base of the estimators that score pairs by how their two elements relate."""

    _largest_drawn: ClassVar[int] = 500
    _records: ClassVar[Mapping[str, Any]] = {
        "_units": Units,
        "_metric": Metric,
        "_scaling": Scaling,
    }

    features: Any
    pair_features: Any
    metric: str
    features_: Any
    _metric: Metric
    _scaling: Scaling | None

    def _read(self, sets: list[Any], *, fresh: bool) -> list[CheckedSet]:
        params = self._fitted_params
        keeps_raw = any(
            params.get(f) is not None for f in ("pair_features", "candidates")
        )
        filled = [data for data in sets if count_rows(data)]
        if fresh:
            self.features_ = self._fit_features(filled, keeps_raw) if filled else None
        if isinstance(self.features_, list) and not self.features_:
            checked = self._read_no_columns(sets)
        else:
            checked = super()._read(self._numeric_input(sets), fresh=fresh)
        if fresh and self.features_ is not None:
            self._element_ndim = depth(filled[0]) - 1
        for one, data in zip(checked, sets, strict=True):
            if one.size != count_rows(data):
                raise ValueError(
                    f"features turned the {count_rows(data)} rows of set {one.number} "
                    f"into {one.size}. Use a transformer that keeps every row."
                )
        if not keeps_raw:
            return checked
        return [one._replace(raw=data) for one, data in zip(checked, sets, strict=True)]

    def _fit_features(self, sets: list[Any], keeps_raw: bool) -> Any:
        """Return a fitted transformer, a list of names, or None for the whole set."""
        if hasattr(self.features, "fit"):
            return seeded_clone(self.features, self._seed).fit(pool_rows(sets))
        if self.features is not None:
            names = list(self.features)
        elif keeps_raw and all(hasattr(data, "columns") for data in sets):
            names = numeric_columns(sets)
        elif keeps_raw and np.asarray(next(iter(sets[0]))).dtype.kind in "US":
            names = []
        else:
            return None
        if not names and self.pair_features is None:
            raise ValueError(
                "There is no numeric column and no pair_features, so nothing to learn "
                "from. Name columns in features, or pass pair_features."
            )
        return names

    def _numeric_input(self, sets: list[Any]) -> list[Any]:
        if isinstance(self.features_, list):
            return [
                take_columns(data, self.features_, f"Set {index}")
                if count_rows(data)
                else []
                for index, data in enumerate(sets)
            ]
        return sets if self.features_ is None else transform_sets(self.features_, sets)

    def _read_no_columns(self, sets: list[Any]) -> list[CheckedSet]:
        if getattr(self, "element_shape_", None) != (0,):
            self.element_shape_, self.n_features_in_ = (0,), 0
            self.__dict__.pop("feature_names_in_", None)
        return [
            CheckedSet(np.empty((count_rows(data), 0)), number)
            for number, data in enumerate(sets)
        ]

    def _fit_input(self, sets: list[CheckedSet], train: list[Example]) -> None:
        super()._fit_input(sets, train)
        self._metric = self._choose_metric(train)
        if self._metric.weights is None and self.standardize == "auto":
            self._units = None
        self._scaling = None
        if self.pair_features is not None:
            self._scaling = fit_scaling(
                self.pair_features, self._pairs_to_measure(train)
            )

    def _choose_metric(self, train: list[Example]) -> Metric:
        tables = [example.checked.table for example in train]
        if self.encoder is not None and self.metric == "euclidean":
            raise ValueError(
                "metric='euclidean' weighs fixed columns, but an encoder's output is "
                "compared by its cosine. Use metric='auto'."
            )
        auto = self.metric == "auto"
        if not self.n_features_in_:
            return NO_COLUMNS
        if self.encoder is not None or self.metric == "cosine":
            return COSINE
        if auto and any(map(sparse.issparse, tables)):
            return COSINE
        return learn_metric(
            tables,
            [example.target for example in train],
            may_be_cosine=auto,
            scale=1.0 if self._units is None else self._units.scale,
            rng=np.random.default_rng(self._seed),
        )

    def _prepare(self, checked: CheckedSet) -> PreparedSet:
        encoded = self._fitted_params.get("encoder") is not None
        keep_sparse = self._metric.weights is None and not encoded
        return prepare(checked, self._units, keep_sparse=keep_sparse)

    def _draw_pairs(self, examples: list[Example], most: int) -> list[JudgedPairs]:
        prepared, targets = zip(
            *(e.prepared(self._prepare) for e in examples), strict=True
        )
        return draw_pairs(prepared, targets, most, np.random.default_rng(self._seed))

    def _pairs_to_measure(self, train: list[Example]) -> list[JudgedPairs]:
        return self._draw_pairs(train[:_SETS_TO_MEASURE], _PAIRS_TO_MEASURE)

    def _relations(self) -> Relations:
        return Relations(
            self._metric, self._fitted_params["pair_features"], self._scaling
        )


def seeded_clone(estimator: Any, seed: int) -> Any:
    """Clone a user's estimator, and seed whatever in it is not seeded yet."""
    estimator = clone(estimator)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return estimator.set_params(**dict.fromkeys(unseeded, seed))
