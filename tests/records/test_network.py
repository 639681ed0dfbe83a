"""The compiled network, against torch."""

import numpy as np
import torch
from scipy.special import expit

from sksupclust._kernels import network as kernels
from sksupclust._records.linear_pass import fit_linear_pass
from sksupclust._records.networks import Networks

RNG = np.random.default_rng(0)
INPUTS = RNG.integers(-100, 100, (150, 7)).astype(np.int8)
NETWORKS = RNG.normal(0, 0.3, (2, 10, 32)).astype(np.float32)


def forward(weights, inputs):
    hidden = (torch.tensor(inputs / 64).float() @ weights[:-3] + weights[-3]).relu()
    return hidden @ weights[-2] + weights[-1, 0]


def test_predict_is_the_sum_of_the_networks():
    expected = np.sum(
        [forward(torch.tensor(w), INPUTS).numpy() for w in NETWORKS], axis=0
    )
    np.testing.assert_allclose(Networks(NETWORKS).predict(INPUTS), expected, atol=1e-5)


def test_training_takes_the_steps_of_adamw_without_its_bias_correction():
    targets, weights = RNG.random(150).astype(np.float32), NETWORKS[0].copy()
    offsets = RNG.normal(size=150).astype(np.float32)
    batches, rates = RNG.integers(150, size=(3, 64)), np.full(3, 0.01, np.float32)
    expected, mean, square = torch.tensor(weights, requires_grad=True), 0, 0
    for rows in batches:
        loss = torch.nn.BCEWithLogitsLoss()(
            forward(expected, INPUTS[rows]) + torch.tensor(offsets[rows]),
            torch.tensor(targets[rows]),
        )
        (slope,) = torch.autograd.grad(loss, expected)
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        expected = expected - 0.01 * (mean / (square.sqrt() + 1e-8) + 0.5 * expected)
    centre = np.zeros(7, np.float32)
    kernels.train(
        INPUTS, centre, offsets, targets, batches, rates, np.float32(0.5), weights
    )
    np.testing.assert_allclose(weights, expected.detach(), atol=1e-4)


def test_a_network_of_any_width_is_cut_into_those_of_the_kernels():
    weights, (biases, outputs) = RNG.normal(size=(7, 70)), RNG.normal(size=(2, 70))
    expected = (INPUTS / 64 @ weights + biases).clip(min=0) @ outputs + 3
    networks = Networks.of_layer(weights, biases, outputs, 3) * 0.5
    np.testing.assert_allclose(networks.predict(INPUTS), expected / 2, atol=1e-4)


def test_a_linear_pass_with_many_labels_finds_what_the_odds_lack():
    rng = np.random.default_rng(0)
    inputs = rng.integers(-64, 64, (4000, 3)).astype(np.int8)
    odds, lacking = rng.normal(size=len(inputs)), inputs @ [1, -1, 0] / 64 + 0.5
    same = rng.random(len(inputs)) < 0.02 + 0.96 * expit(odds + lacking)
    found = fit_linear_pass(inputs, odds, same, 1).predict(inputs)
    assert abs(found - lacking).max() < 0.3
    few = fit_linear_pass(inputs, odds, same, 1e-6).predict(inputs)
    assert abs(few).max() < 0.05
