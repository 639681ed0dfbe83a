"""The stored form of an estimator: its parameters, plain values and a version."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from sksupclust._input.reader import SetReader
from sksupclust._input.schema import Schema

# Raise this with any change to the stored keys or to a network's weights, and
# migrate the earlier versions as they load. tests/store_models.py stores new fixtures.
FORMAT_VERSION = 2

_NEW_IN_VERSION_2 = {
    "features": None,
    "column_types": None,
    "distinct": None,
    "min_cluster_size": 1,
    "max_cluster_size": None,
}
_NEW_FOR_PAIR = {"candidates": None, "max_time": None, "verbose": 0}


@contextmanager
def all_or_nothing(est: Any) -> Iterator[None]:
    """Put back the estimator's attributes if the block fails."""
    before = dict(vars(est))
    try:
        yield
    except BaseException:
        est.__dict__ = before
        raise


def read_version(est: Any, state: dict[str, Any]) -> int:
    """Take the format version out of a stored state, and refuse an unknown one."""
    version = state.pop("format_version", None)
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"This {type(est).__name__} is stored in format version {version}, and "
            f"this release of sksupclust reads versions up to {FORMAT_VERSION}. "
            "Upgrade sksupclust to load it."
        )
    return version


def migrate_from_version_1(
    old: Mapping[str, Any], owner: str, implied: Mapping[str, Any], *, is_pair: bool
) -> dict[str, Any]:
    """Share out a supervised estimator's flat state among its reader and its scorer.

    The model keeps its arithmetic and its scaling. ``implied`` holds the values of
    newer parameters that select the network it had.
    """
    new_params = _NEW_IN_VERSION_2 | (_NEW_FOR_PAIR if is_pair else {})
    state: dict[str, Any] = {**new_params, **implied, **old}
    if "_fitted_params" not in state:
        return state
    params = state.pop("_fitted_params")
    names = state.get("feature_names_in_")
    reader = SetReader(
        owner,
        keeps_raw="_metric" in state
        and any(params.get(f) is not None for f in ("pair_features", "candidates")),
        any_shape=params.get("encoder") is not None,
        features=state.get("features_"),
        element_ndim=state.pop("_element_ndim", 1),
        shape=state["element_shape_"],
        schema=None
        if names is None
        else Schema(dict.fromkeys(names.tolist(), "number")),
    )
    scorer = {"shape": reader.shape, "units": state.pop("_units")}
    if "_metric" in state:
        screen = state.pop("_screen", None)
        scorer["relator"] = {
            "metric": state.pop("_metric"),
            "feature_scaling": state.pop("_scaling"),
            "comparison_scaling": None,
            "lookalikes": None,
            "screen": None if screen is None else np.append(screen, 0),
            "units": scorer["units"],
        }
        scorer["units"] = None
    if is_pair:
        scorer["classifier"] = state["classifier_"]
    else:
        scorer |= {"weights": state.pop("_network"), "history": state["history_"]}
    added = {
        k: None for k in ("features", "column_types", "candidates") if k in new_params
    }
    return {
        **state,
        **reader.attributes(),
        "validation_score_": np.nan,
        "_reader": reader.get_state(),
        "_scorer": scorer,
        "_model_params": {**added, **{name: state[name] for name in implied}, **params},
        "_lineage": {
            "seen": np.empty(0, np.uint32),
            "complete": False,
            "unfinished": None,
        },
    }
