"""Measure GraphClusterer on layouts, embeddings and images (an hour)."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import numpy as np
import real_data
from common import (
    Data,
    Row,
    by_name,
    mean_score,
    run_parts,
    seeds,
    summarize,
    train_and_test,
)
from linkage_baseline import tuned_linkage_ari
from sklearn.metrics import (
    normalized_mutual_info_score,
    roc_auc_score,
)
from torch import manual_seed, nn

from sksupclust import GraphClusterer, PairClusterer
from sksupclust.datasets import make_mog_sets
from sksupclust.metrics import clustering_accuracy_score
from sksupclust.preprocessing import sample_sets

DATA = ["newspapers", "receipts", "intents", "mog"]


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


def _load(name: str, args: Namespace) -> tuple[Data, Data]:
    if name == "mog":
        return train_and_test(make_mog_sets, 500)
    return getattr(real_data, name)(args.data)


def graph(name: str, args: Namespace) -> Iterator[Row]:
    """Test ARI after two minutes."""
    train, test = _load(name, args)
    fits = _fit_seeds(train, args)
    yield f"{name}, GraphClusterer", summarize([est.score(*test) for est in fits])
    if name == "receipts":
        aucs = [_review_auc(est, *test) for est in fits]
        yield "receipts, AUC of predict_confidence", summarize(aucs)


def pairs(args: Namespace) -> Iterator[Row]:
    """Test ARI of boosted trees on pairs."""
    for name in DATA[:3]:
        train, test = _load(name, args)
        fits = (PairClusterer(random_state=seed).fit(*train) for seed in seeds(args))
        yield f"{name}, PairClusterer", summarize([est.score(*test) for est in fits])


def linkage(args: Namespace) -> Iterator[Row]:
    """Test ARI of tuned average linkage."""
    for name in DATA:
        metric = "cosine" if name == "intents" else "euclidean"
        yield f"{name}, linkage", f"{tuned_linkage_ari(*_load(name, args), metric):.3f}"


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
    yield "Omniglot, max_time=1200", f"NMI {nmi:.3f}, accuracy {accuracy:.3f}"


if __name__ == "__main__":
    parts = {name: partial(graph, name) for name in DATA}
    run_parts(__doc__, {**parts, **by_name(pairs, linkage, omniglot)})
