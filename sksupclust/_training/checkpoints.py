"""Save a run of training as it goes, and take it up again after a crash."""

import os
from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import Any

import torch
from skorch import NeuralNet
from skorch.callbacks import Callback

from sksupclust._training.budget import Budget, Position
from sksupclust._training.callbacks import KeepBestWeights, summarize

_MOST_SECONDS_UNSAVED = 30
_MOST_SAVING_SHARE = 0.03


class Checkpoint:
    """The file of one run. ``seed`` and ``start`` become those of a saved run."""

    def __init__(self, path: Path, *, seed: int, start: float) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self.seed, self.start = path, seed, start
        self.saved: dict[str, Any] | None = None
        if path.exists():
            try:
                saved = torch.load(path, map_location="cpu", weights_only=True)
            except Exception as error:
                error.add_note(
                    f"The checkpoint {path} is damaged. Delete it to restart."
                )
                raise
            self.saved, self.seed = saved, saved["seed"]
            self.start -= saved["seconds"]

    def save(self, state: dict[str, Any]) -> None:
        """Replace the file in one step, so that a crash leaves the old or the new."""
        unfinished = self.path.with_suffix(f".{os.getpid()}.part")
        with unfinished.open("wb") as file:
            seconds = monotonic() - self.start
            torch.save({**state, "seed": self.seed, "seconds": seconds}, file)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(self.path)

    def discard(self) -> None:
        """Delete the file of a finished run."""
        self.path.unlink(missing_ok=True)


class SaveAndResume(Callback):
    """Save after epochs while that is cheap, and twice a minute inside a long one."""

    def __init__(
        self, checkpoint: Checkpoint, budget: Budget, best: KeepBestWeights
    ) -> None:
        self.checkpoint = checkpoint
        self.budget = budget
        self.best = best

    def on_train_begin(self, net: NeuralNet, **_: Any) -> None:
        self.saved_at_, self.cost_ = monotonic(), 0.0
        if (saved := self.checkpoint.saved) is None:
            return
        net.module_.load_state_dict(saved["weights"])
        net.optimizer_.load_state_dict(saved["optimizer"])
        net.history.extend({**epoch, "batches": []} for epoch in saved["history"])
        self.budget.position = Position(**saved["position"])
        self.best.weights_, self.best.loss_, self.best.epoch_ = saved["best"]
        torch.set_rng_state(saved["generator"])

    def on_batch_begin(self, net: NeuralNet, *, training: bool, **_: Any) -> None:
        if training and monotonic() - self.saved_at_ > _MOST_SECONDS_UNSAVED:
            self._save(net, net.history[:-1])

    def on_epoch_end(self, net: NeuralNet, **_: Any) -> None:
        if self.cost_ <= _MOST_SAVING_SHARE * (monotonic() - self.saved_at_):
            self._save(net, net.history)

    def _save(self, net: NeuralNet, epochs: list[dict[str, Any]]) -> None:
        start = monotonic()
        plain = (bool, int, float, str)
        self.checkpoint.save(
            {
                "weights": net.module_.state_dict(),
                "optimizer": net.optimizer_.state_dict(),
                "history": [
                    {
                        key: value
                        for key, value in summarize(epoch).items()
                        if type(value) in plain
                    }
                    for epoch in epochs
                ],
                "position": asdict(self.budget.position),
                "best": (self.best.weights_, self.best.loss_, self.best.epoch_),
                "generator": torch.get_rng_state(),
            }
        )
        self.saved_at_ = monotonic()
        self.cost_ = self.saved_at_ - start
