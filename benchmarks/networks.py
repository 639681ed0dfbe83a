"""Measure ABC, DAC, PEM and MIL on real data and on Circles (three hours)."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import real_data
from common import (
    VARIANTS,
    Row,
    by_name,
    make_estimator,
    run_parts,
    seeds,
    summarize,
    train_and_test,
)

from sksupclust.datasets import make_circles_sets, make_mog_sets

OTHERS = ["DAC", "PEM-mean", "MIL-mean"]


def abc_on_real_data(args: Namespace) -> Iterator[Row]:
    """Test ARI after two minutes, over several seeds."""
    for name in ("receipts", "newspapers", "intents"):
        train, test = getattr(real_data, name)(args.data)
        est = make_estimator("ABC-multi", args, max_time=120)
        scores = [
            est.set_params(random_state=seed).fit(*train).score(*test)
            for seed in seeds(args)
        ]
        yield f"ABC, {name}", summarize(scores)


def others_on_real_data(args: Namespace) -> Iterator[Row]:
    """Test ARI after two minutes."""
    for name in ("receipts", "newspapers"):
        train, test = getattr(real_data, name)(args.data)
        for variant in OTHERS:
            est = make_estimator(variant, args, max_time=120).fit(*train)
            yield f"{variant}, {name}", f"{est.score(*test):.3f}"


def thesis_architectures(args: Namespace) -> Iterator[Row]:
    """ARI of the thesis's networks, at our sizes, on MoG sets of 30."""
    train, test = train_and_test(make_mog_sets, 20_000, n_elements=30)
    for name in VARIANTS:
        est = make_estimator(name, args, architecture="thesis", max_time=40)
        yield f"{name}, thesis", f"{est.fit(*train).score(*test):.3f}"


def _on_circles(
    name: str, n_sets: int, args: Namespace, **params: int
) -> Iterator[Row]:
    train, test = train_and_test(make_circles_sets, n_sets)
    est = make_estimator(name, args, **params).fit(*train)
    yield f"{name}, {n_sets:,} Circles sets, {params}", f"{est.score(*test):.3f}"


if __name__ == "__main__":
    long_fit = {"max_time": 1800}
    circles = {
        "circles_ABC": partial(_on_circles, "ABC-multi", 2000, max_time=300),
        "circles_attention": partial(
            _on_circles, "ABC-multi", 100_000, n_refinements=0, **long_fit
        ),
        **{
            f"circles_{name[:3]}": partial(_on_circles, name, 100_000, **long_fit)
            for name in OTHERS
        },
    }
    parts = by_name(abc_on_real_data, others_on_real_data, thesis_architectures)
    run_parts(__doc__, {**parts, **circles})
