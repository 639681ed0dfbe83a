import pickle

import numpy as np
import pytest
import torch
from torch import nn

from sksupclust import ABCClusterer, DACClusterer, GraphClusterer
from tests.helpers import assert_all_close, tiny


class Pool(nn.Module):
    """Takes a plain mean, which any padding would spoil."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(3, 8)

    def forward(self, X):
        assert not X.any() or X.all()
        return self.embed(X.mean(dim=1))


def sequences(n_sets, seed, *, by_set=False):
    rng, y = np.random.default_rng(seed), np.arange(12) % 3
    sets = []
    for _ in range(n_sets):
        lengths = rng.integers(2, 7 + 5 * seed, 1 if by_set else 12) * np.ones(12, int)
        centres = rng.normal(size=(3, 3))[y]
        rows = [
            c + rng.normal(0, 0.03, (n, 3))
            for c, n in zip(centres, lengths, strict=True)
        ]
        sets.append(np.array(rows) if by_set else rows)
    return sets, [y] * n_sets


@pytest.fixture(scope="module")
def fitted():
    return tiny(GraphClusterer, encoder=Pool(), max_epochs=15).fit(*sequences(40, 0))


@pytest.mark.parametrize(
    ("cls", "by_set"), [(ABCClusterer, False), (DACClusterer, True)]
)
def test_elements_or_sets_may_differ_in_length(cls, by_set):
    est = tiny(cls, encoder=Pool(), max_epochs=15).fit(*sequences(60, 0, by_set=by_set))
    assert est.score(*sequences(10, 1, by_set=by_set)) > 0.6


def test_a_sequence_scores_as_its_mean_does(fitted):
    sets, labels = sequences(4, 1)
    means = [[row.mean(axis=0, keepdims=True) for row in X] for X in sets]
    copy = pickle.loads(pickle.dumps(fitted))
    assert_all_close(copy.predict_affinity(sets), fitted.predict_affinity(means))
    assert fitted.score(sets, labels) > 0.8
    tensors = [torch.tensor(row) for row in sets[0]]
    np.testing.assert_array_equal(fitted.predict(tensors), fitted.predict(sets)[0])


@pytest.mark.parametrize(
    ("element", "message"),
    [
        (np.ones((4, 2)), r"Set 0 has an element of shape \(4, 2\) at row 1"),
        (np.ones((0, 3)), "at least one value"),
        (np.full((4, 3), np.nan), "at row 1 of its set"),
    ],
)
def test_a_bad_element_is_named(fitted, element, message):
    with pytest.raises(ValueError, match=message):
        fitted.predict([np.ones((2, 3)), element])


@pytest.mark.parametrize("params", [{}, {"encoder": Pool(), "standardize": True}])
def test_different_lengths_need_an_encoder_and_no_standardisation(params):
    with pytest.raises(ValueError, match="differ in length"):
        tiny(ABCClusterer, **params).fit(*sequences(4, 0))
