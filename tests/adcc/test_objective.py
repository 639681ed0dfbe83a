import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from sksupclust._neural.adcc.autoencoder import (
    Autoencoder,
    JointNetwork,
    LayerAttention,
    fix_spread,
)
from sksupclust._neural.adcc.batches import RowPairs
from sksupclust._neural.adcc.graph import connect_mutually
from sksupclust._neural.adcc.objective import Objective

POINTS = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
EDGES = connect_mutually(POINTS, 3, np.ones(len(POINTS), int))


def rho(differences, mu):
    squares = (differences**2).sum(axis=1)
    return mu * squares / (mu + squares)


def clustering_terms(Z, Y, objective):
    pairs = EDGES.weights @ rho(Z[EDGES.left] - Z[EDGES.right], objective.mu[1])
    return rho(Z - Y, objective.mu[0]).sum() + objective.balance * pairs


def test_edges_are_mutual_neighbours_and_a_spanning_forest():
    D = cdist(POINTS, POINTS)
    near = (D.argsort(axis=1).argsort(axis=1) <= 3) & (D > 0)
    forest = minimum_spanning_tree(D * near).toarray() > 0
    expected = (near & near.T) | forest | forest.T
    assert sorted(np.c_[EDGES[:2]].tolist()) == np.argwhere(np.triu(expected)).tolist()
    degrees = expected.sum(axis=1)
    np.testing.assert_allclose(
        EDGES.weights,
        degrees.mean() / np.sqrt(degrees[EDGES.left] * degrees[EDGES.right]),
    )


@pytest.mark.parametrize("dimension", [1, 2, 4])
def test_the_dimension_is_that_of_the_manifold(dimension):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(2000, dimension)) @ np.eye(dimension, 7)
    assert connect_mutually(
        points, 20, np.ones(len(points), int)
    ).dimension == pytest.approx(dimension, rel=0.2)


def test_lambda_and_mu_follow_the_paper():
    objective, unit = Objective(POINTS.astype(float), EDGES), np.eye(40)
    A = sum(
        w * np.outer(*[unit[i] - unit[j]] * 2)
        for i, j, w in zip(*EDGES[:3], strict=True)
    )
    assert objective.balance == pytest.approx(
        np.linalg.norm(POINTS, 2) / np.linalg.norm(A, 2), rel=1e-3
    )
    lengths = np.linalg.norm(POINTS[EDGES.left] - POINTS[EDGES.right], axis=1)
    assert objective.mu == pytest.approx((2112, 3 * lengths.max() ** 2))
    objective.stage = 99
    assert objective.mu == pytest.approx((POINTS.var(axis=0).sum(), lengths.min() / 2))


def test_the_solver_lowers_the_objective_until_it_settles():
    Y = Z = POINTS.astype(float)
    objective = Objective(Y, EDGES)
    assert not objective.has_settled(Z)
    assert not objective.has_settled(Z)  # mu is still high
    objective.stage, values = objective.n_stages, []
    while not objective.has_settled(Z) or len(values) < 3:
        values.append(clustering_terms(Z, Y, objective))
        Z = objective.improve(Z, Y)
    assert (np.diff(values) < 1e-6).all()
    assert values[-1] < 0.9 * values[0]


@torch.no_grad()
def test_a_batch_of_all_edges_gives_objective_5():
    torch.manual_seed(0)
    autoencoder = Autoencoder(3, [5], 2, attention=True, dropout=0.2)
    Z = torch.randn(40, 2)
    objective = Objective(Z.double().numpy(), EDGES)
    network = JointNetwork(autoencoder, Z, objective.balance)
    network.mu.copy_(torch.tensor(objective.mu))
    codes, rebuilt = autoencoder(torch.tensor(POINTS))
    rows = np.r_[EDGES.left, EDGES.right]  # the batch, over which the spread is fixed
    codes[rows] = fix_spread(codes[rows])
    expected = ((POINTS - rebuilt.numpy()) ** 2).sum() / 3
    expected += clustering_terms(Z.numpy(), codes.numpy(), objective) / 2
    data = RowPairs(POINTS, EDGES)
    assert network.loss(**data.load(np.arange(len(data)))).item() == pytest.approx(
        expected / 40, rel=1e-4
    )


def test_attention_follows_equations_2_to_4():
    torch.manual_seed(0)
    layer = LayerAttention([4, 5], 3)
    code = torch.randn(3)
    hidden = [torch.randn(4), torch.randn(5)]
    states = [project(h) for project, h in zip(layer.project, hidden, strict=True)]
    scores = [(code @ layer.score.weight @ state).exp() for state in states]
    context = sum(
        s / sum(scores) * state for s, state in zip(scores, states, strict=True)
    )
    expected = (layer.combine.weight @ torch.cat([context, code])).tanh()
    torch.testing.assert_close(
        layer(code[None], [h[None] for h in hidden])[0], expected
    )
