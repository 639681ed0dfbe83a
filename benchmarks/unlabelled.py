"""Measure RecordClusterer with no labels on large tables, and time it (ten minutes).

Beside it stand Splink, trained by EM, and dedupe. All use every core. On all of
foreigners, dedupe needs over 12 GB of memory, so it gets a sample.
"""

import inspect
import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from common import Row, by_name, run_parts, timed
from records import SPLIT_AT_RANDOM, Labelled, read_whole, train_and_test

from sksupclust import RecordClusterer
from sksupclust.active import ActiveLabeler
from sksupclust.metrics import pairwise_f1_score

SAMPLE, SAMPLED_ROWS = "foreigners, a sample", 5000
WITH_PEERS = ["people", "dblp_acm", "products", SAMPLE]
N_ANSWERS = 100  # for dedupe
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
    for name in [SAMPLE, "musicbrainz_116k", "large", "grown", "country"]:
        X, y = whole_table(args.data, name)
        yield name, f"{pairwise_f1_score(y, RecordClusterer().fit_predict(X)):.3f}"
    for name in ("dblp_acm", "products", "imdb_tmdb_tvdb", "amazon_google"):
        X, y = whole_table(args.data, name)
        found = RecordClusterer(distinct="source").fit_predict(X)
        yield f'{name}, distinct="source"', f"{pairwise_f1_score(y, found):.3f}"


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
        pairs, seconds = timed(labeler.query, 5)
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
    from splink_baseline import SET_UP, _train_by_em, cluster_by_em

    for title in [*WITH_PEERS, "foreigners"]:
        (X, y), name = whole_table(args.data, title), title.partition(",")[0]
        found = cluster_by_em(name, X, [TUTORIAL_WEIGHT, *range(-6, 13, 2)])
        seconds = timed(cluster_by_em, name, X, [TUTORIAL_WEIGHT])[1]
        lines = _count_lines(SET_UP[name], _train_by_em) + 3  # and its EM_RULES
        yield f"{title}, Splink", _word(y, found, seconds, lines)


def dedupe(args: Namespace) -> Iterator[Row]:
    """Give the same for dedupe after 100 answers. Its time is for five thresholds."""
    from dedupe_baseline import SET_UP, cluster_by_dedupe

    for title in WITH_PEERS:
        (X, y), name = whole_table(args.data, title), title.partition(",")[0]
        thresholds = [0 if "source" in X else 0.5, 0.1, 0.3, 0.7, 0.9]
        found, seconds = timed(cluster_by_dedupe, name, X, y, N_ANSWERS, thresholds)
        lines = _count_lines(SET_UP[name], cluster_by_dedupe)
        yield f"{title}, dedupe", _word(y, found, seconds, lines)


def _word(y: np.ndarray, found: list[np.ndarray], seconds: float, lines: int) -> str:
    scores = [pairwise_f1_score(y, labels) for labels in found]
    return f"{scores[0]:.3f}, at best {max(scores):.3f}; {seconds:.0f} s; {lines} lines"


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "This table can be read in several ways")
    run_parts(__doc__, by_name(no_labels, speed, splink, dedupe))
