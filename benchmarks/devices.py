"""Time each estimator on a GPU, beside the same machine's CPU (three minutes)."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

from common import Row, make_parser, print_machine, print_table, timed, train_and_test
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from sksupclust import (
    ABCClusterer,
    ADCCClusterer,
    DACClusterer,
    GraphClusterer,
    MILClusterer,
    PEMClusterer,
)
from sksupclust.datasets import make_mog_sets

WIDE = {"hidden_size": 256, "n_layers": 8, "n_heads": 8}


def supervised(est: Any, n_sets: int, n_large: int, device: str) -> Row:
    """Time one epoch on sets of 100, ``predict`` on 200 of them, and on a large one."""
    train, test = train_and_test(make_mog_sets, n_sets, 200)
    (large,), _ = make_mog_sets(1, n_elements=n_large, random_state=2)
    est = clone(est).set_params(device=device, max_epochs=1)
    # A device loads its kernels on their first use.
    clone(est).fit(train[0][:60], train[1][:60]).predict(test[0][:20])
    _, fit = timed(est.fit, *train)
    _, small = timed(est.predict, test[0])
    _, one = timed(est.predict, large)
    return (
        f"{n_sets:,} sets: {fit:.1f}",
        f"{small:.2f}",
        f"{n_large:,} rows: {one:.2f}",
        f"{est.score(*test):.3f}",
    )


def adcc(est: ADCCClusterer, device: str) -> Row:
    """Time a whole fit on scikit-learn's digits."""
    X, y = load_digits(return_X_y=True)
    _, fit = timed(est.set_params(device=device).fit, X)
    return f"digits: {fit:.1f}", "", "", f"{adjusted_rand_score(y, est.labels_):.3f}"


def list_parts(seed: int = 0) -> dict[str, Any]:
    """Map each row's name to the function that measures it on a device."""
    return {
        "ABC": partial(supervised, ABCClusterer(random_state=seed), 3000, 3000),
        "ABC-wide": partial(
            supervised, ABCClusterer(random_state=seed, **WIDE), 500, 3000
        ),
        "DAC": partial(supervised, DACClusterer(random_state=seed), 2000, 100_000),
        "PEM": partial(supervised, PEMClusterer(random_state=seed), 3000, 3000),
        "MIL": partial(supervised, MILClusterer(random_state=seed), 3000, 500),
        "Graph": partial(supervised, GraphClusterer(random_state=seed), 1000, 100_000),
        "ADCC": partial(adcc, ADCCClusterer(random_state=seed)),
    }


def rows(args: Namespace) -> Iterator[Row]:
    """Measure each estimator on both devices."""
    for name in args.only:
        for device in ("cpu", args.device):
            yield name, device, *list_parts(args.seed)[name](device)


if __name__ == "__main__":
    parser = make_parser(__doc__, list_parts())
    parser.set_defaults(device="cuda")
    args = parser.parse_args()
    print_machine(args.device)
    header = ["estimator", "device", "fit, s", "200 sets, s", "one set, s", "ARI"]
    print_table(header, rows(args))
