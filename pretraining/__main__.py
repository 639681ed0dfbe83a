"""Remake the weights of the pretrained record model, from a seed.

Run it again after an interruption, and it carries on from its checkpoints.
"""

import argparse
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed

import sksupclust
from pretraining.examples import load_example, score_table, store_example
from pretraining.modules import ColumnModule, ContextModule
from pretraining.training import train_network
from sksupclust._records.pretrained import ARCHITECTURES, Pretrained, Weights

_SHIPPED = Path(sksupclust.__file__).parent / "_records" / "pretrained.npz"
_N_MEMBERS, _N_CONTEXT_PASSES = 2, 2
_TABLES_PER_CONTEXT_TABLE, _CONTEXT_EPOCHS = 6, 2  # the second is a factor too
_SEEDS_APART = 10**6  # so that two seeds share no table


def pretrain(
    seed: int, n_tables: int, n_epochs: int, folder: Path, n_jobs: int = 1
) -> Pretrained:
    """Generate the tables, and train each network in turn."""

    def run_all(work: Callable[[int], Any], numbers: Iterable[int]) -> list[Any]:
        return Parallel(n_jobs)(map(delayed(work), numbers))

    folder /= f"seed {seed}"
    (tables := folder / "tables").mkdir(parents=True, exist_ok=True)
    seeds = range(seed * _SEEDS_APART, seed * _SEEDS_APART + n_tables)
    run_all(partial(store_example, folder=tables), seeds)
    paths = [path for one in seeds if (path := tables / f"{one}.npz").exists()]
    folder /= f"{n_tables} tables, {n_epochs} epochs"

    def train_member(number: int) -> dict[str, np.ndarray]:
        torch.set_num_threads(1)
        examples, own = list(map(load_example, paths)), folder / f"member {number}"
        return train_network(ColumnModule, examples, n_epochs, 10 * seed + number, own)

    weights = {
        name: np.empty((0, n_in + 1, n_out), dtype=np.float16)
        for module in (ColumnModule, ContextModule)
        for name, (n_in, n_out) in module.kind.layers.items()
    }
    for member in run_all(train_member, range(_N_MEMBERS)):
        _append(weights, member)

    model = Pretrained(ARCHITECTURES[-1], weights)
    # On new tables, since the members are too sure of those that they have learned.
    fresh = range(seeds.stop, seeds.stop + n_tables // _TABLES_PER_CONTEXT_TABLE)
    scored = list(filter(None, run_all(partial(score_table, pretrained=model), fresh)))
    torch.set_num_threads(1)
    for number in range(_N_CONTEXT_PASSES):
        examples = [one for t in scored if len((one := t.describe(model)).same)]
        epochs, own = _CONTEXT_EPOCHS * n_epochs, folder / f"context {number}"
        _append(weights, train_network(ContextModule, examples, epochs, seed, own))
    return model


def _append(weights: Weights, member: dict[str, np.ndarray]) -> None:
    for name, matrix in member.items():
        weights[name] = np.concatenate([weights[name], matrix[None]], dtype=np.float16)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m pretraining", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--n-tables", type=int, default=6400)
    parser.add_argument("--n-epochs", type=int, default=12)
    parser.add_argument("--n-jobs", type=int, default=1, help="processes")
    parser.add_argument("--checkpoints", type=Path, default=Path("build/pretraining"))
    parser.add_argument("--out", type=Path, default=_SHIPPED)
    args = parser.parse_args()
    pretrain(
        args.seed, args.n_tables, args.n_epochs, args.checkpoints, args.n_jobs
    ).save(args.out)
