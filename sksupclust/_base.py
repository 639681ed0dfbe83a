"""The public methods of the supervised estimators."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from sksupclust._arrays import part_noise
from sksupclust._input.nesting import depth, holds_one_set
from sksupclust._input.pair_lists import read_labelled_sets
from sksupclust._input.targets import mean_agreement
from sksupclust._model.fit import fit_estimator
from sksupclust._model.model import Model
from sksupclust._model.result import Result
from sksupclust._model.rules import resolve_min_size
from sksupclust._params import Allowed, check_params, with_parameters
from sksupclust._persist import FORMAT_VERSION, migrate_supervised
from sksupclust._scorer import PairScorer
from sksupclust._shared_params import SHARED_PARAMS
from sksupclust.assign._base import Assigner
from sksupclust.assign._choices import given_assigner, make_assigner
from sksupclust.metrics import adjusted_rand_scorer

if TYPE_CHECKING:
    import torch


@with_parameters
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
    column_types : dict or str, default=None
        Maps some column names to ``"number"``, ``"date"``, ``"code"``, ``"place"``,
        ``"category"``, ``"text"``, ``"meaning"``, ``"vector"`` or ``"ignore"``, or to a
        format such as ``"date:%d/%m/%Y"``, ``"number:,"`` or ``"meaning:MODEL"``. The
        types of the others are inferred at :meth:`fit`. One type alone applies to every
        column of free text. See :ref:`tables`.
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
    min_cluster_size : int or "auto", default="auto"
        The elements of smaller clusters are background, and get the label -1.
        ``"auto"`` is 1 unless the training labels hold -1, and is then chosen on the
        held-out sets. Another number needs no refit.
    max_cluster_size : int or None, default=None
        The most rows in a cluster. Changing this needs no refit.
    encoder : torch.nn.Module, default=None
        Maps a float32 batch of elements, of any shape, to a vector each. A copy is
        trained with the network. Elements may differ in length if it pools them: it
        gets those of one shape at a time, and never any padding.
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
        ``"auto"`` is CUDA where present, else the CPU. It also falls back to the CPU,
        with a warning, if the GPU cannot start or runs out of memory.
    random_state : int, RandomState or None, default=None
        Seeds the weights, the held-out sets and the batches.
    verbose : bool or int, default=0
        Whether to show progress bars, in :meth:`fit` and in :meth:`predict`.

    Attributes
    ----------
    assigner_ : assigner
        The assigner that :meth:`predict` uses.
    min_cluster_size_ : int
        The ``min_cluster_size`` that :meth:`predict` uses.
    module_ : torch.nn.Module
        The trained network, without the encoder.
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

    __module__ = "sksupclust"  # so that pickles survive a move of the private modules
    # As for a splitter: whoever routes groups to one wants them kept apart here too.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    _allowed: ClassVar[Mapping[str, Allowed]] = SHARED_PARAMS
    _has_network: ClassVar[bool] = True
    _scores_on_cpu: ClassVar[bool] = False  # even if it has a device, for texts
    #: Whether ``assigner="auto"`` may be ``Filtering`` on large sets alone.
    _filters_large_sets: ClassVar[bool] = False

    hidden_size: int = 64
    n_layers: int = 4
    features: Any = None
    column_types: Mapping[Any, str] | str | None = None
    assigner: str | Assigner = "auto"
    distinct: Any = None
    min_cluster_size: int | str = "auto"
    max_cluster_size: int | None = None
    encoder: "torch.nn.Module | None" = None
    standardize: bool | str = "auto"
    target: str = "labels"
    optimizer: "str | type[torch.optim.Optimizer]" = "muon"
    learning_rate: float | str = "auto"
    batch_size: int = 8
    max_epochs: int | None = None
    max_time: float | None = None
    validation_fraction: float = 0.1
    patience: int | str | None = "auto"
    warm_start: bool = False
    checkpoint_dir: str | PathLike[str] | None = None
    max_set_size: int | None = 10_000
    callbacks: Sequence[Any] | None = None
    device: "str | torch.device" = "auto"
    random_state: int | np.random.RandomState | None = None
    verbose: bool | int = 0

    @available_if(lambda self: self._has_network)
    def build_module(self, element_shape: tuple[int, ...]) -> "torch.nn.Module":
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

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on sets whose grouping is known.

        Parameters
        ----------
        X : set or sequence of sets
            A set is an array, DataFrame, sparse matrix or tensor of shape
            ``(n_elements, n_features)``, or ``(n_elements, ...)`` with an ``encoder``.
            Sets may differ in size. A DataFrame may hold text, dates and gaps.
        y : label vector or sequence of label vectors
            Labels are any scalars, and mean something only inside their set. ``-1``
            is background, in no cluster; ``None``, NaN or blank is unlabelled, and
            serves only as context. Flat labels mean that ``X`` is
            :ref:`one set <by-example>`. See ``target`` for judgements on pairs.
        groups : array-like of shape (n_sets,), default=None
            A value for each set, such as the video or the document that it comes
            from. Sets of one value are held out together, so that
            ``validation_score_`` is that of new groups. Metadata routing passes it on
            with no request.

        Returns
        -------
        self
            The fitted estimator.
        """
        fit_estimator(self, X, y, groups)
        return self

    def _widen(self, sets: Sequence[Any]) -> Self:
        """Return an estimator that compares the columns which only these sets fill."""
        return self

    @available_if(lambda self: self._has_network)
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
        fit_estimator(self, X, y, one_epoch=True)
        return self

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
            Hashable ids for some rows, and ``None``, NaN or -1 for the rest. Those rows
            keep their ids. The others join them, or get new ones: above the largest
            given for integers, and otherwise texts such as ``"new1-0"``.

        Returns
        -------
        ndarray of shape (n_elements,), or a list of them
            Labels ``0..k-1``, unless ``known`` names them, and -1 below
            ``min_cluster_size``: an array for one set, a list for many.
        """
        return Result.of(
            self,
            X,
            n_clusters=n_clusters,
            must_link=must_link,
            cannot_link=cannot_link,
            known=known,
        ).labels()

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
        return Result.of(
            self,
            X,
            n_clusters=n_clusters,
            must_link=must_link,
            cannot_link=cannot_link,
            known=known,
        ).confidences()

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
        return Result.of(self, X).affinities()

    def fit_predict(self, X: Any, y: Any, groups: Any = None) -> Any:
        """Train on the sets, then cluster them.

        Parameters
        ----------
        X : set or sequence of sets
            As for :meth:`fit`.
        y : label vector or sequence of label vectors
            As for :meth:`fit`.
        groups : array-like of shape (n_sets,), default=None
            As for :meth:`fit`.

        Returns
        -------
        ndarray of shape (n_elements,), or a list of them
            As for :meth:`predict`.
        """
        return self.fit(X, y, groups).predict(X)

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
        one_set = holds_one_set(X, self._model.reader.element_ndim)
        if self.target == "labels" or depth(y) < 3 - one_set:
            return adjusted_rand_scorer(self, X, y, sample_weight)
        predicted = [self.predict(X)] if one_set else self.predict(X)
        targets = read_labelled_sets(X, y, self.target, type(self).__name__)[1]
        return mean_agreement(targets, list(map(part_noise, predicted)), sample_weight)

    @property
    def assigner_(self) -> Assigner:
        """The assigner that :meth:`predict` uses."""
        check_is_fitted(self)
        return given_assigner(self.assigner) or make_assigner(self._model.auto_choice)

    @property
    def min_cluster_size_(self) -> int:
        """The ``min_cluster_size`` that :meth:`predict` uses."""
        check_is_fitted(self)
        return resolve_min_size(self)

    @property
    def module_(self) -> "torch.nn.Module":
        """The trained network, without the encoder."""
        check_is_fitted(self)
        if not self._has_network:
            raise AttributeError(f"{type(self).__name__} has no module_.")
        return self._model.scorer.module  # type: ignore[attr-defined]

    @property
    def encoder_(self) -> "torch.nn.Module":
        """The trained copy of ``encoder``."""
        check_is_fitted(self)
        if self._model.params.get("encoder") is None:
            raise AttributeError("encoder_ needs a fit with an encoder.")
        return self._model.scorer.network.encoder  # type: ignore[attr-defined]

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

    @property
    def _n_threads(self) -> int | None:
        """The threads that compiled kernels may use; ``None`` for the default."""
        return None

    def _make_scorer(self) -> PairScorer:
        """Return an unfitted scorer for the current parameters."""
        from sksupclust._neural.scorer import NetworkScorer  # which loads torch

        return NetworkScorer.with_parameters_of(self, build=self.build_module)

    def _check_params(self) -> None:
        check_params(self, self._allowed)
        if isinstance(self.assigner, Assigner):
            self.assigner._check_params()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "format_version": FORMAT_VERSION}
        if "_model" in state:
            state["_model"] = self._model.get_state()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state := migrate_supervised(type(self), state))
        if "_model" in state:
            self._model: Model = Model.from_state(self, state["_model"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "clusterer"
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        tags.input_tags.three_d_array = True
        return tags
