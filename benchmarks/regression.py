"""Fit for a fixed number of epochs, to compare two versions of the code (ten minutes).

Run it once for each, with that version's checkout in PYTHONPATH.
"""

import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import real_data
import table_data
from common import Data, Row, mean_score, run_parts, seeds, timed, train_and_test
from sklearn.base import clone

from sksupclust import ABCClusterer, DACClusterer, GraphClusterer, PairClusterer
from sksupclust.datasets import make_circles_sets

ESTIMATORS = {
    "receipts": [GraphClusterer(max_epochs=8), ABCClusterer(max_epochs=8)],
    "newspapers": [GraphClusterer(max_epochs=30), PairClusterer()],
    "people": [GraphClusterer(max_epochs=4), PairClusterer()],
    "chat": [GraphClusterer(max_epochs=1), PairClusterer()],
    "circles": [ABCClusterer(max_epochs=2), DACClusterer(max_epochs=2)],
}
IMPORTS = [
    "import sklearn.cluster",
    "import sksupclust",
    "from sksupclust import PairClusterer",
    "from sksupclust import GraphClusterer",
]


def _load(name: str, args: Namespace) -> tuple[Data, Data]:
    if name == "circles":
        return train_and_test(make_circles_sets, 2000, 300)
    if name in table_data.SCORES:
        return table_data.train_and_test(table_data.read(args.data, name))
    return getattr(real_data, name)(args.data)


def data_set(name: str, estimators: list[Any], args: Namespace) -> Iterator[Row]:
    """Give the test score, and the seconds to fit and to predict."""
    train, (sets, labels) = _load(name, args)
    for est in estimators:
        for seed in seeds(args):
            fitted, fit_time = timed(table_data.fit, clone(est), train, seed)
            found, time = timed(fitted.predict, sets)
            score = table_data.SCORES.get(name, mean_score)(labels, found)
            measured = f"{score:.4f}; fit {fit_time:.1f} s, predict {time:.2f} s"
            yield f"{name}, {est}, seed {seed}", measured


def imports(args: Namespace) -> Iterator[Row]:
    """Give the shortest of five starts of Python with each import."""
    for line in IMPORTS:
        start = partial(subprocess.run, [sys.executable, "-P", "-c", line], check=True)
        yield line, f"{min(timed(start)[1] for _ in range(5)):.2f} s"


if __name__ == "__main__":
    parts = {name: partial(data_set, name, some) for name, some in ESTIMATORS.items()}
    run_parts(__doc__, {**parts, "imports": imports})
