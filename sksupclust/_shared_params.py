"""The parameters that all supervised estimators share, and their allowed values."""

from collections.abc import Hashable, Mapping
from numbers import Integral
from os import PathLike

import numpy as np

from sksupclust._columns import COLUMN_TYPES, IGNORE, is_column_type
from sksupclust._params import (
    BOOLEAN,
    COUNT,
    NONE,
    POSITIVE,
    POSITIVE_COUNT,
    Allowed,
    instance_of,
    is_from_torch,
    number,
    one_of,
)
from sksupclust.assign._choices import ASSIGNERS

_ASSIGNER = Allowed(
    "an assigner instance",
    lambda value: hasattr(value, "assign") and not isinstance(value, type),
)
_OPTIMIZER_CLASS = Allowed(
    "a torch optimiser class",
    lambda value: (
        isinstance(value, type)
        and hasattr(value, "zero_grad")
        and hasattr(value, "step")
    ),
)
_DEVICE = Allowed(
    "'auto' or a torch device",
    lambda value: isinstance(value, str) or is_from_torch(value, "device"),
)
_MODULE = Allowed("a torch module", lambda value: is_from_torch(value, "nn.Module"))

# These may change after a fit. Every other parameter defines the model.
RUN_PARAMS = {
    "assigner": one_of("auto", *ASSIGNERS) | _ASSIGNER,
    "standardize": one_of("auto") | BOOLEAN,
    "target": one_of("labels", "pairs", "pair_list"),
    **dict.fromkeys(
        ["distinct", "must_link_on", "cannot_link_on"],
        instance_of(Hashable | list | np.ndarray, "a column name, or a list of them"),
    ),
    "min_cluster_size": one_of("auto") | POSITIVE_COUNT,
    "max_cluster_size": POSITIVE_COUNT | NONE,
    "optimizer": one_of("muon", "adamw", "adam") | _OPTIMIZER_CLASS,
    "learning_rate": one_of("auto") | POSITIVE,
    "batch_size": POSITIVE_COUNT,
    "max_epochs": POSITIVE_COUNT | NONE,
    "max_time": POSITIVE | NONE,
    "validation_fraction": number("a number in [0, 1)", lambda value: 0 <= value < 1),
    "patience": one_of("auto") | POSITIVE_COUNT | NONE,
    "warm_start": BOOLEAN,
    "checkpoint_dir": instance_of(str | PathLike, "a path") | NONE,
    "max_set_size": POSITIVE_COUNT | NONE,
    "callbacks": instance_of(list | tuple, "a list of skorch callbacks") | NONE,
    "device": _DEVICE,
    "random_state": COUNT | instance_of(np.random.RandomState, "a RandomState") | NONE,
    "verbose": BOOLEAN | COUNT,
}

N_JOBS = number("an integer other than 0", lambda value: value != 0, Integral) | NONE
FUNCTION = Allowed("a function", callable) | NONE
_TYPE_NAMES = [*COLUMN_TYPES, IGNORE]

SHARED_PARAMS = {
    **RUN_PARAMS,
    "features": Allowed(
        "a list of column names or a transformer",
        lambda value: hasattr(value, "fit") or np.ndim(value) == 1,
    )
    | NONE,
    "column_types": Allowed(
        f"a dictionary from column names to one of {_TYPE_NAMES}, or to a format "
        "such as 'date:%d/%m/%Y' or 'number:,'; or 'meaning' for all free text",
        lambda value: (
            (isinstance(value, Mapping) and all(map(is_column_type, value.values())))
            or is_column_type(value)
        ),
    )
    | NONE,
    "hidden_size": POSITIVE_COUNT,
    "n_layers": POSITIVE_COUNT,
    "encoder": _MODULE | NONE,
}


def check_heads(hidden_size: int, n_heads: int) -> None:
    """Require attention heads that share the width evenly."""
    if hidden_size % n_heads:
        raise ValueError(
            f"hidden_size={hidden_size} is not a multiple of n_heads={n_heads}. "
            "Change one of them."
        )
