import numpy as np
import pytest
import torch
from torch.testing import assert_close

from sksupclust._neural.networks import refine
from sksupclust._neural.networks.refine import Lift, Refinement, RefinementSettings
from sksupclust.datasets import make_circles_sets
from tests.helpers import together


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def everything(X):
    return torch.ones(X.shape[:2], dtype=torch.bool)


def trusting(n_features, form=None):
    """Make a refinement whose answer is that of its fits alone."""
    layer = Refinement(n_features, 4)
    layer.mix.data = torch.tensor([-1.0, 1.0, 0.0]) / refine._RATE_MULTIPLIER
    if form is not None:
        layer.lift.form.data = form
    return layer


def circles():
    (X,), (y,) = make_circles_sets(1, n_clusters=4, random_state=0)
    return torch.tensor(X, dtype=torch.float)[None], torch.tensor(y)[None]


def test_an_untrained_refinement_changes_nothing():
    X, logits = torch.randn(2, 9, 7), torch.randn(2, 9, 9)
    assert_close(Refinement(7, 2)(X, everything(X), logits), logits)


def test_the_misfit_is_the_distance_from_a_fit_to_the_other_elements():
    X = torch.randn(1, 30, 2)
    products = Lift(2)(X, everything(X)).detach()
    log_weights = torch.randn(1, 1, 30).double() / 2
    at = RefinementSettings(outlier_power=0, log_softness=0)
    _, misfit = refine._fit_robustly(products, log_weights, at)
    Z, weights = products[0, :, :4].numpy(), log_weights.softmax(2)[0, 0].numpy()
    expected = []
    for i, z in enumerate(Z):
        others = np.delete(Z * np.sqrt(weights)[:, None], i, axis=0)
        expected.append(np.log(1 + z @ np.linalg.solve(others.T @ others, z)))
    np.testing.assert_allclose(misfit[0, 0], expected, atol=2e-3)


def test_rough_logits_of_crossing_circles_are_mended():
    X, y = circles()
    same = torch.tensor(together(y[0]))
    guess = y[0].clone()
    guess[:10] = (guess[:10] + 1) % 4
    logits = torch.tensor(together(guess)).float()[None] * 6 - 3
    refined = trusting(2, torch.eye(2))(X, everything(X), logits)
    before, after = (((L[0] > 0) != same).sum() for L in (logits, refined))
    assert after < before / 4


def test_the_flatness_loss_prefers_the_form_in_which_clusters_are_flat():
    X, y = circles()
    right, wrong = (
        trusting(2, torch.diag(torch.tensor(axes))).flatness_loss(X, everything(X), y)
        for axes in ([1.0, 1.0], [1.0, 0.5])
    )
    assert right < wrong - 3


def test_padding_and_degenerate_sets_change_nothing_and_stay_finite():
    layer = trusting(2)
    X, logits = torch.randn(3, 70, 2), torch.randn(3, 70, 70)
    X[2] = 1
    mask = torch.arange(70) < torch.tensor([60, 1, 70])[:, None]
    padded = layer(X * mask[..., None], mask, logits)
    alone = layer(X[:1, :60], mask[:1, :60], logits[:1, :60, :60])
    assert_close(padded[:1, :60, :60], alone, atol=1e-3, rtol=0)
    assert padded.isfinite().all()
