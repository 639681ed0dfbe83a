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
from sklearn.base import clone
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score, roc_auc_score
from sklearn.preprocessing import normalize
from table_data import embed

from sksupclust import ADCCClusterer

TFIDF = TfidfVectorizer(
    max_features=2000, sublinear_tf=True, stop_words="english", max_df=0.9
)
ami = partial(adjusted_mutual_info_score, average_method="geometric")


def _reuters(args: Namespace) -> tuple[Any, Any]:
    table = read_table(args.data, "reuters8")
    return clone(TFIDF).fit_transform(table.text), table.topic.to_numpy()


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
        f"{max(seconds for _, seconds in fits):.0f} s"
    )


def _adcc(X: Any, **params: Any) -> Any:
    return ADCCClusterer(**params).fit_predict(X)


def _compare(name: str, X: Any, y: Any, args: Namespace) -> Iterator[Row]:
    def k_means(X: Any, random_state: int) -> Any:
        rows = normalize(X) if sparse.issparse(X) else X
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
        tfidf = clone(TFIDF).fit(table.text[~new])
        known, X = tfidf.transform(table.text[~new]), tfidf.transform(table.text[new])
        est = ADCCClusterer(attention=True, device=args.device, random_state=seed).fit(
            known
        )
        ours.append(roc_auc_score(novel[new], -est.predict_confidence(X)))
        usual.append(roc_auc_score(novel[new], -(X @ known.T).toarray().max(axis=1)))
    yield (
        "reuters8, AUC of low confidence for unseen topics",
        f"{summarize(ours)}; of the cosine to the nearest text {np.mean(usual):.3f}",
    )


def embeddings(args: Namespace) -> Iterator[Row]:
    """Sentence embeddings of reuters8, beside BERTopic's recipe."""
    from umap import UMAP

    def bertopic(X: Any, random_state: int, size: int) -> Any:
        return HDBSCAN(size, copy=True).fit_predict(reduce(random_state))

    @cache
    def reduce(seed: int) -> Any:
        umap = UMAP(15, 5, metric="cosine", min_dist=0, random_state=seed, n_jobs=1)
        return umap.fit_transform(X)

    table = read_table(args.data, "reuters8")
    X, y = embed(table.text, "reuters8"), table.topic.to_numpy()
    methods = {
        "ADCC": partial(_adcc, attention=True, device=args.device, metric="cosine"),
        "UMAP and HDBSCAN, BERTopic's size of 10": partial(bertopic, size=10),
        "UMAP and HDBSCAN, ADCC's size of 1%": partial(bertopic, size=len(y) // 100),
    }
    for name, cluster in methods.items():
        yield f"embedded reuters8, {name}", _measure(cluster, X, y, args)


def scale(args: Namespace) -> Iterator[Row]:
    """Ten copies of each text, made to differ by dropping a fifth of their words."""
    X, y = _reuters(args)
    large = sparse.vstack([X] * 10, format="csr")
    large.data *= np.random.default_rng(0).random(large.nnz) > 0.2
    large.eliminate_zeros()
    fit = ADCCClusterer(
        attention=True, device=args.device, random_state=args.seed
    ).fit_predict
    (_, small_seconds), _ = in_new_process(timed, fit, X)
    (labels, seconds), peak = in_new_process(timed, fit, large)
    found = (
        f"{peak:.2f} GB, {seconds / small_seconds:.1f} times the time "
        f"({seconds:.0f} s, {small_seconds:.0f} s), "
        f"AMI {ami(np.tile(y, 10), labels):.3f}"
    )
    yield "10 times reuters8's rows", found


if __name__ == "__main__":
    parts = reuters8, digits, rcv1, attention, novelty, embeddings, scale
    run_parts(__doc__, by_name(*parts))
