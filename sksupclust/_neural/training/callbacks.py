"""The skorch callbacks that every fit uses."""

from collections.abc import Callable
from math import inf, isfinite
from typing import Any

import numpy as np
from skorch import NeuralNet
from skorch.callbacks import Callback
from torch import Tensor
from torch.nn.utils import clip_grad_norm_
from tqdm.auto import tqdm

from sksupclust._neural.training.budget import Budget

_AUTO_PATIENCE_EPOCHS, _AUTO_PATIENCE_STEPS = 10, 500


class StopTraining(Exception):
    """Ends the loop. skorch would use KeyboardInterrupt, which must stay the user's."""


class FollowBudget(Callback):
    """Set the learning rate from the budget, and stop when that is spent."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget

    def on_batch_begin(self, net: NeuralNet, *, training: bool, **_: Any) -> None:
        if training:
            factor = self.budget.rate_factor()
            for group in net.optimizer_.param_groups:
                group["lr"] = group.setdefault("peak_lr", group["lr"]) * factor

    def on_epoch_end(self, net: NeuralNet, **_: Any) -> None:
        if self.budget.is_spent():
            raise StopTraining


class AfterEpoch(Callback):
    """Call a function after each epoch, and stop once it returns true."""

    def __init__(self, function: Callable[[], bool]) -> None:
        self.function = function

    def on_epoch_end(self, net: NeuralNet, **_: Any) -> None:
        if self.function():
            raise StopTraining


class ClipGradients(Callback):
    """Limit the gradient's norm to 1; skorch's own takes a tenth of a small step."""

    def on_train_begin(self, net: NeuralNet, **_: Any) -> None:
        self.weights_ = list(net.module_.parameters())

    def on_grad_computed(self, net: NeuralNet, **_: Any) -> None:
        clip_grad_norm_(self.weights_, 1.0, foreach=not self.weights_[0].is_mps)


class RequireFiniteLoss(Callback):
    """Fail rather than return a model of NaN weights."""

    def on_batch_end(self, net: NeuralNet, *, loss: Tensor, **_: Any) -> None:
        if not isfinite(loss.item()):
            self._fail(net, f"The loss became {loss.item()}")

    def on_train_end(self, net: NeuralNet, **_: Any) -> None:
        # No loss follows the last step to show what it did.
        if not all(weight.isfinite().all() for weight in net.module_.parameters()):
            self._fail(net, "The weights became NaN")

    def _fail(self, net: NeuralNet, cause: str) -> None:
        raise FloatingPointError(
            f"{cause} in epoch {len(net.history)}. Lower learning_rate, or scale the "
            "features (standardize=True)."
        )


class KeepBestWeights(Callback):
    """Note the weights of the lowest held-out loss, and stop when it stalls.

    A later epoch is preferred while its loss is within ``tolerance`` of the lowest.
    """

    def __init__(self, patience: int | str | None, tolerance: float = 0) -> None:
        self.patience = patience
        self.tolerance = tolerance

    def initialize(self) -> "KeepBestWeights":
        self.weights_: dict[str, Tensor] | None = None
        self.loss_ = inf
        self.epoch_ = 0
        return self

    def on_epoch_end(self, net: NeuralNet, **_: Any) -> None:
        last = net.history[-1]
        if "valid_loss" not in last:
            return
        if last["valid_loss"] < self.loss_ * (1 + self.tolerance):
            self.loss_ = min(self.loss_, float(last["valid_loss"]))
            self.epoch_ = last["epoch"]
            self.weights_ = {k: v.clone() for k, v in net.module_.state_dict().items()}
        elif last["epoch"] - self.epoch_ >= self._patience(last["train_batch_count"]):
            raise StopTraining

    def _patience(self, steps_per_epoch: int) -> float:
        if isinstance(self.patience, str):
            # An epoch of a small data set is too few steps to judge by, and the
            # longer learning has lasted, the longer its plateaus are.
            by_steps = _AUTO_PATIENCE_STEPS / steps_per_epoch
            return max(_AUTO_PATIENCE_EPOCHS, by_steps, self.epoch_)
        return self.patience or inf


class RestoreBestWeights(Callback):
    """Install the best weights, before the user's callbacks see training end."""

    def __init__(self, best: KeepBestWeights) -> None:
        self.best = best

    def on_train_end(self, net: NeuralNet, **_: Any) -> None:
        if self.best.weights_ is not None:
            net.module_.load_state_dict(self.best.weights_)


class ShowProgress(Callback):
    """Advance one bar for the whole fit, where skorch draws one per epoch."""

    def __init__(self, budget: Budget, bar: tqdm) -> None:
        self.budget = budget
        self.bar = bar

    def __getstate__(self) -> dict[str, Any]:
        return {"budget": self.budget}  # skorch's Checkpoint pickles the callbacks

    def on_batch_end(self, net: NeuralNet, **_: Any) -> None:
        self.bar.n = self.budget.progress()
        self.bar.update(0)  # redraws, at most ten times per second

    def on_epoch_end(self, net: NeuralNet, **_: Any) -> None:
        last = net.history[-1]
        shown = {k: last[k] for k in ("epoch", "train_loss", "valid_loss") if k in last}
        self.bar.set_postfix(shown, refresh=False)
        self.on_batch_end(net)


def summarize(epoch: dict[str, Any]) -> dict[str, Any]:
    """Keep an epoch's summary as Python values, without its batches."""
    return {
        key: value.tolist() if isinstance(value, Tensor | np.generic) else value
        for key, value in epoch.items()
        if key != "batches"
    }
