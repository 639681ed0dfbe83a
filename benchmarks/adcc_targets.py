"""Measure ADCCClusterer against its targets and baselines (15 minutes)."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from common import Row, in_new_process, outcome, run_targets, summarize, timed
from real_data import read_table
from scipy import sparse
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.datasets import fetch_rcv1, load_digits, make_blobs
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, maxabs_scale

from sksupclust import ADCCClusterer
from sksupclust.metrics import clustering_accuracy_score

METRICS = (
    partial(adjusted_mutual_info_score, average_method="geometric"),
    normalized_mutual_info_score,
    clustering_accuracy_score,
)


def _reuters(args: Namespace) -> tuple[Any, Any]:
    table = read_table(args.data, "reuters8")
    tfidf = TfidfVectorizer(
        max_features=2000, sublinear_tf=True, stop_words="english", max_df=0.9
    )
    return tfidf.fit_transform(table.text), table.topic.to_numpy()


def _compare(
    name: str, X: Any, y: Any, args: Namespace, least_ami: float | None
) -> Iterator[Row]:
    """Score each method; HDBSCAN's noise counts as one cluster."""
    adcc = partial(ADCCClusterer, device=args.device)

    def hdbscan(random_state: int) -> Any:
        lsa = [
            TruncatedSVD(50, random_state=random_state),
            Normalizer(),
        ] * sparse.issparse(X)
        return make_pipeline(*lsa, HDBSCAN(min_cluster_size=len(y) // 100, copy=True))

    methods = {
        "ADCC": adcc,
        "FCN-DCC": partial(adcc, attention=False),
        "k-means told k": partial(KMeans, len(set(y)), n_init=10),
        "HDBSCAN": hdbscan,
    }
    for method, make in methods.items():
        seeds = range(args.seed, args.seed + args.n_seeds)
        fits = [timed(make(random_state=seed).fit_predict, X) for seed in seeds]
        ami, nmi, accuracy = (
            [metric(y, np.unique(found, return_inverse=True)[1]) for found, _ in fits]
            for metric in METRICS
        )
        counts, seconds = (
            [len(set(found)) for found, _ in fits],
            max(s for _, s in fits),
        )
        measured = (
            f"AMI {summarize(ami)}, NMI {np.mean(nmi):.3f}, "
            f"accuracy {np.mean(accuracy):.3f}, "
            f"{'/'.join(map(str, counts))} clusters, {seconds:.0f} s"
        )
        if method == "ADCC" and least_ami:
            met = np.mean(ami) >= least_ami and max(counts) <= 30 and seconds < 300
            target = f"AMI {least_ami} or more, at most 30 clusters, under 300 s"
            yield f"{name}, {method}", target, measured, outcome(met)
        else:
            yield f"{name}, {method}", "", measured, ""


def reuters8(args: Namespace) -> Iterator[Row]:
    """News in eight topics of very unequal size."""
    yield from _compare("reuters8", *_reuters(args), args, 0.55)


def digits(args: Namespace) -> Iterator[Row]:
    """Images of 8 x 8 pixels."""
    yield from _compare("digits", *load_digits(return_X_y=True), args, 0.8)


def blobs(args: Namespace) -> Iterator[Row]:
    """Clear clusters, at two scales."""
    X, _ = make_blobs(900, centers=[[5, 5], [15, 15], [5, 18]], random_state=1)
    counts = [
        ADCCClusterer(device=args.device, random_state=seed).fit(X * factor).n_clusters_
        for factor in (1, 1000)
        for seed in range(args.seed, args.seed + args.n_seeds)
    ]
    found = "/".join(map(str, counts))
    yield (
        "three blobs, and times 1000",
        "exactly 3 clusters",
        found,
        outcome(set(counts) == {3}),
    )


def scale(args: Namespace) -> Iterator[Row]:
    """Ten copies of each text, made to differ by dropping a fifth of their words."""
    X, y = _reuters(args)
    large = sparse.vstack([X] * 10, format="csr")
    large.data *= np.random.default_rng(0).random(large.nnz) > 0.2
    large.eliminate_zeros()
    fit = ADCCClusterer(device=args.device, random_state=args.seed).fit_predict
    (_, small_seconds), _ = in_new_process(timed, fit, X)
    (labels, seconds), peak = in_new_process(timed, fit, large)
    found = (
        f"{peak:.2f} GB, {seconds / small_seconds:.1f} times the time "
        f"({seconds:.0f} s, {small_seconds:.0f} s), "
        f"AMI {METRICS[0](np.tile(y, 10), labels):.3f}"
    )
    yield "10 times reuters8's rows", "under 3 GB", found, outcome(peak < 3)


def rcv1(args: Namespace) -> Iterator[Row]:
    """Follow the paper's RCV1-10K protocol, which downloads 650 MB."""
    corpus = fetch_rcv1()
    roots = corpus.target[
        :, np.isin(corpus.target_names, ["CCAT", "ECAT", "GCAT", "MCAT"])
    ].toarray()
    rows = np.random.default_rng(0).choice(
        np.flatnonzero(roots.sum(axis=1) == 1), 10_000, replace=False
    )
    commonest = np.argsort(-corpus.data.getnnz(axis=0), kind="stable")[:2000]
    X = maxabs_scale(corpus.data[rows][:, commonest])
    yield from _compare("RCV1-10K", X, roots[rows].argmax(axis=1), args, None)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reuters8, digits, blobs, scale, rcv1)}
    run_targets(__doc__, parts, reads_data=True)
