"""Look at a result, and find out which columns matter to it."""

from collections.abc import Callable, Mapping
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Bunch, get_tags

from sksupclust._arrays import Floats, Indices, group_rows, log_odds
from sksupclust._base import SupervisedClusterer
from sksupclust._input.arrays import read_array
from sksupclust._input.frames import (
    as_python,
    column_names,
    count_rows,
    find_columns,
    get_column,
    is_frame,
    permute_column,
    replace_column,
)
from sksupclust._input.labels import is_noise, read_labels
from sksupclust._input.nesting import holds_one_set, list_sets
from sksupclust._input.parsing import read_numbers_by_position
from sksupclust._input.texts import TextVectors, list_texts
from sksupclust._linking.link import THRESHOLD
from sksupclust._linking.linker import Linker
from sksupclust._model.result import Result
from sksupclust._params import NONE, POSITIVE_COUNT, Allowed, check_value, draw_seed
from sksupclust._records.part import Parts
from sksupclust._report.page import write_page
from sksupclust._report.results import describe_clusters, describe_links
from sksupclust._report.survey import Survey, make_survey
from sksupclust.assign._constraints import read_pairs

__all__ = ["ClusterReport", "column_importance", "explain_pairs", "top_features"]

_LEAST_DOUBT = 1e-7  # float32 cannot hold a probability nearer to 1
_LARGE = 200  # rows; with fewer, a pair's surroundings save little
_SCORERS = Allowed(
    "a scorer of sksupclust.metrics, or a dictionary of them",
    lambda value: all(
        map(callable, value.values() if isinstance(value, Mapping) else [value])
    ),
)


class ClusterReport:
    """One HTML page on which to look at the clusters of a table.

    It has the counts, the stability, how each column was read and how much it counts,
    the largest, the least sure and some random clusters, and the nearest misses. It
    shows itself in a notebook. It needs no server, and holds rows of your data.

    Parameters
    ----------
    estimator : estimator
        A fitted supervised estimator, or a ``RecordClusterer`` that may be unfitted.
    X : DataFrame
        The table to cluster.
    reference : DataFrame or list of str, default=None
        If given, the report is on the links of ``X`` to it.
    features, key : default=None
        With a ``reference``, as in :func:`~sksupclust.link`.

    Examples
    --------
    >>> from sksupclust import RecordClusterer
    >>> from sksupclust.datasets import make_people
    >>> from sksupclust.inspection import ClusterReport
    >>> ClusterReport(RecordClusterer(), make_people(3, random_state=0)[0])
    <ClusterReport: ... rows are 3 clusters. ...>
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        *,
        reference: Any = None,
        features: Any = None,
        key: Any = None,
    ) -> None:
        if reference is not None:
            linker = Linker(X, reference, features, key, estimator)
            result = describe_links(linker, linker.model, None, THRESHOLD)
        else:
            _check_estimator(estimator, "estimator")
            is_pretrained = not get_tags(estimator).target_tags.required
            if is_pretrained and not estimator.__sklearn_is_fitted__():
                estimator = clone(estimator).fit(X)
            result = describe_clusters(estimator, X)
        self._survey = make_survey(result)

    @classmethod
    def _of(cls, survey: Survey) -> Self:
        report = cls.__new__(cls)
        report._survey = survey
        return report

    def write_html(self, path: str | PathLike[str]) -> None:
        """Save the page.

        Parameters
        ----------
        path : path
            The file, which is replaced if it exists.
        """
        Path(path).write_text(write_page(self._survey), encoding="utf-8")

    def __repr__(self) -> str:
        return f"<ClusterReport: {self._survey.counts}>"

    def _repr_html_(self) -> str:
        return (
            '<iframe sandbox="allow-scripts" style="width: 100%; height: 40rem" '
            f'title="Report" srcdoc="{escape(write_page(self._survey))}"></iframe>'
        )


def column_importance(
    est: Any,
    X: Any,
    y: Any,
    *,
    scoring: Callable[..., float] | Mapping[str, Callable[..., float]] | None = None,
    n_repeats: int = 5,
    random_state: int | np.random.RandomState | None = None,
) -> Any:
    """Measure how far the score falls when a column is shuffled inside each set.

    This is scikit-learn's ``permutation_importance`` for sets. As there, use rows that
    the model was not trained on, and expect low values for columns that repeat one
    another.

    Parameters
    ----------
    est : estimator
        A fitted supervised estimator, or a pipeline or search that ends in one.
    X : set or sequence of sets
        DataFrames or 2-D arrays.
    y : label vector or sequence of label vectors
        As for ``est.score``.
    scoring : scorer or dict of scorers, default=None
        Such as those of :mod:`sksupclust.metrics`. By default it is ``est.score``.
    n_repeats : int, default=5
        How often each column is shuffled.
    random_state : int, RandomState or None, default=None
        Seeds the shuffles.

    Returns
    -------
    Bunch, or a dict with one for each scorer
        ``importances`` has the shape ``(n_columns, n_repeats)``, in the order of the
        first set's columns. ``importances_mean`` and ``importances_std`` summarise it.

    See Also
    --------
    explain_pairs : What each column says of one pair.

    Examples
    --------
    >>> import numpy as np
    >>> from sksupclust import PairClusterer
    >>> from sksupclust.inspection import column_importance
    >>> rng, y = np.random.default_rng(0), np.arange(20) // 4
    >>> sets = [np.c_[rng.random(20), y + rng.random(20) / 9] for _ in range(12)]
    >>> est = PairClusterer(random_state=0).fit(sets[:10], [y] * 10)
    >>> found = column_importance(est, sets[10:], [y] * 2, random_state=0)
    >>> found.importances_mean.round().tolist()
    [0.0, 1.0]
    """
    check_value("scoring", scoring, _SCORERS | NONE)
    check_value("n_repeats", n_repeats, POSITIVE_COUNT)
    one_set = holds_one_set(X, 1)
    sets = list_sets(X, one_set=one_set)
    several = isinstance(scoring, Mapping)
    scorers: Any = scoring if several else {"": scoring or type(est).score}

    def score(sets: list[Any]) -> list[float]:
        return [one(est, sets[0] if one_set else sets, y) for one in scorers.values()]

    baseline, names = np.array(score(sets)), _list_columns(max(sets, key=_has_rows))
    rng = np.random.default_rng(draw_seed(random_state))
    drops = np.empty((len(baseline), len(names), n_repeats))
    for at, repeat in np.ndindex(drops.shape[1:]):
        shuffled = [_shuffle(data, names[at], rng) for data in sets]
        drops[:, at, repeat] = baseline - score(shuffled)
    found = {
        key: Bunch(importances_mean=d.mean(1), importances_std=d.std(1), importances=d)
        for key, d in zip(scorers, drops, strict=True)
    }
    return found if several else found[""]


def explain_pairs(est: Any, X: Any, pairs: ArrayLike) -> Floats:
    """Return the log-odds that each column adds to each pair's being together.

    It is the pair's log-odds, less those with that column blank in the whole set. A
    positive value speaks for joining the two rows, and a negative one for parting
    them. The values need not add up: columns that repeat one another each add little,
    and so does any one column of two rows that have nothing in common.

    In a table of 200 rows or more, only the pairs' candidates are scored with them, by
    the frequencies of the whole table, and the model does not adapt to the gap.

    Parameters
    ----------
    est : estimator
        A fitted supervised estimator.
    X : set
        One DataFrame or 2-D array.
    pairs : array-like of shape (n_pairs, 2)
        Any row positions, whether or not ``predict`` would score that pair.

    Returns
    -------
    ndarray of shape (n_pairs, n_columns)
        In the order of the columns of ``X``; zero for those that the model ignores.
        An array cannot be blank, so there a column is set to its median.

    See Also
    --------
    column_importance : What each column is worth over whole sets.

    Examples
    --------
    >>> import pandas as pd
    >>> from sksupclust import PairClusterer
    >>> from sksupclust.inspection import explain_pairs
    >>> names = ["ann lee", "anne lee", "bo chan", "bo chen", "eva roy", "eve roy"]
    >>> table = pd.DataFrame({"name": names, "desk": [*"xyyxxy"]})
    >>> est = PairClusterer(random_state=0).fit(table, [0, 0, 1, 1, 2, 2])
    >>> (explain_pairs(est, table, [(0, 1), (0, 2)])[:, 0] > 2).tolist()
    [True, False]
    """
    _check_estimator(est, "est")
    result = Result.of(est, X)
    if not result.one_set:
        raise ValueError("X holds several sets. Pass the one that the pairs are in.")
    names, ends = _list_columns(X), read_pairs(pairs, count_rows(X), "pairs")
    added = np.zeros((len(ends), len(names)))
    if not len(ends):
        return added
    if (found := _explain_in_part(result, X, ends)) is not None:
        return found
    whole = log_odds(result.score_pairs(ends), _LEAST_DOUBT)
    used, named = getattr(est, "feature_names_in_", None), column_names(X) is not None
    reads_all = not named or result.model.reader.keeps_raw
    takes_gaps = named and not hasattr(est.features_, "transform")
    for at, name in enumerate(names):
        if reads_all or used is None or str(name) in used:
            blank = replace_column(X, name, _blank(get_column(X, name), takes_gaps))
            added[:, at] = whole - log_odds(
                result.score_pairs(ends, blank), _LEAST_DOUBT
            )
    return added


def _check_estimator(est: Any, name: str) -> None:
    if not isinstance(est, SupervisedClusterer):
        raise TypeError(
            f"{name} is a {type(est).__name__}. Pass one of sksupclust's supervised "
            "estimators, such as a search's best_estimator_ or a pipeline's last step."
        )


def _explain_in_part(result: Result, X: Any, ends: Indices) -> Floats | None:
    """Score only the pairs' surroundings in a large table, where that is sound."""
    (read,), reader = result.sets, result.model.reader
    is_plain = read.is_table and not (
        reader.keeps_raw or hasattr(reader.features, "fit")
    )
    is_large = len(read) >= _LARGE and column_names(X) is not None
    if not (is_plain and is_large and result.model.scorer.traits.is_sparse):
        return None
    parts, names = Parts(read), _list_columns(X)
    rows = parts.find_surroundings(ends.ravel())

    def score(blank: Any) -> Floats:
        part = Result(result.est, [parts.cut(rows, reader.numeric, blank)], [None])
        return log_odds(part.score_pairs(rows.searchsorted(ends)), _LEAST_DOUBT)

    added, whole = np.zeros((len(ends), len(names))), score(None)
    compared = list(dict.fromkeys(read.records.columns))
    for name, own in zip(compared, find_columns(X, compared, "X"), strict=True):
        if own in names:
            added[:, names.index(own)] = whole - score(name)
    return added


def _has_rows(data: Any) -> bool:
    return count_rows(data) > 0


def _list_columns(data: Any) -> list[Any]:
    if (names := column_names(data)) is not None:
        return find_columns(data, names, "X")
    if sparse.issparse(data) or np.ndim(data) != 2:
        raise TypeError(
            f"A set is a {type(data).__name__} of shape {np.shape(data)}, which has no "
            "columns to inspect. Pass a DataFrame or a dense 2-D array."
        )
    return list(range(np.shape(data)[1]))


def _shuffle(data: Any, name: Any, rng: np.random.Generator) -> Any:
    names = column_names(data)
    if not _has_rows(data) or (names is not None and name not in names):
        return data
    return permute_column(data, name, rng.permutation(count_rows(data)))


def _blank(values: NDArray[Any], takes_gaps: bool) -> NDArray[Any]:
    if values.dtype.kind in "mM":
        return np.full(len(values), "NaT", dtype=values.dtype)
    if any(isinstance(value, str) for value in values):
        return np.full(len(values), "")
    numbers = np.nan if takes_gaps else np.nanmedian(values.astype(float))
    return np.full(len(values), numbers)


def top_features(
    X: Any, labels: Any, feature_names: Any = None, n: int = 10
) -> dict[Any, list[Any]]:
    """List the words or columns that set each cluster apart.

    A column ranks by how far the cluster's mean lies above that of all rows, in
    standard deviations, so units do not matter. For those in which a cluster is low,
    pass ``-X``.

    Parameters
    ----------
    X : list of str, or array, DataFrame or sparse matrix
        Texts, whose words are weighed by TF-IDF, or rows of numbers. They need not be
        those that were clustered.
    labels : array-like of shape (n_rows,)
        Any labels. Noise (-1) and unlabelled rows count only as the other rows.
    feature_names : sequence, default=None
        The columns' names. By default they are a DataFrame's own, or else positions.
    n : int, default=10
        The most names for each cluster.

    Returns
    -------
    dict
        Maps each label, the largest cluster's first, to its names, the most telling
        first. A cluster has fewer than ``n`` if it is above average in fewer columns.

    Examples
    --------
    >>> from sksupclust.inspection import top_features
    >>> counts = [[3, 1, 0], [2, 1, 0], [0, 1, 4]]
    >>> top_features(counts, ["a", "a", "b"], ["oil", "the", "wheat"])
    {'a': ['oil'], 'b': ['wheat']}
    """
    check_value("n", n, POSITIVE_COUNT)
    if texts := list_texts(X):
        vectors = TextVectors.fit(texts)
        X, feature_names = vectors.apply(texts), vectors.words
    table = read_numbers_by_position(X, 0) if is_frame(X) else read_array(X, 0)
    codes, values = read_labels(labels, "The labels").codes, list(as_python(labels))
    if feature_names is None:
        feature_names = column_names(X) or range(table.shape[1])
    names = list(as_python(feature_names))
    if (len(codes), len(names)) != table.shape:
        raise ValueError(
            f"X has shape {table.shape}, but there are {len(codes)} labels and "
            f"{len(names)} feature names. Give one for each row and for each column."
        )
    scaler = StandardScaler(with_mean=not sparse.issparse(table))
    scaled = scaler.fit_transform(table.astype(np.float64))
    average, found = scaled.mean(axis=0), {}
    for rows in sorted(group_rows(codes), key=len, reverse=True):
        if not is_noise(values[rows[0]]):
            excess = np.ravel(scaled[rows].mean(axis=0) - average)
            best = np.argsort(-excess, kind="stable")[:n]
            found[values[rows[0]]] = [names[at] for at in best[excess[best] > 1e-9]]
    return found
