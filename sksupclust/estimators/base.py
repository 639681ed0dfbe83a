"""The base class of the supervised estimators."""

import copy
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from time import monotonic
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from torch import nn

from sksupclust._labels import Codes, encode_label_sets
from sksupclust._params import Allowed, check_params
from sksupclust._validation import (
    Columns,
    Table,
    check_lengths,
    check_sets,
    holds_one_set,
)
from sksupclust.assign._base import Assigner
from sksupclust.estimators import _stored
from sksupclust.estimators._assigner_choice import (
    Choice,
    choose_assigner,
    list_choices,
    make_assigner,
)
from sksupclust.estimators._elements import TrainingSets, Units, measure_units
from sksupclust.estimators._fitting import draw_seed, hold_out, plan_time
from sksupclust.estimators._parameters import RUN_PARAMS, SHARED_PARAMS
from sksupclust.estimators._predictor import Predictor
from sksupclust.metrics import adjusted_rand_scorer
from sksupclust.nn.base import PairNetwork, UserNetwork
from sksupclust.training.budget import Budget
from sksupclust.training.devices import resolve_device, seeded
from sksupclust.training.net import History, Trainer
from sksupclust.training.optimizers import resolve_optimizer

# partial_fit cannot know how many calls will follow, so past this many steps its
# rate falls as the inverse square root of the steps taken.
_FULL_RATE_STEPS = 100


class SupervisedClusterer(BaseEstimator, ABC):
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
    standardize : "auto" or bool, default="auto"
        Whether to give each column zero mean and unit variance over the training
        rows. ``"auto"`` does so unless the sets are sparse.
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
    _auto_assigners: ClassVar[Sequence[str]] = (
        "agglomerative",
        "filtering",
        "spectral",
    )

    element_shape_: tuple[int, ...]
    history_: History
    _network: PairNetwork
    _network_params: dict[str, Any]
    _units: Units | None
    _auto_choice: Choice
    _seed: int

    def __init__(
        self,
        *,
        hidden_size: int = 64,
        n_layers: int = 4,
        assigner: str | Assigner = "auto",
        standardize: bool | str = "auto",
        optimizer: str | type[torch.optim.Optimizer] = "muon",
        learning_rate: float | str = "auto",
        batch_size: int = 8,
        max_epochs: int | None = None,
        max_time: float | None = None,
        validation_fraction: float = 0.1,
        patience: int | str | None = "auto",
        warm_start: bool = False,
        callbacks: Sequence[Any] | None = None,
        device: str | torch.device = "auto",
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | int = 0,
    ) -> None:
        self.hidden_size = hidden_size
        self.n_layers = n_layers
        self.assigner = assigner
        self.standardize = standardize
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.max_time = max_time
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.warm_start = warm_start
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
            The shape of one element.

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
            ``(n_elements, n_features)``. Sets may differ in size.
        y : label vector or sequence of label vectors
            Flat labels mean that ``X`` is one set. Labels are any scalars, and mean
            something only inside their set. ``-1`` is noise, a cluster of one;
            ``None`` or NaN is unlabelled, and serves only as context.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, partial=False)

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
        return self._fit(X, y, partial=True)

    def predict(self, X: Any) -> Any:
        """Cluster each set, inferring its number of clusters.

        Parameters
        ----------
        X : set or sequence of sets
            With the columns of the training sets.

        Returns
        -------
        ndarray of shape (n_elements,), or a list of them
            Labels ``0..k-1``: an array for one set, a list for many.
        """
        tables, one_set = self._check_new_sets(X)
        labels = self._predictor().labels(tables, self.assigner_)
        return labels[0] if one_set else labels

    def predict_affinity(self, X: Any) -> Any:
        """Estimate the probability that each pair in a set shares a cluster.

        Parameters
        ----------
        X : set or sequence of sets
            With the columns of the training sets.

        Returns
        -------
        ndarray of shape (n_elements, n_elements), or a list of them
            Symmetric, with ones on the diagonal.
        """
        tables, one_set = self._check_new_sets(X)
        matrices = self._predictor().affinities(tables)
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
            The true labels, as for :meth:`fit`.
        sample_weight : array-like of shape (n_sets,), default=None
            The weight of each set in the mean.

        Returns
        -------
        float
            1 for perfect partitions, about 0 for random ones.
        """
        return adjusted_rand_scorer(self, X, y, sample_weight)

    @property
    def assigner_(self) -> Assigner:
        """The back end that :meth:`predict` uses."""
        check_is_fitted(self)
        if not isinstance(self.assigner, str):
            return clone(self.assigner, safe=False)
        auto = self.assigner == "auto"
        return make_assigner(self._auto_choice if auto else (self.assigner, {}))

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

    def _fit(self, X: Any, y: Any, *, partial: bool) -> Self:
        """Train a new network or a copy, so that a failure leaves this model whole."""
        start = monotonic()
        self._check_params()
        device = resolve_device(self.device)
        resume = (partial or self.warm_start) and self.__sklearn_is_fitted__()
        tables, codes, columns = self._check_training_sets(X, y, resume=resume)
        seed = self._seed if resume else draw_seed(self.random_state)
        history = self.history_ if resume else []
        steps_taken = sum(epoch["train_batch_count"] for epoch in history)
        train, held_out = hold_out(
            codes, 0 if partial else self.validation_fraction, seed
        )
        units = self._units if resume else measure_units(tables, self.standardize)

        optimizer, rate = resolve_optimizer(self.optimizer, self.learning_rate)
        if partial:
            rate *= (_FULL_RATE_STEPS / max(steps_taken, _FULL_RATE_STEPS)) ** 0.5
        times = plan_time(
            start, None if partial else self.max_time, validating=len(held_out) > 0
        )
        trainer = Trainer(
            optimizer=optimizer,
            learning_rate=rate,
            batch_size=self.batch_size,
            budget=Budget(
                max_epochs=1 if partial else self.max_epochs,
                deadline=times.training_ends,
            ),
            validation_time=times.validation_time,
            patience=self.patience,
            callbacks=self.callbacks or (),
            device=device,
            rng=np.random.default_rng([seed, steps_taken]),
            verbose=bool(self.verbose),
        )
        with seeded(seed + steps_taken, device):
            network = self._copy_network() if resume else self._build((columns.count,))
            epochs, interrupted = trainer.run(
                network,
                TrainingSets(tables, codes, units, train),
                TrainingSets(tables, codes, units, held_out),
            )

        choices = list_choices(self._auto_assigners)
        choice = self._auto_choice if resume else choices[0]
        if len(held_out) and not interrupted:
            choice = choose_assigner(
                choices,
                Predictor(network, units, device),
                [tables[i] for i in held_out],
                [codes[i] for i in held_out],
                times.fit_ends,
            )
        self._network, self._network_params = network, self._get_network_params()
        self._units, self._seed, self._auto_choice = units, seed, choice
        self._set_columns(columns)
        self.history_ = history + [
            {**epoch, "epoch": len(history) + epoch["epoch"]} for epoch in epochs
        ]
        if interrupted:
            raise KeyboardInterrupt
        return self

    def _check_params(self) -> None:
        check_params(self, self._allowed)
        if isinstance(self.assigner, Assigner):
            self.assigner._check_params()

    def _check_training_sets(
        self, X: Any, y: Any, *, resume: bool
    ) -> tuple[list[Table], list[Codes], Columns]:
        owner = type(self).__name__
        if y is None:
            raise ValueError(
                f"{owner} requires y to be passed, but the target y is None. "
                "Pass the true cluster of each element."
            )
        codes, one_set = encode_label_sets(y)
        expected = self._columns() if resume else None
        tables, columns = check_sets(X, one_set=one_set, owner=owner, expected=expected)
        check_lengths(tables, codes)
        if columns is None:
            raise ValueError("X has no elements. Pass at least one labelled set.")
        return tables, codes, columns

    def _check_new_sets(self, X: Any) -> tuple[list[Table], bool]:
        check_is_fitted(self)
        self._check_params()
        one_set = holds_one_set(X)
        tables, _ = check_sets(
            X, one_set=one_set, owner=type(self).__name__, expected=self._columns()
        )
        return tables, one_set

    def _columns(self) -> Columns:
        names = getattr(self, "feature_names_in_", None)
        return Columns(self.n_features_in_, None if names is None else tuple(names))

    def _set_columns(self, columns: Columns) -> None:
        self.element_shape_ = (columns.count,)
        self.n_features_in_ = columns.count
        self.__dict__.pop("feature_names_in_", None)
        if columns.names is not None:
            self.feature_names_in_ = np.array(columns.names, dtype=object)

    def _build(self, element_shape: tuple[int, ...]) -> PairNetwork:
        module = self.build_module(element_shape)
        return module if isinstance(module, PairNetwork) else UserNetwork(module)

    def _get_network_params(self) -> dict[str, Any]:
        params = self.get_params(deep=False)
        return {name: value for name, value in params.items() if name not in RUN_PARAMS}

    def _copy_network(self) -> PairNetwork:
        for name, value in self._get_network_params().items():
            fitted = self._network_params[name]
            if value is not fitted and not np.array_equal(value, fitted):
                raise ValueError(
                    f"{name}={value!r}, but the network to continue from was built "
                    f"with {name}={fitted!r}. Set it back, or fit without warm_start."
                )
        return copy.deepcopy(self._network)

    def _predictor(self) -> Predictor:
        device = self.device
        if str(device).startswith("cuda") and not torch.cuda.is_available():
            # A model trained on a GPU must still serve where there is none.
            warnings.warn(
                f"device={device!r}, but torch sees no CUDA device: predicting on the "
                "CPU. set_params(device='auto') silences this.",
                stacklevel=3,
            )
            device = "cpu"
        return Predictor(self._network, self._units, resolve_device(device))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_network")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "clusterer"
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        tags.input_tags.three_d_array = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "format_version": _stored.FORMAT_VERSION}
        if self.__sklearn_is_fitted__():
            state["_network"] = _stored.export_weights(self._network)
            state["_units"] = self._units and self._units._asdict()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        _stored.check_version(state.pop("format_version", None), type(self).__name__)
        if "_network" in state:
            # set_params may have run since the fit: build with the values of then.
            as_fitted = object.__new__(type(self))
            as_fitted.__dict__.update(state, **state["_network_params"])
            with seeded(state["_seed"]):
                network = as_fitted._build(state["element_shape_"])
            _stored.import_weights(network, state["_network"])
            state["_network"] = network
            state["_units"] = state["_units"] and Units(**state["_units"])
        self.__dict__.update(state)
