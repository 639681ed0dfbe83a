"""A scorer that trains a network on the edges of a neighbour graph."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from scipy import sparse

from sksupclust._budget import FitBudget, Interrupted
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.split import Sampling
from sksupclust._neural.graph.batches import EncoderGraphs, TrainingGraphs, pad_graphs
from sksupclust._neural.graph.edges import build_graph
from sksupclust._neural.graph.topics import TopicScorer, fit_topic_scorer
from sksupclust._neural.networks.base import PairNetwork
from sksupclust._neural.networks.edges import EdgeFeatures
from sksupclust._neural.networks.encoded import EncodedNetwork
from sksupclust._neural.networks.graph import EmbeddingGraph, GraphNetwork
from sksupclust._neural.scorer import NetworkScorer
from sksupclust._neural.scores import encode, to_probabilities
from sksupclust._neural.training.budget import Budget
from sksupclust._neural.training.devices import (
    ready_to_predict,
    resolve_device,
    torch_defaults,
)
from sksupclust._pairs.describer import MOST_PAIRED_ROWS, PairDescriber
from sksupclust._pairs.fit_describer import fit_describer
from sksupclust._pairs.neighbours import connect
from sksupclust._scorer import Needs, Traits
from sksupclust.assign._choices import list_edge_choices
from sksupclust.assign._edge_scores import EdgeScores, average_directions

_LARGEST_WHOLE, _LARGEST_DRAWN = 5000, 500
_TABLE_STEPS = 10, 300, 1000  # the default epochs on tables, and bounds on the steps
_TABLE_RATE_FACTOR = 0.6  # the network has only the record model to correct


@dataclass(kw_only=True, eq=False)
class GraphScorer(NetworkScorer):
    """Fits a metric, joins each element to its neighbours, and scores those edges."""

    loss_noise: ClassVar[float] = 0.7

    hidden_size: int
    n_layers: int
    n_neighbors: int
    metric: str
    pair_features: Callable[..., Any] | None
    candidates: Callable[..., Any] | None

    describer: PairDescriber = field(init=False, repr=False)
    topics: TopicScorer | None = field(init=False, default=None, repr=False)

    def __post_init__(self) -> None:
        encodes = self.encoder is not None
        self.describer = PairDescriber(self.pair_features, self.candidates, encodes)

    @property
    def needs(self) -> Needs:
        sampling = Sampling(_LARGEST_WHOLE, _LARGEST_DRAWN)
        return super().needs._replace(
            pair_features=self.pair_features,
            candidates=self.candidates,
            of_numbers=sampling,
            of_tables=sampling._replace(by_cluster=self.encoder is None),
        )

    @property
    def traits(self) -> Traits:
        return super().traits._replace(
            uses_units=not self.describer.by_cosine,
            zero_is_blank_in=self.describer.zero_is_blank_in,
            is_sparse=True,
            choices=list_edge_choices(tables=self.describer.compares),
        )

    def fit(
        self, train: Sequence[Example], held_out: Sequence[Example], budget: FitBudget
    ) -> None:
        sets = (example.read for example in (*train, *held_out))
        self.describer.check_sizes(sets, MOST_PAIRED_ROWS)
        super().fit(train, held_out, budget)
        if budget.one_epoch or budget.adds_little:
            return
        by_network = partial(self._by_network, resolve_device(self.device))
        try:
            self.topics = fit_topic_scorer(self.describer, train, held_out, by_network)
        except KeyboardInterrupt:
            raise Interrupted from None

    def score(self, sets: Sequence[ReadSet], device: torch.device) -> EdgeScores:
        self.describer.check_sizes(sets, MOST_PAIRED_ROWS)
        found = [self.topics and self.topics.score(read) for read in sets]
        rest = [read for read, edges in zip(sets, found, strict=True) if edges is None]
        others = iter(self._by_network(device, rest) if rest else ())
        return EdgeScores([next(others) if edges is None else edges for edges in found])

    @torch_defaults()
    def _by_network(
        self, device: torch.device, sets: Sequence[ReadSet]
    ) -> list[sparse.csr_array]:
        ready_to_predict(self.network, device)
        edges: torch.nn.Module = self.network
        scaled = list(map(self.describer.scale, sets))
        encoded: Sequence[Any] = [None] * len(sets)
        if isinstance(self.network, EncodedNetwork):
            encoded = encode(self.network, [one.table for one in scaled], device)
            edges = self.network.get_submodule("network.edges")
        build = partial(build_graph, self.describer, self.n_neighbors, adapts=True)
        built = list(map(build, scaled, encoded))
        inputs, rates = pad_graphs(built), [graph.lookalike_rate for graph in built]
        del inputs["mask"], built  # a large set's graph is not held twice
        with torch.inference_mode():
            logits = edges(**{name: T.to(device) for name, T in inputs.items()})
        logits = logits.float().cpu()
        if (lookalikes := self.describer.lookalikes) is not None:
            # After the network, which met no lookalikes and would undo the correction.
            for at in np.flatnonzero(rates):
                odds, compared = logits[at].numpy(), inputs["compared"][at].numpy()
                odds[:] = lookalikes.correct(odds, compared, rates[at])
        graphs = []
        padded = zip(
            to_probabilities(logits), inputs["neighbours"].numpy(), strict=True
        )
        for read, (probabilities, neighbours) in zip(sets, padded, strict=True):
            n, real = len(read), neighbours >= 0
            starts = np.r_[0, real[:n].sum(axis=1).cumsum()]
            directed = sparse.csr_array(
                (probabilities[real], neighbours[real], starts), (n, n)
            )
            graphs.append(average_directions(directed.sorted_indices()))
        return graphs

    def make_network(self, shape: tuple[int, ...]) -> PairNetwork:
        """Return a new edge network for the fitted describer."""
        metric, user = self.describer.metric, self.describer.feature_scaling
        compared = self.describer.comparison_scaling
        # Each of the user's features has a value and a flag, in both directions.
        n_edge_values = 1 + (0 if user is None else 4 * len(user.centre))
        features = EdgeFeatures(
            len(metric.shown),
            n_edge_values + (compared is not None),
            len(metric.unweighted),
            0 if compared is None else len(compared.names),
        )
        network = GraphNetwork(
            features,
            width=self.hidden_size,
            n_rounds=self.n_layers,
            corrects_screen=self.describer.gives_odds,
        )
        if self.encoder is None:
            return network
        return EmbeddingGraph(network, partial(connect, n_near=self.n_neighbors))

    def get_state(self) -> dict[str, Any]:
        return {
            **super().get_state(),
            "describer": self.describer.get_state(),
            "topics": self.topics and self.topics.get_state(),
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.describer = self.describer.with_state(state["describer"])
        self.topics = state["topics"] and TopicScorer.from_state(state["topics"])
        super().set_state(state)

    def _fit_input(
        self, train: Sequence[Example], held_out: Sequence[Example], budget: FitBudget
    ) -> None:
        self._note_shape(train[0].read, self.describer.table(train[0].read))
        self.describer = fit_describer(
            self.describer, train, budget.seed, self.metric, self.standardize
        )

    def _rate_factor(self) -> float:
        return _TABLE_RATE_FACTOR if self.describer.compares else 1

    def _default_steps(self) -> tuple[int, int, int]:
        return _TABLE_STEPS if self.describer.compares else super()._default_steps()

    def _batches(
        self, examples: Sequence[Example], budget: Budget | None
    ) -> TrainingGraphs:
        kind = TrainingGraphs if self.encoder is None else EncoderGraphs
        return kind(examples, self.describer, self.n_neighbors, budget)

    def _start_network(self, train: TrainingGraphs) -> PairNetwork:
        network = self._build()
        if isinstance(network, GraphNetwork):
            # Where a column does not say what is near, its value may say what a row is.
            absolute = torch.tensor(self.describer.metric.unweighted)
            network.features.calibrate(train.sample(), absolute)
        if self.encoder is None or not self.describer.by_distance_alone:
            train.warn_if_disconnected()
        return network
