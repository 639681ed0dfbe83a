"""The thesis's networks, against its equations written out for one set."""

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from sksupclust import ABCClusterer, DACClusterer, MILClusterer, PEMClusterer

N = 6
X = torch.randn(N, 2, generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def build(cls, hidden_size=8, n_layers=2, **params):
    est = cls(
        architecture="thesis", hidden_size=hidden_size, n_layers=n_layers, **params
    )
    return est.build_module((2,)).eval()


def padded():
    return torch.cat([X, torch.full((2, 2), 9.0)])[None], (torch.arange(N + 2) < N)[
        None
    ]


def assert_gives(network, ordered):
    found = network(*padded())[0, :N, :N]
    ordered = ordered.view(N, N)
    expected = (ordered + ordered.T) / 2
    assert expected.std() > 1e-4
    assert_close(found, expected, atol=expected.std().item() / 100, rtol=0)


def compat(layer, Q, K):
    if hasattr(layer, "weight"):
        return torch.tanh(Q[:, None] + K) @ layer.weight
    return Q @ K.T / Q.shape[1] ** 0.5


def mab(block, X, Y):
    layers = block.attention
    Q, K, V = layers.query(X), layers.key(Y), layers.value(Y)
    heads = zip(*(T.chunk(layers.n_heads, dim=1) for T in (Q, K, V)), strict=True)
    H = Q + torch.cat(
        [compat(layers.compat, q, k).softmax(1) @ v for q, k, v in heads], 1
    )
    return H + block.out(H).relu()


def pma(layer, X):
    return mab(layer.block, layer.seeds, X)


def isabs(layers, X):
    for layer in layers:
        X = mab(layer.block, X, pma(layer.pool, X))
    return X


def dac_pass(network, X, summarize):
    H = isabs(network.encoder, X)
    return network.logit(
        isabs(network.decoder, mab(network.condition, H, summarize(H)))
    )


@pytest.mark.parametrize("name", ["multiplicative", "additive"])
def test_abc(name):
    network = build(ABCClusterer, compat=name)
    H, last = network.embed(X), network.logits
    for block in network.blocks:
        H = mab(block, H, H)
    assert_gives(network, compat(last.compat, last.query(H), last.key(H)))


def test_anchored_dac():
    network = build(DACClusterer, n_inducing_points=3)
    rows = [dac_pass(network, X, lambda H, a=a: H[[a]]) for a in range(N)]
    assert_gives(network, torch.stack(rows))


def test_minimum_loss_dac_and_the_matrix_of_its_passes():
    network = build(DACClusterer, n_inducing_points=3, strategy="min_loss")

    def one_pass(rows):
        return dac_pass(network, X[rows], lambda H: pma(network.choose, H))[:, 0]

    left, expected = torch.arange(N), torch.zeros(N, N)
    network.logit.bias.data -= one_pass(left).sort().values[2:4].mean()  # takes half
    _, offered = network.rows(network.encode(*padded()), None)
    assert_close(offered[0, 0, :N], one_pass(left))
    while len(left):
        logits = one_pass(left)
        expected[left[:, None], left] = logits[:, None].minimum(logits)
        left = left[(logits <= 0) & (logits < logits.max())]
    assert_gives(network, expected)


@pytest.mark.parametrize("pooling", ["mean", "pma"])
def test_mil(pooling):
    network = build(MILClusterer, hidden_size=32, pooling=pooling)

    def score(i, j):
        rows = torch.stack([torch.cat([x, X[i], X[j]]) for x in X])
        H = network.before(network.first(rows).relu())
        pooled = H.mean(dim=0) if pooling == "mean" else pma(network.attend, H)[0]
        return network.logit(network.after(pooled))

    assert_gives(network, torch.cat([score(i, j) for i in range(N) for j in range(N)]))


@pytest.mark.parametrize("pooling", ["mean", "max"])
def test_pem(pooling):
    network = build(PEMClusterer, pooling=pooling)

    def equivariant(layers, H):
        for layer in layers:
            pooled = H.mean(dim=0) if pooling == "mean" else H.amax(dim=0)
            H = F.elu(layer.own(H) - pooled @ layer.pooled.weight.T)
        return H

    H = equivariant(network.encoder, X)
    joined = [torch.cat([H, network.anchor(x).expand(N, -1)], dim=1) for x in X]
    rows = [network.logit(equivariant(network.decoder, one)) for one in joined]
    assert_gives(network, torch.stack(rows))


@pytest.mark.parametrize(
    ("cls", "width", "depth", "params", "thousands"),
    [
        (ABCClusterer, 256, 8, {"n_heads": 8}, 2303),
        (ABCClusterer, 256, 8, {"n_heads": 8, "compat": "additive"}, 2304),
        (DACClusterer, 256, 8, {"n_heads": 8, "n_inducing_points": 32}, 8621),
        (DACClusterer, 128, 4, {"n_heads": 4, "n_inducing_points": 32}, 1107),
        (MILClusterer, 256, 3, {}, 265),
        (MILClusterer, 256, 3, {"pooling": "pma", "n_heads": 4}, 529),
        (PEMClusterer, 256, 6, {}, 4137),  # its table has 4,134
    ],
)
def test_the_weights_are_those_of_tables_7_1_to_7_4(
    cls, width, depth, params, thousands
):
    with torch.device("meta"):
        network = build(cls, width, depth, **params)
    assert abs(sum(p.numel() for p in network.parameters()) - 1000 * thousands) < 1000
