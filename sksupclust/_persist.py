"""The stored form of an estimator: its parameters, plain arrays and a version."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import nn

from sksupclust._training.devices import seeded

# Raise this with any change to the stored keys or to a network's weights, and
# migrate the earlier versions as they load. tests/store_models.py stores new fixtures.
FORMAT_VERSION = 1


class Stored:
    """Keeps fitted state whole: through a failed fit, and through a pickle.

    ``_network`` is pickled as its weights, and our named tuples as dictionaries.
    """

    # The attributes that hold a named tuple or None, with its type.
    _records: ClassVar[Mapping[str, Any]] = {}

    _fitted_params: dict[str, Any]  # those that define the model, as of the fit
    _seed: int

    def _build(self) -> nn.Module:
        raise NotImplementedError

    @contextmanager
    def _draft(self) -> Iterator[Self]:
        """Yield a shallow copy to fit, whose state replaces ours unless it fails."""
        draft = object.__new__(type(self))
        vars(draft).update(vars(self))
        yield draft
        self.__dict__ = vars(draft)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted_params")

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "format_version": FORMAT_VERSION}
        for name in self._records:
            if state.get(name) is not None:
                state[name] = state[name]._asdict()
        if "_network" in state:
            state["_network"] = {
                name: np.array(tensor.numpy(force=True))
                for name, tensor in state["_network"].state_dict().items()
            }
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if (version := state.pop("format_version", None)) != FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} is stored in format version {version}, "
                f"and this release of sksupclust reads version {FORMAT_VERSION}. "
                "Upgrade sksupclust to load it."
            )
        for name, record in self._records.items():
            if state.get(name) is not None:
                state[name] = record(**state[name])
        if "_network" in state:
            # set_params may have run since the fit: build with the values of then.
            as_fitted = object.__new__(type(self))
            vars(as_fitted).update(state, **state["_fitted_params"])
            with seeded(state["_seed"]):
                network = as_fitted._build()
            weights = state["_network"].items()
            network.load_state_dict({name: torch.tensor(w) for name, w in weights})
            state["_network"] = network.eval()
        vars(self).update(state)
