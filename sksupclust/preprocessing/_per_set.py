"""Run a transformer of rows on sets."""

from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from sksupclust._input.features import fit_transformer, transform_sets
from sksupclust._input.frames import is_dictionaries, is_frame, pool_rows
from sksupclust._input.labels import is_one_set
from sksupclust._input.nesting import depth, holds_one_set, list_sets


class PerSet(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Fit a transformer on the pooled rows of all sets, and map each set through it.

    This lets ``TfidfVectorizer``, ``ColumnTransformer`` or ``SimpleImputer`` stand
    before one of our estimators in a ``Pipeline``. Its parameters can be searched as
    ``perset__transformer__<name>``.

    Parameters
    ----------
    transformer : transformer
        It is cloned, and fitted with no labels, since those mean something only
        inside their set.

    Attributes
    ----------
    transformer_ : transformer
        The fitted clone.
    feature_names_in_ : ndarray of str
        The columns that it was fitted on, if they had names.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import TfidfVectorizer
    >>> from sksupclust.preprocessing import PerSet
    >>> sets = [["red fox", "red hen"], ["blue whale"]]
    >>> [rows.shape for rows in PerSet(TfidfVectorizer()).fit_transform(sets)]
    [(2, 5), (1, 5)]
    """

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the transformer once, on the rows of all sets.

        Parameters
        ----------
        X : set or sequence of sets
            A set is whatever the transformer reads: a table, or a list of texts.
        y : label vector or sequence of label vectors, default=None
            Only its form is read: flat labels mean that ``X`` is one set. Without it,
            lists of texts in a list are sets, and lists of numbers are rows.

        Returns
        -------
        self
            The fitted transformer.
        """
        pooled = pool_rows(list_sets(X, one_set=_is_one_set(X, y)))
        self.transformer_ = fit_transformer(clone(self.transformer), pooled)
        self._element_ndim = depth(pooled) - 1
        return self

    def transform(self, X: Any) -> Any:
        """Transform each set.

        Parameters
        ----------
        X : set or sequence of sets
            In the form of the training sets.

        Returns
        -------
        set, or list of sets
            What the transformer returns for each.
        """
        check_is_fitted(self)
        one_set = holds_one_set(X, self._element_ndim)
        sets = transform_sets(self.transformer_, list_sets(X, one_set=one_set))
        return sets[0] if one_set else sets

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Return the transformer's names for its output columns.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Passed on to the transformer.

        Returns
        -------
        ndarray of str
            The names.
        """
        check_is_fitted(self)
        return self.transformer_.get_feature_names_out(input_features)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container of each transformed set.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, default=None
            Passed on to the transformer; ``None`` changes nothing.

        Returns
        -------
        self
            The transformer.
        """
        if transform is not None:
            self.transformer.set_output(transform=transform)
            if hasattr(self, "transformer_"):
                self.transformer_.set_output(transform=transform)
        return self

    @property
    def feature_names_in_(self) -> Any:
        """The columns that the transformer was fitted on."""
        return self.transformer_.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.transformer).input_tags
        return tags


def _is_one_set(X: Any, y: Any) -> bool:
    if is_frame(X) or is_dictionaries(X) or depth(X) != 2:
        return depth(X) <= 2
    if y is not None:
        return is_one_set(y)
    if len(getattr(X, "shape", ())) == 2:
        return True
    first_row = next((row for row in X if len(row)), [""])
    return not all(isinstance(value, str | dict) for value in first_row)
