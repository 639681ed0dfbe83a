"""Attention Deep Continuous Clustering."""

import copy
from collections.abc import Mapping, Sequence
from math import inf
from os import PathLike
from time import monotonic
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from sksupclust._arrays import Indices, Table, membership
from sksupclust._columns import is_column_type
from sksupclust._columns.sentences import encode_on
from sksupclust._input.arrays import read_array
from sksupclust._input.frames import count_rows, is_frame
from sksupclust._input.nesting import check_sizes, list_sets
from sksupclust._input.ordering import find_distinct
from sksupclust._input.parsing import read_numbers_by_position
from sksupclust._input.texts import TextVectors, list_texts
from sksupclust._neural.adcc.autoencoder import Autoencoder
from sksupclust._neural.adcc.batches import RowBatches, encode_rows
from sksupclust._neural.adcc.graph import connect_mutually
from sksupclust._neural.adcc.hierarchy import build_hierarchy, cut_hierarchy
from sksupclust._neural.adcc.joint_training import JointTraining
from sksupclust._neural.adcc.near_copies import group_near_copies
from sksupclust._neural.adcc.novelty import measure_spacing, rate_rows
from sksupclust._neural.adcc.readout import merge_fragments, usual_size
from sksupclust._neural.adcc.scaling import RowScale, measure_rows
from sksupclust._neural.training.budget import Budget
from sksupclust._neural.training.devices import (
    resolve_device,
    seeded,
    torch_defaults,
)
from sksupclust._neural.training.fingerprint import fingerprint, open_checkpoint
from sksupclust._neural.training.optimizers import resolve_optimizer
from sksupclust._neural.training.trainer import History, Trainer
from sksupclust._neural.training.weights import get_weights, set_weights
from sksupclust._out_of_memory import with_cpu_fallback
from sksupclust._params import (
    BOOLEAN,
    NONE,
    POSITIVE_COUNT,
    Allowed,
    check_params,
    check_value,
    draw_seed,
    number,
    one_of,
    with_parameters,
)
from sksupclust._persist import FORMAT_VERSION, migrate_adcc
from sksupclust._progress import show_progress
from sksupclust._shared_params import RUN_PARAMS

_PRETRAINING_STEPS = 300
# The shares of max_time by which pretraining and the joint phase end.
_PRETRAINED_BY, _TRAINED_BY = 0.45, 0.85
_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 10, 64

_AUTO_COUNT = one_of("auto") | POSITIVE_COUNT
_TEXT_TYPES = Allowed(
    "'text', 'meaning' or 'meaning:MODEL'",
    lambda value: is_column_type(value) and value.startswith(("text", "meaning")),
)
_SIZES = Allowed(
    "a list of one or more layer widths",
    lambda value: (
        np.ndim(value) == 1
        and len(value) > 0
        and all(map(POSITIVE_COUNT.accepts, value))
    ),
)


@with_parameters
class ADCCClusterer(
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    ClusterMixin,
    BaseEstimator,
):
    """Attention Deep Continuous Clustering: embed and cluster rows, with no labels.

    An autoencoder embeds the rows, while a representative of each is pulled towards
    those of its neighbours. The number of clusters is inferred. Memory is linear in
    the rows, and sparse input stays sparse outside a batch. See :ref:`adcc`.

    Parameters
    ----------
    n_clusters : int or None, default=None
        Cut the fitted hierarchy into exactly this many clusters, whatever their
        sizes. By default the number is inferred. :meth:`predict` can cut it again.
    column_types : {"text", "meaning", "meaning:MODEL"}, default=None
        How a list of strings is read. By default it is TF-IDF of 2,000 words, as in
        the paper. ``"meaning"`` is a :ref:`sentence model <meaning>`.
    attention : bool, default=False
        Whether the code attends to the encoder's layers before it is decoded, as in the
        paper's main variant. Without that it is FCN-DCC, which is no worse.
    min_cluster_size : int or "auto", default="auto"
        The fewest rows in a cluster. ``"auto"`` is 1% of the rows, and at least 5
        where there are 20, but 3 for a group far from all others. A smaller one also
        draws finer borders.
    readout : {"merged", "components"}, default="merged"
        ``"merged"`` joins fragments until there is a border between them.
        ``"components"`` is the paper's plain rule, which ignores ``min_cluster_size``.
    n_components : int, default=32
        The width of the code.
    hidden_layer_sizes : tuple of int, default=(256,)
        The encoder's hidden layers, which the decoder mirrors.
    dropout : float, default=0.2
        The share of the features that pretraining hides.
    n_neighbors : int or "auto", default="auto"
        The k of the mutual nearest-neighbour graph. ``"auto"`` is the square root
        of the distinct rows, from 10 to 64, and at most a third of them.
    metric : {"auto", "euclidean", "cosine"}, default="auto"
        ``"auto"`` is the cosine for texts and sparse input. All columns are scaled by
        one factor, so standardise those that are in different units.
    solver : {"alternating", "sgd"}, default="alternating"
        ``"alternating"`` solves for the representatives after each epoch over the
        rows. ``"sgd"``, as in the paper, trains them on batches of edges.
    pretrain_epochs : int or "auto", default="auto"
        The epochs of denoising. ``"auto"`` is enough for 300 steps.
    update_period : int, default=1
        The joint epochs between halvings of mu; the paper's M.
    max_epochs : int, default=None
        The most joint epochs. By default, six periods more than mu takes to reach its
        floor. Under a tighter limit, mu falls faster.
    max_time : float, default=None
        The seconds at which the whole of :meth:`fit` aims. The graph, the read-out
        and a step of each phase always run.
    optimizer : {"adam", "adamw", "muon"} or torch optimiser class, default="adam"
        For both phases.
    learning_rate : float or "auto", default=0.002
        The peak rate of each phase.
    batch_size : int, default=256
        The rows in a step; the edges, in the joint phase of ``solver="sgd"``.
    checkpoint_dir : path, default=None
        Where :meth:`fit` saves its progress. The same fit, run again after a crash,
        carries on from there.
    max_set_size : int or None, default=2000000
        The most rows that :meth:`fit` takes. More are refused at once.
    callbacks : list of skorch callbacks, default=None
        Run during both phases. As in skorch, they are not copied.
    device : str or torch.device, default="auto"
        Where to train. ``"auto"`` is CUDA where present, else the CPU.
    random_state : int, RandomState or None, default=None
        Seeds the weights and the batches.
    verbose : bool or int, default=0
        Whether to show a progress bar for each phase.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The cluster of each training row, from 0 to ``n_clusters_ - 1``.
    n_clusters_ : int
        The number of clusters found.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        The column names, if ``X`` had any.
    history_ : list of dict
        One entry per epoch, with ``phase`` (``"pretraining"`` or ``"joint"``),
        ``epoch``, ``train_loss``, ``train_batch_count`` and ``dur`` in seconds.

    See Also
    --------
    GraphClusterer : Learns the grouping from labelled sets.
    sklearn.cluster.HDBSCAN : Also infers the number of clusters, with no embedding.

    References
    ----------
    .. [1] Do, Baek, Kim and Yang, "Deep Continuous Text Clustering using Autoencoder
           with Attention Mechanism".
    .. [2] S. A. Shah and V. Koltun, "Deep Continuous Clustering", 2018.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sksupclust import ADCCClusterer
    >>> X, _ = make_blobs(300, centers=[[0, 0], [9, 9], [0, 12]], random_state=0)
    >>> ADCCClusterer(pretrain_epochs=20, random_state=0).fit(X).n_clusters_
    3
    """

    __module__ = "sksupclust"
    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **RUN_PARAMS,
        "n_clusters": POSITIVE_COUNT | NONE,
        "column_types": _TEXT_TYPES | NONE,
        "attention": BOOLEAN,
        "min_cluster_size": _AUTO_COUNT,
        "readout": one_of("merged", "components"),
        "n_components": POSITIVE_COUNT,
        "hidden_layer_sizes": _SIZES,
        "dropout": number("a number in [0, 1)", lambda value: 0 <= value < 1),
        "n_neighbors": _AUTO_COUNT,
        "metric": one_of("auto", "euclidean", "cosine"),
        "solver": one_of("alternating", "sgd"),
        "pretrain_epochs": _AUTO_COUNT,
        "update_period": POSITIVE_COUNT,
    }

    n_clusters: int | None = None
    column_types: str | None = None
    attention: bool = False
    min_cluster_size: int | str = "auto"
    readout: str = "merged"
    n_components: int = 32
    hidden_layer_sizes: Sequence[int] = (256,)
    dropout: float = 0.2
    n_neighbors: int | str = "auto"
    metric: str = "auto"
    solver: str = "alternating"
    pretrain_epochs: int | str = "auto"
    update_period: int = 1
    max_epochs: int | None = None
    max_time: float | None = None
    optimizer: str | type[torch.optim.Optimizer] = "adam"
    learning_rate: float | str = 0.002
    batch_size: int = 256
    checkpoint_dir: str | PathLike[str] | None = None
    max_set_size: int | None = 2_000_000
    callbacks: Sequence[Any] | None = None
    device: str | torch.device = "auto"
    random_state: int | np.random.RandomState | None = None
    verbose: bool | int = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn an embedding of the rows, and cluster them.

        Parameters
        ----------
        X : list of str, or array, DataFrame or sparse matrix
            Texts, or rows of numbers.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        start = monotonic()
        check_params(self, self._allowed)

        def fit_on(device: Any) -> tuple[Any, bool]:
            draft = copy.copy(self)  # so that a failure leaves an earlier fit whole
            draft.device = device
            with torch_defaults():
                return draft, draft._learn(draft._read(X, fresh=True), start)

        draft, interrupted = with_cpu_fallback(self.device, fit_on)
        self.__dict__ = vars(draft) | {"device": self.device}
        if interrupted:
            raise KeyboardInterrupt
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Embed rows.

        Parameters
        ----------
        X : list of str, or array, DataFrame or sparse matrix
            In the form of the training rows.

        Returns
        -------
        ndarray of shape (n_rows, n_components)
            Their codes.
        """
        return self._encode(self._read(X, fresh=False))

    def predict(self, X: Any, *, n_clusters: int | None = None) -> Indices:
        """Give each row the cluster of the training row with the nearest code.

        Parameters
        ----------
        X : list of str, or array, DataFrame or sparse matrix
            In the form of the training rows.
        n_clusters : int, default=None
            Use the partition of the training rows into this many clusters. Each of
            its clusters lies inside one of any partition into fewer.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels as in ``labels_``, or from 0 to ``n_clusters - 1``.
        """
        table, labels = self._read(X, fresh=False), self._code_labels
        if n_clusters is not None:
            self._require_current_format("predict(n_clusters=)")
            _check_count(n_clusters, len(labels))
            labels = cut_hierarchy(self._merges, n_clusters)
        return labels[pairwise_distances_argmin(self._encode(table), self._codes)]

    def predict_confidence(self, X: Any) -> NDArray[np.float64]:
        """Rate how well each row fits any cluster.

        The rating is the share of the training rows that lie farther from their
        nearest other than this row does from its nearest training row, under
        ``metric``. So about one in twenty new rows of the known kinds is below 0.05.

        Parameters
        ----------
        X : list of str, or array, DataFrame or sparse matrix
            In the form of the training rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            Values in [0, 1]; a training row gets 1.
        """
        table = self._read(X, fresh=False)
        self._require_current_format("predict_confidence")
        new = self._scale.apply(table)
        return rate_rows(new, self._rows, self._spacing, cosine=self._scale.cosine)

    def _require_current_format(self, feature: str) -> None:
        if self._merges is None:
            raise ValueError(
                f"This model was stored in format version 1, which lacks what "
                f"{feature} needs. Refit it."
            )

    def _read(self, X: Any, *, fresh: bool) -> Table:
        sets = list_sets(X, one_set=True)
        if fresh:
            check_sizes(sets, self)
        else:
            check_is_fitted(self)
        if not count_rows(sets[0]):
            raise ValueError("X has no rows (0 samples). Pass at least one.")
        texts = list_texts(sets[0])
        if fresh:
            with show_progress(self.verbose), encode_on(self.device):
                self._texts = (
                    TextVectors.fit(texts, self.column_types) if texts else None
                )
            if self.column_types is not None and not texts:
                raise ValueError(
                    f"column_types={self.column_types!r}, but X is no list of texts. "
                    "Pass one, or leave column_types out."
                )
        if self._texts is not None:
            return self._read_texts(self._texts, texts, fresh=fresh)
        table = (
            read_numbers_by_position(X, 0) if is_frame(X) else read_array(sets[0], 0)
        )
        validate_data(
            self,
            X if is_frame(X) else table,
            reset=fresh,
            skip_check_array=True,
        )
        return table

    def _read_texts(
        self, vectors: TextVectors, texts: list[str] | None, *, fresh: bool
    ) -> Table:
        if texts is None:
            raise ValueError(
                "The model was fitted on texts, but X has none. Pass a list of them."
            )
        with show_progress(self.verbose), encode_on(self.device):
            table = vectors.apply(texts)
        validate_data(self, table, reset=fresh, skip_check_array=True)
        return table

    def _learn(self, table: Table, start: float) -> bool:
        """Fit in place, and say whether the user interrupted."""
        self._seed = draw_seed(self.random_state)
        is_text = sparse.issparse(table) or self._texts is not None
        auto_cosine = self.metric == "auto" and is_text
        self._scale = measure_rows(table, cosine=auto_cosine or self.metric == "cosine")
        rows = self._scale.apply(table)
        # Copies of a row would fill its neighbourhood, so each row counts once.
        distinct, copy_of = find_distinct(rows, [])
        if self.n_clusters is not None:
            _check_count(self.n_clusters, len(distinct))
        self._rows = rows[distinct].astype(np.float32)
        self._spacing = measure_spacing(self._rows, cosine=self._scale.cosine)
        self._merges = np.empty((0, 2), dtype=np.intp)
        self._layers: dict[str, Any] = {
            "n_features": table.shape[1],
            "hidden_sizes": self.hidden_layer_sizes,
            "width": self.n_components,
            "attention": self.attention,
            "dropout": self.dropout,
        }
        self.history_: History = []
        with seeded(self._seed, resolve_device(self.device)):
            self._network = Autoencoder(**self._layers)
            labels, interrupted = np.zeros(1, dtype=np.intp), False
            if len(distinct) > 1:
                labels, interrupted = self._cluster_merged(np.bincount(copy_of), start)
        self._network.cpu().eval()
        self._code_labels = cut_hierarchy(
            self._merges, self.n_clusters or len(np.unique(labels))
        )
        self._codes = self._encode(table[distinct])
        self.labels_ = self._code_labels[copy_of]
        self.n_clusters_ = int(self._code_labels.max()) + 1
        self._n_features_out = self.n_components
        return interrupted

    def _cluster_merged(self, counts: Indices, start: float) -> tuple[Indices, bool]:
        """Cluster the distinct rows, with the mean of near copies in their place."""
        rows, size = self._rows, self.min_cluster_size
        fewest = usual_size(counts) if isinstance(size, str) else size
        group = group_near_copies(self._scale.place(rows), counts, fewest)
        members, first = membership(group).T, np.unique(group, return_index=True)[1]
        means = sparse.diags_array(1 / members.sum(axis=1)) @ members @ rows
        totals = np.bincount(group, counts).astype(np.intp)
        labels, interrupted = self._cluster(means, totals, start)
        others = np.setdiff1d(np.arange(len(group)), first)
        joins = np.c_[others, first[group[others]]], first[self._merges]
        self._merges = np.vstack(joins).astype(np.int32)
        return labels, interrupted

    def _cluster(
        self, rows: Table, counts: Indices, start: float
    ) -> tuple[Indices, bool]:
        n, k = len(counts), self.n_neighbors
        if isinstance(k, str):
            k = int(np.clip(np.sqrt(n), _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS))
            k = max(1, min(k, n // 3))
        fewest = 1 if isinstance(self.min_cluster_size, str) else self.min_cluster_size
        edges = connect_mutually(self._scale.place(rows), k, counts, fewest)
        pretrainer, trainer = self._trainers(rows, counts, start)
        interrupted = False
        if trainer.checkpoint is None or trainer.checkpoint.saved is None:
            interrupted = self._record(
                "pretraining", *pretrainer.run(self._network, RowBatches(rows))
            )
            if interrupted and not pretrainer.budget.has_learned():
                raise KeyboardInterrupt
        joint = JointTraining(
            self._network,
            rows,
            edges,
            trainer,
            update_period=self.update_period,
            by_edges=self.solver == "sgd",
        )
        interrupted = interrupted or self._record("joint", *joint.run())
        points = joint.representatives
        if self.readout == "components":
            labels = joint.objective.components(points)
        else:
            labels = merge_fragments(
                rows, points, joint.first_codes, edges, counts, self.min_cluster_size
            )
        self._merges = build_hierarchy(labels, points, edges, counts)
        for checkpoint in (pretrainer.checkpoint, trainer.checkpoint):
            if checkpoint is not None and not interrupted:
                checkpoint.discard()
        return labels, interrupted

    def _trainers(self, rows: Table, counts: Indices, start: float) -> list[Trainer]:
        """Set up pretraining and the joint phase."""
        checkpoints: list[Any] = [None, None]
        if self.checkpoint_dir is not None:
            name = fingerprint(self, [rows, counts])
            checkpoints = [
                open_checkpoint(self, f"{name}-{phase}", self._seed, start)
                for phase in (1, 2)
            ]
        start = min([start, *(one.start for one in checkpoints if one)])
        epochs = self.pretrain_epochs
        if isinstance(epochs, str):
            epochs = -(-_PRETRAINING_STEPS // -(-len(counts) // self.batch_size))
        end = start + (self.max_time or inf)
        now = min(monotonic(), end)
        budgets = [
            Budget(max_epochs=most, deadline=now + share * (end - now))
            for most, share in (
                (epochs, _PRETRAINED_BY),
                (self.max_epochs, _TRAINED_BY),
            )
        ]
        optimizer, rate = resolve_optimizer(self.optimizer, self.learning_rate)
        return [
            Trainer(
                optimizer=optimizer,
                learning_rate=rate,
                batch_size=self.batch_size,
                budget=budget,
                callbacks=self.callbacks or (),
                checkpoint=checkpoint,
                device=resolve_device(self.device),
                seed=checkpoint.seed if checkpoint else self._seed,
                verbose=bool(self.verbose),
            )
            for budget, checkpoint in zip(budgets, checkpoints, strict=True)
        ]

    def _record(self, phase: str, epochs: History, interrupted: bool) -> bool:
        self.history_ += [{"phase": phase, **epoch} for epoch in epochs]
        return interrupted

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_network")

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "format_version": FORMAT_VERSION}
        if self.__sklearn_is_fitted__():
            state["_network"] = get_weights(self._network)
            state["_scale"] = self._scale._asdict()
            state["_texts"] = self._texts and self._texts._asdict()
        if sparse.issparse(state.get("_rows")):
            rows = state["_rows"]
            state["_rows"] = (rows.data, rows.indices, rows.indptr), rows.shape
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = migrate_adcc(type(self), state)
        if isinstance(state.get("_rows"), tuple):
            state["_rows"] = sparse.csr_array(*state["_rows"])
        self.__dict__.update(state)
        if "_network" in state:
            self._scale = RowScale(**state["_scale"])
            self._texts = state["_texts"] and TextVectors(**state["_texts"])
            with seeded(0), torch_defaults():
                self._network = set_weights(
                    Autoencoder(**self._layers), state["_network"]
                )

    def _encode(self, table: Table) -> NDArray[np.float64]:
        # In float64, a row's code does not depend on the rows beside it.
        network = copy.deepcopy(self._network).double()
        return encode_rows(network, table, self._scale.apply).numpy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags


def _check_count(n_clusters: int, n_distinct: int) -> None:
    check_value("n_clusters", n_clusters, POSITIVE_COUNT)
    if n_clusters > n_distinct:
        raise ValueError(
            f"n_clusters={n_clusters}, but the training data has only {n_distinct} "
            f"distinct rows (n_samples={n_distinct}). Ask for fewer."
        )
