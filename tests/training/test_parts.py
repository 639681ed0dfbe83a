import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sksupclust._batches import bucket
from sksupclust._neural.training import budget as budget_module
from sksupclust._neural.training.budget import Budget
from sksupclust._neural.training.optimizers import Muon, orthogonalize


@given(st.lists(st.integers(1, 3000)), st.integers(1, 9), st.booleans())
def test_buckets_hold_every_set_once_with_little_padding(sizes, max_sets, shuffle):
    sizes = np.array(sizes, dtype=int)
    rng = np.random.default_rng(0) if shuffle else None
    batches = bucket(sizes, max_sets=max_sets, rng=rng)
    assert sorted(i for batch in batches for i in batch) == list(range(len(sizes)))
    for batch in batches:
        assert len(batch) <= max_sets
        assert sizes[batch].max() <= 3 * sizes[batch].min() + 16


def test_one_large_set_is_batched_alone():
    batches = bucket(np.array([3000] + [20] * 100), max_sets=32)
    assert [0] in batches
    assert len(batches) == 5


def rates_until_spent(budget, n_batches, on_step=lambda: None):
    rates = []
    while not budget.is_spent():
        if len(rates) % n_batches == 0:
            budget.begin_epoch(n_batches)
        rates.append(budget.rate_factor())
        budget.count_step()
        on_step()
    return np.array(rates)


@pytest.mark.parametrize(
    ("max_epochs", "n_batches", "steps"),
    [(None, 1, 600), (None, 20, 2000), (None, 12_500, 4000), (3, 100, 300)],
)
def test_the_rate_warms_up_and_anneals_over_the_budget(max_epochs, n_batches, steps):
    rates = rates_until_spent(Budget(max_epochs=max_epochs), n_batches)
    assert len(rates) == steps
    assert 0 < rates[0] < 0.1
    assert rates.max() == 1
    assert 0 < rates[-1] < 0.01


@pytest.mark.parametrize(("max_epochs", "steps"), [(None, 1000), (200, 1000), (5, 50)])
def test_the_first_limit_reached_ends_the_anneal(monkeypatch, max_epochs, steps):
    ticks = []
    monkeypatch.setattr(budget_module, "monotonic", lambda: len(ticks))
    budget = Budget(max_epochs=max_epochs, deadline=1000)
    rates = rates_until_spent(budget, 10, lambda: ticks.append(1))
    assert len(rates) == steps
    assert rates[-1] < 0.02


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_orthogonalize_approaches_the_polar_factor(shape):
    matrices = torch.randn(3, *shape, generator=torch.Generator().manual_seed(0))
    U, _, Vt = torch.linalg.svd(matrices, full_matrices=False)
    in_basis = U.mT @ orthogonalize(matrices) @ Vt.mT
    values = in_basis.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(in_basis, values.diag_embed(), atol=1e-4, rtol=0)
    assert ((values - 1).abs() < 0.35).all()


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="needs torch's own Muon")
def test_muon_agrees_with_the_optimisers_of_torch():
    torch.manual_seed(0)
    start = [torch.randn(24, 8), torch.randn(24, 8), torch.randn(8, 16), torch.randn(5)]
    ours, theirs = ([p.clone().requires_grad_() for p in start] for _ in range(2))
    optimizers = [
        Muon([{"params": ours}], lr=0.1),
        torch.optim.Muon(theirs[:3], lr=0.1, weight_decay=0.01),
        torch.optim.AdamW(theirs[3:], lr=0.03, betas=(0.9, 0.99), weight_decay=0),
    ]
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for one, other, first in zip(ours, theirs, start, strict=True):
        assert (one - other).norm() < 0.05 * (other - first).norm()
