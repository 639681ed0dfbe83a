"""Run the thesis's experiments: Tables 7.5 to 7.7, and Figures 7.5 and 7.6."""

from argparse import Namespace
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from common import (
    VARIANTS,
    Row,
    make_estimator,
    make_parser,
    mean_score,
    print_machine,
    print_table,
    timed,
    train_and_test,
)
from matplotlib.ticker import LogLocator
from sklearn.metrics import normalized_mutual_info_score

from sksupclust.datasets import make_circles_sets, make_mog_sets

# (elements, clusters) of Circles: Table 7.5, then the further columns of 7.6 and 7.7.
SETTINGS = {
    "100 elements": (100, (2, 6)),
    "20 elements": (20, (2, 6)),
    "50 elements": (50, (2, 6)),
    "4 clusters": (100, 4),
}
TABLES = {
    "7.5": ["100 elements"],
    "7.6": ["20 elements", "50 elements", "100 elements"],
    "7.7": ["4 clusters", "100 elements"],
}
# The thesis's (ARI, NMI), in the order of SETTINGS. It has none for the other variants.
PUBLISHED = {
    "ABC-multi": [
        (0.9791, 0.9794),
        (0.6333, 0.6963),
        (0.9291, 0.9412),
        (0.9893, 0.9875),
    ],
    "ABC-add": [(0.9908, 0.9909), (0.1378, 0.1826), (0.9568, 0.9646), (0.9952, 0.9944)],
    "DAC": [(0.9345, 0.9372), (0.6397, 0.7688), (0.8942, 0.9085), (0.8460, 0.8460)],
    "MIL-mean": [
        (0.8561, 0.8580),
        (0.2968, 0.3333),
        (0.6397, 0.6611),
        (0.9098, 0.9068),
    ],
    "PEM-mean": [
        (0.8817, 0.8860),
        (0.2656, 0.2962),
        (0.7983, 0.8246),
        (0.9206, 0.9155),
    ],
    "PEM-max": [(0.7960, 0.8186), (0.4361, 0.4869), (0.7374, 0.7799), (0.8301, 0.8407)],
}


def make_variant(name: str, args: Namespace, **params: Any) -> Any:
    """Leave out ABC's refinement, which the thesis does not have."""
    plain = {"n_refinements": 0} if name.startswith("ABC") else {}
    return make_estimator(name, args, **plain, **params)


def print_circles_tables(args: Namespace) -> None:
    """Print the tables asked for; a setting that they share is measured once."""

    @cache
    def data(setting: str) -> tuple:
        n, k = SETTINGS[setting]
        return train_and_test(
            make_circles_sets,
            args.train_sets,
            args.test_sets,
            n_elements=n,
            n_clusters=k,
        )

    @cache
    def cells(name: str, setting: str) -> tuple[str, str]:
        train, (sets, labels) = data(setting)
        found = make_variant(name, args, max_time=args.budget).fit(*train).predict(sets)
        nmi = mean_score(labels, found, normalized_mutual_info_score)
        published = dict(zip(SETTINGS, PUBLISHED.get(name, ()), strict=False)).get(
            setting
        )
        return (
            f"{mean_score(labels, found):.3f} / {nmi:.3f}",
            "{:.3f} / {:.3f}".format(*published) if published else "-",
        )

    for table, settings in TABLES.items():
        if table in args.only:
            print(f"\nTable {table}: Circles, ARI / NMI, max_time={args.budget:g}")
            header = [title for setting in settings for title in (setting, "thesis")]
            rows = (
                [name, *(cell for setting in settings for cell in cells(name, setting))]
                for name in args.variants
            )
            print_table(["variant", *header], rows)


def draw_mog_figures(args: Namespace) -> None:
    """Print and plot ARI against the times to train and to cluster, as sets grow.

    Every fit sees the same number of sets, so that its time shows the method's cost.
    """
    n_sets = args.figure_sets
    fig, axes = plt.subplots(1, 2, figsize=(11, 4.5), sharey=True, layout="constrained")

    def rows() -> Iterator[Row]:
        for name in args.variants:
            points = []
            for n in args.sizes:
                train, test = train_and_test(
                    make_mog_sets, n_sets, args.test_sets, n_elements=n
                )
                est = make_variant(name, args, max_epochs=1, validation_fraction=0)
                _, training = timed(est.fit, *train)
                found, clustering = timed(est.predict, test[0])
                points.append(
                    (
                        mean_score(test[1], found),
                        training,
                        1000 * clustering / len(found),
                    )
                )
            scores, *times = zip(*points, strict=True)
            for ax, seconds in zip(axes, times, strict=True):
                ax.plot(seconds, scores, marker="o", label=name)
                for n, *point in zip(args.sizes, seconds, scores, strict=True):
                    ax.annotate(
                        n, point, xytext=(3, 3), textcoords="offset points", size=7
                    )
            yield [
                name,
                *("{:.3f} / {:.1f} / {:.1f}".format(*point) for point in points),
            ]

    # The first fit of a process pays for torch's imports.
    make_estimator("DAC", args, max_epochs=1).fit(*make_mog_sets(2, random_state=0))
    print(f"\nMoG: ARI / seconds to train on {n_sets} sets / seconds to cluster 1,000")
    print_table(["variant", *(f"{n} elements" for n in args.sizes)], rows())
    axes[0].set(xscale="log", xlabel=f"seconds to train on {n_sets} sets", ylabel="ARI")
    axes[1].set(xscale="log", xlabel="seconds to cluster 1,000 sets")
    for ax in axes:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()
    fig.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    fig.savefig(args.figure)
    print(f"\nSaved {args.figure}")


if __name__ == "__main__":
    parser = make_parser(__doc__, [*TABLES, "figures"])
    parser.add_argument(
        "--budget",
        type=float,
        default=120,
        help="seconds for each fit of a table",
    )
    parser.add_argument(
        "--variants",
        nargs="+",
        choices=VARIANTS,
        default=["ABC-multi", "DAC", "MIL-mean", "PEM-mean"],
    )
    parser.add_argument("--train-sets", type=int, default=100_000)
    parser.add_argument("--test-sets", type=int, default=300)
    parser.add_argument("--figure-sets", type=int, default=1500, help="to train on")
    parser.add_argument("--sizes", nargs="+", type=int, default=[50, 100, 200])
    parser.add_argument("--figure", type=Path, default=Path("mog_scaling.png"))
    args = parser.parse_args()
    print_machine(args.device)
    print_circles_tables(args)
    if "figures" in args.only:
        draw_mog_figures(args)
