"""Measure ADCCClusterer beside its baselines (half an hour)."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
from adcc_attention import AsCode, OverFeatures, fit_predict_with
from common import (
    Row,
    by_name,
    in_new_process,
    run_parts,
    seeds,
    summarize,
    timed,
)
from real_data import read_table
from scipy import sparse
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_mutual_info_score, roc_auc_score
from sklearn.preprocessing import normalize

from sksupclust import ADCCClusterer
from sksupclust._columns.sentences import DEFAULT_MODEL, encode_texts
from sksupclust._input.texts import TextVectors

ami = partial(adjusted_mutual_info_score, average_method="geometric")


def _reuters(args: Namespace) -> tuple[Any, Any]:
    table = read_table(args.data, "reuters8")
    return table.text.tolist(), table.topic.to_numpy()


def _tfidf(texts: list[str]) -> Any:
    return TextVectors.fit(texts).apply(texts)


def _rcv1(args: Namespace) -> tuple[Any, Any]:
    arrays = np.load(args.data / "rcv1.npz")
    parts = arrays["data"], arrays["indices"], arrays["indptr"]
    return sparse.csr_matrix(parts), arrays["label"]


def _measure(cluster: Callable[..., Any], X: Any, y: Any, args: Namespace) -> str:
    """Run ``cluster(X, random_state=)`` for each seed; noise counts as one cluster."""
    fits = [timed(partial(cluster, random_state=seed), X) for seed in seeds(args)]
    amis = [ami(y, found) for found, _ in fits]
    counts = [len(set(found)) for found, _ in fits]
    return (
        f"AMI {summarize(amis)}, {'/'.join(map(str, counts))} clusters, "
        f"{'/'.join(format(seconds, '.0f') for _, seconds in fits)} s"
    )


def _adcc(X: Any, **params: Any) -> Any:
    return ADCCClusterer(**params).fit_predict(X)


def _compare(name: str, X: Any, y: Any, args: Namespace) -> Iterator[Row]:
    def k_means(X: Any, random_state: int) -> Any:
        rows = normalize(X) if sparse.issparse(X) else X
        rows = _tfidf(X) if isinstance(X, list) else rows
        return KMeans(len(set(y)), n_init=10, random_state=random_state).fit_predict(
            rows
        )

    yield f"{name}, FCN-DCC", _measure(partial(_adcc, device=args.device), X, y, args)
    attending = partial(_adcc, device=args.device, attention=True)
    yield f"{name}, ADCC", _measure(attending, X, y, args)
    yield f"{name}, k-means told k", _measure(k_means, X, y, args)


def reuters8(args: Namespace) -> Iterator[Row]:
    """News in eight topics of very unequal size."""
    yield from _compare("reuters8", *_reuters(args), args)


def digits(args: Namespace) -> Iterator[Row]:
    """Images of 8 x 8 pixels."""
    yield from _compare("digits", *load_digits(return_X_y=True), args)


def rcv1(args: Namespace) -> Iterator[Row]:
    """News in four broad topics, prepared as in the paper."""
    yield from _compare("rcv1", *_rcv1(args), args)


def attention(args: Namespace) -> Iterator[Row]:
    """Two other readings of the paper's attention."""
    data = {"reuters8": _reuters(args), "digits": load_digits(return_X_y=True)}
    for (name, (X, y)), network in product(data.items(), (OverFeatures, AsCode)):
        cluster = partial(fit_predict_with, network, device=args.device)
        yield f"{name}, {network.__name__}", _measure(cluster, X, y, args)


def novelty(args: Namespace) -> Iterator[Row]:
    """Fit without the three smallest topics, and look for their texts."""
    table = read_table(args.data, "reuters8")
    novel = table.topic.isin(table.topic.value_counts().index[-3:]).to_numpy()
    ours, usual = [], []
    for seed in seeds(args):
        new = novel | (np.random.default_rng(seed).random(len(table)) < 0.2)
        known, texts = table.text[~new].tolist(), table.text[new].tolist()
        est = ADCCClusterer(device=args.device, random_state=seed).fit(known)
        ours.append(roc_auc_score(novel[new], -est.predict_confidence(texts)))
        vectors = TextVectors.fit(known).apply
        cosines = (vectors(texts) @ vectors(known).T).toarray()
        usual.append(roc_auc_score(novel[new], -cosines.max(axis=1)))
    yield (
        "reuters8, AUC of low confidence for unseen topics",
        f"{summarize(ours)}; of the cosine to the nearest text {np.mean(usual):.3f}",
    )


def meaning(args: Namespace) -> Iterator[Row]:
    """Cluster reuters8 by meaning, beside BERTopic's recipe; encoding is not timed."""
    from umap import UMAP

    def bertopic(X: Any, random_state: int, size: int) -> Any:
        return HDBSCAN(size, copy=True).fit_predict(reduce(random_state))

    @cache
    def reduce(seed: int) -> Any:
        umap = UMAP(15, 5, metric="cosine", min_dist=0, random_state=seed, n_jobs=1)
        return umap.fit_transform(vectors)

    X, y = _reuters(args)
    vectors = encode_texts(X, DEFAULT_MODEL)  # which ADCC then finds in memory
    methods = {
        "ADCC": partial(_adcc, column_types="meaning", device=args.device),
        "UMAP and HDBSCAN, BERTopic's size of 10": partial(bertopic, size=10),
        "UMAP and HDBSCAN, ADCC's size of 1%": partial(bertopic, size=len(y) // 100),
    }
    for name, cluster in methods.items():
        yield f"reuters8 by meaning, {name}", _measure(cluster, X, y, args)


def near_copies(args: Namespace) -> Iterator[Row]:
    """Ten copies of each text, made to differ by dropping a fifth of their words."""
    texts, y = _reuters(args)
    X = _tfidf(texts)
    large = sparse.vstack([X] * 10, format="csr")
    large.data *= np.random.default_rng(0).random(large.nnz) > 0.2
    large.eliminate_zeros()
    fit = ADCCClusterer(device=args.device, random_state=args.seed).fit_predict
    (few, small_seconds), _ = in_new_process(timed, fit, X)
    (labels, seconds), peak = in_new_process(timed, fit, large)
    found = (
        f"{peak:.2f} GB, {seconds / small_seconds:.1f} times the time "
        f"({seconds:.0f} s, {small_seconds:.0f} s), "
        f"AMI {ami(np.tile(y, 10), labels):.3f}, without copies {ami(y, few):.3f}"
    )
    yield "10 times reuters8's rows", found


if __name__ == "__main__":
    parts = reuters8, digits, rcv1, attention, novelty, meaning, near_copies
    run_parts(__doc__, by_name(*parts))
