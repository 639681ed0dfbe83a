"""A classifier of pairs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.utils.metaestimators import available_if

from sksupclust._estimators.parameters import RUN_PARAMS
from sksupclust._estimators.relational import (
    RELATIONAL_PARAMS,
    RelationalClusterer,
    seeded_clone,
)
from sksupclust._input.read_set import Example, PreparedSet
from sksupclust._input.split import Run, Split
from sksupclust._nn.chunks import chunk_size
from sksupclust._params import NONE, Allowed
from sksupclust.assign._base import Assigner
from sksupclust.assign._scores import MatrixScores

_MOST_TRAINING_PAIRS = 300_000
_VALUES_A_PAIR = 8  # in one temporary; few, since a classifier is slow on small calls
_CLASSIFIER = Allowed(
    "a scikit-learn classifier",
    lambda value: hasattr(value, "predict") and not isinstance(value, type),
)


class PairClusterer(RelationalClusterer):
    """Cluster by a scikit-learn classifier that judges each pair on its own.

    A pair is described by its distance, by the absolute difference, minimum and
    maximum in up to 16 columns, and by ``pair_features``. Embeddings and sparse rows
    give their cosine distance alone. A set of n elements takes O(n^2) time and memory.
    It trains in seconds, and is the baseline for the networks. See :ref:`methods`.

    Parameters
    ----------
    classifier : classifier, default=None
        Cloned and fitted on up to 300,000 pairs, in which it meets no NaN. By default
        it is ``HistGradientBoostingClassifier()``.
    features : list of column names or transformer, default=None
        What makes the numeric input from a DataFrame. A transformer is cloned, and
        fitted on the pooled training rows. By default it is all columns; with
        ``pair_features``, all of a numeric type.
    pair_features : callable, default=None
        ``pair_features(left, right)`` gets two aligned tables of one set's raw rows,
        and returns numbers or booleans for each pair, with NaN for unknown.
    assigner : {"auto", "agglomerative", "filtering", "spectral"} or assigner, \
default="auto"
        What turns pair probabilities into clusters, as in :class:`SupervisedClusterer`.
    target : {"labels", "pairs"}, default="labels"
        With ``"pairs"``, a set's label is an n x n matrix of 1, 0 and NaN.
    validation_fraction : float, default=0.3
        The share of the sets, rounded down and at most 500 sets, that is held out to
        choose the back end. The classifier is then fitted again on all sets.
    max_set_size : int or None, default=10000
        The most elements in a set. A larger one is refused at once.
    random_state : int, RandomState or None, default=None
        Seeds the held-out sets, the pairs, and a classifier that has no seed.

    Attributes
    ----------
    classifier_ : classifier
        The fitted clone.
    assigner_ : assigner
        The back end that :meth:`predict` uses.
    features_ : list, transformer or None
        The columns in use or the fitted transformer; ``None`` for the whole set.
    element_shape_ : tuple of int
        The shape of one element's numeric input.
    n_features_in_ : int
        The number of numeric columns.
    feature_names_in_ : ndarray of str
        Their names, if they have any.

    Examples
    --------
    >>> from sksupclust import PairClusterer
    >>> from sksupclust.datasets import make_mog_sets
    >>> sets, labels = make_mog_sets(50, n_elements=20, random_state=0)
    >>> est = PairClusterer(random_state=0).fit(sets, labels)
    >>> est.predict([[-3, 0], [-3, 0.2], [4, 4], [4.1, 3.9]])
    array([0, 0, 1, 1])
    """

    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **RUN_PARAMS,
        **RELATIONAL_PARAMS,
        "classifier": _CLASSIFIER | NONE,
    }

    # What the shared steps read, but only a network lets the user choose.
    metric = standardize = "auto"
    encoder = max_time = checkpoint_dir = None
    warm_start = False
    device = "cpu"
    partial_fit = available_if(lambda _: False)(RelationalClusterer.partial_fit)

    @available_if(lambda _: False)
    def build_module(self, element_shape: tuple[int, ...]) -> Any:
        """Build nothing: there is no network."""

    def __init__(
        self,
        classifier: Any = None,
        *,
        features: Any = None,
        pair_features: Callable[[Any, Any], Any] | None = None,
        assigner: str | Assigner = "auto",
        target: str = "labels",
        validation_fraction: float = 0.3,
        max_set_size: int | None = 10_000,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.classifier = classifier
        self.features = features
        self.pair_features = pair_features
        self.assigner = assigner
        self.target = target
        self.validation_fraction = validation_fraction
        self.max_set_size = max_set_size
        self.random_state = random_state

    def _train(self, train: list[Example], held_out: list[Example], run: Run) -> bool:
        pairs = self._draw_pairs(train[:_MOST_TRAINING_PAIRS], _MOST_TRAINING_PAIRS)
        relations = self._relations()
        described = [
            relations.describe(rows, self._metric.place(rows.table), left, right)
            for rows, left, right, _ in pairs
        ]
        verdicts = np.concatenate([some.verdicts for some in pairs])
        classifier = self.classifier
        if np.bincount(verdicts, minlength=2).min() < 2:  # which classifiers refuse
            classifier = DummyClassifier()
        elif classifier is None:
            classifier = HistGradientBoostingClassifier()
        self.classifier_ = seeded_clone(classifier, self._seed)
        self.classifier_.fit(np.concatenate(described), verdicts)
        self.__dict__.pop("history_", None)
        return False

    def _use_held_out(self, split: Split, run: Run) -> None:
        everything, _ = split(0)
        self._fit_input([example.checked for example in everything], everything)
        self._train(everything, [], run)

    def _score(self, sets: Sequence[PreparedSet], device: torch.device) -> MatrixScores:
        relations, room = self._relations(), chunk_size(_VALUES_A_PAIR)
        matrices = [np.eye(len(rows.order), dtype=np.float32) for rows in sets]
        waiting: list[tuple[NDArray[Any], ...]] = []

        def classify() -> None:
            found = self._probabilities(np.concatenate([part[0] for part in waiting]))
            for described, matrix, left, right in waiting:
                matrix[left, right] = matrix[right, left] = found[: len(described)]
                found = found[len(described) :]
            waiting.clear()

        for rows, matrix in zip(sets, matrices, strict=True):
            n, points = len(matrix), self._metric.place(rows.table)
            step = max(1, room // n)
            for first in range(0, n - 1, step):
                left, right = np.triu_indices(min(step, n - first), first + 1, n)
                left += first
                waiting.append(
                    (relations.describe(rows, points, left, right), matrix, left, right)
                )
                if sum(len(part[0]) for part in waiting) >= room // 2:
                    classify()
        if waiting:
            classify()
        return MatrixScores(matrices)

    def _probabilities(self, pairs: NDArray[np.float32]) -> NDArray[np.float64]:
        classifier = self.classifier_
        if hasattr(classifier, "predict_proba"):
            return classifier.predict_proba(pairs) @ classifier.classes_
        if hasattr(classifier, "decision_function"):
            return expit(classifier.decision_function(pairs))
        return classifier.predict(pairs)
