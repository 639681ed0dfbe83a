"""From format version 1 to 2. A model keeps its arithmetic and its scaling."""

import inspect
from math import prod
from typing import Any

import numpy as np

_NEW_PARAMS = {"features": None, "column_types": None}


def migrate_supervised(cls: type, old: dict[str, Any]) -> dict[str, Any]:
    """Share out a supervised estimator's flat state among its reader and its scorer."""
    is_pair = "classifier" in old and "optimizer" not in old
    added: dict[str, Any] = {**_NEW_PARAMS, **({"candidates": None} if is_pair else {})}
    # A user's subclass may pass on this parameter without listing it.
    if any("architecture" in _parameters(base) for base in cls.__mro__):
        added["architecture"] = "prenorm"
    state = {**added, **({"max_time": None, "verbose": 0} if is_pair else {}), **old}
    if "_fitted_params" not in state:
        return state
    params = {name: state[name] for name in added} | state.pop("_fitted_params")
    reader = _migrate_reader(cls.__name__, state, params)
    scorer = {"shape": reader["shape"], "units": state.pop("_units")}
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
        scorer["weights"], scorer["history"] = state.pop("_network"), state["history_"]
        scorer["comparison_scaling"] = None
    unknown = {"seen": np.empty(0, np.uint32), "complete": False, "unfinished": None}
    return {
        **state,
        "features_": reader["features"],
        "column_types_": dict(reader["schema"]["types"]) if reader["schema"] else {},
        "n_features_in_": state.get("n_features_in_", prod(reader["shape"])),
        "validation_score_": np.nan,
        "_reader": reader,
        "_scorer": scorer,
        "_model_params": params,
        "_lineage": unknown,
    }


def migrate_adcc(old: dict[str, Any]) -> dict[str, Any]:
    """Describe the autoencoder's layers, and mark the hierarchy as missing."""
    state: dict[str, Any] = {"n_clusters": None, **old}
    if "_network" in state:
        params = state.pop("_fitted_params")
        state["_merges"] = None
        state["_layers"] = {
            "n_features": state["n_features_in_"],
            "hidden_sizes": params["hidden_layer_sizes"],
            "width": params["n_components"],
            "attention": params["attention"],
            "dropout": params["dropout"],
        }
    return state


def _parameters(cls: type) -> Any:
    own = cls.__module__.startswith("sksupclust")
    return inspect.signature(cls).parameters if own else ()


def _migrate_reader(owner: str, state: dict[str, Any], params: Any) -> dict[str, Any]:
    names = state.get("feature_names_in_")
    functions = params.get("pair_features"), params.get("candidates")
    types = None if names is None else dict.fromkeys(names.tolist(), "number")
    return {
        "owner": owner,
        "keeps_raw": "_metric" in state and any(f is not None for f in functions),
        "any_shape": params.get("encoder") is not None,
        "features": state.get("features_"),
        "element_ndim": state.pop("_element_ndim", 1),
        "shape": state["element_shape_"],
        "schema": {"types": types} if types else None,
        "profile": None,
    }
