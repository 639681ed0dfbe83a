"""What attention, the refinement and a circle fit each do on curves (half an hour)."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from common import (
    Data,
    Row,
    make_estimator,
    make_parser,
    mean_score,
    print_machine,
    print_table,
    train_and_test,
)

from sksupclust.datasets import make_circles_sets

NOISE = 0.02
N_TRIPLES = 3000


def make_noisy_circles(n_sets: int, random_state: int) -> Data:
    """Circles, with Gaussian noise on every point."""
    rng = np.random.default_rng(random_state)
    sets, labels = make_circles_sets(n_sets, random_state=random_state)
    return [X + rng.normal(0, NOISE, X.shape) for X in sets], labels


def make_waves(n_sets: int, random_state: int) -> Data:
    """Sine waves, which are no conics, turned at random; sized as in Circles."""
    rng = np.random.default_rng(random_state)
    sets, labels = [], make_circles_sets(n_sets, random_state=random_state)[1]
    for y in labels:
        points = np.empty(len(y), dtype=complex)
        for rows in (np.flatnonzero(y == wave) for wave in np.unique(y)):
            # Each point has its own stretch of the curve, as on a circle.
            t = 2 * (rng.permutation(len(rows)) + rng.random(len(rows))) / len(rows) - 1
            height, frequency = rng.uniform([0.1, 3], [0.3, 6])
            phase, angle = rng.uniform(0, 2 * np.pi, 2)
            curve = t + 1j * height * np.sin(frequency * t + phase)
            shift = complex(*rng.uniform(-0.5, 0.5, 2))
            points[rows] = (curve * np.exp(1j * angle) + shift) / 2
        sets.append(np.c_[points.real, points.imag])
    return sets, labels


def _distances_to_circles(X: Any, members: Any) -> Any:
    """Fit a circle to each row of a mask; return the distances of all points."""
    design = np.c_[2 * X, np.ones(len(X))]
    weighted = members[:, None] * design.T
    gram = weighted @ design + 1e-10 * np.eye(3)
    fit = np.linalg.solve(gram, weighted @ (X**2).sum(axis=1, keepdims=True))[..., 0]
    radii = np.sqrt(np.maximum(fit[:, 2] + (fit[:, :2] ** 2).sum(axis=1), 0))
    return abs(np.linalg.norm(X - fit[:, None, :2], axis=2) - radii[:, None])


def ransac(X: Any, settings: list[tuple[float, int]]) -> list[Any]:
    """Take out the circle with the most inliers, until one has too few.

    Return the labels for each setting: an inlier's tolerance, and the fewest inliers.
    """
    triples = np.random.default_rng(0).random((N_TRIPLES, len(X))).argsort(axis=1) < 3
    distances, found = _distances_to_circles(X, triples), []
    for tolerance, fewest in settings:
        inliers, left, fits = distances < tolerance, np.ones(len(X), bool), []
        while True:
            members = inliers[(inliers & left).sum(axis=1).argmax()] & left
            if fits and members.sum() < fewest:
                break
            fits.append(_distances_to_circles(X, members[None])[0])
            left &= ~members & (fits[-1] >= tolerance)
        labels = np.argmin(fits, axis=0)
        for _ in range(3):  # each circle is fitted again to the points nearest to it
            members = labels == np.unique(labels)[:, None]
            labels = _distances_to_circles(X, members).argmin(axis=0)
        found.append(labels)
    return found


def tuned_ransac_ari(train: Data, test: Data) -> float:
    """Score RANSAC with the two settings that are best on 100 training sets."""
    grid = list(product([1e-5, 1e-3, 0.01, 0.02, 0.04, 0.06, 0.1, 0.2], [4, 6, 9, 13]))
    tried = zip(*(ransac(X, grid) for X in train[0][:100]), strict=True)
    best = grid[np.argmax([mean_score(train[1][:100], found) for found in tried])]
    return mean_score(test[1], [ransac(X, [best])[0] for X in test[0]])


FAMILIES = {
    "clean": make_circles_sets,
    "noisy": make_noisy_circles,
    "waves": make_waves,
}


def rows(args: Namespace) -> Iterator[Row]:
    """Give the two networks the same sets and the same time."""
    make = partial(make_estimator, "ABC-multi", args, max_time=args.budget)
    for name in args.only:
        train, test = train_and_test(FAMILIES[name], args.train_sets)
        alone, refined = make(n_refinements=0).fit(*train), make().fit(*train)
        is_off = not refined.n_refinements_
        yield (
            name,
            f"{alone.score(*test):.3f}",
            f"{refined.score(*test):.3f}" + ", switched off" * is_off,
            f"{tuned_ransac_ari(train, test):.3f}",
        )


if __name__ == "__main__":
    parser = make_parser(__doc__, FAMILIES)
    parser.add_argument("--budget", type=float, default=240, help="seconds a fit")
    parser.add_argument("--train-sets", type=int, default=2000)
    arguments = parser.parse_args()
    print_machine(arguments.device)
    print_table(["curves", "attention", "with refinement", "RANSAC"], rows(arguments))
