import inspect

import numpy as np

import sksupclust
from sksupclust import SupervisedClusterer
from sksupclust.datasets import make_mog_sets

# An estimator that is not listed here is checked with its defaults.
_VARIANTS = {
    "ABCClusterer": [
        {},
        {"compat": "additive"},
        {"architecture": "thesis"},
        {"architecture": "thesis", "compat": "additive"},
    ],
    "DACClusterer": [{}, {"strategy": "min_loss"}],
    "MILClusterer": [{}, {"pooling": "pma"}],
    "PEMClusterer": [{}, {"pooling": "max"}],
}


def tiny(cls, **params):
    small = {"hidden_size": 16, "n_layers": 1, "max_epochs": 2, "random_state": 0}
    if "n_inducing_points" in cls().get_params():
        small.update(n_inducing_points=10, n_layers=2)  # some sets have more elements
    return cls(**{**small, "batch_size": 8, "device": "cpu", **params})


def all_variants():
    """Map a name to a tiny instance of each variant of each public estimator."""
    return {
        "-".join([name, *params.values()]): tiny(cls, **params)
        for name, cls in inspect.getmembers(sksupclust, inspect.isclass)
        if issubclass(cls, SupervisedClusterer) and not inspect.isabstract(cls)
        for params in _VARIANTS.get(name, [{}])
    }


def ragged_sets(n_sets, seed):
    return make_mog_sets(
        n_sets, n_elements=(6, 24), n_clusters=(2, 3), random_state=seed
    )


def together(labels):
    labels = np.asarray(labels)
    return labels[:, None] == labels


def assert_same_partition(first, second):
    np.testing.assert_array_equal(together(first), together(second))


def assert_all_equal(first, second):
    for one, other in zip(first, second, strict=True):
        np.testing.assert_array_equal(one, other)


def assert_all_close(first, second, atol=1e-4):
    for one, other in zip(first, second, strict=True):
        np.testing.assert_allclose(one, other, atol=atol)
