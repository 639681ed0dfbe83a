"""The estimator that a register was given, and its stored form."""

import secrets
from pathlib import Path
from typing import Any

import numpy as np

from sksupclust._estimators.record import RecordClusterer
from sksupclust._params import draw_seed
from sksupclust.register._file import Transaction
from sksupclust.register._json import dumps, loads

#: These change no result, so they hold only while a register is open.
_OF_THIS_RUN = "n_jobs", "device", "verbose"


def copy_estimator(given: Any, key: list[str]) -> RecordClusterer:
    """Check an estimator, and return it as a register would give it back."""
    if type(given) is not RecordClusterer:
        raise TypeError(
            f"estimator is a {type(given).__name__}. Pass a RecordClusterer, fitted or "
            "not."
        )
    given._check_params()
    if is_fitted(given):
        if not hasattr(given, "feature_names_in_"):
            raise ValueError("estimator was fitted on no named columns. Refit it.")
        given._refuse_compared_key(key)
    state: Any = given.__getstate__() | {"device": str(given.device)}
    if isinstance(types := given.column_types, str):
        state["column_types"] = _with_full_path(types)
    elif types is not None:
        state["column_types"] = {n: _with_full_path(t) for n, t in types.items()}
    if isinstance(given.random_state, np.random.RandomState):
        state["random_state"] = draw_seed(given.random_state)
        if is_fitted(given):
            params = state["_model"]["params"]
            state["_model"]["params"] = params | {"random_state": None}
    return _from_state(loads(dumps(state)))


def store_estimator(db: Transaction, est: RecordClusterer) -> None:
    """Store an estimator, and beside it its parameters, which load sooner."""
    state = est.__getstate__() | {"n_jobs": None, "device": "auto", "verbose": 0}
    db.run("REPLACE INTO models VALUES ('estimator', ?)", dumps(state))
    db.set(estimator=describe_estimator(est))
    if "model" in db.settings:
        mark_model_replaced(db)


def mark_model_replaced(db: Transaction) -> None:
    """Give the model a new name, by which all who have loaded it notice."""
    db.set(model=secrets.token_hex(8))


def load_estimator(db: Transaction) -> RecordClusterer:
    """Undo ``store_estimator``."""
    (text,) = db.column("SELECT value FROM models WHERE name = 'estimator'")
    return _from_state(loads(text))


def describe_estimator(est: RecordClusterer) -> dict[str, str]:
    """Return what tells two estimators apart, short of their weights."""
    params = est.get_params(deep=False) | {"fitted": is_fitted(est)}
    ignored = *_OF_THIS_RUN, "random_state"
    return {name: dumps(value) for name, value in params.items() if name not in ignored}


def is_fitted(est: RecordClusterer) -> bool:
    """Say whether the user fitted it."""
    return est.__sklearn_is_fitted__()


def _with_full_path(type_: str) -> str:
    """Name a sentence model's folder such that a refit finds it from anywhere."""
    kind, _, name = type_.partition(":")
    is_folder = kind == "meaning" and name and Path(name).is_dir()
    return f"{kind}:{Path(name).resolve()}" if is_folder else type_


def _from_state(state: dict[str, Any]) -> RecordClusterer:
    est = RecordClusterer.__new__(RecordClusterer)
    est.__setstate__(state)
    return est
