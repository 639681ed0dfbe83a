"""Measure ABCClusterer against the thesis's best, and its speed (an hour)."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from time import perf_counter
from typing import Any

from abc_targets import reference_spectral
from common import (
    Row,
    in_new_process,
    make_estimator,
    outcome,
    peak_memory,
    run_targets,
    timed,
    train_and_test,
    tuned_linkage_ari,
)
from skorch.callbacks import Callback

from sksupclust.datasets import make_circles_sets

ATTENTION_ALONE = {"n_refinements": 0}
THESIS_SIZE = {
    "architecture": "thesis",
    "hidden_size": 256,
    "n_layers": 8,
    "n_heads": 8,
}


def circles(
    n_sets: int, max_time: int, target: float, args: Namespace, **params: int
) -> Iterator[Row]:
    """ARI on Circles."""
    train, test = train_and_test(make_circles_sets, n_sets)
    est = make_estimator("ABC-multi", args, max_time=max_time, **params)
    _, seconds = timed(est.fit, *train)
    ari, baseline = est.score(*test), tuned_linkage_ari(train, test)
    yield (
        f"Circles ARI, {n_sets:,} sets, max_time={max_time}, {params or 'defaults'}",
        f"{target} or more",
        f"{ari:.4f} in {seconds:.0f} s; tuned average linkage {baseline:.4f}",
        outcome(ari >= target),
    )


class StepClock(Callback):
    """Add up the time in training steps: forward, backward and the optimiser."""

    seconds = 0.0

    def on_batch_begin(self, net: Any, **_: Any) -> None:
        self.start = perf_counter()

    def on_batch_end(self, net: Any, training: bool, **_: Any) -> None:
        self.seconds += training * (perf_counter() - self.start)


def speed(args: Namespace) -> Iterator[Row]:
    """Where a ten-minute fit spends its time, and how fast its model predicts."""
    train, (sets, labels) = train_and_test(make_circles_sets, 100_000)
    clock = StepClock()
    est = make_estimator("ABC-multi", args, max_time=600, callbacks=[clock])
    _, seconds = timed(est.fit, *train)
    ari, outside = est.score(sets, labels), 1 - clock.seconds / seconds
    found = f"{ari:.4f} in {seconds:.0f} s"
    yield "Circles ARI, max_time=600", "0.95 or more", found, outcome(ari >= 0.95)
    measure = "Share of that fit outside training steps"
    yield measure, "under 10%", f"{outside:.1%}", outcome(outside < 0.1)

    # Its weights do not change its time. The spectral step gets the good model's
    # matrices, since those of an untrained network would hold one cluster.
    large = make_estimator("ABC-multi", args, max_epochs=1, **THESIS_SIZE)
    large.fit(train[0][:8], train[1][:8])
    _, ours = timed(est.predict, sets)
    _, network = timed(large.predict_affinity, sets)
    _, spectral = timed(list, map(reference_spectral, est.predict_affinity(sets)))
    ratio = (network + spectral) / ours
    yield (
        "predict on 1,000 sets, beside the thesis's size",
        "10 times as fast",
        f"{ratio:.1f} times ({ours:.1f} s; {network:.1f} s + {spectral:.1f} s)",
        outcome(ratio >= 10),
    )


def _fit_one_epoch(n_sets: int, args: Namespace) -> tuple[float, float, float]:
    """Return the seconds, the GB of data, and the peak GB before any was made."""
    est = make_estimator("ABC-multi", args, max_epochs=1)
    est.fit(*make_circles_sets(200, random_state=0))  # one-off costs are not the sets'
    before = peak_memory()
    sets, labels = make_circles_sets(n_sets, random_state=0)
    size = sum(array.nbytes for array in (*sets, *labels)) / 1e9
    return timed(est.fit, sets, labels)[1], size, before


def growth(args: Namespace) -> Iterator[Row]:
    """Time and memory for ten times the sets."""
    (small, *_), _ = in_new_process(_fit_one_epoch, 10_000, args)
    (large, size, before), peak = in_new_process(_fit_one_epoch, 100_000, args)
    found = f"{large / small:.1f} times ({large:.0f} s, {small:.0f} s)"
    measure = "One epoch on 100,000 sets, beside 10,000"
    yield measure, "at most 11 times the time", found, outcome(large <= 11 * small)
    yield (
        "Memory that those sets and their fit add",
        "at most twice the data",
        f"{peak - before:.2f} GB, for {size:.2f} GB of data",
        outcome(peak - before <= 2 * size),
    )


if __name__ == "__main__":
    parts = {
        "attention": partial(circles, 100_000, 1800, 0.979, **ATTENTION_ALONE),
        "few": partial(circles, 2000, 300, 0.991),
        "speed": speed,
        "growth": growth,
    }
    run_targets(__doc__, parts)
