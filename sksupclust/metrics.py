"""Scores for one clustered set, and scorers that average a score over many.

A label of ``-1`` is noise, or background. By default each such element counts as a
cluster of its own. With ``noise="class"`` they count as one cluster together, as in
scikit-learn's scores, so that it matters whether they are predicted as ``-1``.
Elements whose true label is ``None``, NaN or blank are left out.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.metrics import (
    adjusted_mutual_info_score,
    adjusted_rand_score,
    normalized_mutual_info_score,
)
from sklearn.metrics.cluster import contingency_matrix, pair_confusion_matrix

from sksupclust._arrays import match_clusters, rank_in_group, renumber
from sksupclust._input.labels import (
    UNLABELLED,
    Codes,
    Labels,
    read_label_sets,
    read_labels,
)
from sksupclust._input.nesting import check_indexes
from sksupclust._params import check_value, one_of

__all__ = [
    "accuracy_scorer",
    "adjusted_rand_scorer",
    "ami_scorer",
    "bcubed_score",
    "bcubed_scorer",
    "clustering_accuracy_score",
    "make_set_scorer",
    "nmi_scorer",
    "pairwise_f1_score",
    "pairwise_f1_scorer",
]

_NOISE = one_of("singletons", "class")


def bcubed_score(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise: str = "singletons"
) -> float:
    """Compute the B-cubed F1 score of one set.

    An element's precision is the share of its predicted cluster that truly belongs
    with it, and its recall the share of its true cluster that was put with it. The
    score is the harmonic mean of the mean precision and the mean recall.

    Parameters
    ----------
    labels_true : array-like of shape (n_elements,)
        The true cluster of each element.
    labels_pred : array-like of shape (n_elements,)
        The predicted cluster of each element.
    noise : {"singletons", "class"}, default="singletons"
        Whether the elements labelled -1 are a cluster each, or one together.

    Returns
    -------
    float
        A score in (0, 1]; 1 for equal partitions.

    Examples
    --------
    >>> from sksupclust.metrics import bcubed_score
    >>> round(bcubed_score(["a", "a", "b", "b"], [0, 0, 0, 0]), 3)
    0.667
    """
    counts = _contingency(*_read_one_set(labels_true, labels_pred, noise))
    squares = counts.power(2)
    precision = (squares.sum(axis=0) / counts.sum(axis=0)).sum() / counts.sum()
    recall = (squares.sum(axis=1) / counts.sum(axis=1)).sum() / counts.sum()
    return float(2 * precision * recall / (precision + recall))


def pairwise_f1_score(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise: str = "singletons"
) -> float:
    """Compute the F1 score of "same cluster" over the pairs of one set.

    Parameters
    ----------
    labels_true : array-like of shape (n_elements,)
        The true cluster of each element.
    labels_pred : array-like of shape (n_elements,)
        The predicted cluster of each element.
    noise : {"singletons", "class"}, default="singletons"
        Whether the elements labelled -1 are a cluster each, or one together.

    Returns
    -------
    float
        A score in [0, 1]; 1 for equal partitions, even if they join no pair.

    Examples
    --------
    >>> from sksupclust.metrics import pairwise_f1_score
    >>> pairwise_f1_score([0, 0, 1, 1], [0, 0, 0, 1])
    0.4
    """
    (_, wrong), (missed, found) = pair_confusion_matrix(
        *_read_one_set(labels_true, labels_pred, noise)
    )
    errors = wrong + missed
    return float(2 * found / (2 * found + errors)) if errors else 1.0


def clustering_accuracy_score(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise: str = "singletons"
) -> float:
    """Compute the accuracy of one set under the best one-to-one match of clusters.

    Parameters
    ----------
    labels_true : array-like of shape (n_elements,)
        The true cluster of each element.
    labels_pred : array-like of shape (n_elements,)
        The predicted cluster of each element.
    noise : {"singletons", "class"}, default="singletons"
        Whether the elements labelled -1 are a cluster each, or one together.

    Returns
    -------
    float
        The share of elements whose predicted cluster is matched to their true one.

    Examples
    --------
    >>> from sksupclust.metrics import clustering_accuracy_score
    >>> clustering_accuracy_score([0, 0, 1, 1], [1, 1, 0, 2])
    0.75
    """
    counts = _contingency(*_read_one_set(labels_true, labels_pred, noise))
    total, found = counts.sum(), 0
    # An entry as large as the best others of its row and column together is in some
    # best match. Taking those first leaves the solver, which is quadratic, very little.
    while counts.nnz:
        entries = counts.tocoo()
        others = sum(
            _best_other(entries.data, line) for line in (entries.row, entries.col)
        )
        sure = np.flatnonzero(entries.data >= others)
        for line in (entries.row, entries.col):
            sure = sure[np.unique(line[sure], return_index=True)[1]]
        found += entries.data[sure].sum()
        left = ~np.isin(entries.row, entries.row[sure]) & ~np.isin(
            entries.col, entries.col[sure]
        )
        rows, columns = (
            np.unique(line[left], return_inverse=True)[1] for line in entries.coords
        )
        shape = rows.max(initial=0) + 1, columns.max(initial=0) + 1
        counts = sparse.csr_array((entries.data[left], (rows, columns)), shape)
        if left.mean() > 0.99:
            break
    entries = counts.tocoo()
    found += entries.data[match_clusters(counts)[entries.row] == entries.col].sum()
    return float(found / total)


def make_set_scorer(
    metric: Callable[..., float], *, noise: str = "singletons"
) -> Callable[..., float]:
    """Make a scorer, for ``scoring=``, that averages a metric over sets.

    Sets with no labelled element are left out of the mean.

    Parameters
    ----------
    metric : callable
        ``metric(labels_true, labels_pred)`` for one set; greater is better. It gets
        integer labels, none of them negative, with unlabelled rows removed.
    noise : {"singletons", "class"}, default="singletons"
        Whether the elements labelled -1 are a cluster each, or one together.

    Returns
    -------
    callable
        ``scorer(estimator, X, y, sample_weight=None)``, where ``X`` and ``y`` are one
        set or many, and the weights are one per set.

    Examples
    --------
    >>> from sklearn.metrics import v_measure_score
    >>> from sksupclust.metrics import make_set_scorer
    >>> make_set_scorer(v_measure_score)
    make_set_scorer(v_measure_score)
    """
    if not callable(metric):
        raise TypeError(
            f"metric must be a function of (labels_true, labels_pred); got {metric!r}."
        )
    check_value("noise", noise, _NOISE)
    return _SetScorer(metric, noise)


# Pickled searches refer to this class by name: do not rename or move it.
class _SetScorer:
    """The mean of a clustering metric over sets; see ``make_set_scorer``."""

    noise = "singletons"  # a stored scorer may predate the parameter

    def __init__(self, metric: Callable[..., float], noise: str) -> None:
        self.metric = metric
        self.noise = noise

    def __call__(
        self, estimator: Any, X: Any, y: Any, sample_weight: ArrayLike | None = None
    ) -> float:
        truths, one_set = read_label_sets(y)
        check_indexes([X] if one_set else X, y, "y", one_set=one_set)
        predictions, _ = read_label_sets(estimator.predict(X))
        weights = np.ones(len(truths)) if sample_weight is None else sample_weight
        if len(predictions) != len(truths):
            raise ValueError(
                f"X holds {len(predictions)} sets but y holds {len(truths)} label "
                "vectors. Give one label vector for each set."
            )
        if np.shape(weights) != (len(truths),):
            raise ValueError(
                f"sample_weight has shape {np.shape(weights)} but there are "
                f"{len(truths)} sets. Give one weight for each set."
            )
        scores = {}
        for index, labels in enumerate(zip(truths, predictions, strict=True)):
            true, predicted = _labelled_part(*labels, self.noise, name=f"Set {index}")
            if len(true):
                scores[index] = self._score(true, predicted)
        if not scores:
            raise ValueError("No set has a labelled element. Label some to score them.")
        kept_weights = np.asarray(weights)[list(scores)]
        return float(np.average(list(scores.values()), weights=kept_weights))

    def _score_labels(self, truth: Labels, prediction: Labels) -> float:
        return self._score(*_labelled_part(truth, prediction, self.noise, name="A set"))

    def _score(self, true: Codes, predicted: Codes) -> float:
        # scikit-learn 1.6 gives an AMI of 0 for two equal partitions into singletons.
        is_ami = self.metric is adjusted_mutual_info_score
        if is_ami and np.array_equal(renumber(true), renumber(predicted)):
            return 1.0
        return self.metric(true, predicted)

    def __repr__(self) -> str:
        name = getattr(self.metric, "__name__", self.metric)
        option = f", noise={self.noise!r}" * (self.noise == "class")
        return f"make_set_scorer({name}{option})"


def _read_one_set(
    labels_true: ArrayLike, labels_pred: ArrayLike, noise: str
) -> tuple[Codes, Codes]:
    check_value("noise", noise, _NOISE)
    true, predicted = _labelled_part(
        read_labels(labels_true, "The true labels"),
        read_labels(labels_pred, "The predicted labels"),
        noise,
        name="The set",
    )
    if not len(true):
        raise ValueError("The set has no labelled element. Label some to score it.")
    return true, predicted


def _labelled_part(
    truth: Labels, prediction: Labels, noise: str, *, name: str
) -> tuple[Codes, Codes]:
    true, predicted = (
        labels.with_noise_as_one() if noise == "class" else labels.codes
        for labels in (truth, prediction)
    )
    if len(true) != len(predicted):
        raise ValueError(
            f"{name} has {len(true)} true labels but {len(predicted)} predicted ones. "
            "Give one of each for every element."
        )
    labelled = true != UNLABELLED
    if (predicted[labelled] == UNLABELLED).any():
        raise ValueError(
            f"{name} has a missing predicted label. Use -1 for one in no cluster."
        )
    return true[labelled], predicted[labelled]


def _best_other(values: Codes, line: Codes) -> Codes:
    """Return, for each entry, the largest other one in its row or column."""
    order = np.lexsort((-values, line))
    rank, ordered = rank_in_group(line[order]), values[order]
    best = ordered[np.arange(len(order)) - rank]
    best[rank == 0] = np.append(ordered[1:] * (rank[1:] == 1), 0)[rank == 0]
    return best[order.argsort()]


def _contingency(true: Codes, predicted: Codes) -> sparse.csr_array:
    return sparse.csr_array(contingency_matrix(true, predicted, sparse=True))


#: Mean adjusted Rand index over sets.
adjusted_rand_scorer = make_set_scorer(adjusted_rand_score)
#: Mean normalised mutual information over sets.
nmi_scorer = make_set_scorer(normalized_mutual_info_score)
#: Mean adjusted mutual information over sets.
ami_scorer = make_set_scorer(adjusted_mutual_info_score)
#: Mean :func:`bcubed_score` over sets.
bcubed_scorer = make_set_scorer(bcubed_score)
#: Mean :func:`pairwise_f1_score` over sets.
pairwise_f1_scorer = make_set_scorer(pairwise_f1_score)
#: Mean :func:`clustering_accuracy_score` over sets.
accuracy_scorer = make_set_scorer(clustering_accuracy_score)
