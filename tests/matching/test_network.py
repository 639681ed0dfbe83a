"""The compiled network, against torch."""

import numpy as np
import torch

from sksupclust._kernels import network as kernels
from sksupclust._matching.network import predict
from sksupclust._matching.rivals import describe_rivals

RNG = np.random.default_rng(0)
INPUTS = RNG.integers(-100, 100, (150, 7)).astype(np.int8)
NETWORKS = RNG.normal(0, 0.3, (2, 10, 32)).astype(np.float32)


def forward(weights, inputs):
    hidden = (torch.tensor(inputs / 64).float() @ weights[:-3] + weights[-3]).relu()
    return hidden @ weights[-2] + weights[-1, 0]


def test_predict_is_the_mean_of_the_networks():
    expected = np.mean(
        [forward(torch.tensor(w), INPUTS).numpy() for w in NETWORKS], axis=0
    )
    np.testing.assert_allclose(predict(NETWORKS, INPUTS), expected, atol=1e-5)


def test_training_takes_the_steps_of_adamw_without_its_bias_correction():
    targets, weights = RNG.random(150).astype(np.float32), NETWORKS[0].copy()
    batches, rates = RNG.integers(150, size=(3, 64)), np.full(3, 0.01, np.float32)
    expected, mean, square = torch.tensor(weights, requires_grad=True), 0, 0
    for rows in batches:
        loss = torch.nn.BCEWithLogitsLoss()(
            forward(expected, INPUTS[rows]), torch.tensor(targets[rows])
        )
        (slope,) = torch.autograd.grad(loss, expected)
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        expected = expected - 0.01 * (mean / (square.sqrt() + 1e-8) + 0.5 * expected)
    centre = np.zeros(7, np.float32)
    kernels.train(INPUTS, centre, targets, batches, rates, np.float32(0.5), weights)
    np.testing.assert_allclose(weights, expected.detach(), atol=1e-4)


def test_a_rival_is_the_best_other_pair_of_a_row():
    left, right, odds = np.array([0, 0, 1]), np.array([1, 2, 3]), np.array([3.0, 1, -2])
    rivals = torch.tensor(describe_rivals(left, right, odds)[:, 1:3]).logit()
    np.testing.assert_allclose(rivals, [[-2, 1], [-10, 3], [-10, 3]])
