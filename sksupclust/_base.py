"""The public methods of the supervised estimators."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from time import monotonic
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted
from torch import nn

from sksupclust._arrays import part_noise
from sksupclust._input.examples import make_examples, warn_if_one_sided, warn_of_leaks
from sksupclust._input.frames import count_rows
from sksupclust._input.nesting import (
    check_lengths,
    check_sizes,
    depth,
    holds_one_set,
    list_sets,
)
from sksupclust._input.pair_lists import is_one_pair_list, read_pair_lists
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.reader import SetReader
from sksupclust._input.split import LARGEST_LONE_SET, Sampling, split_examples
from sksupclust._input.targets import Target, mean_agreement, read_targets
from sksupclust._model.lineage import Lineage, Unfinished, describe_examples
from sksupclust._model.result import Predictor, ScoredBatch
from sksupclust._model.rules import read_rules
from sksupclust._model.selection import choose_assigner
from sksupclust._neural.scorer import NetworkScorer
from sksupclust._neural.training.budget import FitBudget, Interrupted, catch_interrupt
from sksupclust._neural.training.devices import (
    draw_seed,
    float32_by_default,
    resolve_prediction_device,
)
from sksupclust._neural.training.fingerprint import (
    fingerprint,
    hash_values,
    open_checkpoint,
)
from sksupclust._params import Allowed, check_params
from sksupclust._persist import (
    FORMAT_VERSION,
    all_or_nothing,
    migrate_from_version_1,
    read_version,
)
from sksupclust._progress import show_progress
from sksupclust._scorer import PairScorer
from sksupclust._shared_params import RUN_PARAMS, SHARED_PARAMS
from sksupclust.assign._base import Assigner
from sksupclust.assign._choices import Choice, make_assigner
from sksupclust.assign._constraints import Constraints, read_constraints_of_sets
from sksupclust.assign._known import restore_text_ids
from sksupclust.metrics import adjusted_rand_scorer

Reading = tuple[SetReader, list[ReadSet]]

_LARGEST_FOR_MATRIX = 2000


def _has_network(est: "SupervisedClusterer") -> bool:
    return est._make_scorer().incremental


class SupervisedClusterer(BaseEstimator):
    """Learn from sets whose grouping is known to group new sets the same way.

    This is the base of the supervised estimators. To train a network of your own,
    subclass it and write :meth:`build_module`.

    Parameters
    ----------
    hidden_size : int, default=64
        The width of the network.
    n_layers : int, default=4
        The depth of the network.
    features : list of column names or transformer, default=None
        Picks or makes the input columns; by default all are read. A transformer is
        cloned, and fitted on the pooled training rows.
    column_types : dict, default=None
        Maps some column names to ``"number"``, ``"category"``, ``"text"``, ``"date"``,
        ``"vector"`` or ``"ignore"``. The types of the others are inferred at
        :meth:`fit`. See :ref:`tables`.
    assigner : {"auto", "agglomerative", "filtering", "spectral"} or assigner, \
default="auto"
        What turns pair probabilities into clusters; see :mod:`sksupclust.assign`.
        ``"auto"`` picks the assigner and its threshold on the held-out sets. With
        no clear winner, it is ``Agglomerative()``. An instance is cloned and never
        tuned. Changing this needs no refit.
    distinct : column name or list of them, default=None
        Columns whose value may stand at most once in a cluster, such as a source or
        a frame. A missing value clashes with nothing. They are read before
        ``features``, and stay features. For arrays, give positions.
    min_cluster_size : int, default=1
        Smaller clusters are noise, and get the label -1. Changing this needs no refit.
    max_cluster_size : int or None, default=None
        The most rows in a cluster. Changing this needs no refit.
    encoder : torch.nn.Module, default=None
        Maps a float32 batch of elements, of any shape, to a vector each. A copy is
        trained with the network.
    standardize : "auto" or bool, default="auto"
        Whether to give each column zero mean and unit variance over the training
        rows. ``"auto"`` does so unless the sets are sparse or go to an encoder.
    target : {"labels", "pairs", "pair_list"}, default="labels"
        With ``"pairs"``, a set's label is an n x n matrix of 1, 0 and NaN. With
        ``"pair_list"``, it is an ``(n_pairs, 3)`` array of rows ``(i, j, same)``.
    optimizer : {"muon", "adamw", "adam"} or torch optimiser class, default="muon"
        ``"muon"`` is Muon for the weight matrices, with AdamW for the rest.
    learning_rate : float or "auto", default="auto"
        The peak rate, which is reached after a short warm-up and falls to zero as
        training ends. ``"auto"`` is 0.01 for Muon and 0.001 otherwise; 0.4 times
        that for the relational PEM.
    batch_size : int, default=8
        The most sets in a step. A batch of very large sets holds fewer.
    max_epochs : int, default=None
        The most passes over the sets. With neither this nor ``max_time``, training
        takes 100 epochs, but at least 600 steps and at most 4,000.
    max_time : float, default=None
        The most seconds for the whole of :meth:`fit`. The result then depends on
        the speed of the machine.
    validation_fraction : float, default=0.1
        The share of the sets, rounded down and at most 500 sets, that is held out to
        stop early, keep the best weights and choose the assigner.
    patience : int, "auto" or None, default="auto"
        Stop after this many epochs without a lower held-out loss. ``"auto"`` waits
        for 10 epochs, 500 steps, or as long as the best loss took to reach,
        whichever is longest. ``None`` never stops early.
    warm_start : bool, default=False
        Whether :meth:`fit` continues from the fitted weights and standardisation.
    checkpoint_dir : path, default=None
        Where :meth:`fit` saves its progress. The same fit, run again after a crash,
        carries on from there.
    max_set_size : int or None, default=10000
        The most elements in a set. A larger one is refused at once.
    callbacks : list of skorch callbacks, default=None
        Run during training. As in skorch, they are not copied.
    device : str or torch.device, default="auto"
        ``"auto"`` is CUDA where present, else the CPU.
    random_state : int, RandomState or None, default=None
        Seeds the weights, the held-out sets and the batches.
    verbose : bool or int, default=0
        Whether to show progress bars, in :meth:`fit` and in :meth:`predict`.

    Attributes
    ----------
    assigner_ : assigner
        The assigner that :meth:`predict` uses.
    encoder_ : torch.nn.Module
        The trained copy of ``encoder``, if one was given.
    validation_score_ : float
        The mean adjusted Rand index on what training did not see, or NaN if nothing
        was held out.
    features_ : list, transformer or None
        The columns that were picked or the fitted transformer; ``None`` for all.
    column_types_ : dict
        The type of each column of a table; empty for arrays.
    element_shape_ : tuple of int
        The shape of one element's numeric input.
    n_features_in_ : int
        The number of input columns that the model reads.
    feature_names_in_ : ndarray of str
        Their names, if they have any.
    history_ : list of dict
        One entry per epoch, with ``epoch``, ``train_loss``, ``valid_loss`` if sets
        were held out, ``train_batch_count`` and ``dur`` in seconds.

    See Also
    --------
    AutoClusterer : Finds the best estimators for the data, and mixes them.
    GraphClusterer : The single estimator to try first on real data.
    PairClusterer : A scikit-learn classifier in place of a network.

    Examples
    --------
    >>> import torch
    >>> from sksupclust import SupervisedClusterer
    >>> from sksupclust.datasets import make_mog_sets
    >>> class Distances(torch.nn.Module):
    ...     def __init__(self, n_features):
    ...         super().__init__()
    ...         self.embed = torch.nn.Linear(n_features, 16)
    ...
    ...     def forward(self, X, mask):
    ...         Z = self.embed(X)
    ...         return 3 - (Z[:, :, None] - Z[:, None]).abs().sum(dim=-1)
    >>> class DistanceClusterer(SupervisedClusterer):
    ...     def build_module(self, element_shape):
    ...         return Distances(*element_shape)
    >>> sets, labels = make_mog_sets(200, n_elements=20, random_state=0)
    >>> est = DistanceClusterer(max_epochs=20, random_state=0).fit(sets, labels)
    >>> est.score(*make_mog_sets(50, n_elements=20, random_state=1)) > 0.8
    True
    """

    _allowed: ClassVar[Mapping[str, Allowed]] = SHARED_PARAMS
    # For a user's subclass whose ``__init__`` does not call ours.
    features: Any = None
    column_types: Mapping[Any, str] | None = None
    distinct: Any = None
    min_cluster_size: int = 1
    max_cluster_size: int | None = None

    _reader: SetReader
    _scorer: PairScorer
    _model_params: dict[str, Any]  # the parameters that the two were made with
    _auto_choice: Choice
    #: What ``assigner="auto"`` uses on large sets instead, if anything.
    _large_choice: Choice | None = None
    _filters_large_sets: ClassVar[bool] = False
    _in_version_1: ClassVar[Mapping[str, Any]] = {}
    _lineage: Lineage
    _seed: int

    def __init__(
        self,
        *,
        hidden_size: int = 64,
        n_layers: int = 4,
        features: Any = None,
        column_types: Mapping[Any, str] | None = None,
        assigner: str | Assigner = "auto",
        distinct: Any = None,
        min_cluster_size: int = 1,
        max_cluster_size: int | None = None,
        encoder: torch.nn.Module | None = None,
        standardize: bool | str = "auto",
        target: str = "labels",
        optimizer: str | type[torch.optim.Optimizer] = "muon",
        learning_rate: float | str = "auto",
        batch_size: int = 8,
        max_epochs: int | None = None,
        max_time: float | None = None,
        validation_fraction: float = 0.1,
        patience: int | str | None = "auto",
        warm_start: bool = False,
        checkpoint_dir: str | PathLike[str] | None = None,
        max_set_size: int | None = 10_000,
        callbacks: Sequence[Any] | None = None,
        device: str | torch.device = "auto",
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | int = 0,
    ) -> None:
        self.hidden_size = hidden_size
        self.n_layers = n_layers
        self.features = features
        self.column_types = column_types
        self.assigner = assigner
        self.distinct = distinct
        self.min_cluster_size = min_cluster_size
        self.max_cluster_size = max_cluster_size
        self.encoder = encoder
        self.standardize = standardize
        self.target = target
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.max_time = max_time
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.warm_start = warm_start
        self.checkpoint_dir = checkpoint_dir
        self.max_set_size = max_set_size
        self.callbacks = callbacks
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    @available_if(_has_network)
    def build_module(self, element_shape: tuple[int, ...]) -> nn.Module:
        """Return a new, untrained network.

        It is called at each fit, and again when a pickle is loaded.

        Parameters
        ----------
        element_shape : tuple of int
            The shape of one element; with an ``encoder``, of its output.

        Returns
        -------
        torch.nn.Module
            Maps ``(X, mask)`` to same-cluster logits of shape ``(B, n, n)``, which
            need not be symmetric. ``X`` is ``(B, n, *element_shape)``, padded with
            zeros; ``mask`` is ``(B, n)`` and true for the real elements.
        """
        raise NotImplementedError(
            f"{type(self).__name__} has no network. Subclass it and write "
            "build_module, or use an estimator such as GraphClusterer."
        )

    def fit(self, X: Any, y: Any) -> Self:
        """Train on sets whose grouping is known.

        Parameters
        ----------
        X : set or sequence of sets
            A set is an array, DataFrame, sparse matrix or tensor of shape
            ``(n_elements, n_features)``, or ``(n_elements, ...)`` with an ``encoder``.
            Sets may differ in size. A DataFrame may hold text, dates and gaps.
        y : label vector or sequence of label vectors
            Labels are any scalars, and mean something only inside their set. ``-1``
            is noise, a cluster of one; ``None``, NaN or blank is unlabelled, and serves
            only as context. Flat labels mean that ``X`` is
            :ref:`one set <by-example>`. See ``target`` for judgements on pairs.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, one_epoch=False)

    @available_if(_has_network)
    def partial_fit(self, X: Any, y: Any) -> Self:
        """Train for one more epoch on these sets, holding none out.

        Parameters
        ----------
        X : set or sequence of sets
            As for :meth:`fit`. The first call fixes the standardisation.
        y : label vector or sequence of label vectors
            As for :meth:`fit`.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, one_epoch=True)

    def predict(
        self,
        X: Any,
        *,
        n_clusters: Any = None,
        must_link: Any = None,
        cannot_link: Any = None,
        known: Any = None,
    ) -> Any:
        """Cluster each set, inferring its number of clusters.

        The other arguments steer the result, and are always honoured. For many sets,
        each is a list with one entry per set, which may be ``None``.

        Parameters
        ----------
        X : set or sequence of sets
            With the columns of the training sets.
        n_clusters : int or (int, int), default=None
            Return exactly this many clusters, or a number in this range, ends
            included. One number may serve for many sets.
        must_link : array-like of shape (n_pairs, 2), default=None
            Pairs of row positions that must share a cluster.
        cannot_link : array-like of shape (n_pairs, 2), default=None
            Pairs of row positions that must not.
        known : array-like of shape (n_elements,), default=None
            Ids for some rows, and ``None``, NaN or -1 for the rest. Those rows keep
            their ids. The others join them, or get new ones: above the largest given
            for integers, and such as ``"new1-0"`` for text.

        Returns
        -------
        ndarray of shape (n_elements,), or a list of them
            Labels ``0..k-1``, unless ``known`` names them, and -1 below
            ``min_cluster_size``: an array for one set, a list for many.
        """
        sets, one_set, constraints = self._steer(
            X, n_clusters, must_link, cannot_link, known
        )
        pick, empty = self._assigner_of_batch, np.empty(0, np.intp)
        found = self._answer(sets, lambda b: b.labels(pick(b)), empty, constraints)
        names = [{} if asked is None else asked.names for asked in constraints]
        found[:] = restore_text_ids(found, names)
        return found[0] if one_set else found

    def predict_confidence(
        self,
        X: Any,
        *,
        n_clusters: Any = None,
        must_link: Any = None,
        cannot_link: Any = None,
        known: Any = None,
    ) -> Any:
        """Rate how sure :meth:`predict` is of each element's cluster.

        The rating falls when the element is weakly tied to its cluster or drawn to
        another, and when its cluster has a doubtful member or may lack one. It ranks
        what to review first, and is no calibrated probability.

        Parameters
        ----------
        X : set or sequence of sets
            With the columns of the training sets.
        n_clusters, must_link, cannot_link, known
            As for :meth:`predict`, whose steered result is rated. A row with a known
            id gets 1.

        Returns
        -------
        ndarray of shape (n_elements,), or a list of them
            Values in [0, 1].
        """
        sets, one_set, constraints = self._steer(
            X, n_clusters, must_link, cannot_link, known
        )
        pick, empty = self._assigner_of_batch, np.empty(0)
        found = self._answer(sets, lambda b: b.confidences(pick(b)), empty, constraints)
        return found[0] if one_set else found

    def predict_affinity(self, X: Any) -> Any:
        """Estimate the probability that each pair in a set shares a cluster.

        Parameters
        ----------
        X : set or sequence of sets
            With the columns of the training sets.

        Returns
        -------
        ndarray of shape (n_elements, n_elements), or a list of them
            Symmetric, with ones on the diagonal. Where only some pairs are scored, as
            by :class:`GraphClusterer`, it is sparse, with no entry for the others.
        """
        sets, one_set = self._list_new_sets(X)
        empty = np.empty((0, 0), dtype=np.float32)
        empty = sparse.csr_array(empty) if self._scorer.is_sparse else empty
        found = self._answer(sets, ScoredBatch.affinities, empty)
        return found[0] if one_set else found

    def fit_predict(self, X: Any, y: Any) -> Any:
        """Train on the sets, then cluster them.

        Parameters
        ----------
        X : set or sequence of sets
            As for :meth:`fit`.
        y : label vector or sequence of label vectors
            As for :meth:`fit`.

        Returns
        -------
        ndarray of shape (n_elements,), or a list of them
            As for :meth:`predict`.
        """
        return self.fit(X, y).predict(X)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Compute the mean adjusted Rand index over the sets.

        Parameters
        ----------
        X : set or sequence of sets
            As for :meth:`predict`.
        y : label vector or sequence of label vectors
            The true labels. With ``target="pairs"`` they may be matrices, as for
            :meth:`fit`; the index is then counted over the judged pairs.
        sample_weight : array-like of shape (n_sets,), default=None
            The weight of each set in the mean.

        Returns
        -------
        float
            1 for perfect partitions, about 0 for random ones.
        """
        check_is_fitted(self)
        one_set = holds_one_set(X, self._reader.element_ndim)
        if self.target == "labels" or depth(y) < 3 - one_set:
            return adjusted_rand_scorer(self, X, y, sample_weight)
        predicted = [self.predict(X)] if one_set else self.predict(X)
        targets = self._read_targets(X, y)[1]
        return mean_agreement(targets, list(map(part_noise, predicted)), sample_weight)

    @property
    def assigner_(self) -> Assigner:
        """The assigner that :meth:`predict` uses."""
        check_is_fitted(self)
        if not isinstance(self.assigner, str):
            return clone(self.assigner, safe=False)
        auto = self.assigner == "auto"
        return make_assigner(self._auto_choice if auto else (self.assigner, {}))

    @property
    def encoder_(self) -> nn.Module:
        """The trained copy of ``encoder``."""
        check_is_fitted(self)
        if not isinstance(self._scorer, NetworkScorer) or self._scorer.encoder is None:
            raise AttributeError("encoder_ needs a fit with an encoder.")
        return self._scorer.network.get_submodule("encoder")

    def set_params(self, **params: Any) -> Self:
        """Set parameters, nested ones such as ``assigner__threshold`` included.

        Parameters
        ----------
        **params
            The new values.

        Returns
        -------
        self
            The estimator.
        """
        assigner = params.get("assigner", self.assigner)
        nested = [name for name in params if name.startswith("assigner__")]
        if nested and isinstance(assigner, str):
            raise ValueError(
                f"{nested[0]} needs an assigner instance, but assigner={assigner!r}. "
                "Pass one, such as assigner=sksupclust.assign.Agglomerative()."
            )
        return super().set_params(**params)

    def _make_scorer(self) -> PairScorer:
        """Return an unfitted scorer for the current parameters."""
        return NetworkScorer(**self._network_settings())

    def _network_settings(self) -> dict[str, Any]:
        names = (
            "encoder",
            "standardize",
            "optimizer",
            "learning_rate",
            "batch_size",
            "max_epochs",
            "patience",
            "callbacks",
            "device",
        )
        settings = {name: getattr(self, name) for name in names}
        return {**settings, "build": lambda shape: self.build_module(shape)}

    @float32_by_default()
    def _fit(
        self, X: Any, y: Any, *, one_epoch: bool, read: Reading | None = None
    ) -> Self:
        """Read, split, fit the scorer, choose the assigner, and refit if cheap.

        ``read`` is what ``_read_first`` gave for the same ``X``, if that is at hand.
        """
        start = monotonic()
        self._check_params()
        continues = one_epoch or getattr(self, "warm_start", False)
        from_scratch = not (continues and self.__sklearn_is_fitted__())
        with all_or_nothing(self), show_progress(self.verbose):
            self._start_fit(from_scratch)
            sets, targets, one_set = self._read_targets(X, y)
            budget = FitBudget(
                start,
                None if one_epoch else self.max_time,
                self._seed,
                verbose=bool(self.verbose),
                from_scratch=from_scratch,
                one_epoch=one_epoch,
            )
            examples, sampling = self._read_examples(
                sets, targets, one_set, budget, read
            )
            can_teach = one_epoch or not warn_if_one_sided(examples)
            budget, unfinished = self._open_checkpoint(budget, examples)
            split = partial(
                split_examples, examples, sampling, budget.seed, self._lineage.seen
            )
            train, held_out, seen = split(0 if one_epoch else self.validation_fraction)
            budget = budget._replace(share_of_data=self._lineage.share_of(seen))

            self.validation_score_ = np.nan
            with catch_interrupt(Interrupted) as interrupts:
                self._scorer.fit(train, held_out, budget)
            if from_scratch:
                self._auto_choice, self._large_choice = self._scorer.choices()[0], None
            if held_out and not interrupts:
                with catch_interrupt(KeyboardInterrupt) as interrupts:
                    self._validate(held_out, budget, can_teach)
                    self._scorer.refit(lambda: split(0).train, budget)
            self._lineage = self._lineage.after(
                seen, unfinished if interrupts else None
            )
            self.__dict__.update(self._scorer.attributes())
        if interrupts:
            raise KeyboardInterrupt
        if budget.checkpoint is not None:
            budget.checkpoint.discard()
        return self

    def _start_fit(self, from_scratch: bool) -> None:
        """Make a new reader and scorer, so that a failure leaves the old ones whole."""
        params = {
            k: v for k, v in self.get_params(deep=False).items() if k not in RUN_PARAMS
        }
        scorer = self._make_scorer()
        if from_scratch:
            self._model_params, self._lineage = params, Lineage()
            self._seed = draw_seed(self.random_state)
            self._scorer = scorer
            self.__dict__.pop("feature_names_in_", None)
            return
        for name, value in params.items():
            fitted = self._model_params.get(name, value)
            if value is not fitted and not np.array_equal(value, fitted):
                raise ValueError(
                    f"{name}={value!r}, but the network to continue from was built "
                    f"with {name}={fitted!r}. Set it back, or fit without warm_start."
                )
        self._reader = SetReader.from_state(self._reader.get_state())
        state, self._scorer = self._scorer.get_state(), scorer
        scorer.set_state(state)

    def _read_targets(self, X: Any, y: Any) -> tuple[list[Any], list[Target], bool]:
        """Return the sets, their targets, and whether ``X`` is one set."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is "
                "None. Pass the true cluster of each element."
            )
        if self.target != "pair_list":
            targets, one_set = read_targets(y, self.target)
            return list_sets(X, one_set=one_set), targets, one_set
        one_set = is_one_pair_list(y)
        sets = list_sets(X, one_set=one_set)
        return sets, read_pair_lists(y, list(map(count_rows, sets))), one_set

    def _read_first(self, sets: Sequence[Any], seed: int) -> Reading:
        """Fit a new reader, which needs no labels."""
        scorer = self._make_scorer()
        keeps_raw = scorer.pair_features is not None or scorer.candidates is not None
        reader = SetReader(type(self).__name__, keeps_raw, scorer.any_shape)
        return reader, reader.fit_transform(
            sets,
            features=self.features,
            column_types=self.column_types or {},
            only_numeric=scorer.pair_features is not None,
            seed=seed,
        )

    def _read_examples(
        self,
        sets: list[Any],
        targets: list[Target],
        one_set: bool,
        budget: FitBudget,
        reading: Reading | None,
    ) -> tuple[list[Example], Sampling]:
        """Return the labelled sets, and how those that are too large should be cut."""
        from_scratch, rules = budget.from_scratch, read_rules(self, sets)
        may_sample = self.target == "pair_list" or (
            self.target == "labels"
            and one_set
            and not budget.one_epoch
            and len(targets[0]) > LARGEST_LONE_SET
        )
        if not may_sample:
            check_sizes(sets, self.max_set_size, type(self).__name__)
        if from_scratch:
            reader, read = reading or self._read_first(sets, self._seed)
            self.__dict__.update(reader.attributes(), _reader=reader)
        else:
            reader = self._reader
            read = reader.transform(sets, training=True)
        check_lengths(sets, targets)
        if not may_sample:
            self._scorer.check_sizes(read)
        for one, its_rules in zip(read, rules, strict=True):
            one.source = one.source._replace(rules=its_rules)
        examples = make_examples(read, targets)
        if from_scratch and reader.schema is not None:
            warn_of_leaks(examples, reader.schema.numeric)
        sampling = self._scorer.sampling(compares=reader.compares)
        return examples, sampling.limited(self.max_set_size, lone=may_sample)

    def _open_checkpoint(
        self, budget: FitBudget, examples: Sequence[Example]
    ) -> tuple[FitBudget, Unfinished | None]:
        """Take up a saved run of the same fit, if there is one."""
        if budget.one_epoch or getattr(self, "checkpoint_dir", None) is None:
            return budget, None
        assert isinstance(self._scorer, NetworkScorer)
        fit, lineage = fingerprint(self, describe_examples(examples)), self._lineage
        if lineage.unfinished is not None and lineage.unfinished[0] == fit:
            run = Unfinished(*lineage.unfinished)
        else:
            origin = (
                [] if budget.from_scratch else [self._scorer.get_state()["weights"]]
            )
            name = hash_values([fit], origin)
            run = Unfinished(fit, name, len(self._scorer.history), len(lineage.seen))
        checkpoint = open_checkpoint(self, run.checkpoint, budget.seed, budget.start)
        if checkpoint.saved is not None:  # it holds whatever came after these
            self._scorer.history = self._scorer.history[: run.n_epochs]
            self._lineage = lineage._replace(seen=lineage.seen[: run.n_seen])
        self._seed = checkpoint.seed
        return budget._replace(
            checkpoint=checkpoint, seed=self._seed, start=checkpoint.start
        ), run

    def _validate(
        self, held_out: Sequence[Example], budget: FitBudget, can_teach: bool
    ) -> None:
        """Choose the assigner and measure the fit; an earlier choice is the default."""
        others = [one for one in self._scorer.choices() if one != self._auto_choice]
        given = None if self.assigner == "auto" else self.assigner_
        device = self._predictor().device
        selection = choose_assigner(
            [self._auto_choice, *([] if budget.adds_little else others)],
            given,
            held_out,
            lambda some: self._scorer.score([held_out[at].read for at in some], device),
            budget.end,
        )
        self._auto_choice = selection.choice
        if self._filters_large_sets and not budget.adds_little:
            self._large_choice = selection.filtering
        if self._lineage.complete:  # or else training may have seen these sets
            self.validation_score_ = selection.score
        if can_teach:
            selection.warn_if_trivial()

    def _check_params(self) -> None:
        check_params(self, self._allowed)
        if isinstance(self.assigner, Assigner):
            self.assigner._check_params()

    def _list_new_sets(self, X: Any) -> tuple[list[Any], bool]:
        check_is_fitted(self)
        self._check_params()
        one_set = holds_one_set(X, self._reader.element_ndim)
        sets = list_sets(X, one_set=one_set)
        if one_set and self._reader.profile is not None:
            self._reader.profile.warn_if_not_split(sets[0])
        check_sizes(sets, self.max_set_size, type(self).__name__)
        return sets, one_set

    def _steer(
        self, X: Any, n_clusters: Any, must_link: Any, cannot_link: Any, known: Any
    ) -> tuple[list[Any], bool, list[Constraints | None]]:
        """Return the new sets, whether ``X`` is one, and the constraints on each."""
        sets, one_set = self._list_new_sets(X)
        constraints = read_constraints_of_sets(
            list(map(count_rows, sets)),
            read_rules(self, sets),
            one_set=one_set,
            n_clusters=n_clusters,
            must_link=must_link,
            cannot_link=cannot_link,
            known=known,
        )
        return sets, one_set, constraints

    @float32_by_default()
    def _answer(
        self,
        sets: list[Any],
        answer: Callable[[ScoredBatch], Sequence[Any]],
        empty: Any,
        constraints: Sequence[Constraints | None] | None = None,
    ) -> list[Any]:
        """Read and score new sets, and return the ``answer`` for each."""
        with show_progress(self.verbose):
            read = self._reader.transform(sets)
            self._scorer.check_sizes(read)
            self._reader.warn_of_blank_columns(read)
            if self._scorer.depends_on_units:
                self._reader.warn_of_other_units(read)
            return self._predictor().collect(read, constraints, answer, empty)

    def _assigner_of_batch(self, batch: ScoredBatch) -> Assigner:
        is_large = min(batch.scores.sizes) > _LARGEST_FOR_MATRIX
        if is_large and self._large_choice is not None and self.assigner == "auto":
            return make_assigner(self._large_choice)
        return self.assigner_

    def _predictor(self) -> Predictor:
        device = resolve_prediction_device(getattr(self, "device", "cpu"))
        return Predictor(self._scorer, device)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_scorer")

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "format_version": FORMAT_VERSION}
        if self.__sklearn_is_fitted__():
            state["_reader"], state["_scorer"] = (
                self._reader.get_state(),
                self._scorer.get_state(),
            )
            state["_lineage"] = self._lineage._asdict()
        return state

    @float32_by_default()
    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if read_version(self, state) == 1:
            is_pair = "classifier" in state and "optimizer" not in state
            state = migrate_from_version_1(
                state, type(self).__name__, self._in_version_1, is_pair=is_pair
            )
        self.__dict__.update(state)
        if "_scorer" in state:
            self._reader = SetReader.from_state(state["_reader"])
            self._lineage = Lineage(**state["_lineage"])
            # set_params may have run since the fit: build with the values of then.
            now = {name: getattr(self, name) for name in self._model_params}
            self.__dict__.update(self._model_params)
            self._scorer = self._make_scorer()
            self._scorer.set_state(state["_scorer"])
            self.__dict__.update(now)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "clusterer"
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        tags.input_tags.three_d_array = True
        return tags
