import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone
from torch import nn

from sksupclust import ABCClusterer
from tests.helpers import (
    assert_all_close,
    assert_all_equal,
    network_variants,
    one_of_each,
    tiny,
)

VARIANTS = one_of_each(network_variants())


def images(n_sets, seed):
    """Sets of 6 x 6 images, alike by their top row; the rest is louder noise."""
    rng, sets, labels = np.random.default_rng(seed), [], []
    for size in rng.integers(8, 14, n_sets):
        y = rng.integers(3, size=size)
        X = rng.normal(0, 1.5, (size, 1, 6, 6))
        X[:, 0, 0] = rng.normal(size=(3, 6))[y]
        sets.append(X)
        labels.append(y)
    return sets, labels


def encoder():
    torch.manual_seed(0)
    return nn.Sequential(nn.Flatten(), nn.BatchNorm1d(36), nn.Linear(36, 8))


@pytest.mark.parametrize("name", VARIANTS)
def test_an_encoder_is_copied_trained_and_stored(name):
    given = encoder()
    epochs = 12 if name == "MILClusterer" else 5  # MIL learns slowly
    est = clone(VARIANTS[name]).set_params(encoder=given, max_epochs=epochs)
    new, truth = images(20, 1)
    assert est.fit(*images(300, 0)).score(new, truth) > 0.6
    assert torch.equal(given[2].weight, encoder()[2].weight)
    weights = est.encoder_[2].weight.detach().abs()
    assert weights[:, :6].mean() > 2 * weights[:, 6:].mean()
    assert est.element_shape_ == (1, 6, 6)

    loaded = pickle.loads(pickle.dumps(est))
    assert_all_close(map(loaded.predict_affinity, new), est.predict_affinity(new))
    order = np.random.default_rng(0).permutation(len(new[0]))
    np.testing.assert_array_equal(
        est.predict(new[0][order]), est.predict(new[0])[order]
    )


def test_the_element_shape_tells_one_set_from_many():
    sets, labels = images(4, 0)
    stacked = np.stack([X[:8] for X in sets])
    convolution = nn.Sequential(nn.Conv2d(1, 8, 3), nn.Conv2d(8, 8, 3))
    est = tiny(ABCClusterer, encoder=convolution).fit(stacked, [y[:8] for y in labels])
    assert_all_equal(est.predict(stacked), map(est.predict, stacked.tolist()))
    with pytest.raises(ValueError, match=r"1 x 6 x 5 features.*expecting 1 x 6 x 6"):
        est.predict(stacked[0][..., :5])


def test_mistakes_with_images_are_explained():
    with pytest.raises(ValueError, match="Images need an encoder"):
        tiny(ABCClusterer).fit(*images(3, 0))
    with pytest.raises(RuntimeError, match=r"encoder got .* shape \(2, 1, 6, 6\)"):
        tiny(ABCClusterer, encoder=nn.Linear(5, 5)).fit(*images(3, 0))
