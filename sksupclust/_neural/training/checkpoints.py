"""Save a run of training as it goes, and take it up again after a crash."""

import io
import os
import warnings
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import Any
from uuid import uuid4

import torch
from skorch import NeuralNet
from skorch.callbacks import Callback

from sksupclust._neural.training.budget import Budget, Position
from sksupclust._neural.training.callbacks import KeepBestWeights, summarize

_MOST_SECONDS_UNSAVED = 30
_MOST_SAVING_SHARE = 0.03


class Checkpoint:
    """The file of one run. ``seed`` and ``start`` become those of a saved run."""

    def __init__(self, path: Path, *, seed: int, start: float) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self.seed, self.start = path, seed, start
        self.saved: dict[str, Any] | None = None
        self._has_warned = False
        try:
            saved = torch.load(path, map_location="cpu", weights_only=True)
        except FileNotFoundError:
            return
        except Exception as error:
            error.add_note(f"The checkpoint {path} is damaged. Delete it to restart.")
            raise
        self.saved, self.seed = saved, saved["seed"]
        self.start -= saved["seconds"]

    def save(self, state: dict[str, Any]) -> None:
        """Replace the file in one step, so that a crash leaves the old or the new."""
        unfinished = self.path.with_suffix(f".{uuid4().hex}.part")
        contents, seconds = io.BytesIO(), monotonic() - self.start
        torch.save({**state, "seed": self.seed, "seconds": seconds}, contents)
        try:
            with unfinished.open("wb") as file:
                file.write(contents.getbuffer())
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(self.path)
        except OSError as error:
            if not self._has_warned:
                warnings.warn(
                    f"Could not write the checkpoint {self.path}: {error}. Training "
                    "goes on, but a crash would lose it. Check checkpoint_dir.",
                    stacklevel=2,
                )
            self._has_warned = True
        finally:
            with suppress(OSError):
                unfinished.unlink()

    def discard(self) -> None:
        """Delete the file of a finished run."""
        with suppress(OSError):
            self.path.unlink()


class SaveAndResume(Callback):
    """Save after epochs while that is cheap, and twice per minute inside a long one."""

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
        if (
            torch.device(net.device).type == "cuda"
            and saved["cuda_generator"] is not None
        ):
            torch.cuda.set_rng_state(saved["cuda_generator"], net.device)

    def on_epoch_begin(self, net: NeuralNet, **_: Any) -> None:
        # Noted before a batch is loaded, which may draw from the generator too.
        self.generator_ = torch.get_rng_state()

    on_batch_end = on_epoch_begin

    def on_batch_begin(self, net: NeuralNet, *, training: bool, **_: Any) -> None:
        if training and monotonic() - self.saved_at_ > _MOST_SECONDS_UNSAVED:
            self._save(net, net.history[:-1])

    def on_epoch_end(self, net: NeuralNet, **_: Any) -> None:
        if self.cost_ <= _MOST_SAVING_SHARE * (monotonic() - self.saved_at_):
            self._save(net, net.history)

    def _save(self, net: NeuralNet, epochs: list[dict[str, Any]]) -> None:
        start = monotonic()
        on_cuda = torch.device(net.device).type == "cuda"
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
                "generator": self.generator_,
                "cuda_generator": torch.cuda.get_rng_state(net.device)
                if on_cuda
                else None,
            }
        )
        self.saved_at_ = monotonic()
        self.cost_ = self.saved_at_ - start
