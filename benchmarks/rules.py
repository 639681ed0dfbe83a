"""Measure what rules and known rows do to a prediction (half an hour)."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np
import pandas as pd
from common import Row, by_name, mean_score, run_parts, seeds, summarize, timed
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix
from table_data import as_sets, fit, mean_pairwise_f1, one_to_one, read, train_and_test

from sksupclust import GraphClusterer, PairClusterer
from sksupclust.metrics import pairwise_f1_score


def distinct(args: Namespace) -> Iterator[Row]:
    """One box from each frame, and one offer from each shop."""
    for name, column, score in (
        ("tracks", "frame", one_to_one),
        ("products", "source", mean_pairwise_f1),
    ):
        train, (sets, labels) = train_and_test(read(args.data, name))
        fits = [
            fit(GraphClusterer(distinct=column), train, seed) for seed in seeds(args)
        ]
        ruled, free = (
            [score(labels, est.set_params(distinct=rule).predict(sets)) for est in fits]
            for rule in (column, None)
        )
        found = f"{summarize(ruled)}; with the rule taken off, {np.mean(free):.3f}"
        yield f"{name}, distinct={column!r}", found


def _misclassified(true: np.ndarray, found: np.ndarray) -> float:
    inliers = (true >= 0) & (found >= 0)
    counts = contingency_matrix(true[inliers], found[inliers])
    right = counts[linear_sum_assignment(counts, maximize=True)].sum()
    return 1 - (right + np.sum((true < 0) & (found < 0))) / len(true)


def noise(args: Namespace) -> Iterator[Row]:
    """Point matches among outliers, in two folds of scenes."""
    table = read(args.data, "adelaide")
    table = table.assign(x2=table.x2 - table.x1, y2=table.y2 - table.y1)
    for task, name in (("F", "moving objects"), ("H", "planes")):
        sets, labels = as_sets(table[table.task == task].drop(columns="task"))
        errors = []
        for seed in seeds(args):
            found = [None] * len(sets)
            for fold in (0, 1):
                est = GraphClusterer(min_cluster_size=2, max_time=60)
                fit(est, (sets[1 - fold :: 2], labels[1 - fold :: 2]), seed)
                found[fold::2] = est.predict(sets[fold::2])
            errors.append(mean_score(labels, found, _misclassified))
        yield f"adelaide, {name}, share misclassified", summarize(errors)


def known(args: Namespace) -> Iterator[Row]:
    """Add 1,000 rows to people's large part."""
    people = read(args.data, "people")
    (X,), (y,) = as_sets(people.query("split == 'large'"))
    for cls in (GraphClusterer, PairClusterer):
        results = []
        for seed in seeds(args):
            est = fit(cls(), train_and_test(people)[0], seed)
            new = np.random.default_rng(seed).permutation(len(X)) < 1000
            ids = pd.Series(-1, index=range(len(X)))
            ids[~new] = est.predict(X[~new])
            at_once, seconds = timed(est.predict, X)
            added, fewer = timed(lambda e=est, k=ids: e.predict(X, known=k))
            scores = [pairwise_f1_score(y, found) for found in (added, at_once)]
            results.append([*scores, fewer, seconds])
        f1, f1_at_once, fewer, seconds = np.mean(results, axis=0)
        yield (
            f"{cls.__name__}, 1,000 new rows among 44,800 known",
            f"{f1:.3f} in {fewer:.1f} s; at once, {f1_at_once:.3f} in {seconds:.1f} s",
        )


if __name__ == "__main__":
    run_parts(__doc__, by_name(distinct, noise, known))
