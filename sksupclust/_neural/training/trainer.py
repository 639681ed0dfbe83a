"""The skorch net that trains a network on padded batches of sets."""

import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from typing import Any

import torch
from skorch import NeuralNet
from skorch.callbacks import GradientNormClipping, PrintLog
from skorch.helper import predefined_split
from skorch.utils import to_device
from torch import Tensor, nn
from tqdm.auto import tqdm

from sksupclust._neural.training.batching import (
    TrainingBatches,
    TrainingData,
    ValidationBatches,
)
from sksupclust._neural.training.budget import Budget
from sksupclust._neural.training.callbacks import (
    ClipGradients,
    FollowBudget,
    KeepBestWeights,
    RequireFiniteLoss,
    RestoreBestWeights,
    ShowProgress,
    StopTraining,
    summarize,
)
from sksupclust._neural.training.checkpoints import Checkpoint, SaveAndResume
from sksupclust._neural.training.devices import has_bfloat16
from sksupclust._neural.training.user_callbacks import check_callbacks, unnamed

History = list[dict[str, Any]]


class OwnLossNet(NeuralNet):
    """Train a module that computes its own loss, as ``module.loss(**batch)``."""

    interrupted_ = False

    def infer(self, x: dict[str, Tensor], **_: Any) -> Tensor:
        device = torch.device(self.device)
        mixed = has_bfloat16(device)
        with torch.autocast(device.type, dtype=torch.bfloat16, enabled=mixed):
            return self.module_.loss(**to_device(x, device))

    def _set_training(self, training: bool = True) -> None:
        if self.module_.training != training:  # skorch visits every layer at each step
            self.module_.train(training)

    def get_loss(self, y_pred: Tensor, *_: Any, **__: Any) -> Tensor:
        return y_pred

    def fit_loop(self, *args: Any, **kwargs: Any) -> "OwnLossNet":
        with _watch_for_ctrl_c() as pressed:
            try:
                super().fit_loop(*args, **kwargs)
            except StopTraining:
                pass
            except KeyboardInterrupt:  # which skorch's callbacks raise to stop, too
                self.interrupted_ = bool(pressed)
        return self

    def __getstate__(self) -> dict[str, Any]:
        # For skorch's Checkpoint, which should not store the held-out sets.
        return {**super().__getstate__(), "train_split": None}


@contextmanager
def _watch_for_ctrl_c() -> Iterator[list[int]]:
    """Yield a list that is no longer empty once SIGINT has arrived."""
    pressed: list[int] = []
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(
        previous
    ):
        yield pressed
        return

    def handle(number: int, frame: Any) -> None:
        pressed.append(number)
        previous(number, frame)

    signal.signal(signal.SIGINT, handle)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, previous)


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
        self,
        module: nn.Module,
        train: TrainingData,
        held_out: TrainingData | None = None,
    ) -> tuple[History, bool]:
        """Train in place; return the history, and whether the user interrupted."""
        check_callbacks(self.callbacks, validates=bool(held_out))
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
                verbose=int(self._user_gave(PrintLog)),
            )
            module.train()
            net.fit(train, None)
        module.zero_grad()
        finished = [epoch for epoch in net.history if "train_loss" in epoch]
        return [summarize(epoch) for epoch in finished], net.interrupted_

    def _user_gave(self, kind: type) -> bool:
        return any(isinstance(callback, kind) for callback in unnamed(self.callbacks))

    def _callbacks(self, bar: tqdm) -> list[Any]:
        # Those that can stop training follow the user's, which then see every epoch.
        best = KeepBestWeights(self.patience, self.tolerance)
        return [
            RequireFiniteLoss(),
            RestoreBestWeights(best),
            *([] if self._user_gave(GradientNormClipping) else [ClipGradients()]),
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
