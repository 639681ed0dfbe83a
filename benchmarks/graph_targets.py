"""Measure GraphClusterer against its targets, and the others beside it (90 minutes)."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import numpy as np
import real_data
from common import (
    Data,
    Row,
    make_estimator,
    mean_score,
    outcome,
    predict_in_new_process,
    run_targets,
    seeds,
    summarize,
    train_and_test,
    tuned_linkage_ari,
)
from sklearn.metrics import (
    adjusted_rand_score,
    normalized_mutual_info_score,
    roc_auc_score,
)
from sklearn.preprocessing import StandardScaler
from torch import manual_seed, nn

from sksupclust import GraphClusterer, PairClusterer
from sksupclust.datasets import make_mog_sets
from sksupclust.metrics import clustering_accuracy_score
from sksupclust.preprocessing import PerSet, sample_sets

TARGETS = {"newspapers": 0.55, "receipts": 0.93, "intents": 0.95}


def _fit_seeds(train: Data, args: Namespace) -> list[GraphClusterer]:
    return [
        GraphClusterer(max_time=120, device=args.device, random_state=seed).fit(*train)
        for seed in seeds(args)
    ]


def _review_auc(est: GraphClusterer, sets: list, labels: list) -> float:
    """Score low confidence as a sign that an element's cluster is not its true one."""
    wrong = [
        ((y[:, None] == y) != (found[:, None] == found)).any(axis=1)
        for y, found in zip(labels, est.predict(sets), strict=True)
    ]
    return roc_auc_score(
        np.concatenate(wrong), -np.concatenate(est.predict_confidence(sets))
    )


def real(name: str, args: Namespace) -> Iterator[Row]:
    """Test ARI on real data, with the baselines."""
    train, test = getattr(real_data, name)(args.data)
    fits = _fit_seeds(train, args)
    scores = [est.score(*test) for est in fits]
    pairs = np.mean(
        [
            PairClusterer(random_state=e.random_state).fit(*train).score(*test)
            for e in fits
        ]
    )
    if name == "intents":
        cut = tuned_linkage_ari(train, test, "cosine")
    else:
        scaler = PerSet(StandardScaler()).fit(train[0])
        cut = tuned_linkage_ari(*((scaler.transform(X), y) for X, y in (train, test)))
    found = f"{summarize(scores)}; PairClusterer {pairs:.3f}; tuned linkage {cut:.3f}"
    yield (
        f"{name}, ARI",
        f"{TARGETS[name]} or more",
        found,
        outcome(np.mean(scores) >= TARGETS[name]),
    )
    if name == "receipts":
        aucs = [_review_auc(est, *test) for est in fits]
        yield (
            "receipts, AUC of predict_confidence",
            "0.8 or more",
            summarize(aucs),
            outcome(np.mean(aucs) >= 0.8),
        )
        sets, labels = real_data.receipts(args.data, "val")[1]
        after = [
            est.set_params(warm_start=True, max_time=None)
            .fit(sets[:50], labels[:50])
            .score(*test)
            for est in fits
        ]
        yield (
            "receipts, after a warm start on 50 new ones",
            "at most 0.01 lower",
            summarize(after),
            outcome(np.mean(after) >= np.mean(scores) - 0.01),
        )


def mog(args: Namespace) -> Iterator[Row]:
    """Clusters far larger than a neighbourhood."""
    train, test = train_and_test(make_mog_sets, 500)
    scores = [est.score(*test) for est in _fit_seeds(train, args)]
    baseline = tuned_linkage_ari(train, test)
    target = f"tuned linkage, {baseline:.3f}"
    yield (
        "MoG, 500 training sets, ARI",
        target,
        summarize(scores),
        outcome(np.mean(scores) >= baseline),
    )


def _clear_clusters(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Scatter n points over n / 10 centres, which lie on a jittered unit grid."""
    side = int(np.ceil(np.sqrt(n // 10)))
    centres = np.c_[np.divmod(np.arange(n // 10), side)] + rng.uniform(
        -0.2, 0.2, (n // 10, 2)
    )
    labels = rng.integers(n // 10, size=n)
    return centres[labels] + rng.normal(0, 0.05, (n, 2)), labels


def scale(args: Namespace) -> Iterator[Row]:
    """Train on sets of 100, then cluster a million points."""
    rng = np.random.default_rng(0)
    train = zip(*(_clear_clusters(100, rng) for _ in range(500)), strict=True)
    est = GraphClusterer(max_time=120, device=args.device, random_state=args.seed).fit(
        *train
    )
    _, small_seconds, _ = predict_in_new_process(est, _clear_clusters(10**5, rng)[0])
    X, y = _clear_clusters(10**6, rng)
    labels, seconds, peak = predict_in_new_process(est, X)
    ari, ratio = adjusted_rand_score(y, labels), seconds / small_seconds
    yield (
        "1,000,000 points in 100,000 clusters",
        "ARI 0.95 or more, under 4 GB, at most 20 times the time of 100,000",
        f"{ari:.4f}, {peak:.2f} GB, {ratio:.1f} times "
        f"({seconds:.0f} s, {small_seconds:.1f} s)",
        outcome(ari >= 0.95 and peak < 4 and ratio <= 20),
    )


def others(args: Namespace) -> Iterator[Row]:
    """Run the thesis's methods on the real data, for one seed."""
    for name in TARGETS:
        train, test = getattr(real_data, name)(args.data)
        scores = {
            method: make_estimator(method, args, max_time=60).fit(*train).score(*test)
            for method in ("ABC-multi", "DAC", "MIL-mean", "PEM-mean")
        }
        found = "; ".join(f"{method} {ari:.3f}" for method, ari in scores.items())
        yield f"{name}, ARI, max_time=60", "", found, ""


def _convolutions() -> nn.Module:
    layers: list[nn.Module] = []
    for n_in, n_out in ((1, 24), (24, 48), (48, 64)):
        layers += [
            nn.Conv2d(n_in, n_out, 3, padding=1),
            nn.MaxPool2d(2),
            nn.BatchNorm2d(n_out),
            nn.SiLU(),
        ]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(9 * 64, 64))


def omniglot(args: Namespace) -> Iterator[Row]:
    """Unseen alphabets, with a small CNN as the encoder."""
    train, test = real_data.omniglot(args.data)
    rng, sets, labels = np.random.default_rng(0), [], []
    for images, characters in zip(*train, strict=True):
        drawn = sample_sets(
            images,
            characters,
            160,
            n_elements=(60, 160),
            n_clusters=(5, 14),
            random_state=0,
        )
        for number, (X, y) in enumerate(zip(*drawn, strict=True)):
            # Turned or mirrored as a whole, an alphabet is a new one.
            X = np.rot90(X if number % 8 < 4 else X[..., ::-1], number, axes=(2, 3))
            shifts = rng.integers(-2, 3, (len(X), 2))
            sets.append(
                np.array(
                    [np.roll(x, s, (1, 2)) for x, s in zip(X, shifts, strict=True)]
                )
            )
            labels.append(y)
    manual_seed(args.seed)
    est = GraphClusterer(
        encoder=_convolutions(),
        batch_size=4,
        max_time=1200,
        device=args.device,
        random_state=args.seed,
    )
    found = est.fit(sets, labels).predict(test[0])
    nmi, accuracy = (
        mean_score(test[1], found, metric)
        for metric in (normalized_mutual_info_score, clustering_accuracy_score)
    )
    yield "Omniglot, max_time=1200", "", f"NMI {nmi:.3f}, accuracy {accuracy:.3f}", ""


if __name__ == "__main__":
    parts = {
        **{name: partial(real, name) for name in TARGETS},
        **{part.__name__: part for part in (mog, scale, others, omniglot)},
    }
    run_targets(__doc__, parts, reads_data=True)
