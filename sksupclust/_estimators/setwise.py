"""Any of scikit-learn's clusterers, run on each set."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sksupclust._arrays import Indices
from sksupclust._input.frames import count_rows
from sksupclust._input.nesting import depth, holds_one_set, is_one_set_of, list_sets
from sksupclust._params import Allowed, check_params
from sksupclust._subjects import name_set
from sksupclust.estimators._predictor import PerSetList
from sksupclust.metrics import adjusted_rand_scorer

_CLUSTERER = Allowed(
    "a clusterer with fit_predict, such as sklearn.cluster.HDBSCAN()",
    lambda value: hasattr(value, "fit_predict") and not isinstance(value, type),
)


class SetwiseClusterer(BaseEstimator):
    """Run a clone of an unsupervised clusterer on each set, as a baseline.

    It learns nothing from the labels, so a search does its tuning, with names such as
    ``clusterer__eps``. It can be a candidate of :class:`AutoClusterer`.

    Parameters
    ----------
    clusterer : estimator
        Anything with ``fit_predict``, such as ``HDBSCAN()`` or a pipeline that ends in
        it. It gets each set as it is.

    See Also
    --------
    GraphClusterer : The supervised estimator to try first.

    Examples
    --------
    >>> from sklearn.cluster import DBSCAN
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sksupclust import SetwiseClusterer
    >>> from sksupclust.datasets import make_mog_sets
    >>> sets, labels = make_mog_sets(20, n_elements=30, random_state=0)
    >>> grid = {"clusterer__eps": [0.01, 1, 100]}
    >>> GridSearchCV(SetwiseClusterer(DBSCAN()), grid).fit(sets, labels).best_params_
    {'clusterer__eps': 1}
    """

    __module__ = "sksupclust"
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": False}

    def __init__(self, clusterer: Any) -> None:
        self.clusterer = clusterer

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Note what a set looks like, to tell one from many later.

        Parameters
        ----------
        X : set or sequence of sets
            A set is whatever the clusterer reads.
        y : label vector or sequence of label vectors, default=None
            Only its form is read: flat labels mean that ``X`` is one set.
        groups : array-like of shape (n_sets,), default=None
            Not used, since nothing is held out.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_params(self, {"clusterer": _CLUSTERER})
        sets = list_sets(X, one_set=is_one_set_of(X, y))
        self._element_ndim = next((depth(s) - 1 for s in sets if count_rows(s)), 1)
        return self

    def predict(self, X: Any) -> Any:
        """Cluster each set.

        Parameters
        ----------
        X : set or sequence of sets
            In the form of the training sets.

        Returns
        -------
        ndarray of shape (n_elements,), or a list of them
            The clusterer's labels: an array for one set, a list for many.
        """
        check_is_fitted(self)
        one_set = holds_one_set(X, self._element_ndim)
        sets = enumerate(list_sets(X, one_set=one_set))
        found = [cluster_set(self.clusterer, data, index) for index, data in sets]
        return found[0] if one_set else PerSetList(found)

    def fit_predict(self, X: Any, y: Any = None, groups: Any = None) -> Any:
        """Cluster each set.

        Parameters
        ----------
        X, y, groups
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
            The true labels.
        sample_weight : array-like of shape (n_sets,), default=None
            The weight of each set in the mean.

        Returns
        -------
        float
            1 for perfect partitions, about 0 for random ones.
        """
        return adjusted_rand_scorer(self, X, y, sample_weight)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_element_ndim")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "clusterer"
        tags.input_tags.three_d_array = True
        return tags


def cluster_set(clusterer: Any, data: Any, index: int) -> Indices:
    """Run a clone on one set, whose errors then name the set."""
    if not count_rows(data):  # which most clusterers refuse
        return np.empty(0, dtype=np.intp)
    try:
        return np.asarray(clone(clusterer).fit_predict(data))
    except Exception as error:
        error.add_note(f"{type(clusterer).__name__} failed on {name_set(index)}.")
        raise
