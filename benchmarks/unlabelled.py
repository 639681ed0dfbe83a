"""Measure RecordClusterer with no labels and with a few answers (half an hour).

Beside it stand Splink, trained by EM, and dedupe. All use every core. On all of
foreigners, dedupe needs over 12 GB of memory, so it gets a sample.
"""

import inspect
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Row, by_name, run_parts, seeds, summarize, timed
from records import SPLIT_AT_RANDOM, Labelled, read_whole, train_and_test

from sksupclust import RecordClusterer
from sksupclust.active import ActiveLabeler
from sksupclust.metrics import pairwise_f1_score

TWELVE = [name for name in SPLIT_AT_RANDOM if name != "musicbrainz_116k"]
TWELVE += ["citations", "products", "people"]
SAMPLE, SAMPLED_ROWS = "foreigners, a sample", 5000
WITH_PEERS = ["people", "dblp_acm", "products", SAMPLE]
CURVE, N_WRONG = (20, 50, 100), 5
TUTORIAL_WEIGHT = np.log2(0.95 / 0.05)  # Splink's tutorial clusters at 0.95


def whole_table(folder: Path, name: str) -> Labelled:
    """Return all of a table, or its test part if it comes split."""
    if name == SAMPLE:  # of whole clusters
        X, y = whole_table(folder, "foreigners")
        kept = np.random.default_rng(0).random(y.max() + 1)[y] < SAMPLED_ROWS / len(y)
        return X[kept], y[kept]
    if name in SPLIT_AT_RANDOM:
        return read_whole(folder, name)[:2]
    return train_and_test(folder, name)[1]


def no_labels(args: Namespace) -> Iterator[Row]:
    """Score each table. With no labels, the seed changes nothing."""
    for name in [*TWELVE, SAMPLE, "musicbrainz_116k", "large", "grown"]:
        X, y = whole_table(args.data, name)
        yield name, f"{pairwise_f1_score(y, RecordClusterer().fit_predict(X)):.3f}"
    for name in ("dblp_acm", "products", "imdb_tmdb_tvdb", "amazon_google"):
        X, y = whole_table(args.data, name)
        found = RecordClusterer(distinct="source").fit_predict(X)
        yield f'{name}, distinct="source"', f"{pairwise_f1_score(y, found):.3f}"
    for name in ("febrl3", "musicbrainz_20k", "people"):
        X, y = whole_table(args.data, name)
        X = X[~pd.Series(y).duplicated().to_numpy()]
        sizes = np.bincount(RecordClusterer().fit_predict(X))
        yield f"one row of each in {name}: alone", f"{(sizes == 1).sum() / len(X):.3f}"


def simulate(
    X: Any, y: np.ndarray, seed: int, counts: Sequence[int], n_wrong: int = 0
) -> list[float]:
    """Answer from the labels in rounds of ten; return the F1 at each count."""
    labeler, scores = ActiveLabeler(X, random_state=seed), []
    flipped = np.random.default_rng(seed).permutation(max(counts)) < n_wrong
    for count in range(10, max(counts) + 1, 10):
        left, right = (pairs := labeler.query(10)).T
        labeler.teach(pairs, (y[left] == y[right]) ^ flipped[count - 10 : count])
        if count in counts:
            with warnings.catch_warnings(action="ignore"):  # of contradictions
                scores.append(pairwise_f1_score(y, labeler.predict()))
    return scores


def answers(args: Namespace) -> Iterator[Row]:
    """Give the F1 after 20, 50 and 100 answers, and after 100 with five wrong."""
    tables = []
    for name in TWELVE:
        X, y = whole_table(args.data, name)
        runs = [
            simulate(X, y, seed, CURVE) + simulate(X, y, seed, CURVE[-1:], N_WRONG)
            for seed in seeds(args)
        ]
        tables.append(runs)
        yield name, ", ".join(map(summarize, np.transpose(runs)))
    yield "mean", ", ".join(map(summarize, np.mean(tables, axis=0).T))


def speed(args: Namespace) -> Iterator[Row]:
    """Time ``fit_predict`` beside a fitted model's ``predict``, and the labeler."""
    for name in ("people", "products", "large", "foreigners", "grown"):
        train, (X, _) = train_and_test(args.data, name)
        calls = RecordClusterer().fit_predict, RecordClusterer().fit(*train).predict
        n_runs = 1 if name == "grown" else 3
        ours, fitted = (min(timed(f, X)[1] for _ in range(n_runs)) for f in calls)
        yield f"{name}: no labels; fitted", f"{ours:.2f} s; {fitted:.2f} s"
    X, y = whole_table(args.data, "large")
    labeler, start = timed(ActiveLabeler, X)
    waits = []
    for _ in range(8):
        pairs, seconds = timed(labeler.query, 10)
        waits.append(seconds + timed(labeler.teach, pairs, np.equal(*y[pairs.T]))[1])
    yield "the wait for the first question, 45,800 rows", f"{start + waits[0]:.1f} s"
    yield (
        "a later round",
        f"{np.median(waits[1:]):.2f} s, at most {max(waits[1:]):.2f} s",
    )


def _count_lines(*functions: Any) -> int:
    lines = (line.strip() for f in functions for line in inspect.getsourcelines(f)[0])
    return sum(
        bool(line) and not line.startswith(("#", '"""', "def ")) for line in lines
    )


def splink(args: Namespace) -> Iterator[Row]:
    """Give the F1 at the tutorial's threshold and at the best, and the lines."""
    from splink_baseline import SET_UP, cluster_by_em

    for title in [*WITH_PEERS, "foreigners"]:
        (X, y), name = whole_table(args.data, title), title.partition(",")[0]
        found = cluster_by_em(name, X, [TUTORIAL_WEIGHT, *range(-6, 13, 2)])
        seconds = timed(cluster_by_em, name, X, [TUTORIAL_WEIGHT])[1]
        lines = _count_lines(SET_UP[name], cluster_by_em) + 3  # and its EM_RULES
        yield f"{title}, Splink", _word(y, found, seconds, lines)


def dedupe(args: Namespace) -> Iterator[Row]:
    """Give the same for dedupe after 100 answers. Its time is for five thresholds."""
    from dedupe_baseline import SET_UP, cluster_by_dedupe

    for title in WITH_PEERS:
        (X, y), name = whole_table(args.data, title), title.partition(",")[0]
        thresholds = [0 if "source" in X else 0.5, 0.1, 0.3, 0.7, 0.9]
        found, seconds = timed(cluster_by_dedupe, name, X, y, CURVE[-1], thresholds)
        lines = _count_lines(SET_UP[name], cluster_by_dedupe)
        yield f"{title}, dedupe", _word(y, found, seconds, lines)


def _word(y: np.ndarray, found: list[np.ndarray], seconds: float, lines: int) -> str:
    scores = [pairwise_f1_score(y, labels) for labels in found]
    return f"{scores[0]:.3f}, at best {max(scores):.3f}; {seconds:.0f} s; {lines} lines"


if __name__ == "__main__":
    run_parts(__doc__, by_name(no_labels, answers, speed, splink, dedupe))
