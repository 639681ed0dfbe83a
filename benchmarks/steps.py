"""Print the time of each step by which RecordClusterer clusters a table.

A step's time leaves out the steps inside it. "Cores" says how many were busy, and "GB"
how much the step added to the peak of the memory.
"""

import argparse
import pkgutil
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from time import perf_counter, process_time
from typing import Any

import numpy as np
from common import peak_memory, print_table
from records import train_and_test

from sksupclust import RecordClusterer
from sksupclust.metrics import pairwise_f1_score

#: Where each step's function is called from.
STEPS = {
    "read the cells": "_input.reader:SetReader.read",
    "cut and count tokens": "_columns.records:encode",
    "sign the rows": "_records.candidates:sign",
    "search the blocks": "_records.candidates:_search",
    "list the candidates": "_records.scorer:find_candidates",
    "count lookalikes": "_records.evidence:count_agreeing_rows",
    "write the networks": "_records.model:RecordModel.write_start",
    "gate": "_records.table_model:TableModel.gate",
    "adapt to a sample": "_records.model:RecordModel.adapt",
    "compare and score": "_records.table_model:TableModel.score_pairs",
    "weigh the context": "_records.table_model:TableModel.settle",
    "pair across clusters": "_records.table_model:TableModel.add_far_pairs",
    "link": "_model.scored_batch:assign_labels",
}


class Clock:
    """Adds up the wall time and the processor time of the innermost step."""

    def __init__(self) -> None:
        self.spent: dict[str, Any] = defaultdict(float)
        self.steps, self.last = ["the rest"], self._read()

    def watch(self, step: str, place: str) -> None:
        """Count a function's calls as a step."""
        module, _, path = place.partition(":")
        owner, _, name = path.rpartition(".")
        holder = pkgutil.resolve_name(f"sksupclust.{module}:{owner}")
        setattr(holder, name, self._wrap(step, getattr(holder, name)))

    def charge(self) -> None:
        """Give the time since the last call to the current step."""
        now = self._read()
        self.spent[self.steps[-1]] += now - self.last
        self.last = now

    def _wrap(self, step: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            if threading.current_thread() is not threading.main_thread():
                return function(*args, **kwargs)
            self.charge()
            # Adaptation compares and weighs too, and is charged for that.
            self.steps.append(
                "adapt to a sample" if "adapt to a sample" in self.steps else step
            )
            try:
                return function(*args, **kwargs)
            finally:
                self.charge()
                self.steps.pop()

        return watched

    @staticmethod
    def _read() -> np.ndarray:
        return np.array([perf_counter(), process_time(), peak_memory()])


def main() -> None:
    """Time one table of records.py."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", default="grown")
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--no-labels", action="store_true")
    parser.add_argument("--n-jobs", type=int)
    args = parser.parse_args()
    train, (X, y) = train_and_test(args.data, args.table)
    est = RecordClusterer(n_jobs=args.n_jobs, random_state=0)
    cluster = est.fit_predict if args.no_labels else est.fit(*train).predict
    cluster(X[:20_000])  # loading the kernels is no step

    clock = Clock()
    for step, place in STEPS.items():
        clock.watch(step, place)
    found = cluster(X)
    clock.charge()
    spent = {
        step: clock.spent[step] for step in [*STEPS, "the rest"] if step in clock.spent
    }
    spent["all"] = sum(spent.values())
    rows = [
        (step, f"{wall:.2f}", f"{busy / wall:.1f}", f"{grown:.1f}")
        for step, (wall, busy, grown) in spent.items()
    ]
    print_table(["step", "seconds", "cores", "GB"], rows)
    score = pairwise_f1_score(y, found)
    print(f"\n{len(X):,} rows, F1 {score:.3f}, {peak_memory():.1f} GB")


if __name__ == "__main__":
    main()
