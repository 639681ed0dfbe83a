"""Put a trained edge network behind the interface that the assigners read."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse

from sksupclust._graph.graphs import GraphBuilder
from sksupclust._input.read_set import PreparedSet
from sksupclust._nn.base import PairNetwork
from sksupclust._nn.encoded import EncodedNetwork
from sksupclust._scorers.graph_batches import pad_graphs
from sksupclust._scorers.network_scores import encode, to_probabilities
from sksupclust.assign._edge_scores import EdgeScores, average_directions


@torch.no_grad()
def score_edges(
    network: PairNetwork,
    builder: GraphBuilder,
    sets: Sequence[PreparedSet],
    device: torch.device,
) -> EdgeScores:
    """Build each set's graph, and score its edges."""
    edges: torch.nn.Module = network.to(device).eval()
    encoded: Sequence[np.ndarray | None] = [None] * len(sets)
    if isinstance(network, EncodedNetwork):
        encoded = encode(network, [prepared.table for prepared in sets], device)
        edges = network.get_submodule("network.edges")
    inputs = pad_graphs(list(map(builder.build, sets, encoded)))
    logits = edges(
        *(inputs[name].to(device) for name in ("X", "neighbours", "relations"))
    )
    graphs = []
    padded = zip(to_probabilities(logits), inputs["neighbours"].numpy(), strict=True)
    for prepared, (probabilities, neighbours) in zip(sets, padded, strict=True):
        n, real = len(prepared.order), neighbours >= 0
        starts = np.r_[0, real[:n].sum(axis=1).cumsum()]
        directed = sparse.csr_array(
            (probabilities[real], neighbours[real], starts), (n, n)
        )
        graphs.append(average_directions(directed.sorted_indices()))
    return EdgeScores(graphs)
