"""Records that stand for the same thing."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from sksupclust._base import SupervisedClusterer
from sksupclust._model.fit import fit_estimator
from sksupclust._model.partly_labelled import predict_beside_labels
from sksupclust._params import Allowed
from sksupclust._records.candidates import MOST_ROWS
from sksupclust._records.scorer import RecordScorer
from sksupclust._shared_params import N_JOBS, SHARED_PARAMS
from sksupclust.assign._base import Assigner


class RecordClusterer(SupervisedClusterer):
    """Group the rows of a table that stand for the same person, firm or product.

    It needs no labels, since it starts from a model that has learned from thousands of
    generated tables. Any labels that you have move it from there. It compares each row
    with a dozen candidates, column by column, and adapts itself to each table that it
    clusters. Time and memory grow with the rows, and there is nothing to tune. See
    :ref:`records`.

    Parameters
    ----------
    must_link_on : column name or list of them, default=None
        Rows with an equal value in this column, or in one of these, share a cluster.
        A gap or a filler joins nothing.
    cannot_link_on : column name or list of them, default=None
        Rows with unequal values in this column, or in one of these, never share a
        cluster. A gap or a filler parts nothing.
    assigner : {"auto", "agglomerative", "filtering", "spectral"} or assigner, \
default="auto"
        What turns pair probabilities into clusters; see :mod:`sksupclust.assign`.
        ``"auto"`` is an ``Agglomerative``, the one that stays near-linear. Changing
        this needs no refit.
    n_jobs : int, default=None
        The number of threads. ``None`` and -1 use every core. Results do not depend
        on it.
    column_types, distinct, max_cluster_size, target, random_state, verbose
        As in :class:`SupervisedClusterer`, which lists the attributes too.

    See Also
    --------
    GraphClusterer : For labelled sets of any other kind.

    References
    ----------
    .. [1] I. Fellegi and A. Sunter, "A Theory for Record Linkage", Journal of the
           American Statistical Association, 1969.

    Examples
    --------
    >>> from sksupclust import RecordClusterer
    >>> from sksupclust.datasets import make_people
    >>> table, persons = make_people(200, random_state=0)
    >>> found = RecordClusterer().fit_predict(table)  # with no labels
    >>> est = RecordClusterer(random_state=0).fit(table, persons)
    >>> est.score(*make_people(200, random_state=1)) > 0.95
    True
    """

    __module__ = "sksupclust"
    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **SHARED_PARAMS,
        "n_jobs": N_JOBS,
    }
    _has_network = False

    # The other estimators have these as parameters.
    features = max_time = None
    min_cluster_size = 1
    max_set_size = MOST_ROWS
    validation_fraction = 0.2

    def __init__(
        self,
        *,
        column_types: Mapping[Any, str] | str | None = None,
        distinct: Any = None,
        must_link_on: Any = None,
        cannot_link_on: Any = None,
        max_cluster_size: int | None = None,
        target: str = "labels",
        assigner: str | Assigner = "auto",
        n_jobs: int | None = None,
        verbose: bool | int = 0,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.column_types = column_types
        self.distinct = distinct
        self.must_link_on = must_link_on
        self.cannot_link_on = cannot_link_on
        self.max_cluster_size = max_cluster_size
        self.target = target
        self.assigner = assigner
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the columns of a table, and from its labels if there are any.

        Parameters
        ----------
        X : set or sequence of sets
            A table, such as a DataFrame with text, dates and gaps, or a list of them.
        y : label vector or sequence of label vectors, default=None
            An id for some rows, ``None``, NaN or blank for the others, and -1 for a
            row that is alone. See ``target`` for judgements on pairs. With no labels,
            the model is the pretrained one.

        Returns
        -------
        self
            The fitted estimator.
        """
        return super().fit(X, y)

    def fit_predict(self, X: Any, y: Any = None) -> Any:
        """Cluster a table, of which some rows may have labels.

        Parameters
        ----------
        X : set or sequence of sets
            As for :meth:`fit`.
        y : label vector or sequence of label vectors, default=None
            As for :meth:`fit`.

        Returns
        -------
        ndarray of shape (n_rows,), or a list of them
            The labelled rows have their own ids, and judgements on pairs are honoured.
            The other rows join them or get new ids, as with ``known`` in
            :meth:`predict`.
        """
        return predict_beside_labels(self, X, y, fit_estimator(self, X, y))

    @property
    def _n_threads(self) -> int | None:
        return self.n_jobs

    def _make_scorer(self) -> RecordScorer:
        return RecordScorer()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.target_tags.required = False
        return tags
