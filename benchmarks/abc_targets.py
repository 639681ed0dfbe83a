"""Measure ABCClusterer and the Spectral assigner against their targets (10 minutes)."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
from common import (
    ASSIGNERS,
    Row,
    make_estimator,
    mean_score,
    outcome,
    predict_in_new_process,
    run_targets,
    timed,
    train_and_test,
    tuned_linkage_ari,
)
from sklearn.cluster import SpectralClustering

from sksupclust.assign import Spectral
from sksupclust.datasets import make_circles_sets, make_mog_sets


def mog(args: Namespace) -> Iterator[Row]:
    """ARI on mixtures of Gaussians."""
    train, test = train_and_test(make_mog_sets, 20_000)
    est, seconds = timed(make_estimator("ABC-multi", args, max_time=200).fit, *train)
    ari, baseline = est.score(*test), tuned_linkage_ari(train, test)
    target = f"tuned average linkage, {baseline:.4f}"
    found = f"{ari:.4f} in {seconds:.0f} s"
    yield "MoG ARI, max_time=200", target, found, outcome(ari >= baseline)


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
            "10 times as fast, ARI no lower",
            f"{theirs / ours:.1f} times ({ours:.2f} ms, {theirs:.1f} ms); "
            f"ARI {our_ari:.4f}, {their_ari:.4f}",
            outcome(theirs >= 10 * ours and our_ari >= their_ari),
        )


def memory(args: Namespace) -> Iterator[Row]:
    """Peak memory for one large set, with the hungriest assigner."""
    (X,), _ = make_mog_sets(1, n_elements=5000, random_state=1)
    for name in ("ABC-multi", "ABC-add"):
        est = make_estimator(name, args, max_epochs=1).fit(
            *make_mog_sets(400, random_state=0)
        )
        peak = max(
            predict_in_new_process(est.set_params(assigner=assigner), X)[2]
            for assigner in ASSIGNERS
        )
        measure = f"Peak memory, one set of 5,000, {name}"
        yield measure, "under 2 GB", f"{peak:.2f} GB", outcome(peak < 2)


if __name__ == "__main__":
    run_targets(__doc__, {part.__name__: part for part in (mog, spectral, memory)})
