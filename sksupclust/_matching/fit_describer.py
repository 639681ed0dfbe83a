"""Learn how two elements relate, which the graph and the classifier both need."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from sksupclust._input.read_set import Example
from sksupclust._matching.describer import PairDescriber
from sksupclust._matching.metric import COSINE, NO_COLUMNS, learn_metric
from sksupclust._matching.screen import fit_screen
from sksupclust._matching.units import fill_gaps, measure_units


def fit_describer(
    unfitted: PairDescriber,
    train: Sequence[Example],
    seed: int,
    metric: str = "auto",
    standardize: bool | str = "auto",
) -> PairDescriber:
    """Learn the units, the metric, and the linear screen that ranks pairs."""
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
    if compares or describer.pair_features is not None:
        return fit_screen(describer, train, compares=compares, rng=rng)
    return describer
