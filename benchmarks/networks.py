"""ABC, DAC, PEM and MIL on real data, and their speed beside another checkout's."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import real_data
from common import (
    VARIANTS,
    Row,
    call_in_checkout,
    make_estimator,
    make_parser,
    predict_in_new_process,
    print_machine,
    print_table,
    seeds,
    summarize,
    timed,
    train_and_test,
)
from sklearn.metrics import adjusted_rand_score
from sklearn.naive_bayes import GaussianNB

from sksupclust.datasets import make_circles_sets, make_mog_sets

HERE = Path(__file__).parents[1]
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
        for variant in (one for one in OTHERS if one in args.variants):
            est = make_estimator(variant, args, max_time=120).fit(*train)
            yield f"{variant}, {name}", f"{est.score(*test):.3f}"


def thesis_architectures(args: Namespace) -> Iterator[Row]:
    """ARI of the thesis's networks, at our sizes, on MoG sets of 30."""
    train, test = train_and_test(make_mog_sets, 20_000, n_elements=30)
    for name in args.variants:
        est = make_estimator(name, args, architecture="thesis", max_time=40)
        yield f"{name}, thesis", f"{est.fit(*train).score(*test):.3f}"


def time_small_sets(name: str) -> float:
    """Return the milliseconds that a model of Circles takes for a set of 100."""
    train, (sets, _) = train_and_test(make_circles_sets, 2000, 200)
    est = VARIANTS[name].set_params(max_time=40, device="cpu", random_state=0)
    est.fit(*train)
    return min(timed(est.predict, sets)[1] for _ in range(2)) * 1000 / len(sets)


def small_sets(args: Namespace) -> Iterator[Row]:
    """Time to predict, beside the other checkout's ABC."""
    time = partial(call_in_checkout, "networks", "time_small_sets")
    before = time(args.baseline, "ABC-multi")
    yield "the baseline's ABC, a set of 100", f"{before:.1f} ms"
    for name in ("ABC-multi", "DAC", "MIL-mean"):
        now = time(HERE, name)
        yield f"{name}, a set of 100", f"{now:.1f} ms, {now / before:.1f} times that"


def pem_growth(args: Namespace) -> Iterator[Row]:
    """PEM's time for ten times the elements."""
    train = make_mog_sets(5000, random_state=0)
    est = make_estimator("PEM-mean", args, max_time=60).fit(*train)
    sets, labels = make_mog_sets(5, n_elements=10_000, random_state=1)
    for n in (1000, 10_000):
        some = [X[:n] for X in sets], [y[:n] for y in labels]
        ari, seconds = timed(est.score, *some)
        yield f"PEM, a set of {n:,}", f"{seconds / len(sets):.2f} s, ARI {ari:.3f}"


def time_million(seeds: list[int]) -> list[str]:
    """Train DAC on sets of 100, and describe how it does on sets of a million."""
    est = VARIANTS["DAC"].set_params(max_time=120, device="cpu", random_state=0)
    est.fit(*make_mog_sets(20_000, random_state=0))
    found = []
    for seed in seeds:
        (X,), (y,) = make_mog_sets(1, n_elements=10**6, n_clusters=4, random_state=seed)
        ceiling = adjusted_rand_score(y, GaussianNB().fit(X, y).predict(X))
        labels, seconds, peak = predict_in_new_process(est, X)
        found.append(
            f"{seconds:.0f} s, {peak:.2f} GB, {np.max(labels) + 1} clusters, ARI "
            f"{adjusted_rand_score(y, labels):.3f} (Gaussians fitted to the labels: "
            f"{ceiling:.3f})"
        )
    return found


def million(args: Namespace) -> Iterator[Row]:
    """DAC on two sets, since one mixture's components overlap beyond telling apart."""
    for name, checkout in (("DAC", HERE), ("the baseline's DAC", args.baseline)):
        found = call_in_checkout("networks", "time_million", checkout, [1, 2])
        for seed, cell in enumerate(found, start=1):
            yield f"{name}, a million elements, seed {seed}", cell


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (
            abc_on_real_data,
            others_on_real_data,
            thesis_architectures,
            small_sets,
            pem_growth,
            million,
        )
    }
    parser = make_parser(__doc__, parts)
    parser.add_argument("--data", type=Path, help="the folder of the real data")
    parser.add_argument("--baseline", type=Path, help="the other checkout")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=VARIANTS)
    parser.add_argument("--n-seeds", type=int, default=3)
    arguments = parser.parse_args()
    print_machine(arguments.device)
    rows = (row for name in arguments.only for row in parts[name](arguments))
    print_table(["measure", "measured"], rows)
