"""What the benchmark commands share: data, measuring and printing."""

import argparse
import multiprocessing
import os
import platform
import resource
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

import sksupclust
from sksupclust import SupervisedClusterer

Data = tuple[list[Any], list[Any]]
Row = Sequence[str]

# Settings were chosen on sets of other seeds.
TRAIN_SEED, TEST_SEED = 0, 1


VARIANTS: dict[str, dict[str, str]] = {
    "ABC-multi": {},
    "ABC-add": {"compat": "additive"},
    "DAC": {},
    "DAC-min-loss": {"strategy": "min_loss"},
    "MIL-mean": {},
    "MIL-pma": {"pooling": "pma"},
    "PEM-mean": {},
    "PEM-max": {"pooling": "max"},
}


def make_estimator(
    name: str, args: argparse.Namespace, **params: Any
) -> SupervisedClusterer:
    """Return a variant with its defaults, on the command's device and with its seed."""
    make = getattr(sksupclust, f"{name[:3]}Clusterer")
    return make(**VARIANTS[name] | params, device=args.device, random_state=args.seed)


def run_parts(
    description: str | None,
    parts: Mapping[str, Callable[..., Iterable[Row]]],
) -> None:
    """Run the parts that the command line asks for, and print their one table."""
    parser = make_parser(description, parts)
    parser.add_argument(
        "--data", type=Path, default=Path("data"), help="the folder from prepare.py"
    )
    parser.add_argument("--n-seeds", type=int, default=3)
    args = parser.parse_args()
    print_machine(args.device)
    rows = (row for name in args.only for row in parts[name](args))
    print_table(["measure", "measured"], rows)


def by_name(*parts: Callable[..., Iterable[Row]]) -> dict[str, Any]:
    """Name each part after its function."""
    return {part.__name__: part for part in parts}


def make_parser(
    description: str | None, parts: Iterable[str]
) -> argparse.ArgumentParser:
    """Start a command line that can run some of a benchmark's parts."""
    names = list(parts)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seed", type=int, default=0, help="of the estimators")
    return parser


def train_and_test(
    make: Callable[..., Data], n_sets: int, n_test_sets: int = 1000, **sizes: Any
) -> tuple[Data, Data]:
    """Generate training sets, and fresh test sets of the same kind."""
    return (
        make(n_sets, random_state=TRAIN_SEED, **sizes),
        make(n_test_sets, random_state=TEST_SEED, **sizes),
    )


def mean_score(
    labels: Sequence[Any],
    predicted: Sequence[Any],
    metric: Callable[..., float] = adjusted_rand_score,
) -> float:
    """Average a metric of scikit-learn over sets."""
    return float(
        np.mean([metric(*pair) for pair in zip(labels, predicted, strict=True)])
    )


def seeds(args: argparse.Namespace) -> range:
    """Return the seeds that a figure is the mean of."""
    return range(args.seed, args.seed + args.n_seeds)


def summarize(scores: Sequence[float]) -> str:
    """Word the mean of several seeds' scores, with their range."""
    spread = f" ({min(scores):.3f} to {max(scores):.3f})" * (len(scores) > 1)
    return f"{np.mean(scores):.3f}{spread}"


def timed(function: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    """Return a call's result and its seconds."""
    start = perf_counter()
    return function(*args), perf_counter() - start


def in_new_process(function: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    """Return a call's result, and the peak memory in GB of a process that made it."""
    # A child's peak starts at its parent's size, and the fork server stays small.
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, mp_context=context) as pool:
        return pool.submit(_with_peak, function, *args).result()


def _with_peak(function: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    return function(*args), peak_memory()


def peak_memory() -> float:
    """Return the most memory that this process has held, in GB."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def predict_in_new_process(est: Any, X: Any) -> tuple[Any, float, float]:
    """Return the labels, the seconds, and the peak memory in GB of a whole process."""
    (labels, seconds), peak = in_new_process(_predict, est, X)
    return labels, seconds, peak


def _predict(est: Any, X: Any) -> tuple[Any, float]:
    est.predict(X[:50])  # one-off costs are not the set's
    return timed(est.predict, X)


def print_table(header: Row, rows: Iterable[Row]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)


def print_machine(device: str) -> None:
    """Say what the figures were measured on."""
    import torch  # only here, so that it adds to no other process's memory

    gpu = f", {torch.cuda.get_device_name(device)}" if device.startswith("cuda") else ""
    print(
        f"{platform.machine()}, {os.cpu_count()} cores, {torch.get_num_threads()} "
        f"threads{gpu}, torch {torch.__version__}"
    )
