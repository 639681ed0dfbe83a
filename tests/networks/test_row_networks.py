import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from sksupclust import _batches
from sksupclust._neural.networks.dac import _keep_some_clusters
from sksupclust._neural.networks.equivariant import EquivariantLayer
from sksupclust._neural.networks.losses import easiest_cluster_loss, row_loss
from sksupclust._neural.networks.probes import RelativeRows, mean_response, respond
from sksupclust._neural.networks.sampling import draw, spread
from tests.helpers import network_variants, randomised

VARIANTS = {
    name: est
    for name, est in network_variants().items()
    if not hasattr(est, "pair_features")
}
bce = F.binary_cross_entropy_with_logits


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def test_row_loss_is_equation_3_3_over_the_other_labelled_elements():
    logits, labels = torch.randn(1, 2, 5), torch.tensor([[0, 1, 0, -1, 1]])
    expected = bce(logits[0, 0, [0, 1, 4]], torch.tensor([1.0, 0, 0]))
    assert_close(row_loss(logits, labels, torch.tensor([[2, 3]])), expected)


@pytest.mark.parametrize("shift", [-5, 0, 5])
def test_easiest_cluster_loss_is_equation_3_4(shift):
    logits, labels = torch.randn(6, 9) + shift, torch.randint(-1, 4, (6, 9))
    labels[5] = -1
    minima = [
        min(bce(row[y >= 0], (y[y >= 0] == j).float()) for j in y[y >= 0])
        for row, y in zip(logits[:5], labels[:5], strict=True)
    ]
    assert_close(easiest_cluster_loss(logits, labels), torch.stack(minima).mean())


def test_sampling_is_even_over_the_allowed_positions():
    allowed = torch.tensor([[False, True, True, False, True, True, False]])
    assert [spread(allowed, 2, turn)[0].tolist() for turn in (0, 1)] == [
        [[2, 5]],
        [[1, 4]],
    ]
    positions, real = spread(allowed, 6)
    assert positions[real].tolist() == [1, 2, 4, 5]
    for random in (True, False):
        shares = draw(allowed, 4000, random=random)[0].bincount(minlength=7) / 4000
        assert_close(shares, allowed[0] / 4, atol=0.03, rtol=0)


def test_dac_trains_on_sets_with_whole_clusters_removed():
    labels = torch.arange(4).repeat_interleave(50).expand(500, -1)
    shares = _keep_some_clusters(labels).view(500, 4, 50).float().mean(dim=2)
    assert ((shares == 1) | (shares < 0.2)).all()
    assert set((shares == 1).sum(dim=1).tolist()) == {1, 2, 3, 4}


def test_responses_and_their_gradient():
    probes = torch.randn(2, 3, 4, dtype=torch.float64, requires_grad=True)
    rows = torch.randn(2, 4, 5, dtype=torch.float64, requires_grad=True)
    real = (torch.arange(5) < 4).double().expand(2, 1, 5)
    assert_close(respond(probes, rows, real), real / (1 + (probes @ rows) ** 2))
    assert torch.autograd.gradcheck(respond, (probes, rows, real))
    with torch.no_grad():
        found = mean_response(probes, rows, torch.ones_like(real))
    assert_close(found, (1 / (1 + (probes @ rows) ** 2)).mean(dim=2))


@pytest.mark.parametrize("n", [1, 2, 7, 8])
def test_mil_scores_each_pair_in_one_order_or_both(n):
    network = randomised(VARIANTS["MILClusterer"].build_module((2,)))
    X, mask = torch.randn(1, n, 2), torch.ones(1, n, dtype=bool)
    everything = torch.arange(n)[None]
    seen = network._see(X, X, mask, None, everything)
    ordered = network._score(seen.rows, seen, everything.expand(1, n, n))[0]
    options = torch.stack([ordered, ordered.T, (ordered + ordered.T) / 2])
    assert torch.isclose(network(X, mask), options, atol=1e-5).any(dim=0).all()


def test_relative_rows_are_a_function_of_differences():
    layer, H = RelativeRows(6, 4, 3), torch.randn(1, 5, 6)
    first, second = layer.factors(H[0] - H[0, 2]).chunk(2, dim=1)
    assert_close(layer(H, torch.tensor([[0, 2]]))[1], layer.out(first * second).T)


@pytest.mark.parametrize("pooling", ["mean", "max"])
def test_only_a_mean_notices_a_repeated_element(pooling):
    layer, H = randomised(EquivariantLayer(8, pooling)), torch.randn(1, 5, 8)
    plain, repeated = (
        layer(H[:, rows], torch.ones(1, len(rows), dtype=bool))[:, :5]
        for rows in ([0, 1, 2, 3, 4], [0, 1, 2, 3, 4, 4, 4])
    )
    assert torch.allclose(plain, repeated, atol=1e-6) == (pooling == "max")


@pytest.mark.parametrize("name", VARIANTS)
def test_chunks_change_no_logit(monkeypatch, name):
    network = randomised(VARIANTS[name].build_module((2,)))
    X, mask = torch.randn(2, 9, 2), torch.arange(9) < torch.tensor([[9], [6]])
    with torch.no_grad():
        whole = network(X, mask)
        monkeypatch.setattr(_batches, "_CPU_VALUES", 500)
        assert_close(network(X, mask), whole, atol=1e-4, rtol=1e-4)


# These pick inducing points, or one order of a pair, by position. They leave the order
# of the rows to the estimator.
BY_POSITION = {
    "DACClusterer",
    "DACClusterer-min_loss",
    "MILClusterer",
    "MILClusterer-pma",
}


@pytest.mark.parametrize("name", [name for name in VARIANTS if name not in BY_POSITION])
def test_networks_are_equivariant_and_use_the_context(name):
    network = randomised(VARIANTS[name].build_module((2,)))
    X, mask = torch.randn(1, 9, 2), torch.ones(1, 9, dtype=bool)
    order = np.random.default_rng(0).permutation(9)
    logits = network(X, mask)
    assert_close(
        network(X[:, order], mask), logits[:, order][:, :, order], atol=1e-4, rtol=1e-4
    )
    assert not torch.allclose(
        network(X[:, :5], mask[:, :5]), logits[:, :5, :5], atol=1e-4
    )


@pytest.mark.parametrize("row_size", [4, 5], ids=["compiled", "torch"])
def test_mean_responses_and_their_gradients_are_those_of_the_formula(row_size):
    generator = torch.Generator().manual_seed(0)
    probes, rows, weights = (
        torch.randn(shape, generator=generator, requires_grad=True)
        for shape in ((2, 3, row_size), (2, row_size, 37), (2, 3))
    )
    real = (torch.arange(37) < torch.tensor([[[37]], [[20]]])).float()
    naive = (real / (1 + (probes @ rows) ** 2)).sum(dim=2) / real.sum(dim=2)
    found = mean_response(probes, rows, real)
    assert_close(found, naive)
    assert_close(
        *(torch.autograd.grad(T, (probes, rows), weights) for T in (found, naive))
    )
