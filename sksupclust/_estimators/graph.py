"""A network on the edges of a neighbour graph."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse

from sksupclust._estimators.parameters import SHARED_PARAMS
from sksupclust._estimators.relational import (
    FUNCTION,
    RELATIONAL_PARAMS,
    RelationalClusterer,
)
from sksupclust._graph.graphs import GraphBuilder, fit_screen
from sksupclust._graph.neighbours import connect
from sksupclust._input.frames import count_rows
from sksupclust._input.read_set import CheckedSet, Example, PreparedSet
from sksupclust._nn.base import PairNetwork
from sksupclust._nn.edges import EdgeFeatures
from sksupclust._nn.graph import EmbeddingGraph, GraphNetwork
from sksupclust._params import POSITIVE_COUNT, Allowed, one_of
from sksupclust._scorers.graph import score_edges
from sksupclust._scorers.graph_batches import EncoderGraphs, TrainingGraphs
from sksupclust._selection import Choice, list_choices
from sksupclust._training.budget import Budget
from sksupclust.assign._base import Assigner
from sksupclust.assign._edge_scores import EdgeScores

_MOST_SCREENED_ROWS = 3000


class GraphClusterer(RelationalClusterer):
    """Score the edges of a neighbour graph by how their ends relate, and link them.

    Try this first on real data. It reads differences between elements rather than
    their positions, so it learns from a hundred sets and carries over to new groups.
    Its time and memory are near-linear in the elements, whatever the number of
    clusters. See :ref:`methods` and :ref:`tables`.

    Parameters
    ----------
    n_neighbors : int, default=12
        The nearest elements that each is joined to. It is also joined to a third as
        many farther ones, which hold large clusters together.
    metric : {"auto", "euclidean", "cosine"}, default="auto"
        What near means. ``"euclidean"`` has a learned weight for each column.
        ``"auto"`` is the cosine for sparse rows, for an encoder's output, and for rows
        of over 16 columns if they have unit length or it finds their mates as well.
    features : list of column names or transformer, default=None
        What makes the numeric input from a DataFrame. A transformer is cloned, and
        fitted on the pooled training rows. By default it is all columns; with
        ``pair_features``, all of a numeric type.
    pair_features : callable, default=None
        ``pair_features(left, right)`` gets two aligned tables of one set's raw rows,
        and returns numbers or booleans for each pair, with NaN for unknown. It also
        decides which pairs become edges.
    candidates : callable, default=None
        ``candidates(set)`` returns row positions of shape ``(n_pairs, 2)``: the only
        pairs that may become edges. ``pair_features`` needs it past 3,000 rows.
    hidden_size : int, default=24
        The width of an edge's state; a node's is twice that.
    n_layers : int, default=4
        The rounds in which edges and nodes read one another.
    assigner : {"auto", "agglomerative", "filtering", "spectral"} or assigner, \
default="auto"
        What turns pair probabilities into clusters; see :mod:`sksupclust.assign`.
        ``"auto"`` is ``Agglomerative``, the one that stays near-linear, at a threshold
        picked on the held-out sets; with fewer than five of those it is 0.4. An
        instance is cloned and never tuned. Changing this needs no refit.
    encoder : torch.nn.Module, default=None
        Maps a float32 batch of elements, of any shape, to a vector each. A copy is
        trained with the network.
    standardize : "auto" or bool, default="auto"
        Whether to give each column zero mean and unit variance over the training
        rows. ``"auto"`` does so unless rows are compared by their cosine.
    target : {"labels", "pairs"}, default="labels"
        With ``"pairs"``, a set's label is an n x n matrix of 1, 0 and NaN.
    optimizer : {"muon", "adamw", "adam"} or torch optimiser class, default="muon"
        ``"muon"`` is Muon for the weight matrices, with AdamW for the rest.
    learning_rate : float or "auto", default="auto"
        The peak rate, which is reached after a short warm-up and falls to zero as
        training ends. ``"auto"`` is 0.01 for Muon and 0.001 otherwise.
    batch_size : int, default=16
        The most sets in a step. A set counts once for every 64 elements.
    max_epochs : int, default=None
        The most passes over the sets. With neither this nor ``max_time``, training
        takes 100 epochs, but at least 600 steps and at most 4,000.
    max_time : float, default=None
        The most seconds for the whole of :meth:`fit`. The result then depends on
        the speed of the machine.
    validation_fraction : float, default=0.1
        The share of the sets, rounded down and at most 500 sets, that is held out to
        stop early, keep the best weights and choose the back end.
    patience : int, "auto" or None, default="auto"
        Stop after this many epochs without a lower held-out loss. ``"auto"`` waits
        for 10 epochs, 500 steps, or as long as the best loss took to reach,
        whichever is longest. ``None`` never stops early.
    warm_start : bool, default=False
        Whether :meth:`fit` continues from the fitted weights and standardisation.
    checkpoint_dir : path, default=None
        Where :meth:`fit` saves its progress. The same fit, run again after a crash,
        carries on from there.
    max_set_size : int or None, default=2000000
        The most elements in a set. A larger one is refused at once.
    callbacks : list of skorch callbacks, default=None
        Run during training. As in skorch, they are not copied.
    device : str or torch.device, default="auto"
        ``"auto"`` is CUDA where present, else the CPU.
    random_state : int, RandomState or None, default=None
        Seeds the weights, the held-out sets and the batches.
    verbose : bool or int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    assigner_ : assigner
        The back end that :meth:`predict` uses.
    encoder_ : torch.nn.Module
        The trained copy of ``encoder``, if one was given.
    features_ : list, transformer or None
        The columns in use or the fitted transformer; ``None`` for the whole set.
    element_shape_ : tuple of int
        The shape of one element's numeric input.
    n_features_in_ : int
        The number of numeric columns.
    feature_names_in_ : ndarray of str
        Their names, if they have any.
    history_ : list of dict
        One entry an epoch, with ``epoch``, ``train_loss``, ``train_batch_count`` and
        ``dur`` in seconds. If sets were held out, ``valid_loss`` is the mean absolute
        error of their edges' probabilities.

    Examples
    --------
    >>> from sksupclust import GraphClusterer
    >>> from sksupclust.datasets import make_mog_sets
    >>> sets, labels = make_mog_sets(50, n_elements=20, random_state=0)
    >>> est = GraphClusterer(max_epochs=8, random_state=0).fit(sets, labels)
    >>> est.score(*make_mog_sets(50, n_elements=20, random_state=1)) > 0.8
    True
    """

    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **SHARED_PARAMS,
        **RELATIONAL_PARAMS,
        "n_neighbors": POSITIVE_COUNT,
        "metric": one_of("auto", "euclidean", "cosine"),
        "candidates": FUNCTION,
    }
    _choices: ClassVar[Sequence[Choice]] = list_choices("agglomerative", default=0.4)
    _loss_noise: ClassVar[float] = 0.7
    _largest_trained_whole: ClassVar[float] = 5000
    _no_affinities: ClassVar[Any] = sparse.csr_array((0, 0), dtype=np.float32)

    _screen: NDArray[np.float64] | None

    def __init__(
        self,
        *,
        n_neighbors: int = 12,
        metric: str = "auto",
        features: Any = None,
        pair_features: Callable[[Any, Any], Any] | None = None,
        candidates: Callable[[Any], Any] | None = None,
        hidden_size: int = 24,
        n_layers: int = 4,
        assigner: str | Assigner = "auto",
        encoder: torch.nn.Module | None = None,
        standardize: bool | str = "auto",
        target: str = "labels",
        optimizer: str | type[torch.optim.Optimizer] = "muon",
        learning_rate: float | str = "auto",
        batch_size: int = 16,
        max_epochs: int | None = None,
        max_time: float | None = None,
        validation_fraction: float = 0.1,
        patience: int | str | None = "auto",
        warm_start: bool = False,
        checkpoint_dir: str | PathLike[str] | None = None,
        max_set_size: int | None = 2_000_000,
        callbacks: Sequence[Any] | None = None,
        device: str | torch.device = "auto",
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | int = 0,
    ) -> None:
        super().__init__(
            hidden_size=hidden_size,
            n_layers=n_layers,
            assigner=assigner,
            encoder=encoder,
            standardize=standardize,
            target=target,
            optimizer=optimizer,
            learning_rate=learning_rate,
            batch_size=batch_size,
            max_epochs=max_epochs,
            max_time=max_time,
            validation_fraction=validation_fraction,
            patience=patience,
            warm_start=warm_start,
            checkpoint_dir=checkpoint_dir,
            max_set_size=max_set_size,
            callbacks=callbacks,
            device=device,
            random_state=random_state,
            verbose=verbose,
        )
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.features = features
        self.pair_features = pair_features
        self.candidates = candidates

    def build_module(self, element_shape: tuple[int, ...]) -> PairNetwork:
        """Return a new edge network. It needs the metric that :meth:`fit` learns."""
        # Each pair feature has a value and a flag for unknown, in both directions.
        n_relations = 1 + (
            0 if self._scaling is None else 4 * len(self._scaling.centre)
        )
        network = GraphNetwork(
            EdgeFeatures(
                len(self._metric.shown), n_relations, len(self._metric.unweighted)
            ),
            width=self.hidden_size,
            n_rounds=self.n_layers,
        )
        if self.encoder is None:
            return network
        return EmbeddingGraph(network, partial(connect, n_near=self.n_neighbors))

    def _check_sizes(self, sets: list[Any]) -> None:
        super()._check_sizes(sets)
        params = self._fitted_params
        if params["pair_features"] is None or params["candidates"] is not None:
            return
        for index, size in enumerate(map(count_rows, sets)):
            if size > _MOST_SCREENED_ROWS:
                raise ValueError(
                    f"Set {index} has {size} rows, but pair_features runs on all pairs "
                    f"only up to {_MOST_SCREENED_ROWS}. Fit with candidates=, a "
                    "function that lists the pairs worth comparing, or split the set."
                )

    def _feed(
        self, train: list[Example], held_out: list[Example], budget: Budget
    ) -> tuple[TrainingGraphs, TrainingGraphs]:
        kind = TrainingGraphs if self.encoder is None else EncoderGraphs
        builder = self._builder()
        return (
            kind(train, self._prepare, builder, budget),
            kind(held_out, self._prepare, builder),
        )

    def _fit_input(self, sets: list[CheckedSet], train: list[Example]) -> None:
        super()._fit_input(sets, train)
        self._screen = None
        if self.pair_features is not None:
            self._screen = fit_screen(self._relations(), self._pairs_to_measure(train))

    def _start_network(self, train: Any) -> PairNetwork:
        network = self._build()
        if isinstance(network, GraphNetwork):
            # Where a column does not say what is near, its value may say what a row is.
            network.features.calibrate(
                train.sample(), torch.tensor(self._metric.unweighted)
            )
        if self.encoder is None or not train.builder.by_distance_alone:
            train.warn_if_disconnected()
        return network

    def _score(self, sets: Sequence[PreparedSet], device: torch.device) -> EdgeScores:
        return score_edges(self._network, self._builder(), sets, device)

    def _builder(self) -> GraphBuilder:
        params = self._fitted_params
        return GraphBuilder(
            self._relations(), params["n_neighbors"], params["candidates"], self._screen
        )
