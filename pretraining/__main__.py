"""Remake the weights of the pretrained record model, from a seed and the data folder.

Run it again after an interruption, and it carries on from its checkpoints.
"""

import argparse
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed

import sksupclust
from pretraining import refinement
from pretraining.examples import load_example, score_table, store_example
from pretraining.link_tasks import store_link_examples
from pretraining.links import train_links
from pretraining.modules import ColumnModule, ContextModule
from pretraining.real_tables import TRAIN_GROUPS
from pretraining.training import train_network
from sksupclust._records.pretrained import (
    FIRST_STAGE,
    Pretrained,
    Weights,
    load_pretrained,
)

_SHIPPED = Path(sksupclust.__file__).parent / "_records" / "pretrained.npz"
_N_MEMBERS, _N_CONTEXT_PASSES = 2, 2
_TABLES_PER_CONTEXT_TABLE, _CONTEXT_EPOCHS = 6, 2  # the second is a factor too
_SEEDS_APART = 10**6  # so that two seeds share no table


def train_first_stage(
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
        for name, (n_in, n_out) in module.shapes.items()
    }
    for member in run_all(train_member, range(_N_MEMBERS)):
        _append(weights, member)

    model = Pretrained(FIRST_STAGE, weights)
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


def _list_tables(args: argparse.Namespace, name: str) -> tuple[list[Any], Path]:
    """Return the tables of a later stage, and the folder for what is read of them."""
    folder = (
        args.checkpoints / f"seed {args.seed}" / f"{name}, {args.n_generated} tables"
    )
    (tables := folder / "tables").mkdir(parents=True, exist_ok=True)
    first_seed = args.seed * _SEEDS_APART + _SEEDS_APART // 2
    return list(refinement.list_tasks(args.data, first_seed, args.n_generated)), tables


def _plan_training(args: argparse.Namespace, tables: Path) -> tuple[Any, ...]:
    torch.set_num_threads(1)
    left_out = () if args.leave_out is None else TRAIN_GROUPS[args.leave_out]
    name = f"{args.n_second_epochs} epochs, without group {args.leave_out}"
    return tables, left_out, args.n_second_epochs, args.seed, tables.with_name(name)


def train_linking(args: argparse.Namespace) -> Weights:
    """Cut the second stage's tables into lists and references, and learn from those."""
    tasks, tables = _list_tables(args, "links")
    store = partial(store_link_examples, data=args.data, folder=tables)
    Parallel(args.n_jobs, batch_size=4)(map(delayed(store), tasks))
    return train_links(tasks, *_plan_training(args, tables))


def train_second_stage(first_stage: Pretrained, args: argparse.Namespace) -> Pretrained:
    """Read the tables as the first stage does, and learn what it gets wrong."""
    tasks, tables = _list_tables(args, "second stage")
    store = partial(
        refinement.store_example, first_stage=first_stage, data=args.data, folder=tables
    )
    Parallel(args.n_jobs, batch_size=4)(map(delayed(store), tasks))
    return refinement.train_refinement(
        first_stage, tasks, *_plan_training(args, tables)
    )


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command."""
    parser = argparse.ArgumentParser("python -m pretraining", description=__doc__)
    option = parser.add_argument
    option(
        "--data", type=Path, help="of prepare.py; without it, all tables are generated"
    )
    option("--seed", type=int, default=0)
    option("--n-tables", type=int, default=6400, help="of the first stage")
    option("--n-epochs", type=int, default=12)
    option("--keep-first-stage", action="store_true", help="of the shipped weights")
    option("--n-generated", type=int, default=2400, help="tables of the second stage")
    option("--n-second-epochs", type=int, default=16)
    option(
        "--leave-out",
        type=int,
        choices=range(len(TRAIN_GROUPS)),
        help="a group of families",
    )
    option("--links", action="store_true", help="train the networks of link instead")
    option("--n-jobs", type=int, default=1, help="processes")
    option("--checkpoints", type=Path, default=Path("build/pretraining"))
    option("--out", type=Path, help="by default the shipped file")
    args = parser.parse_args(arguments)
    if args.out is None and (args.data is None or args.leave_out is not None):
        parser.error("the shipped weights need --data and all families; or give --out")
    if args.links:
        weights: Any = train_linking(args)
        np.savez_compressed(args.out or _SHIPPED.with_name("links.npz"), **weights)
        return
    if args.keep_first_stage:
        first_stage = load_pretrained().first_stage()
    else:
        sizes = args.n_tables, args.n_epochs
        first_stage = train_first_stage(
            args.seed, *sizes, args.checkpoints, args.n_jobs
        )
    train_second_stage(first_stage, args).save(args.out or _SHIPPED)


if __name__ == "__main__":
    main()
