import torch
from sklearn import config_context

from sksupclust._neural.networks import graph
from sksupclust._neural.networks.edges import EdgeFeatures, Wiring


def random_graph(n=12, degree=5):
    torch.manual_seed(0)
    neighbours = (torch.rand(2, n, n) + 2 * torch.eye(n)).argsort(dim=2)[:, :, :degree]
    neighbours[torch.rand(2, n, degree) < 0.2] = -1
    return torch.randn(2, n, 2), neighbours, torch.rand(2, n, degree, 1)


def random_network():
    network = graph.GraphNetwork(EdgeFeatures(2, 1, 1), width=8, n_rounds=2)
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    return network.eval()


def test_look_ups_agree_with_a_dictionary_of_edges():
    wiring = Wiring(random_graph()[1])
    targets = wiring.targets.tolist()
    index = {
        (i, j): 5 * i + s
        for i, row in enumerate(targets)
        for s, j in enumerate(row)
        if i != j
    }
    back, across = wiring.back(slice(None)), wiring.across(slice(None))

    def find(i, j, k):
        return index.get((j, k), wiring.missing) if (i, j) in index else wiring.missing

    assert back.tolist() == [
        [find(i, j, i) for j in row] for i, row in enumerate(targets)
    ]
    assert across.tolist() == [
        [[find(i, j, k) if k != i else wiring.missing for k in row] for j in row]
        for i, row in enumerate(targets)
    ]


def test_renumbering_the_nodes_changes_no_logit():
    (X, neighbours, edge_values), network = random_graph(), random_network()
    order = torch.randperm(12)
    renamed = order.argsort()[neighbours].where(neighbours >= 0, -1)
    moved = network(X[:, order], renamed[:, order], edge_values[:, order])
    real = neighbours[:, order] >= 0
    torch.testing.assert_close(
        moved[real], network(X, neighbours, edge_values)[:, order][real]
    )


def test_chunks_and_half_precision_states_change_little(monkeypatch):
    inputs, network = random_graph(), random_network()
    whole = network(*inputs)
    with torch.no_grad(), config_context(working_memory=0.02):
        torch.testing.assert_close(network(*inputs), whole)
        monkeypatch.setattr(graph, "_MOST_EDGES_IN_FLOAT32", 0)
        torch.testing.assert_close(network(*inputs), whole, atol=0.02, rtol=0)
