"""Measure DAC, PEM and MIL against their targets (two hours)."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial

from common import (
    ASSIGNERS,
    VARIANTS,
    Row,
    make_estimator,
    outcome,
    predict_in_new_process,
    run_targets,
    timed,
    train_and_test,
)

from sksupclust.datasets import make_circles_sets, make_mog_sets

THESIS_CIRCLES = {"DAC": 0.9345, "PEM-mean": 0.8817, "MIL-mean": 0.8561}


def circles(name: str, args: Namespace) -> Iterator[Row]:
    """ARI on Circles, against the thesis's."""
    train, test = train_and_test(make_circles_sets, 100_000)
    est, seconds = timed(make_estimator(name, args, max_time=1800).fit, *train)
    ari, target = est.score(*test), THESIS_CIRCLES[name]
    found = f"{ari:.4f} in {seconds:.0f} s, with {est.assigner_}"
    yield (
        f"{name}, Circles ARI, max_time=1800",
        f"{target}",
        found,
        outcome(ari >= target),
    )


def pairings(args: Namespace) -> Iterator[Row]:
    """Every variant with every assigner."""
    train, test = train_and_test(make_mog_sets, 20_000, n_elements=30)
    for name in VARIANTS:
        est = make_estimator(name, args, max_time=25).fit(*train)
        scores = [est.set_params(assigner=one).score(*test) for one in ASSIGNERS]
        found = ", ".join(
            f"{b} {ari:.3f}" for b, ari in zip(ASSIGNERS, scores, strict=True)
        )
        measure = f"{name}, MoG of 30, max_time=25"
        yield measure, "0.8 or more", found, outcome(min(scores) >= 0.8)


def memory(args: Namespace) -> Iterator[Row]:
    """Peak memory of the methods that score every pair with a pass over the set."""
    (X,), _ = make_mog_sets(1, n_elements=500, random_state=1)
    for name in ("MIL-mean", "MIL-pma", "PEM-mean", "PEM-max"):
        est = make_estimator(name, args, max_epochs=1, assigner="agglomerative")
        est.fit(*make_mog_sets(40, random_state=0))
        _, seconds, peak = predict_in_new_process(est, X)
        found = f"{peak:.2f} GB, in {seconds:.1f} s"
        yield f"{name}, one set of 500", "under 1.5 GB", found, outcome(peak < 1.5)


if __name__ == "__main__":
    parts = {
        **{name: partial(circles, name) for name in THESIS_CIRCLES},
        **{part.__name__: part for part in (pairings, memory)},
    }
    run_targets(__doc__, parts)
