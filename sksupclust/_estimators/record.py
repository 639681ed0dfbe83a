"""Records that stand for the same thing."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self, cast

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags

from sksupclust._arrays import Indices
from sksupclust._base import SupervisedClusterer
from sksupclust._columns import IGNORE, map_types
from sksupclust._input.read_set import ReadSet
from sksupclust._model.fit import fit_estimator
from sksupclust._model.partly_labelled import predict_beside_labels
from sksupclust._model.result import Result
from sksupclust._params import Allowed
from sksupclust._records.candidates import MOST_ROWS
from sksupclust._records.doubts import Doubts
from sksupclust._records.fit_model import MANY_LABELS
from sksupclust._records.scorer import RecordScorer
from sksupclust._records.teaching import teach_pairs
from sksupclust._shared_params import N_JOBS, SHARED_PARAMS
from sksupclust._subjects import begin_with_set
from sksupclust._threads import use_threads
from sksupclust.assign._base import Assigner


class RecordClusterer(SupervisedClusterer):
    """Group the rows of a table that stand for the same person, firm or product.

    It needs no labels, since it starts from a model that has learned from thousands of
    real and generated tables. Any labels that you have move it from there. It compares
    each row with a dozen candidates, column by column, and adapts itself to each table
    that it clusters. Time and memory grow with the rows, and there is nothing to tune.
    See :ref:`records`.

    Parameters
    ----------
    features : column name or list of them, default=None
        The columns that describe the thing. By default all are compared. A column
        that ``column_types`` calls a ``"source"`` is read too.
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
    device : str or torch.device, default="auto"
        Where a sentence model encodes the columns of the type ``"meaning"``. ``"auto"``
        is a GPU if there is one with room. All else runs on the CPU.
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
        "features": SHARED_PARAMS["features"]
        | Allowed("a column name", lambda value: isinstance(value, str)),
        "n_jobs": N_JOBS,
    }
    _has_network, _scores_on_cpu = False, True

    # The other estimators have these as parameters.
    max_time = None
    min_cluster_size = 1
    max_set_size = MOST_ROWS
    validation_fraction = 0.2

    def __init__(
        self,
        *,
        features: Any = None,
        column_types: Mapping[Any, str] | str | None = None,
        distinct: Any = None,
        must_link_on: Any = None,
        cannot_link_on: Any = None,
        max_cluster_size: int | None = None,
        target: str = "labels",
        assigner: str | Assigner = "auto",
        n_jobs: int | None = None,
        device: Any = "auto",
        verbose: bool | int = 0,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.features = features
        self.column_types = column_types
        self.distinct = distinct
        self.must_link_on = must_link_on
        self.cannot_link_on = cannot_link_on
        self.max_cluster_size = max_cluster_size
        self.target = target
        self.assigner = assigner
        self.n_jobs = n_jobs
        self.device = device
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn the columns of a table, and from its labels if there are any.

        Parameters
        ----------
        X : set or sequence of sets
            A table, such as a DataFrame with text, dates and gaps, or a list of them.
        y : label vector or sequence of label vectors, default=None
            An id for some rows, ``None``, NaN or blank for the others, and -1 for a
            row that is alone. See ``target`` for judgements on pairs. With no labels,
            the model is the pretrained one.
        groups : array-like of shape (n_sets,), default=None
            A value for each table. Those of one value are held out together.

        Returns
        -------
        self
            The fitted estimator.
        """
        return super().fit(X, y, groups)

    def fit_predict(self, X: Any, y: Any = None, groups: Any = None) -> Any:
        """Cluster a table, of which some rows may have labels.

        Parameters
        ----------
        X : set or sequence of sets
            As for :meth:`fit`.
        y : label vector or sequence of label vectors, default=None
            As for :meth:`fit`.
        groups : array-like of shape (n_sets,), default=None
            As for :meth:`fit`.

        Returns
        -------
        ndarray of shape (n_rows,), or a list of them
            The labelled rows have their own ids, and judgements on pairs are honoured.
            The other rows join them or get new ids, as with ``known`` in
            :meth:`predict`.

        Warns
        -----
        UserWarning
            If there are no labels, and the :meth:`stability <predict_stability>` is
            below 0.7.
        """
        sets = fit_estimator(self, X, y, groups)
        labels = predict_beside_labels(self, X, y, sets)
        if y is None:
            doubts = {s.number: self._find_doubts(s) for s in sets if len(s)}
            worst = min(doubts, key=lambda number: doubts[number].measure_stability())
            subject = "This table" if len(sets) == 1 else begin_with_set(worst)
            doubts[worst].warn(subject, "ActiveLabeler")
        return labels

    def predict_stability(self, X: Any) -> Any:
        """Measure how far other models that fit as well would agree with this one.

        It is their mean pairwise F1 with the result of :meth:`predict`, and no estimate
        of its accuracy. Below 0.7, the table can be read in several ways, and you
        should :ref:`answer some questions <active>`.

        Parameters
        ----------
        X : set or sequence of sets
            With the columns of the training sets.

        Returns
        -------
        float, or a list of them
            Between 0 and 1.
        """
        result = Result.of(self, X)
        stabilities = [
            result.est._find_doubts(read).measure_stability() if len(read) else 1.0
            for read in result.sets
        ]
        return stabilities[0] if result.one_set else stabilities

    def _fit_answers(
        self, X: Any, judged: Indices, n_asked: int, reading: Any = None
    ) -> Sequence[ReadSet]:
        """Fit to a pair list, of which ``n_asked`` answer the model's own questions."""
        self.validation_fraction = 0  # answers are too dear to hold out
        if len(judged) >= MANY_LABELS:
            return fit_estimator(self, X, judged, reading=reading)
        sets = fit_estimator(self, X, None, reading=reading)
        scorer: Any = self._model.scorer
        with use_threads(self.n_jobs):
            scorer.model = teach_pairs(scorer.model, sets[0], judged, n_asked)
        return sets

    def _widen(self, sets: Sequence[Any]) -> Self:
        old: Any = self._model.reader.schema
        if not old.blank or not old.list_newly_filled(sets):
            return self
        types = {
            name: kind for name, kind in old.types.items() if name not in old.blank
        }
        types |= map_types(self.column_types)
        est = clone(self).set_params(column_types=types)
        read = fit_estimator(est, list(sets), None)
        reader, scorer = est._model.reader, cast(Any, est._model.scorer)
        schema: Any = reader.schema
        if constant := [n for n in old.compared if n not in schema.compared]:
            schema.compared = [*schema.compared, *constant]
            read = reader.read(sets)
        taught = cast(Any, self._model.scorer).model
        scorer.model = taught.widen(max(read, key=len))
        return est

    def _refuse_compared_key(self, key: Sequence[Any]) -> None:
        types = self.column_types_
        if used := [
            name for name in key if types.get(name, IGNORE) not in (IGNORE, "source")
        ]:
            raise ValueError(
                f"estimator compares the key columns {used}, which must only name "
                "rows. Fit it without them."
            )

    def _find_doubts(self, read: ReadSet) -> Doubts:
        scorer: Any = self._model.scorer
        with use_threads(self.n_jobs):
            return scorer.find_doubts(read)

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
