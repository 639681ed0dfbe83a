"""Measure ABC, DAC, PEM and MIL on real data and on Circles (five hours)."""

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
    timed,
    train_and_test,
)

from sksupclust import ABCClusterer, GraphClusterer
from sksupclust.datasets import make_circles_sets, make_mog_sets

METHODS = ["ABC-multi", "DAC", "MIL-mean", "PEM-mean"]
PRENORM_DEPTHS = {"ABC-multi": 8, "DAC": 7, "MIL-mean": 3, "PEM-mean": 6}
LARGE_ATTENTION = {
    "hidden_size": 48,
    "n_heads": 3,
    "n_layers": 6,
    "learning_rate": 0.005,
    "max_time": 7200,
}


def _on_real_data(name: str, variants: list[str], args: Namespace) -> Iterator[Row]:
    """Test ARI after two minutes, over several seeds."""
    train, test = getattr(real_data, name)(args.data)
    for variant in variants:
        est = make_estimator(variant, args, max_time=120)
        scores = [
            est.set_params(random_state=seed).fit(*train).score(*test)
            for seed in seeds(args)
        ]
        yield f"{variant}, {name}", summarize(scores)


def default_fits(args: Namespace) -> Iterator[Row]:
    """Time the default fit, on few receipts and on all."""
    (sets, labels), test = real_data.receipts(args.data)
    for cls in (GraphClusterer, ABCClusterer):
        for n in (50, len(sets)):
            est, seconds = timed(cls(random_state=args.seed).fit, sets[:n], labels[:n])
            yield (
                f"{cls.__name__}, {n} sets",
                f"{est.score(*test):.3f}; {seconds:.0f} s",
            )


def beside_prenorm(args: Namespace) -> Iterator[Row]:
    """Give 200 s on Circles to each default, and to "prenorm" at its best depth."""
    train, test = train_and_test(make_circles_sets, 20_000)
    for name, depth in PRENORM_DEPTHS.items():
        params = {"max_time": 200} | ({"n_refinements": 0} if "ABC" in name else {})
        plain = {"architecture": "prenorm", "n_layers": depth}
        fits = (make_estimator(name, args, **params | more) for more in ({}, plain))
        ours, other = (est.fit(*train).score(*test) for est in fits)
        yield f"{name}, 20,000 Circles sets", f"{ours:.3f}; prenorm {other:.3f}"


def thesis_architectures(args: Namespace) -> Iterator[Row]:
    """ARI of the thesis's networks, at our sizes, on MoG sets of 30."""
    train, test = train_and_test(make_mog_sets, 20_000, n_elements=30)
    for name in VARIANTS:
        est = make_estimator(name, args, architecture="thesis", max_time=40)
        yield f"{name}, thesis", f"{est.fit(*train).score(*test):.3f}"


def _on_circles(
    name: str, n_sets: int, args: Namespace, **params: float
) -> Iterator[Row]:
    train, test = train_and_test(make_circles_sets, n_sets)
    est = make_estimator(name, args, **params).fit(*train)
    yield f"{name}, {n_sets:,} Circles sets, {params}", f"{est.score(*test):.3f}"


if __name__ == "__main__":
    long_fit = {"max_time": 1800}
    circles = {
        "circles_ABC": partial(_on_circles, "ABC-multi", 2000, max_time=300),
        "circles_attention": partial(
            _on_circles, "ABC-multi", 300_000, n_refinements=0, **LARGE_ATTENTION
        ),
        **{
            f"circles_{name[:3]}": partial(_on_circles, name, 100_000, **long_fit)
            for name in METHODS[1:]
        },
    }
    real = {"receipts": METHODS, "newspapers": METHODS, "intents": METHODS[:1]}
    parts = {name: partial(_on_real_data, name, some) for name, some in real.items()}
    parts |= by_name(default_fits, beside_prenorm, thesis_architectures)
    run_parts(__doc__, {**parts, **circles})
