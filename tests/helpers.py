import inspect
import os
import pickle
import signal
import sys
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import normalize

import sksupclust
from sksupclust import (
    ADCCClusterer,
    AutoClusterer,
    GraphClusterer,
    MILClusterer,
    PairClusterer,
    RecordClusterer,
    SupervisedClusterer,
)
from sksupclust._columns import sentences
from sksupclust.datasets import make_mog_sets

STORED = Path(__file__).parent / "estimators" / "stored"
LOCAL_ONLY = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}

# An estimator that is not listed here is checked with its defaults.
_VARIANTS = {
    "ABCClusterer": [
        {},
        {"compat": "additive"},
        {"architecture": "prenorm"},
        {"architecture": "thesis"},
        {"architecture": "thesis", "compat": "additive"},
    ],
    "DACClusterer": [
        {},
        {"strategy": "min_loss"},
        {"architecture": "thesis"},
        {"architecture": "thesis", "strategy": "min_loss"},
    ],
    "MILClusterer": [{}, {"pooling": "pma"}, {"architecture": "thesis"}],
    "PEMClusterer": [{}, {"pooling": "max"}, {"architecture": "thesis"}],
}


def tiny(cls, **params):
    small = {"hidden_size": 16, "n_layers": 1, "max_epochs": 2, "random_state": 0}
    if cls is PairClusterer:
        return cls(**{"classifier": LogisticRegression(), "random_state": 0, **params})
    if cls is RecordClusterer:
        return cls(**{"random_state": 0, **params})
    if cls is AutoClusterer:
        members = [("pair", tiny(PairClusterer)), ("graph", tiny(GraphClusterer))]
        small = {"estimators": members, "cv": 2, "max_time": None, "random_state": 0}
        return cls(**{**small, "device": "cpu", **params})
    if cls is ADCCClusterer:
        small = {"hidden_layer_sizes": (16,), "n_components": 4, "pretrain_epochs": 10}
        return cls(**{**small, "random_state": 0, "device": "cpu", **params})
    if "n_inducing_points" in cls().get_params():
        small.update(n_inducing_points=10, n_layers=2)  # some sets have more elements
    if cls is MILClusterer and params.get("architecture") == "thesis":
        small.update(n_layers=2)  # so that a hidden layer follows the pooling
    return cls(**{**small, "batch_size": 8, "device": "cpu", **params})


def all_variants():
    """Map a name to a tiny instance of each variant of each supervised estimator."""
    return {
        "-".join([name, *params.values()]): tiny(cls, **params)
        for name, cls in inspect.getmembers(sksupclust, inspect.isclass)
        if issubclass(cls, SupervisedClusterer) and cls is not SupervisedClusterer
        for params in _VARIANTS.get(name, [{}])
    }


def network_variants():
    return {
        name: est
        for name, est in all_variants().items()
        if hasattr(est, "build_module")
    }


def one_of_each(variants):
    """Keep each estimator's default variant."""
    return {name: est for name, est in variants.items() if "-" not in name}


def trained(name):
    """Return a copy of a variant that has learned ``ragged_sets``."""
    return pickle.loads(_trained(name))


def fitted_once(fit):
    """Keep what ``fit(name)`` pickles, for all processes of this run of the tests."""

    @cache
    @wraps(fit)
    def load_or_fit(name):
        path = Path(os.environ["SKSUPCLUST_TEST_MODELS"], f"{fit.__name__}-{name}")
        if not path.exists():
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_bytes(fit(name))
            draft.replace(path)
        return path.read_bytes()

    return load_or_fit


@fitted_once
def _trained(name):
    if name == "ADCCClusterer":
        return pickle.dumps(tiny(ADCCClusterer).fit(np.vstack(ragged_sets(9, 0)[0])))
    est = all_variants()[name]
    if hasattr(est, "max_epochs"):  # the thesis's network learns slowly
        est.set_params(max_epochs=14 if "thesis" in name else 6)
    if name == "AutoClusterer":  # so that both members have a say
        est.set_params(graph__max_epochs=14, pair__classifier=GaussianNB())
        return pickle.dumps(est.fit(*ragged_sets(80, seed=0)))
    return pickle.dumps(est.fit(*ragged_sets(300, seed=0)))


def randomised(module):
    """Undo the zeros with which residual branches start."""
    for param in module.parameters():
        param.data += 0.1 * torch.randn_like(param)
    return module.eval()


def set_clock(monkeypatch, clock):
    """Make the package read its time from ``clock``."""
    for name, module in list(sys.modules.items()):
        if name.startswith("sksupclust.") and hasattr(module, "monotonic"):
            monkeypatch.setattr(module, "monotonic", clock)


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def ragged_sets(n_sets, seed):
    return make_mog_sets(
        n_sets, n_elements=(6, 24), n_clusters=(2, 3), random_state=seed
    )


def make_topics(seed, n_topics=20, size=25):
    """Rows differ most along four axes that say nothing of their topic."""
    rng, y = np.random.default_rng(seed), np.arange(n_topics * size) // size
    noise = rng.normal(size=(len(y), 32)) * np.r_[[2.5] * 4, [0.5] * 28]
    return normalize(rng.normal(size=(n_topics, 32))[y] + noise), y


@contextmanager
def letters_as_meaning():
    """Replace the sentence model by counts of letters, which any machine repeats."""
    letters = HashingVectorizer(analyzer="char", n_features=32)
    model = SimpleNamespace(
        encode=lambda texts, **_: letters.transform(texts).toarray()
    )
    with patch.multiple(
        sentences, _load_model=lambda name: model, _recent_vectors=lambda name: {}
    ):
        yield


def together(labels):
    labels = np.asarray(labels)
    return labels[:, None] == labels


def assert_same_partition(first, second):
    np.testing.assert_array_equal(together(first), together(second))


def assert_all_equal(first, second):
    for one, other in zip(first, second, strict=True):
        np.testing.assert_array_equal(dense(one), dense(other))


def assert_all_close(first, second, atol=1e-4):
    for one, other in zip(first, second, strict=True):
        np.testing.assert_allclose(dense(one), dense(other), atol=atol)
