"""Measure what each answer to the active labeler buys (a quarter of an hour)."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from time import perf_counter
from typing import Any

import numpy as np
from common import Row, by_name, run_parts, seeds, summarize, timed
from table_data import as_sets, mean_pairwise_f1, read, train_and_test

from sksupclust.active import ActiveLabeler

CURVE = (20, 50, 100, 200)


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


def answers(args: Namespace) -> Iterator[Row]:
    """Answers on the training part, then pairwise F1 on the test part."""
    for name in ("citations", "products", "people"):
        parts = train_and_test(read(args.data, name))
        curves, waits = zip(
            *(simulate(*parts, s, CURVE) for s in seeds(args)), strict=True
        )
        chance = [_answer_at_random(*parts, seed) for seed in seeds(args)]
        for how, scores in (("chosen", curves), ("random", chance)):
            found = ", ".join(map(summarize, np.transpose(scores)))
            yield f"{name}, {how} pairs, {CURVE} answers", found
        noisy = [simulate(*parts, seed, [100], 0.05)[0][0] for seed in seeds(args)]
        yield f"{name}, 100 answers of which 5 are wrong", summarize(noisy)
        wait = np.array(waits)[:, 3:10]  # the rounds that need a fit
        found = f"{np.median(wait):.2f} s, at most {wait.max():.2f} s"
        yield f"{name}, wait for a round", found


def wait(args: Namespace) -> Iterator[Row]:
    """Time the labeler on people's large part."""
    large = as_sets(read(args.data, "people").query("split == 'large'"))
    (_, waits), seconds = timed(simulate, large, None, args.seed, [50])
    found = f"{np.median(waits[2:]):.1f} s, after {seconds - sum(waits):.0f} s to start"
    yield "wait for a round, 45,800 rows", found


if __name__ == "__main__":
    run_parts(__doc__, by_name(answers, wait))
