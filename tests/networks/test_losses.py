from itertools import permutations
from math import exp, log

import numpy as np
import pytest
import torch

from sksupclust._input.labels import read_labels
from sksupclust._neural.networks.base import PairNetwork
from sksupclust._neural.networks.losses import easiest_cluster_loss


class Given(PairNetwork):
    def forward(self, X, mask):
        return X


def loss_of(logits, labels):
    codes = torch.tensor(np.array([read_labels(y, "y").codes for y in labels]))
    return Given().loss(logits, torch.ones_like(codes, dtype=bool), codes)


def test_noise_is_alone_and_unlabelled_is_left_out():
    labels = [["a", "a", -1, -1, None], [0, None, None, 1, 0], [None] * 4 + [0]]
    logits = torch.randn(3, 5, 5, generator=torch.Generator().manual_seed(0))
    means = []
    for matrix, y in zip(logits[:2], labels, strict=False):
        terms = []
        for i, j in permutations(range(5), 2):
            if y[i] is not None and y[j] is not None:
                p = 1 / (1 + exp(-matrix[i, j]))
                terms.append(-log(p if y[i] == y[j] != -1 else 1 - p))
        means.append(np.mean(terms))
    assert loss_of(logits, labels).item() == pytest.approx(np.mean(means))


def test_no_pairs_give_a_zero_loss_on_the_graph():
    logits = torch.ones(1, 2, 2, requires_grad=True)
    loss = loss_of(logits, [[None, 1]])
    loss.backward()
    assert loss == 0
    assert not logits.grad.any()


@pytest.mark.parametrize(("per_member", "cluster"), [(False, 1), (True, 0)])
def test_an_unsure_network_is_sent_to_the_small_cluster_only_as_published(
    per_member, cluster
):
    logits, labels = torch.full((1, 5), -0.1), torch.tensor([[0, 0, 0, 0, 1]])
    naive = torch.nn.functional.binary_cross_entropy_with_logits(
        logits, (labels == cluster).float()
    )
    found = easiest_cluster_loss(logits, labels, per_member=per_member)
    assert found.item() == pytest.approx(naive.item())
