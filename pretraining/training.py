"""Train one network on examples, by skorch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from skorch import NeuralNet
from skorch.callbacks import Callback, Checkpoint, GradientNormClipping
from skorch.helper import predefined_split
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from pretraining.examples import Example
from pretraining.modules import TableLoss, TableModule
from sksupclust._neural.training.optimizers import Muon
from sksupclust._threads import cut

_RATE, _WARM_UP_STEPS = 0.01, 50


class Recipe(NamedTuple):
    """The size of a step, and the weight decay."""

    tables_per_step: int = 16
    pairs_per_table: int = 700
    decay: float = 0.1


class Tables(Dataset):
    """Examples, each with a fresh sample of its pairs whenever it is read."""

    def __init__(self, examples: Sequence[Example], n_pairs: int) -> None:
        self.examples, self.n_pairs = examples, n_pairs

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, at: int) -> Example:
        return self.examples[at].sample(self.n_pairs, _draw_generator())


def _load_batches(tables: Tables, batch_size: int) -> DataLoader:
    """Batch tables of about the same width, so that little is padding."""
    rng = _draw_generator()
    widths = [1 + len(one.of_table.get("statistics", ())) for one in tables.examples]
    order = np.argsort(widths * rng.lognormal(0, 0.08, len(widths))).tolist()
    batches = [order[some] for some in cut(len(order), batch_size)]
    rng.shuffle(batches)
    return DataLoader(tables, batch_sampler=batches, collate_fn=_pad)


def _pad(examples: list[Example]) -> tuple[dict[str, Tensor], Tensor]:
    def stack(arrays: Sequence[Any]) -> Tensor:
        shape = np.max([array.shape for array in arrays], axis=0).astype(int)
        found = np.zeros((len(arrays), *shape), arrays[0].dtype)
        for at, array in enumerate(arrays):
            found[at, *map(slice, array.shape)] = array
        return torch.from_numpy(found)

    parts = [{**e.of_table, **e.of_pairs, "weights": e.weights} for e in examples]
    truth = stack([np.c_[e.same, e.weigh_errors()] for e in examples])
    return {name: stack([own[name] for own in parts]) for name in parts[0]}, truth


def _draw_generator() -> np.random.Generator:
    return np.random.default_rng(int(torch.randint(2**31, ())))


class Schedule(Callback):
    """Warms the rate up, and then lets it fall to zero at the last step."""

    def __init__(self, n_steps: int, n_epochs: int, seed: int) -> None:
        self.n_steps, self.n_epochs, self.seed = n_steps, n_epochs, seed

    def on_epoch_begin(self, net: NeuralNet, **_: Any) -> None:
        torch.manual_seed(
            1000 * self.seed + len(net.history)
        )  # as if never interrupted

    def on_batch_begin(self, net: NeuralNet, **_: Any) -> None:
        step = (len(net.history) - 1) * self.n_steps + len(net.history[-1, "batches"])
        share = min(step / _WARM_UP_STEPS, 1 - step / (self.n_steps * self.n_epochs))
        for group in net.optimizer_.param_groups:
            group["lr"] = group.setdefault("peak", group["lr"]) * max(share, 0)


def train_network(
    module: type[TableModule],
    examples: Sequence[Example],
    n_epochs: int,
    seed: int,
    folder: Path,
    recipe: Recipe = Recipe(),  # noqa: B008
) -> dict[str, np.ndarray]:
    """Return the weights. Each epoch is saved in ``folder``, and not run again."""
    n_held_out = len(examples) // 20 + 1
    n_steps = -(-(len(examples) - n_held_out) // recipe.tables_per_step)
    checkpoint = Checkpoint(monitor=None, dirname=str(folder))
    torch.manual_seed(seed)
    net = NeuralNet(
        module,
        TableLoss,
        optimizer=Muon,
        optimizer__weight_decay=recipe.decay,
        lr=_RATE,
        batch_size=recipe.tables_per_step,
        iterator_train=_load_batches,
        iterator_valid=_load_batches,
        train_split=predefined_split(
            Tables(examples[:n_held_out], recipe.pairs_per_table)
        ),
        callbacks=[
            Schedule(n_steps, n_epochs, seed),
            GradientNormClipping(1),
            checkpoint,
        ],
    ).initialize()
    if (folder / "history.json").exists():
        net.load_params(checkpoint=checkpoint)
    # Not partial_fit, which would take Ctrl-C for the end of training.
    net.notify("on_train_begin")
    net.fit_loop(
        Tables(examples[n_held_out:], recipe.pairs_per_table),
        epochs=n_epochs - len(net.history),
    )
    weights = net.module_.stack_weights()
    return {name: matrix.detach().numpy() for name, matrix in weights.items()}
