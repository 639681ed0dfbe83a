"""Measure the time and memory of predict, from one small set to a million rows."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
import real_data
import table_data
from common import (
    Row,
    by_name,
    make_estimator,
    mean_score,
    predict_in_new_process,
    run_parts,
    timed,
    train_and_test,
)
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.naive_bayes import GaussianNB

from sksupclust import ABCClusterer, GraphClusterer, PairClusterer
from sksupclust.assign import Spectral
from sksupclust.datasets import make_circles_sets, make_mog_sets


def _one_at_a_time(est: Any, sets: list[Any]) -> str:
    est.predict(sets[0])
    median, slow = 1000 * np.percentile(
        [timed(est.predict, X)[1] for X in sets], [50, 95]
    )
    together = 1000 * timed(est.predict, sets)[1] / len(sets)
    return f"median {median:.1f} ms, 95% {slow:.1f} ms; in one list {together:.1f} ms"


def latency(args: Namespace) -> Iterator[Row]:
    """Predict one receipt a call, or one table of 50 records."""
    train, (sets, _) = real_data.receipts(args.data)
    for cls in (GraphClusterer, ABCClusterer, PairClusterer):
        est = table_data.fit(cls(max_time=20), train, args.seed)
        yield f"{cls.__name__}, a receipt", _one_at_a_time(est, sets)
    train, ((X,), (y,)) = table_data.train_and_test(
        table_data.read(args.data, "people")
    )
    tables = [X.iloc[rows] for rows in np.argsort(y)[:2000].reshape(-1, 50)]
    for cls in (GraphClusterer, PairClusterer):
        est = table_data.fit(cls(max_time=20), train, args.seed)
        yield f"{cls.__name__}, 50 records", _one_at_a_time(est, tables)


def small_sets(args: Namespace) -> Iterator[Row]:
    """Predict 200 Circles sets of 100 in one call."""
    train, (sets, _) = train_and_test(make_circles_sets, 2000, 200)
    for name in ("ABC-multi", "DAC", "MIL-mean"):
        est = make_estimator(name, args, max_time=40).fit(*train)
        seconds = min(timed(est.predict, sets)[1] for _ in range(2))
        yield f"{name}, a set of 100", f"{1000 * seconds / len(sets):.1f} ms"


def dac_beside_abc(args: Namespace) -> Iterator[Row]:
    """Time one Circles set, as the thesis does: DAC, and ABC with ``Spectral``."""
    train = make_circles_sets(20_000, random_state=0)
    settings = {"DAC": {}, "ABC-multi": {"n_refinements": 0, "assigner": Spectral()}}
    for name, params in settings.items():
        est = make_estimator(name, args, max_time=200, **params).fit(*train)
        for n, n_sets in ((100, 1000), (1000, 30)):
            sets, labels = make_circles_sets(n_sets, n_elements=n, random_state=1)
            found, times = zip(*(timed(est.predict, X) for X in sets), strict=True)
            yield (
                f"{name}, one set of {n:,}",
                f"{1000 * np.median(times):.0f} ms, ARI "
                f"{mean_score(labels, found):.3f}",
            )


def pem_growth(args: Namespace) -> Iterator[Row]:
    """PEM's time for ten times the elements."""
    train = make_mog_sets(5000, random_state=0)
    est = make_estimator("PEM-mean", args, max_time=60).fit(*train)
    sets, labels = make_mog_sets(5, n_elements=10_000, random_state=1)
    for n in (1000, 10_000):
        some = [X[:n] for X in sets], [y[:n] for y in labels]
        ari, seconds = timed(est.score, *some)
        yield f"PEM, a set of {n:,}", f"{seconds / len(sets):.2f} s, ARI {ari:.3f}"


def dac_million(args: Namespace) -> Iterator[Row]:
    """Train DAC on sets of 100, then cluster two mixtures of a million points."""
    est = make_estimator("DAC", args, max_time=120)
    est.fit(*make_mog_sets(20_000, random_state=0))
    for seed in (1, 2):
        (X,), (y,) = make_mog_sets(1, n_elements=10**6, n_clusters=4, random_state=seed)
        ceiling = adjusted_rand_score(y, GaussianNB().fit(X, y).predict(X))
        labels, seconds, peak = predict_in_new_process(est, X)
        yield (
            f"DAC, a million points, mixture {seed}",
            f"{seconds:.0f} s, {peak:.2f} GB, "
            f"ARI {adjusted_rand_score(y, labels):.3f}; "
            f"Gaussians fitted to the labels {ceiling:.3f}",
        )


def _clear_clusters(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Scatter n points over n / 10 centres, which lie on a jittered unit grid."""
    side = int(np.ceil(np.sqrt(n // 10)))
    centres = np.c_[np.divmod(np.arange(n // 10), side)] + rng.uniform(
        -0.2, 0.2, (n // 10, 2)
    )
    labels = rng.integers(n // 10, size=n)
    return centres[labels] + rng.normal(0, 0.05, (n, 2)), labels


def graph_million(args: Namespace) -> Iterator[Row]:
    """Train Graph on sets of 100, then cluster up to a million points."""
    rng = np.random.default_rng(0)
    train = zip(*(_clear_clusters(100, rng) for _ in range(500)), strict=True)
    est = GraphClusterer(max_time=120, device=args.device, random_state=args.seed)
    est.fit(*train)
    for n in (10**5, 10**6):
        X, y = _clear_clusters(n, rng)
        labels, seconds, peak = predict_in_new_process(est, X)
        found = (
            f"{seconds:.0f} s, {peak:.2f} GB, ARI {adjusted_rand_score(y, labels):.4f}"
        )
        yield f"Graph, {n:,} points in {n // 10:,} clusters", found


def reference_spectral(P: Any) -> Any:
    """Cluster as the thesis does: the eigengap, then scikit-learn."""
    degrees = P.sum(axis=1)
    values = np.linalg.eigvalsh(P / np.sqrt(np.outer(degrees, degrees)))[::-1]
    k = 1 + int(np.argmax(-np.diff(values, append=0)))
    return SpectralClustering(k, affinity="precomputed", random_state=0).fit_predict(P)


def _noisy_matrix(labels: Any, rng: np.random.Generator) -> Any:
    """Mimic a fair network: logits of 4 or -4, with noise of deviation 2."""
    noise = rng.normal(0, np.sqrt(2), (len(labels), len(labels)))
    logits = np.where(labels[:, None] == labels, 4, -4) + noise + noise.T
    P = 1 / (1 + np.exp(-logits))
    np.fill_diagonal(P, 1)
    return P


def spectral(args: Namespace) -> Iterator[Row]:
    """Speed and ARI of the Spectral assigner."""
    rng = np.random.default_rng(args.seed)
    for n, n_sets in ((100, 1000), (1000, 50)):
        _, labels = make_circles_sets(n_sets, n_elements=n, random_state=1)
        matrices = [_noisy_matrix(y, rng) for y in labels]
        results = []
        for assign in (Spectral().assign, reference_spectral):
            assign(matrices[0])
            found, seconds = timed(list, map(assign, matrices))
            results.append((1000 * seconds / n_sets, mean_score(labels, found)))
        (ours, our_ari), (theirs, their_ari) = results
        yield (
            f"Spectral at n = {n}",
            f"{theirs / ours:.1f} times ({ours:.2f} ms, {theirs:.1f} ms); "
            f"ARI {our_ari:.4f}, {their_ari:.4f}",
        )


def abc_memory(args: Namespace) -> Iterator[Row]:
    """Peak memory for one large set, with the hungriest assigner."""
    (X,), _ = make_mog_sets(1, n_elements=5000, random_state=1)
    for name in ("ABC-multi", "ABC-add"):
        est = make_estimator(name, args, max_epochs=1).fit(
            *make_mog_sets(400, random_state=0)
        )
        peak = max(
            predict_in_new_process(est.set_params(assigner=assigner), X)[2]
            for assigner in ("agglomerative", "filtering", "spectral")
        )
        measure = f"Peak memory, one set of 5,000, {name}"
        yield measure, f"{peak:.2f} GB"


if __name__ == "__main__":
    large = pem_growth, dac_million, graph_million, abc_memory
    run_parts(__doc__, by_name(latency, small_sets, dac_beside_abc, *large, spectral))
