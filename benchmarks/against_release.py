"""Set GraphClusterer after one minute beside another checkout's after two."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import real_data
from common import (
    Row,
    call_in_checkout,
    make_parser,
    outcome,
    print_machine,
    print_table,
    seeds,
    summarize,
)

from sksupclust import GraphClusterer


def fit_and_score(name: str, data: str, device: str, seconds: int, seed: int) -> float:
    """Return the test ARI on a real data set."""
    train, test = getattr(real_data, name)(Path(data))
    est = GraphClusterer(max_time=seconds, device=device, random_state=seed)
    return est.fit(*train).score(*test)


def _score(
    checkout: Path, args: Namespace, name: str, seconds: int, seed: int
) -> float:
    settings = name, str(args.data.resolve()), args.device, seconds, seed
    return call_in_checkout("against_release", "fit_and_score", checkout, *settings)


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
