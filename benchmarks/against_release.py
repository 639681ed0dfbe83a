"""Set GraphClusterer after one minute beside another checkout's after two."""

import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import (
    Row,
    make_parser,
    outcome,
    print_machine,
    print_table,
    seeds,
    summarize,
)

_FIT = """
import pathlib, real_data, sksupclust
train, test = real_data.{name}(pathlib.Path({data!r}))
est = sksupclust.GraphClusterer(max_time={seconds}, device={device!r})
print(est.set_params(random_state={seed}).fit(*train).score(*test))
"""


def _score(checkout: Path, args: Namespace, **settings: object) -> float:
    code = _FIT.format(data=str(args.data.resolve()), device=args.device, **settings)
    printed = subprocess.check_output(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parent,
        env={**os.environ, "PYTHONPATH": str(checkout.resolve())},
    )
    return float(printed)


def compare(args: Namespace) -> Iterator[Row]:
    """Alternate the two, so that a change in the machine's speed hits both."""
    runs = (args.baseline, 120), (Path(__file__).parents[1], 60)
    for name in args.only:
        before, after = np.transpose(
            [
                [
                    _score(code, args, name=name, seconds=s, seed=seed)
                    for code, s in runs
                ]
                for seed in seeds(args)
            ]
        )
        met = outcome(after.mean() >= before.mean())
        yield name, summarize(before), summarize(after), met


if __name__ == "__main__":
    parser = make_parser(__doc__, ["newspapers", "receipts"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--baseline", type=Path, required=True, help="the checkout")
    parser.add_argument("--n-seeds", type=int, default=3)
    arguments = parser.parse_args()
    print_machine(arguments.device)
    print_table(
        ["data", "baseline, 120 s", "here, 60 s", "outcome"], compare(arguments)
    )
