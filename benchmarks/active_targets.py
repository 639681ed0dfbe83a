"""Measure the active labeler, the rules and known rows against their targets."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from common import Row, mean_score, outcome, run_targets, seeds, summarize, timed
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix
from table_data import as_sets, fit, mean_pairwise_f1, one_to_one, read, train_and_test

from sksupclust import GraphClusterer, PairClusterer
from sksupclust.active import ActiveLabeler
from sksupclust.metrics import pairwise_f1_score

TARGETS = {"citations": 0.87, "products": 0.87, "people": 0.97}
CURVE = (10, 20, 50, 100, 200, 300)


def simulate(
    train: Any, test: Any, seed: int, counts: Sequence[int], wrong: float = 0
) -> tuple[list[float], list[float]]:
    """Answer from the labels; return the test F1 at each count, and the waits."""
    ((X,), (y,)), scores, waits = train, [], []
    labeler = ActiveLabeler(X, random_state=seed)
    flipped = np.random.default_rng(seed).permutation(max(counts)) < wrong * max(counts)
    for count in range(10, max(counts) + 1, 10):
        start = perf_counter()
        pairs = labeler.query(10)
        waits.append(perf_counter() - start)
        same = y[pairs[:, 0]] == y[pairs[:, 1]]
        labeler.teach(pairs, same ^ flipped[count - 10 : count])
        if count in counts and test is not None:
            fitted = labeler.estimator_
            scores.append(mean_pairwise_f1(test[1], fitted.predict(test[0])))
    return scores, waits


def _answer_at_random(train: Any, test: Any, seed: int) -> list[float]:
    """Judge random pairs among the labeler's candidates, which hold some matches."""
    (X,), (y,) = train
    labeler, scores = ActiveLabeler(X, random_state=seed), []
    pairs = np.random.default_rng(seed).permutation(np.column_stack(labeler._pool))
    for count in CURVE:
        labeler.teach(pairs[:count], y[pairs[:count, 0]] == y[pairs[:count, 1]])
        scores.append(mean_pairwise_f1(test[1], labeler.estimator_.predict(test[0])))
    return scores


def active(args: Namespace) -> Iterator[Row]:
    """Answers on the training part, then pairwise F1 on the test part."""
    for name, target in TARGETS.items():
        parts = train_and_test(read(args.data, name))
        curves, waits = zip(
            *(simulate(*parts, s, CURVE) for s in seeds(args)), strict=True
        )
        clean = np.array(curves)[:, CURVE.index(100)]
        yield (
            f"{name}, 100 answers",
            f"{target}",
            summarize(clean),
            outcome(clean.mean() >= target),
        )
        noisy = [simulate(*parts, seed, [100], 0.05)[0][0] for seed in seeds(args)]
        met = np.mean(noisy) >= clean.mean() - 0.03
        yield f"{name}, 5% wrong", "at most 0.03 lower", summarize(noisy), outcome(met)
        wait = np.array(waits)[:, 3:10]  # the rounds that need a fit
        found = f"{np.median(wait):.2f} s, at most {wait.max():.2f} s"
        yield f"{name}, wait for a round", "under 1 s", found, outcome(wait.max() < 1)
        chance = [_answer_at_random(*parts, seed) for seed in seeds(args)]
        for how, scores in (("chosen", curves), ("random", chance)):
            found = ", ".join(f"{score:.3f}" for score in np.mean(scores, axis=0))
            yield f"{name}, {how} pairs, {CURVE} answers", "", found, ""


def wait(args: Namespace) -> Iterator[Row]:
    """Time the labeler on people's large part."""
    large = as_sets(read(args.data, "people").query("split == 'large'"))
    (_, waits), seconds = timed(simulate, large, None, args.seed, [50])
    found = f"{np.median(waits[2:]):.1f} s, after {seconds - sum(waits):.0f} s to start"
    yield "wait for a round, 45,800 rows", "", found, ""


def distinct(args: Namespace) -> Iterator[Row]:
    """One box from each frame, and one offer from each shop."""
    for name, column, score, target in (
        ("tracks", "frame", one_to_one, 0.73),
        ("products", "source", mean_pairwise_f1, None),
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
        met = outcome(np.mean(ruled) >= target) if target else ""
        yield f"{name}, distinct={column!r}", str(target or ""), found, met


def _misclassified(true: np.ndarray, found: np.ndarray) -> float:
    inliers = (true >= 0) & (found >= 0)
    counts = contingency_matrix(true[inliers], found[inliers])
    right = counts[linear_sum_assignment(counts, maximize=True)].sum()
    return 1 - (right + np.sum((true < 0) & (found < 0))) / len(true)


def noise(args: Namespace) -> Iterator[Row]:
    """Point matches among outliers, in two folds of scenes."""
    table = read(args.data, "adelaide")
    table = table.assign(x2=table.x2 - table.x1, y2=table.y2 - table.y1)
    for task, name, target in (("F", "moving objects", 0.04), ("H", "planes", None)):
        sets, labels = as_sets(table[table.task == task].drop(columns="task"))
        errors = []
        for seed in seeds(args):
            found = [None] * len(sets)
            for fold in (0, 1):
                est = GraphClusterer(min_cluster_size=2, max_time=60)
                fit(est, (sets[1 - fold :: 2], labels[1 - fold :: 2]), seed)
                found[fold::2] = est.predict(sets[fold::2])
            errors.append(mean_score(labels, found, _misclassified))
        met = outcome(np.mean(errors) <= target) if target else ""
        yield (
            f"adelaide, {name}, share misclassified",
            str(target or ""),
            summarize(errors),
            met,
        )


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
            "F1 within 0.015, in at most half the time",
            f"{f1:.3f} in {fewer:.1f} s; at once, {f1_at_once:.3f} in {seconds:.1f} s",
            outcome(f1 >= f1_at_once - 0.015 and fewer <= seconds / 2),
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (active, wait, distinct, noise, known)}
    run_targets(__doc__, parts, reads_data=True)
