"""Each method keeps its cost class, judged by tensor sizes and calls, not by clocks."""

import copy

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from sksupclust import MILClusterer
from sksupclust.assign import Filtering
from sksupclust.datasets import make_mog_sets
from tests.helpers import tiny, trained


class LargestTensor(TorchDispatchMode):
    size = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        sizes = [leaf.numel() for leaf in tree_leaves(result) if torch.is_tensor(leaf)]
        self.size = max([self.size, *sizes])
        return result


@pytest.fixture(scope="module", params=["DACClusterer", "DACClusterer-min_loss"])
def dac(request):
    return trained(request.param)


def record_encoded_sizes(est):
    sizes, encode = [], est._model.scorer.network.encode

    def recording(X, mask, compared):
        sizes.append(mask.sum(dim=1).tolist())
        return encode(X, mask, compared)

    est._model.scorer.network.encode = recording
    return sizes


def test_dac_makes_no_square_tensor(dac):
    sets, labels = make_mog_sets(1, n_elements=3000, n_clusters=3, random_state=0)
    with LargestTensor() as largest:
        copy.deepcopy(dac).set_params(learning_rate=1e-6).partial_fit(
            sets, labels
        ).predict(sets)
    assert isinstance(dac.assigner_, Filtering)
    assert 3000 < largest.size < 3000**2 / 5


@pytest.mark.parametrize("is_large", [False, True])
def test_dac_runs_again_on_what_is_left_of_many_sets_at_once(dac, is_large):
    est = copy.deepcopy(dac)
    est._model.scorer.network.most_encoded_anew = lambda: 10 if is_large else 20
    encoded, passes = record_encoded_sizes(est), []

    def decode_exactly(sets, summaries, guess):
        """So that the passes do not depend on how well a tiny network has learned."""
        assert summaries.shape[1] == 1
        passes.append(sets.mask.sum(dim=1).tolist())
        surest = guess[:, 0].masked_fill(~sets.mask, -torch.inf).argmax(dim=1)
        anchors = sets.points[torch.arange(len(surest)), surest, None]
        return torch.where(torch.cdist(anchors, sets.points) < 1, 9.0, -9.0)

    est._model.scorer.network._correct = decode_exactly
    centres = np.array([[-4, -4], [4, 4], [-4, 4]])
    noise = np.random.default_rng(0).normal(0, 0.1, (18, 2))
    sets = [
        centres.repeat(6, axis=0) + noise,
        centres[:2].repeat(6, axis=0) + noise[:12],
    ]
    est.predict(sets)
    second = [[12], [6]] if is_large else [[6, 12]]
    assert passes == [[12, 18], *second, [6]]
    assert encoded == ([[12, 18], [6], [6]] if is_large else passes)


def test_dac_has_no_cap_on_clusters(dac):
    est = copy.copy(dac).set_params(assigner=Filtering(threshold=1))
    with pytest.warns(UserWarning, match="far more space"):
        assert est.predict(np.arange(240).reshape(120, 2)).max() == 119


def test_pem_encodes_once_and_filters_large_sets_without_a_square_tensor():
    est = trained("PEMClusterer")
    assert not isinstance(est.assigner_, Filtering)
    passes = record_encoded_sizes(est)
    (X,), _ = make_mog_sets(1, n_elements=3000, n_clusters=4, random_state=0)
    with LargestTensor() as largest:
        assert est.predict(X).max() > 0
    assert largest.size < 3000**2 / 10
    est.predict_affinity(X[:500])
    assert passes == [[3000], [500]]


def test_abc_holds_no_more_than_its_matrix_of_a_large_set(abc):
    sets, _ = make_mog_sets(1, n_elements=1200, random_state=0)
    with LargestTensor() as largest:
        abc.predict(sets)
    assert largest.size == 1200**2


@pytest.mark.parametrize("pooling", ["mean", "pma"])
def test_mil_samples_pairs_to_train_and_chunks_them_to_predict(pooling):
    sets, labels = make_mog_sets(1, n_elements=3000, random_state=0)
    with LargestTensor() as largest:
        tiny(MILClusterer, pooling=pooling).fit(sets, labels).predict(sets[0][:150])
    assert largest.size < 150**3 / 2
