"""The base class of the supervised estimators."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from math import inf
from os import PathLike
from time import monotonic
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from torch import nn

from sksupclust._estimators.parameters import RUN_PARAMS, SHARED_PARAMS
from sksupclust._input.arrays import (
    Columns,
    check_lengths,
    check_sets,
    check_sizes,
    depth,
    holds_one_set,
    list_sets,
)
from sksupclust._input.read_set import (
    CheckedSet,
    Example,
    PreparedSet,
    Units,
    measure_units,
    prepare,
)
from sksupclust._input.split import Run, Split, plan_time, split_examples
from sksupclust._input.steering import read_steerings
from sksupclust._input.subsets import LARGEST_WHOLE_SET
from sksupclust._input.targets import mean_agreement, read_targets
from sksupclust._nn.base import PairNetwork, UserNetwork
from sksupclust._nn.encoded import EncodedNetwork
from sksupclust._params import Allowed, check_params
from sksupclust._persist import Stored
from sksupclust._predict import Predictor, ScoredBatch
from sksupclust._scorers.network_batches import TrainingSets
from sksupclust._scorers.network_scores import score_pairs
from sksupclust._selection import (
    Choice,
    choose_assigner,
    list_choices,
    make_assigner,
)
from sksupclust._training.batching import Examples
from sksupclust._training.budget import Budget
from sksupclust._training.devices import (
    draw_seed,
    resolve_device,
    resolve_prediction_device,
    seeded,
)
from sksupclust._training.fingerprint import open_checkpoint
from sksupclust._training.optimizers import resolve_optimizer
from sksupclust._training.trainer import History, Trainer
from sksupclust.assign._base import Assigner
from sksupclust.assign._scores import PairScores
from sksupclust.metrics import adjusted_rand_scorer

# partial_fit cannot know how many calls will follow, so past this many steps its
# rate falls as the inverse square root of the steps taken.
_FULL_RATE_STEPS = 100


class SupervisedClusterer(Stored, BaseEstimator, ABC):
    """Learn from sets whose grouping is known to group new sets the same way.

    This is the base of the supervised estimators. To train a network of your own,
    subclass it and write :meth:`build_module`.

    Parameters
    ----------
    hidden_size : int, default=64
        The width of the network.
    n_layers : int, default=4
        The depth of the network.
    assigner : {"auto", "agglomerative", "filtering", "spectral"} or assigner, \
default="auto"
        What turns pair probabilities into clusters; see :mod:`sksupclust.assign`.
        ``"auto"`` picks the back end and its threshold on the held-out sets. With
        fewer than five of those, or no clear winner, it is ``Agglomerative()``. An
        instance is cloned and never tuned. Changing this needs no refit.
    encoder : torch.nn.Module, default=None
        Maps a float32 batch of elements, of any shape, to a vector each. A copy is
        trained with the network.
    standardize : "auto" or bool, default="auto"
        Whether to give each column zero mean and unit variance over the training
        rows. ``"auto"`` does so unless the sets are sparse or go to an encoder.
    target : {"labels", "pairs"}, default="labels"
        With ``"pairs"``, a set's label is an n x n matrix of 1, 0 and NaN.
    optimizer : {"muon", "adamw", "adam"} or torch optimiser class, default="muon"
        ``"muon"`` is Muon for the weight matrices, with AdamW for the rest.
    learning_rate : float or "auto", default="auto"
        The peak rate, which is reached after a short warm-up and falls to zero as
        training ends. ``"auto"`` is 0.01 for Muon and 0.001 otherwise.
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
    max_set_size : int or None, default=10000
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
    element_shape_ : tuple of int
        The shape of one element.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        The column names, if the sets had any.
    history_ : list of dict
        One entry an epoch, with ``epoch``, ``train_loss``, ``valid_loss`` if sets
        were held out, ``train_batch_count`` and ``dur`` in seconds.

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
    # What assigner="auto" may pick, its default first.
    _choices: ClassVar[Sequence[Choice]] = list_choices(
        "agglomerative", "filtering", "spectral"
    )

    # Training sets past the first size are sampled from, in sets up to the second.
    _largest_trained_whole: ClassVar[float] = inf
    _largest_drawn: ClassVar[int] = 120
    # The relative noise in one held-out set's loss. Within it, later weights win.
    _loss_noise: ClassVar[float] = 0
    _no_affinities: ClassVar[Any] = np.empty((0, 0), dtype=np.float32)
    _records: ClassVar[Mapping[str, Any]] = {"_units": Units}

    element_shape_: tuple[int, ...]
    history_: History
    _element_ndim: int
    _network: PairNetwork
    _units: Units | None
    _auto_choice: Choice

    def __init__(
        self,
        *,
        hidden_size: int = 64,
        n_layers: int = 4,
        assigner: str | Assigner = "auto",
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
        self.assigner = assigner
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

    @abstractmethod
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

    def fit(self, X: Any, y: Any) -> Self:
        """Train on sets whose grouping is known.

        Parameters
        ----------
        X : set or sequence of sets
            A set is an array, DataFrame, sparse matrix or tensor of shape
            ``(n_elements, n_features)``, or ``(n_elements, ...)`` with an ``encoder``.
            Sets may differ in size.
        y : label vector or sequence of label vectors
            Labels are any scalars, and mean something only inside their set. ``-1``
            is noise, a cluster of one; ``None`` or NaN is unlabelled, and serves only
            as context. Flat labels mean that ``X`` is one set; if it has over 200
            rows, training draws many small sets from the labelled ones. With
            ``target="pairs"``, each set has a matrix in place of a vector.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, one_epoch=False)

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
        each is a list with one entry a set, which may be ``None``.

        Parameters
        ----------
        X : set or sequence of sets
            With the columns of the training sets.
        n_clusters : int, default=None
            Return exactly this many clusters. One number may serve for many sets.
        must_link : array-like of shape (n_pairs, 2), default=None
            Pairs of row positions that must share a cluster.
        cannot_link : array-like of shape (n_pairs, 2), default=None
            Pairs of row positions that must not.
        known : array-like of shape (n_elements,), default=None
            Integer ids for some rows, and ``None``, NaN or -1 for the rest. Those rows
            keep their ids. The others join them, or get ids above the largest given.

        Returns
        -------
        ndarray of shape (n_elements,), or a list of them
            Labels ``0..k-1``, unless ``known`` names them: an array for one set, a
            list for many.
        """
        sets, one_set = self._read_new_sets(X)
        steerings = read_steerings(
            [checked.size for checked in sets],
            one_set=one_set,
            n_clusters=n_clusters,
            must_link=must_link,
            cannot_link=cannot_link,
            known=known,
        )
        assigner = self.assigner_
        labels = self._predictor().collect(
            sets, lambda batch: batch.labels(assigner, steerings), np.empty(0, np.intp)
        )
        return labels[0] if one_set else labels

    def predict_confidence(self, X: Any) -> Any:
        """Rate how sure :meth:`predict` is of each element's cluster.

        The rating falls when the element is weakly tied to its cluster or drawn to
        another, and when its cluster has a doubtful member or may lack one. It ranks
        what to review first, and is no calibrated probability.

        Parameters
        ----------
        X : set or sequence of sets
            With the columns of the training sets.

        Returns
        -------
        ndarray of shape (n_elements,), or a list of them
            Values in [0, 1].
        """
        sets, one_set = self._read_new_sets(X)
        assigner = self.assigner_
        ratings = self._predictor().collect(
            sets, lambda batch: batch.confidences(assigner), np.empty(0)
        )
        return ratings[0] if one_set else ratings

    def predict_affinity(self, X: Any) -> Any:
        """Estimate the probability that each pair in a set shares a cluster.

        Parameters
        ----------
        X : set or sequence of sets
            With the columns of the training sets.

        Returns
        -------
        ndarray of shape (n_elements, n_elements), or a list of them
            Symmetric, with ones on the diagonal. :class:`GraphClusterer` returns a
            sparse array, in which a pair with no entry is unscored.
        """
        sets, one_set = self._read_new_sets(X)
        matrices = self._predictor().collect(
            sets, ScoredBatch.affinities, self._no_affinities
        )
        return matrices[0] if one_set else matrices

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
        one_set = holds_one_set(X, self._element_ndim)
        if self.target == "labels" or depth(y) < 3 - one_set:
            return adjusted_rand_scorer(self, X, y, sample_weight)
        predicted = [self.predict(X)] if one_set else self.predict(X)
        return mean_agreement(read_targets(y, "pairs")[0], predicted, sample_weight)

    @property
    def assigner_(self) -> Assigner:
        """The back end that :meth:`predict` uses."""
        check_is_fitted(self)
        if not isinstance(self.assigner, str):
            return clone(self.assigner, safe=False)
        auto = self.assigner == "auto"
        return make_assigner(self._auto_choice if auto else (self.assigner, {}))

    @property
    def encoder_(self) -> nn.Module:
        """The trained copy of ``encoder``."""
        check_is_fitted(self)
        if self._fitted_params.get("encoder") is None:
            raise AttributeError("encoder_ needs a fit with an encoder.")
        return self._network.get_submodule("encoder")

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

    def _fit(self, X: Any, y: Any, *, one_epoch: bool) -> Self:
        start = monotonic()
        self._check_params()
        resume = (one_epoch or self.warm_start) and self.__sklearn_is_fitted__()
        with self._draft() as draft:
            if resume:
                self._check_unchanged()
                draft._network = copy.deepcopy(self._network)
            else:
                draft._fitted_params = self._get_model_params()
                draft._seed, draft.history_ = draw_seed(self.random_state), []
                draft._auto_choice = self._choices[0]
            interrupted = draft._learn(
                X, y, start, fresh=not resume, one_epoch=one_epoch
            )
        if interrupted:
            raise KeyboardInterrupt
        return self

    def _learn(
        self, X: Any, y: Any, start: float, *, fresh: bool, one_epoch: bool
    ) -> bool:
        """Fit in place, and say whether the user interrupted."""
        device = resolve_device(self.device)
        examples, sampled = self._read_examples(X, y, fresh=fresh, one_epoch=one_epoch)
        checkpoint = None
        if not one_epoch:
            checkpoint = open_checkpoint(
                self, len(self.history_), examples, self._seed, start
            )
        if checkpoint is not None:
            self._seed, start = checkpoint.seed, checkpoint.start
        split = partial(
            split_examples,
            examples,
            largest_whole=LARGEST_WHOLE_SET if sampled else self._largest_trained_whole,
            largest_drawn=min(self._largest_drawn, self.max_set_size or inf),
            seed=self._seed,
        )
        train, held_out = split(0 if one_epoch else self.validation_fraction)
        if fresh:
            self._fit_input([example.checked for example in examples], train)
        times = plan_time(start, None if one_epoch else self.max_time, held_out)
        run = Run(device, times, checkpoint, fresh=fresh, one_epoch=one_epoch)
        if self._train(train, held_out, run):
            return True
        try:
            if held_out:
                self._auto_choice = choose_assigner(
                    self._choices, self._predictor(), held_out, times.fit_ends
                )
                self._use_held_out(split, run)
        except KeyboardInterrupt:
            return True
        if checkpoint is not None:
            checkpoint.discard()
        return False

    def _train(self, train: list[Example], held_out: list[Example], run: Run) -> bool:
        """Fit the pair scorer, and say whether the user interrupted."""
        steps_taken = sum(epoch["train_batch_count"] for epoch in self.history_)
        optimizer, rate = resolve_optimizer(self.optimizer, self.learning_rate)
        if run.one_epoch:
            rate *= (_FULL_RATE_STEPS / max(steps_taken, _FULL_RATE_STEPS)) ** 0.5
        trainer = Trainer(
            optimizer=optimizer,
            learning_rate=rate,
            batch_size=self.batch_size,
            budget=Budget(
                max_epochs=1 if run.one_epoch else self.max_epochs,
                deadline=run.times.training_ends,
            ),
            validation_time=run.times.validation_time,
            patience=self.patience,
            tolerance=self._loss_noise / max(len(held_out), 1) ** 0.5,
            callbacks=self.callbacks or (),
            checkpoint=run.checkpoint,
            device=run.device,
            seed=self._seed + steps_taken,
            verbose=bool(self.verbose),
        )
        with seeded(trainer.seed, run.device):
            data = self._feed(train, held_out, trainer.budget)
            if run.fresh:
                self._network = self._start_network(data[0])
            epochs, interrupted = trainer.run(self._network, *data)
        self.history_ = self.history_ + [
            {**epoch, "epoch": len(self.history_) + epoch["epoch"]} for epoch in epochs
        ]
        return interrupted

    # The steps that a method with other input, or another kind of scorer, overrides.

    def _read(self, sets: list[Any], *, fresh: bool) -> list[CheckedSet]:
        """Check the user's sets; when ``fresh``, they define the columns."""
        names = getattr(self, "feature_names_in_", None)
        tables, columns = check_sets(
            sets,
            owner=type(self).__name__,
            expected=None
            if fresh
            else Columns(self.element_shape_, None if names is None else tuple(names)),
            any_shape=self._fitted_params.get("encoder") is not None,
        )
        if fresh and columns is not None:
            self.element_shape_, self.n_features_in_ = columns.shape, columns.count
            self._element_ndim = len(columns.shape)
            self.__dict__.pop("feature_names_in_", None)
            if columns.names is not None:
                self.feature_names_in_ = np.array(columns.names, dtype=object)
        return [CheckedSet(table, number) for number, table in enumerate(tables)]

    def _fit_input(self, sets: list[CheckedSet], train: list[Example]) -> None:
        """Learn, once, how sets are to be prepared."""
        standardize = self.standardize
        if standardize == "auto":
            dense = not any(sparse.issparse(checked.table) for checked in sets)
            standardize = dense and self.encoder is None
        self._units = measure_units(sets) if standardize else None

    def _prepare(self, checked: CheckedSet) -> PreparedSet:
        return prepare(checked, self._units)

    def _feed(
        self, train: list[Example], held_out: list[Example], budget: Budget
    ) -> tuple[Examples, Examples]:
        return TrainingSets(train, self._prepare), TrainingSets(held_out, self._prepare)

    def _start_network(self, train: Examples) -> PairNetwork:
        return self._build()

    def _score(self, sets: Sequence[PreparedSet], device: torch.device) -> PairScores:
        return score_pairs(self._network, [prepared.table for prepared in sets], device)

    def _use_held_out(self, split: Split, run: Run) -> None:
        """Learn from the held-out sets too, once they have chosen the back end."""

    def _check_sizes(self, sets: list[Any]) -> None:
        check_sizes(sets, self.max_set_size, type(self).__name__)

    def _check_target(self) -> None:
        """Refuse a kind of target that this variant cannot learn from."""

    # Helpers

    def _check_params(self) -> None:
        check_params(self, self._allowed)
        if isinstance(self.assigner, Assigner):
            self.assigner._check_params()

    def _read_examples(
        self, X: Any, y: Any, *, fresh: bool, one_epoch: bool
    ) -> tuple[list[Example], bool]:
        """Return the checked examples, and whether they are one set to sample from."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is "
                "None. Pass the true cluster of each element."
            )
        self._check_target()
        targets, one_set = read_targets(y, self.target)
        sets = list_sets(X, one_set=one_set)
        sampled = one_set and not one_epoch and self.target == "labels"
        sampled = sampled and len(targets[0]) > LARGEST_WHOLE_SET
        if not sampled:
            self._check_sizes(sets)
        checked = self._read(sets, fresh=fresh)
        check_lengths([one.table for one in checked], targets)
        if not any(one.size for one in checked):
            raise ValueError("X has no elements. Pass at least one labelled set.")
        return list(map(Example, checked, targets)), sampled

    def _read_new_sets(self, X: Any) -> tuple[list[CheckedSet], bool]:
        check_is_fitted(self)
        self._check_params()
        one_set = holds_one_set(X, self._element_ndim)
        sets = list_sets(X, one_set=one_set)
        self._check_sizes(sets)
        return self._read(sets, fresh=False), one_set

    def _predictor(self) -> Predictor:
        device = resolve_prediction_device(self.device)
        score = partial(self._score, device=device)
        return Predictor(self._prepare, score, on_gpu=device.type != "cpu")

    def _build(self) -> PairNetwork:
        if self.encoder is None:
            return self._build_for(self.element_shape_)
        return EncodedNetwork(self.encoder, self.element_shape_, self._build_for)

    def _build_for(self, element_shape: tuple[int, ...]) -> PairNetwork:
        module = self.build_module(element_shape)
        return module if isinstance(module, PairNetwork) else UserNetwork(module)

    def _get_model_params(self) -> dict[str, Any]:
        params = self.get_params(deep=False)
        return {name: value for name, value in params.items() if name not in RUN_PARAMS}

    def _check_unchanged(self) -> None:
        for name, value in self._get_model_params().items():
            fitted = self._fitted_params[name]
            if value is not fitted and not np.array_equal(value, fitted):
                raise ValueError(
                    f"{name}={value!r}, but the network to continue from was built "
                    f"with {name}={fitted!r}. Set it back, or fit without warm_start."
                )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "clusterer"
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        tags.input_tags.three_d_array = True
        return tags
