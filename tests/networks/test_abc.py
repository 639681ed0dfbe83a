import pytest
import torch
from torch.testing import assert_close

from sksupclust import _batches
from sksupclust._neural.networks import compat
from sksupclust._neural.networks.attention import MAB
from sksupclust._neural.networks.layers import DistanceLogits


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("recompute", [False, True])
def test_additive_attention_in_chunks_follows_the_equation(monkeypatch, recompute):
    monkeypatch.setattr(_batches, "_CPU_VALUES", 120)
    if recompute:
        monkeypatch.setattr(compat, "_MOST_KEPT_FOR_BACKWARD", 0)
    additive = compat.Additive(4)
    Q, K, V = (torch.randn(2, 7, 4, requires_grad=True) for _ in range(3))
    mask = (torch.arange(7) < 5).expand(2, 1, 7)
    scores = torch.tanh(Q[:, :, None] + K[:, None]) @ additive.weight
    expected = scores[..., :5].softmax(-1) @ V[:, :5]
    found = additive.attend(Q, K, V, mask)
    assert_close(additive(Q, K), scores)
    assert_close(found, expected)
    inputs = Q, K, V, additive.weight
    assert_close(
        *(torch.autograd.grad(T.square().sum(), inputs) for T in (found, expected))
    )


def test_multiplicative_attention_follows_the_equation():
    Q, K, V = torch.randn(3, 2, 1, 7, 4)
    scores = torch.einsum("bhid,bhjd->bhij", Q, K) / 2
    assert_close(compat.Multiplicative(4)(Q, K), scores)
    assert_close(compat.Multiplicative(4).attend(Q, K, V, None), scores.softmax(-1) @ V)


def test_distance_logits_fall_with_squared_distance():
    layer = DistanceLogits(16)
    layer.log_scale.data.fill_(0.5)
    H = torch.randn(2, 6, 16)
    Z = layer.project(layer.norm(H))
    expected = (2 - torch.cdist(Z[:, :3], Z) ** 2 / 4) * torch.tensor(0.5).exp()
    assert_close(layer(H[:, :3], H), expected)


@pytest.mark.parametrize("width", [8, 6])
def test_a_block_reads_the_mean_and_spread_of_differences(width):
    block = MAB(width, n_heads=2)
    block.out.weight.data, block.out.bias.data = torch.eye(width), torch.zeros(width)
    block.feed_forward = torch.nn.Identity()
    X, Y = torch.randn(1, 5, width), torch.randn(1, 7, width)
    own, others = block.norm(X[0]), block.norm(Y[0])
    layers = block.attention
    expected = []
    for head in torch.arange(width).chunk(2):
        scores = layers.query(own)[:, head] @ layers.key(others)[:, head].T
        read = (layers.value(others) - layers.value(own)[:, None])[..., head]
        n_squared = len(head) // 2
        read[..., -n_squared:] += read[..., :n_squared] ** 2
        weights = (scores / len(head) ** 0.5).softmax(dim=1)
        expected.append((weights[..., None] * read).sum(dim=1))
    assert_close(block(X, Y)[0], X[0] + torch.cat(expected, dim=1))
