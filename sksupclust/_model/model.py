"""All that a fit learns, in one object that an estimator takes over in one step."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sksupclust._input.reader import SetReader
from sksupclust._model.lineage import Lineage
from sksupclust._scorer import PairScorer
from sksupclust._shared_params import RUN_PARAMS
from sksupclust.assign._choices import Choice


@dataclass
class Model:
    """A reader, a scorer, and what ``assigner="auto"`` stands for."""

    reader: SetReader
    scorer: PairScorer
    params: dict[str, Any]  # those that the two were made with
    seed: int
    lineage: Lineage
    choice: Choice | None = None  # None for the scorer's default
    large_choice: Choice | None = None  # what large sets get instead, if anything
    min_size: int = 1  # what ``min_cluster_size="auto"`` stands for

    @classmethod
    def unfitted(cls, est: Any, reader: SetReader, seed: int) -> "Model":
        """Return a model with a fitted reader, and a new scorer for an estimator."""
        scorer = make_scorer(est, reader.attributes())
        return cls(reader, scorer, _model_params(est), seed, Lineage())

    @classmethod
    def from_state(cls, est: Any, state: Mapping[str, Any]) -> "Model":
        """Undo ``get_state``. Parameters that were set since the fit do not count."""
        reader = SetReader.from_state(state["reader"])
        scorer = make_scorer(est, state["params"] | reader.attributes())
        scorer.set_state(state["scorer"])
        lineage = Lineage(**state["lineage"])
        return cls(**{**state, "reader": reader, "scorer": scorer, "lineage": lineage})

    def get_state(self) -> dict[str, Any]:
        """Return the model as plain values."""
        return {
            **vars(self),
            "reader": self.reader.get_state(),
            "scorer": self.scorer.get_state(),
            "lineage": self.lineage._asdict(),
        }

    def copy_to_continue(self, est: Any) -> "Model":
        """Return a copy to train further, so that a failure leaves this one whole."""
        for name, value in _model_params(est).items():
            fitted = self.params.get(name, value)
            if value is not fitted and not np.array_equal(value, fitted):
                raise ValueError(
                    f"{name}={value!r}, but the network to continue from was built "
                    f"with {name}={fitted!r}. Set it back, or fit without warm_start."
                )
        return self.from_state(est, self.get_state())

    @property
    def auto_choice(self) -> Choice:
        """What ``assigner="auto"`` uses."""
        return self.choice or self.scorer.traits.choices[0]

    def install(self, est: Any, validation_score: float = np.nan) -> None:
        """Make an estimator fitted, with the attributes that describe this model."""
        attributes = self.reader.attributes() | self.scorer.traits.attributes
        vars(est).pop("feature_names_in_", None)
        vars(est).update({"validation_score_": validation_score, **attributes})
        est._model = self


def make_scorer(est: Any, overrides: Mapping[str, Any] | None = None) -> PairScorer:
    """Return a new scorer, made from a copy that later changes do not reach."""
    copy = object.__new__(type(est))
    given = {k: v for k, v in vars(est).items() if k != "_model" and k[-1] != "_"}
    vars(copy).update(given, **(overrides or {}))
    return copy._make_scorer()


def prediction_device(est: Any) -> Any:
    """Return the torch device to score on; ``None`` for an estimator that has none."""
    if not hasattr(est, "device") or est._scores_on_cpu:
        return None
    from sksupclust._neural.training.devices import resolve_prediction_device

    return resolve_prediction_device(est.device)


def _model_params(est: Any) -> dict[str, Any]:
    params = est.get_params(deep=False).items()
    return {name: value for name, value in params if name not in RUN_PARAMS}
