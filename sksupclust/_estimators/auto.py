"""The best mix of estimators for the data, within a time budget."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self, cast

import numpy as np
import torch
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from sksupclust._auto.scorer import AutoScorer, Named
from sksupclust._base import SupervisedClusterer
from sksupclust._estimators.abc import ABCClusterer
from sksupclust._estimators.graph import GraphClusterer
from sksupclust._estimators.pair import PairClusterer
from sksupclust._estimators.record import RecordClusterer
from sksupclust._estimators.setwise import SetwiseClusterer
from sksupclust._estimators.setwise_member import SetwiseScorer, as_member
from sksupclust._model.lineage import Lineage
from sksupclust._model.model import Model
from sksupclust._params import NONE, Allowed, instance_of, number
from sksupclust._shared_params import SHARED_PARAMS
from sksupclust.assign._base import Assigner
from sksupclust.assign._choices import given_assigner
from sksupclust.metrics import _SetScorer

# What the one reader, or the one assigner, decides for all members.
_NOT_FOR_MEMBERS = (
    "features",
    "column_types",
    "distinct",
    "min_cluster_size",
    "max_cluster_size",
)


def _is_named_estimator(entry: Any) -> bool:
    return (
        isinstance(entry, tuple | list)
        and len(entry) == 2
        and isinstance(entry[0], str)
        and isinstance(entry[1], SupervisedClusterer | SetwiseClusterer)
        and not isinstance(entry[1], AutoClusterer)
    )


_ESTIMATORS = Allowed(
    "a list of (name, estimator) with SetwiseClusterer or supervised estimators other "
    "than AutoClusterer",
    lambda value: (
        isinstance(value, list | tuple)
        and len(value) > 0
        and all(map(_is_named_estimator, value))
    ),
)
_SPLITTER = Allowed(
    "a cross-validation splitter or a list of splits",
    lambda value: (
        not isinstance(value, str)
        and (hasattr(value, "split") or isinstance(value, Iterable))
    ),
)


def _default_estimators() -> Named:
    """List the cheapest first. Stored models are rebuilt from these, by name."""
    return [
        ("record", RecordClusterer()),
        ("pair", PairClusterer()),
        ("graph", GraphClusterer()),
        ("abc", ABCClusterer()),
    ]


class AutoClusterer(SupervisedClusterer):
    """Find the estimators that suit the data, and mix them, within a time budget.

    Each candidate gets a short trial. The losers are dropped, and the winners train
    on the folds of a cross-validation. Their held-out predictions then give the
    weights of the mix, its calibration, and the assigner. See :ref:`auto`.

    Parameters
    ----------
    estimators : list of (str, estimator), default=None
        The candidates, which are tried in this order, so put the cheapest first. They
        share this estimator's columns and rules, and cannot have their own. By
        default they are ``PairClusterer``, ``GraphClusterer`` and, for 200 or more
        small sets of numbers, ``ABCClusterer``. A :class:`SetwiseClusterer` gets each
        set's distinct rows, as numbers.
    scoring : scorer, default=None
        What the assigner is chosen for: a scorer from :mod:`sksupclust.metrics`, or
        one made by ``make_set_scorer``. The default is the adjusted Rand index, which
        is also used where only pairs are judged.
    cv : int, splitter or list of (train, test), default=None
        The number of folds, or a way to split the list of sets. One or two sets are
        dealt into folds by cluster. By default there are 4 folds, or from 150 sets
        on, as many of 10 as there is time to train well.
    max_time : float or None, default=300
        The most seconds for the whole of :meth:`fit`, which ends sooner if the members
        have no more to learn. With ``None``, each takes its own default time on every
        fold, and the result does not depend on the speed of the machine.
    n_jobs : int, default=None
        The fits that joblib runs side by side; -1 is one for each core.
    assigner : {"auto", "agglomerative", "filtering", "spectral"} or assigner, \
default="auto"
        What turns pair probabilities into clusters; see :mod:`sksupclust.assign`.
        ``"auto"`` is ``Agglomerative``, with the settings that are best for
        ``scoring``. Changing this needs no refit.
    max_set_size : int or None, default=2000000
        The most elements in a set. A larger one is refused at once. So is one too
        large for a quadratic member, if no near-linear one did nearly as well.
    features, column_types, distinct, min_cluster_size, max_cluster_size, target, \
device, random_state, verbose
        As in :class:`SupervisedClusterer`, which lists more attributes.

    Attributes
    ----------
    leaderboard_ : list of dict
        One row per candidate, the best first: its ``name``, held-out ARI ``score``,
        ``time`` in seconds, ``weight`` in the mix, ``n_fits`` and ``status``.
    estimators_ : list of estimators
        The fitted members: one for each fold of each candidate that is used.
    weights_ : ndarray of shape (n_members,)
        Their weights, which sum to 1. A member kept only for large sets has 0.
    validation_score_ : float
        The mix's mean ARI on held-out data, with its assigner chosen without that
        data; NaN if there was too little to hold out.

    See Also
    --------
    GraphClusterer : One network, which is quicker to train and to predict with.
    PairClusterer : One classifier, which trains in seconds.

    References
    ----------
    .. [1] N. Erickson et al., "AutoGluon-Tabular: Robust and Accurate AutoML for
           Structured Data", 2020. https://arxiv.org/abs/2003.06505
    .. [2] J. Platt, "Probabilistic Outputs for Support Vector Machines and
           Comparisons to Regularized Likelihood Methods", 1999.

    Examples
    --------
    >>> from sksupclust import AutoClusterer
    >>> from sksupclust.datasets import make_mog_sets
    >>> sets, labels = make_mog_sets(20, n_elements=20, random_state=0)
    >>> est = AutoClusterer(max_time=300).fit(sets, labels)  # doctest: +SKIP
    >>> sorted(row["name"] for row in est.leaderboard_)  # doctest: +SKIP
    ['graph', 'pair']
    """

    __module__ = "sksupclust"
    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **SHARED_PARAMS,
        "estimators": _ESTIMATORS | NONE,
        "scoring": instance_of(_SetScorer, "a scorer from sksupclust.metrics") | NONE,
        "cv": number("an integer of 2 or more", lambda value: value >= 2, Integral)
        | _SPLITTER
        | NONE,
        "n_jobs": number("an integer other than 0", bool, Integral) | NONE,
    }
    _has_network = False
    validation_fraction = 0  # the scorer holds out its own folds

    def __init__(
        self,
        estimators: Sequence[tuple[str, SupervisedClusterer | SetwiseClusterer]]
        | None = None,
        *,
        scoring: Any = None,
        cv: Any = None,
        max_time: float | None = 300,
        n_jobs: int | None = None,
        features: Any = None,
        column_types: Mapping[Any, str] | str | None = None,
        assigner: str | Assigner = "auto",
        distinct: Any = None,
        min_cluster_size: int | str = "auto",
        max_cluster_size: int | None = None,
        target: str = "labels",
        max_set_size: int | None = 2_000_000,
        device: str | torch.device = "auto",
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | int = 0,
    ) -> None:
        self.estimators = estimators
        self.scoring = scoring
        self.cv = cv
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.features = features
        self.column_types = column_types
        self.assigner = assigner
        self.distinct = distinct
        self.min_cluster_size = min_cluster_size
        self.max_cluster_size = max_cluster_size
        self.target = target
        self.max_set_size = max_set_size
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members, each of which can predict on its own."""
        check_is_fitted(self)
        auto = cast(AutoScorer, self._model.scorer)
        members: list[Any] = []
        for name, scorers in auto.members.items():
            for scorer in scorers:
                if isinstance(scorer, SetwiseScorer):
                    rows = np.zeros((1, *scorer.shape))
                    members.append(SetwiseClusterer(scorer.clusterer).fit(rows))
                    continue
                members.append(est := clone(auto.templates[name]))
                model = Model.unfitted(est, self._model.reader, self._model.seed)
                model.scorer.set_state(scorer.get_state())
                model.lineage = Lineage(complete=False)
                model.min_size = self._model.min_size
                model.install(est)
        return members

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, and if ``deep`` those of the named ``estimators``.

        Parameters
        ----------
        deep : bool, default=True
            Whether to add nested ones, such as ``graph__n_layers``.

        Returns
        -------
        dict
            The values by name.
        """
        params = super().get_params(deep)
        if deep and _ESTIMATORS.accepts(self.estimators):
            for name, est in self.estimators or ():
                nested = {f"{name}__{key}": v for key, v in est.get_params().items()}
                params = {name: est} | nested | params
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, those of the named ``estimators`` included.

        Parameters
        ----------
        **params
            The new values.

        Returns
        -------
        self
            The estimator.
        """
        self.estimators = params.pop("estimators", self.estimators)
        if _ESTIMATORS.accepts(self.estimators):
            named = dict(self.estimators or ())
            replaced = {name: params.pop(name) for name in named if name in params}
            if replaced:
                self.estimators = list((named | replaced).items())
        return super().set_params(**params)

    def _check_params(self) -> None:
        super()._check_params()
        taken = set(self.get_params(deep=False))
        shared = inspect.signature(SupervisedClusterer).parameters
        for name, est in self.estimators or ():
            if name in taken or "__" in name:
                raise ValueError(
                    f"The name {name!r} in estimators is already in use, or holds "
                    "'__'. Give each estimator a plain name of its own."
                )
            taken.add(name)
            for key in ("must_link_on", "cannot_link_on"):
                if getattr(est, key, None) is not None:
                    raise ValueError(
                        f"The estimator {name!r} has {key}, which a mix cannot honour. "
                        "Remove it, or use that estimator alone."
                    )
            for key in _NOT_FOR_MEMBERS:
                default = shared[key].default
                value = getattr(est, key, default)
                if key == "min_cluster_size" and value == 1:
                    continue  # no limit at all
                if value is not default and not np.array_equal(value, default):
                    raise ValueError(
                        f"The estimator {name!r} has its own {key}, but all members "
                        f"share one. Pass {key} to AutoClusterer instead."
                    )

    def _make_scorer(self) -> AutoScorer:
        names = (*_NOT_FOR_MEMBERS, "target", "device")
        return AutoScorer(
            given=self.estimators,
            as_member=as_member,
            defaults=_default_estimators,
            shared={name: getattr(self, name) for name in names},
            cv=self.cv,
            metric=None if self.scoring is None else self.scoring._score_labels,
            assigner=given_assigner(self.assigner),
            n_jobs=self.n_jobs,
        )
