"""The skorch net that trains a network on padded batches of sets."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

import torch
from skorch import NeuralNet
from skorch.callbacks import EarlyStopping, GradientNormClipping
from skorch.helper import predefined_split
from skorch.utils import to_device
from torch import Tensor, nn
from tqdm.auto import tqdm

from sksupclust._training.batching import (
    Examples,
    TrainingBatches,
    ValidationBatches,
)
from sksupclust._training.budget import Budget
from sksupclust._training.callbacks import (
    FollowBudget,
    KeepBestWeights,
    RequireFiniteLoss,
    ShowProgress,
    StopTraining,
    summarize,
)
from sksupclust._training.checkpoints import Checkpoint, SaveAndResume

History = list[dict[str, Any]]


class OwnLossNet(NeuralNet):
    """Train a module that computes its own loss, as ``module.loss(**batch)``."""

    interrupted_ = False

    def infer(self, x: dict[str, Tensor], **_: Any) -> Tensor:
        device = torch.device(self.device)
        mixed = device.type == "cuda" and torch.cuda.is_bf16_supported(False)
        with torch.autocast(device.type, dtype=torch.bfloat16, enabled=mixed):
            return self.module_.loss(**to_device(x, device))

    def get_loss(self, y_pred: Tensor, *_: Any, **__: Any) -> Tensor:
        return y_pred

    def fit_loop(self, *args: Any, **kwargs: Any) -> "OwnLossNet":
        try:
            super().fit_loop(*args, **kwargs)
        except StopTraining:
            pass
        except KeyboardInterrupt:
            # skorch's own EarlyStopping stops by raising this too.
            self.interrupted_ = not any(
                isinstance(callback, EarlyStopping)
                and callback.misses_ >= callback.patience
                for _, callback in self.callbacks_
            )
        return self


@dataclass(frozen=True, kw_only=True)
class Trainer:
    """The settings of one run of training."""

    optimizer: type[torch.optim.Optimizer]
    learning_rate: float
    batch_size: int
    budget: Budget
    device: torch.device
    seed: int
    verbose: bool
    validation_time: float = inf
    patience: int | str | None = None
    tolerance: float = 0
    callbacks: Sequence[Any] = ()
    checkpoint: Checkpoint | None = None

    def run(
        self, module: nn.Module, train: Examples, held_out: Examples | None = None
    ) -> tuple[History, bool]:
        """Train in place; return the history, and whether the user interrupted."""
        with tqdm(
            total=1.0,
            disable=not self.verbose,
            bar_format="{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}",
        ) as bar:
            net = OwnLossNet(
                module,
                criterion=nn.Identity,
                optimizer=self.optimizer,
                lr=self.learning_rate,
                max_epochs=self.budget.max_epochs or sys.maxsize,
                batch_size=self.batch_size,
                iterator_train=TrainingBatches,
                iterator_train__budget=self.budget,
                iterator_train__seed=self.seed,
                iterator_valid=ValidationBatches,
                iterator_valid__max_time=self.validation_time,
                train_split=predefined_split(held_out) if held_out else None,
                callbacks=self._callbacks(bar),
                callbacks__print_log=None,
                device=self.device,
                verbose=0,
            )
            net.fit(train, None)
        module.zero_grad()
        finished = [epoch for epoch in net.history if "train_loss" in epoch]
        return [summarize(epoch) for epoch in finished], net.interrupted_

    def _callbacks(self, bar: tqdm) -> list[Any]:
        # Those that can stop training follow the user's, which then see every epoch.
        best = KeepBestWeights(self.patience, self.tolerance)
        return [
            RequireFiniteLoss(),
            GradientNormClipping(1.0),
            *([ShowProgress(self.budget, bar)] if self.verbose else []),
            *self.callbacks,
            best,
            FollowBudget(self.budget),
            *(
                [SaveAndResume(self.checkpoint, self.budget, best)]
                if self.checkpoint
                else []
            ),
        ]
