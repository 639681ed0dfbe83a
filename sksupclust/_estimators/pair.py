"""A classifier of pairs."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from sksupclust._base import SupervisedClusterer
from sksupclust._pairs.classifier_scorer import ClassifierScorer
from sksupclust._params import NONE, Allowed
from sksupclust._shared_params import FUNCTION, SHARED_PARAMS
from sksupclust.assign._base import Assigner

_CLASSIFIER = Allowed(
    "a scikit-learn classifier",
    lambda value: hasattr(value, "predict") and not isinstance(value, type),
)


class PairClusterer(SupervisedClusterer):
    """Cluster by a scikit-learn classifier that judges each pair on its own.

    A pair is described by its distance, by the absolute difference, minimum and
    maximum in up to 16 numeric columns, by the comparisons of a table's columns, and
    by ``pair_features``. Embeddings and sparse rows give their cosine distance alone.
    It trains in seconds. In a set of up to 10,000 rows of numbers all pairs are scored,
    in O(n^2) time and memory. In a larger one, and in other tables, only candidates
    are, at a near-linear cost. See :ref:`methods` and :ref:`tables`.

    Parameters
    ----------
    classifier : classifier, default=None
        Cloned and fitted on up to 300,000 pairs, in which it meets no NaN. By default
        it is a ``HistGradientBoostingClassifier`` sized to the data, or a logistic
        regression for under 2,000 pairs of a table or of a pair list.
    pair_features : callable, default=None
        ``pair_features(left, right)`` gets two aligned tables of one set's raw rows,
        and returns numbers or booleans for each pair, with NaN for unknown. It adds
        to the automatic comparisons.
    candidates : callable, default=None
        ``candidates(set)`` returns row positions of shape ``(n_pairs, 2)``: the only
        pairs to score, in place of the automatic ones.
    validation_fraction : float, default=0.3
        The share of the sets, rounded down and at most 500 sets, that is held out to
        choose the assigner. The classifier is then fitted again on all sets.
    max_set_size : int or None, default=2000000
        The most elements in a set. A larger one is refused at once.
    features, column_types, distinct, min_cluster_size, max_cluster_size, assigner, \
target, max_time, random_state, verbose
        As in :class:`SupervisedClusterer`, which lists the attributes too.

    Attributes
    ----------
    classifier_ : classifier
        The fitted clone.

    See Also
    --------
    GraphClusterer : Judges each pair in the context of its neighbours.

    References
    ----------
    .. [1] I. Fellegi and A. Sunter, "A Theory for Record Linkage", Journal of the
           American Statistical Association, 1969.

    Examples
    --------
    >>> from sksupclust import PairClusterer
    >>> from sksupclust.datasets import make_mog_sets
    >>> sets, labels = make_mog_sets(50, n_elements=20, random_state=0)
    >>> est = PairClusterer(random_state=0).fit(sets, labels)
    >>> est.predict([[-3, 0], [-3, 0.2], [4, 4], [4.1, 3.9]])
    array([0, 0, 1, 1])
    """

    __module__ = "sksupclust"
    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **SHARED_PARAMS,
        "classifier": _CLASSIFIER | NONE,
        "pair_features": FUNCTION,
        "candidates": FUNCTION,
    }
    _has_network = False

    def __init__(
        self,
        classifier: Any = None,
        *,
        features: Any = None,
        column_types: Mapping[Any, str] | str | None = None,
        pair_features: Callable[[Any, Any], Any] | None = None,
        candidates: Callable[[Any], Any] | None = None,
        assigner: str | Assigner = "auto",
        distinct: Any = None,
        min_cluster_size: int | str = "auto",
        max_cluster_size: int | None = None,
        target: str = "labels",
        max_time: float | None = None,
        validation_fraction: float = 0.3,
        max_set_size: int | None = 2_000_000,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | int = 0,
    ) -> None:
        self.classifier = classifier
        self.features = features
        self.pair_features = pair_features
        self.column_types = column_types
        self.candidates = candidates
        self.max_time = max_time
        self.verbose = verbose
        self.assigner = assigner
        self.distinct = distinct
        self.min_cluster_size = min_cluster_size
        self.max_cluster_size = max_cluster_size
        self.target = target
        self.validation_fraction = validation_fraction
        self.max_set_size = max_set_size
        self.random_state = random_state

    def _make_scorer(self) -> ClassifierScorer:
        return ClassifierScorer(
            classifier=self.classifier,
            pair_features=self.pair_features,
            candidates=self.candidates,
        )
