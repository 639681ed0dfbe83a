import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from sksupclust import ABCClusterer, _batches
from sksupclust._neural.networks.attention import MultiHeadAttention, Steering
from sksupclust._neural.networks.relations import (
    PairRelations,
    RelationLogits,
    Relations,
)
from tests.helpers import randomised


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def all_pairs(X, relations=None, compared=None):
    relations = relations or Relations(X.shape[2])
    points = relations.locate(X)
    return PairRelations(relations, points, points, compared)


def test_few_columns_relate_by_their_differences_alone():
    X = torch.randn(2, 5, 3)
    found = all_pairs(X).whole
    assert_close(all_pairs(X + torch.randn(3)).whole, found, atol=1e-4, rtol=0)
    step = X[1, 4] - X[1, 2]
    assert_close(found[1, 2, 6:9, 4], step.sign() * (1 + 2 * step.abs()).log())


def test_embeddings_relate_alike_when_they_are_rotated():
    X, (rotation, _) = torch.randn(1, 5, 80), torch.linalg.qr(torch.randn(80, 80))
    found = all_pairs(X).whole
    assert_close(all_pairs(X @ rotation).whole, found, atol=1e-3, rtol=0)
    assert_close(found[0, :, -2], 6 * F.cosine_similarity(X[0, :, None], X, dim=2))
    apart = ~torch.eye(5, dtype=bool)
    distances = torch.cdist(X, X)[0] / 80**0.5
    assert_close(found[0, :, -1].exp()[apart], distances[apart], atol=2e-3, rtol=0)


@pytest.mark.parametrize("n_features", [2, 20, 80])
def test_comparisons_follow_their_elements_into_a_subset(n_features):
    relations, compared = Relations(n_features), torch.randn(2, 6, 6, 3)
    X = torch.randn(2, 6, n_features)
    plain = all_pairs(X, relations).whole
    relations.read_comparisons(3)
    X = torch.cat([X, torch.arange(6.0).expand(2, 6)[..., None]], dim=2)
    expected = plain[:, :, :-1] + relations.weigh_comparisons(compared).mT
    kept = [4, 0, 3]
    found = all_pairs(X[:, kept], relations, compared).whole
    assert_close(found[:, :, :-1], expected[:, kept][..., kept], atol=1e-3, rtol=0)
    screened = relations.screen(compared[:, kept][:, :, kept])[..., 0]
    assert_close(relations.add_screen(0, found[:, :, -1]), screened)


def test_relations_bias_the_attention_and_are_pooled_by_it():
    pairs, attention = all_pairs(torch.randn(1, 7, 2)), MultiHeadAttention(8, 2)
    steering, (H, K, V) = randomised(Steering(8, 2, 10)), torch.randn(3, 1, 7, 8)
    values, related = steering(attention, H, K, V, (torch.arange(7) < 5)[None], pairs)
    for i in range(7):
        R, tastes = pairs.whole[0, i, :, :5], steering.steer(H[0, i]).chunk(2)
        heads = [T.chunk(2, -1) for T in (attention.query(H[0, i]), K[0, :5], V[0, :5])]
        pooled = []
        for taste, q, k, v in zip(tastes, *heads, strict=True):
            weights = (k @ q / 2 + taste @ R).softmax(dim=0)
            pooled.append((weights @ v, R @ weights))
        expected_values, relations = map(torch.cat, zip(*pooled, strict=True))
        assert_close(values[0, i], expected_values)
        assert_close(related[0, i], steering.read(relations))


def test_a_pairs_logit_is_one_hidden_layer():
    pairs = all_pairs(torch.randn(1, 5, 2))
    head = RelationLogits(8, 10)
    H = torch.randn(1, 5, 8)
    one, other = head.norm(H[0, [1, 3]])
    hidden = head.left(one) + head.right(other) + head.pair(pairs.whole[0, 1, :, 3])
    assert_close(head(H, H, pairs)[0, 1, 3], head.out(F.silu(hidden))[0])


def test_recomputing_relations_in_chunks_changes_no_gradient(monkeypatch):
    est = ABCClusterer(hidden_size=8, n_layers=2, n_refinements=0)
    network = randomised(est.build_module((20,))).train()
    X, mask = torch.randn(2, 20, 20), torch.arange(20) < torch.tensor([[20], [15]])
    labels = torch.randint(3, (2, 20)).where(mask, -1)

    def gradients():
        return torch.autograd.grad(network.loss(X, mask, labels), network.parameters())

    whole = gradients()
    monkeypatch.setattr(_batches, "_CPU_VALUES", 1)
    assert_close(gradients(), whole, atol=1e-5, rtol=1e-3)
