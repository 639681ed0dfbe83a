"""A scorer that trains a network on the edges of a neighbour graph."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from scipy import sparse

from sksupclust._arrays import Mask
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.split import Sampling
from sksupclust._matching.fit_describer import Relator, fit_relator
from sksupclust._matching.known_rows import cut_to_context, restore_edges
from sksupclust._matching.neighbours import connect
from sksupclust._neural.graph.batches import EncoderGraphs, TrainingGraphs, pad_graphs
from sksupclust._neural.graph.edges import GraphBuilder
from sksupclust._neural.networks.base import PairNetwork
from sksupclust._neural.networks.edges import EdgeFeatures
from sksupclust._neural.networks.encoded import EncodedNetwork
from sksupclust._neural.networks.graph import EmbeddingGraph, GraphNetwork
from sksupclust._neural.scorer import NetworkScorer
from sksupclust._neural.scores import encode, to_probabilities
from sksupclust._neural.training.budget import Budget, FitBudget
from sksupclust.assign._choices import Choice, list_edge_choices
from sksupclust.assign._edge_scores import EdgeScores, average_directions

_MOST_SCREENED_ROWS = 3000
_LARGEST_WHOLE, _LARGEST_DRAWN = 5000, 500
_TABLE_STEPS = 10, 300, 1000  # the default epochs on tables, and bounds on the steps
_TABLE_RATE_FACTOR = 0.6  # the network has only the screen to correct


@dataclass(kw_only=True, eq=False)
class GraphScorer(NetworkScorer):
    """Fits a metric, joins each element to its neighbours, and scores those edges."""

    loss_noise: ClassVar[float] = 0.7

    n_neighbors: int
    metric: str
    pair_features: Callable[..., Any] | None
    candidates: Callable[..., Any] | None

    relator: Relator = field(init=False, repr=False)

    @torch.no_grad()
    def score(self, sets: Sequence[ReadSet], device: torch.device) -> EdgeScores:
        edges: torch.nn.Module = self.network.to(device).eval()
        cut = [cut_to_context(read, self.relator, self.candidates) for read in sets]
        scaled = [self.relator.scale(part) for part, _ in cut]
        encoded: Sequence[Any] = [None] * len(sets)
        if isinstance(self.network, EncodedNetwork):
            encoded = encode(self.network, [one.table for one in scaled], device)
            edges = self.network.get_submodule("network.edges")
        built = list(map(self._builder().build, scaled, encoded))
        inputs, rates = pad_graphs(built), [graph.lookalike_rate for graph in built]
        del inputs["mask"], built  # a large set's graph is not held twice
        logits = edges(**{name: tensor.to(device) for name, tensor in inputs.items()})
        logits = logits.float().cpu()
        if (lookalikes := self.relator.relations.lookalikes) is not None:
            # After the network, which met no lookalikes and would undo the correction.
            for at in np.flatnonzero(rates):
                odds, compared = logits[at].numpy(), inputs["compared"][at].numpy()
                odds[:] = lookalikes.correct(odds, compared, rates[at])
        graphs = []
        padded = zip(
            to_probabilities(logits), inputs["neighbours"].numpy(), strict=True
        )
        for read, (_, elements), (probabilities, neighbours) in zip(
            sets, cut, padded, strict=True
        ):
            n, real = len(elements), neighbours >= 0
            starts = np.r_[0, real[:n].sum(axis=1).cumsum()]
            directed = sparse.csr_array(
                (probabilities[real], neighbours[real], starts), (n, n)
            )
            symmetric = average_directions(directed.sorted_indices())
            graphs.append(restore_edges(symmetric, elements, read))
        return EdgeScores(graphs)

    def make_network(self, *, width: int, n_rounds: int) -> PairNetwork:
        """Return a new edge network for the fitted relations."""
        relations = self.relator.relations
        metric, user, compared = (
            relations.metric,
            relations.feature_scaling,
            relations.comparison_scaling,
        )
        # Each of the user's features has a value and a flag, in both directions.
        n_relations = 1 + (0 if user is None else 4 * len(user.centre))
        features = EdgeFeatures(
            len(metric.shown),
            n_relations + (compared is not None),
            len(metric.unweighted),
            0 if compared is None else len(compared.kept),
        )
        network = GraphNetwork(
            features,
            width=width,
            n_rounds=n_rounds,
            corrects_screen=compared is not None and relations.screen is not None,
        )
        if self.encoder is None:
            return network
        return EmbeddingGraph(network, partial(connect, n_near=self.n_neighbors))

    def find_blanks(self, read: ReadSet) -> Mask:
        return self.relator.find_blanks(read)

    @property
    def depends_on_units(self) -> bool:
        return not self.relator.by_cosine

    @property
    def is_sparse(self) -> bool:
        return True

    def sampling(self, *, compares: bool) -> Sampling:
        by_cluster = compares and self.encoder is None
        return Sampling(_LARGEST_WHOLE, _LARGEST_DRAWN, by_cluster)

    def choices(self) -> Sequence[Choice]:
        return list_edge_choices(tables=self.relator.compares)

    def check_sizes(self, sets: Sequence[ReadSet]) -> None:
        if self.pair_features is None or self.candidates is not None:
            return
        for read in sets:
            blocks = read.source.records is not None and self.encoder is None
            if len(read) > _MOST_SCREENED_ROWS and not blocks:
                raise ValueError(
                    f"Set {read.number} has {len(read)} rows, but pair_features runs "
                    f"on all pairs only up to {_MOST_SCREENED_ROWS}. Name a text "
                    "column in column_types, or fit with candidates=, a function that "
                    "lists the pairs worth comparing, or split the set."
                )

    def get_state(self) -> dict[str, Any]:
        return {**super().get_state(), "relator": self.relator.get_state()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        encodes = self.encoder is not None
        self.relator = Relator.from_state(
            state["relator"], self.pair_features, encodes=encodes
        )
        super().set_state(state)

    def _fit_input(
        self, train: Sequence[Example], valid: Sequence[Example], budget: FitBudget
    ) -> None:
        self.relator = fit_relator(
            train,
            metric=self.metric,
            standardize=self.standardize,
            encodes=self.encoder is not None,
            pair_features=self.pair_features,
            candidates=self.candidates,
            seed=budget.seed,
        )
        self.shape = self.relator.table(train[0].read).shape[1:]

    def _rate_factor(self) -> float:
        return _TABLE_RATE_FACTOR if self.relator.compares else 1

    def _default_steps(self) -> tuple[int, int, int]:
        return _TABLE_STEPS if self.relator.compares else super()._default_steps()

    def _batches(
        self, examples: Sequence[Example], budget: Budget | None
    ) -> TrainingGraphs:
        kind = TrainingGraphs if self.encoder is None else EncoderGraphs
        return kind(examples, self.relator.scale, self._builder(), budget)

    def _start_network(self, train: TrainingGraphs) -> PairNetwork:
        network = self._build()
        if isinstance(network, GraphNetwork):
            # Where a column does not say what is near, its value may say what a row is.
            absolute = torch.tensor(self.relator.relations.metric.unweighted)
            network.features.calibrate(train.sample(), absolute)
        if self.encoder is None or not train.builder.by_distance_alone:
            train.warn_if_disconnected()
        return network

    def _builder(self) -> GraphBuilder:
        return GraphBuilder(self.relator.relations, self.n_neighbors, self.candidates)
