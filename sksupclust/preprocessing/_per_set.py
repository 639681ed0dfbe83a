"""Run a transformer of rows on sets."""

from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from sksupclust._input.features import fit_transformer, transform_sets
from sksupclust._input.frames import count_rows, pool_rows
from sksupclust._input.nesting import depth, holds_one_set, is_one_set_of, list_sets
from sksupclust._params import BOOLEAN, check_params


class PerSet(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Map each set through a transformer, fitted on all sets or on that set alone.

    This lets ``TfidfVectorizer``, ``ColumnTransformer`` or ``SimpleImputer`` stand
    before one of our estimators in a ``Pipeline``. Its parameters can be searched as
    ``perset__transformer__<name>``.

    Parameters
    ----------
    transformer : transformer
        It is cloned, and fitted with no labels, since those mean something only
        inside their set.
    pooled : bool, default=True
        Whether to fit it once, on the rows of all training sets. With ``False`` it is
        fitted anew on each set, new ones too, and sets may differ in their columns.

    Attributes
    ----------
    transformer_ : transformer
        The fitted clone. With ``pooled=False``, that of the first training set.
    feature_names_in_ : ndarray of str
        The columns that it was fitted on, if they had names.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import TfidfVectorizer
    >>> from sksupclust.preprocessing import PerSet
    >>> sets = [["red fox", "red hen"], ["blue whale"]]
    >>> [rows.shape for rows in PerSet(TfidfVectorizer()).fit_transform(sets)]
    [(2, 5), (1, 5)]
    >>> from sklearn.preprocessing import MinMaxScaler
    >>> scale = PerSet(MinMaxScaler(), pooled=False)
    >>> [rows.ravel() for rows in scale.fit_transform([[[1], [3]], [[50], [10]]])]
    [array([0., 1.]), array([1., 0.])]
    """

    pooled = True  # a stored instance may predate the parameter

    def __init__(self, transformer: Any, pooled: bool = True) -> None:
        self.transformer = transformer
        self.pooled = pooled

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the transformer.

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
        check_params(self, {"pooled": BOOLEAN})
        sets = list_sets(X, one_set=is_one_set_of(X, y))
        rows = pool_rows(sets if self.pooled else list(filter(count_rows, sets))[:1])
        self.transformer_ = fit_transformer(clone(self.transformer), rows)
        self._element_ndim = depth(rows) - 1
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
        sets = list_sets(X, one_set=one_set)
        sets = transform_sets(self.transformer_, sets, refits=not self.pooled)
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
