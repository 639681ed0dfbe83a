"""The matrix of pair probabilities, ordered by cluster."""

from typing import Any, Self

import numpy as np
from scipy import sparse

from sksupclust.assign import Agglomerative
from sksupclust.plot._canvas import PLAIN_TEXT, get_axes
from sksupclust.plot._inputs import (
    Clusters,
    predict_affinity,
    read_affinity,
    read_clusters,
)

_MOST_TICKS = 60


class AffinityDisplay:
    """Draw one set's same-cluster probabilities, with its rows ordered by cluster.

    Make one with :meth:`from_estimator` or :meth:`from_predictions`. Each cluster is
    outlined on the diagonal; noise and unlabelled elements come last. A pair that a
    sparse matrix does not store is grey. The set may have up to 5,000 elements.

    Parameters
    ----------
    affinity : array-like or sparse matrix of shape (n_elements, n_elements)
        As ``predict_affinity`` returns it.
    labels : array-like of shape (n_elements,), default=None
        The clusters to order by. By default, those of
        :class:`~sksupclust.assign.Agglomerative`.

    Attributes
    ----------
    order_ : ndarray of shape (n_elements,)
        The set's rows, in the order drawn.
    im_ : matplotlib AxesImage
        The matrix.
    ax_ : matplotlib Axes
        The axes that hold it.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from sksupclust.plot import AffinityDisplay
    >>> P = [[1.0, 0.0, 0.9], [0.0, 1.0, 0.1], [0.9, 0.1, 1.0]]
    >>> AffinityDisplay.from_predictions(P, ["a", "b", "a"]).order_
    array([0, 2, 1])
    """

    def __init__(self, affinity: Any, *, labels: Any = None) -> None:
        self.affinity = affinity
        self.labels = labels

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: Any = None, **options: Any
    ) -> Self:
        """Score a set's pairs, and draw them.

        Parameters
        ----------
        estimator : estimator
            A fitted supervised clusterer, or a pipeline or search that ends in one.
        X : set
            One set.
        y : array-like of shape (n_elements,), default=None
            The clusters to order by. By default, the predicted ones.
        **options
            Passed to :meth:`plot`.

        Returns
        -------
        AffinityDisplay
            The drawn display.
        """
        affinity = predict_affinity(estimator, X)
        labels = estimator.predict(X) if y is None else y
        return cls.from_predictions(affinity, labels, **options)

    @classmethod
    def from_predictions(
        cls, affinity: Any, labels: Any = None, **options: Any
    ) -> Self:
        """Draw the probabilities given.

        Parameters
        ----------
        affinity : array-like or sparse matrix of shape (n_elements, n_elements)
            As ``predict_affinity`` returns it.
        labels : array-like of shape (n_elements,), default=None
            The clusters to order by.
        **options
            Passed to :meth:`plot`.

        Returns
        -------
        AffinityDisplay
            The drawn display.
        """
        return cls(affinity, labels=labels).plot(**options)

    def plot(self, ax: Any = None, *, colorbar: bool = True) -> Self:
        """Draw the matrix.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default a figure is made.
        colorbar : bool, default=True
            Whether to add a colour bar.

        Returns
        -------
        self
            The display.
        """
        from matplotlib import colormaps

        (matrix,) = read_affinity(self.affinity).affinities()
        labels = Agglomerative().assign(matrix) if self.labels is None else self.labels
        clusters = read_clusters(labels, matrix.shape[0], "labels")
        if sparse.issparse(matrix):
            scored = sparse.coo_array(matrix)
            matrix = np.full(scored.shape, np.nan, dtype=np.float32)
            matrix[scored.row, scored.col] = scored.data
            np.fill_diagonal(matrix, 1)
        self.order_ = np.concatenate([*clusters.members, clusters.loose])
        (self.ax_,) = get_axes(ax, 1, (6.4, 5.4))
        self.figure_ = self.ax_.figure
        self.im_ = self.ax_.imshow(
            matrix[np.ix_(self.order_, self.order_)],
            cmap=colormaps["viridis"].with_extremes(bad="0.85"),
            vmin=0,
            vmax=1,
        )
        _mark_clusters(self.ax_, clusters)
        if colorbar:
            label = "same-cluster probability"
            self.figure_.colorbar(self.im_, ax=self.ax_, label=label, shrink=0.8)
        return self


def _mark_clusters(ax: Any, clusters: Clusters) -> None:
    from matplotlib.collections import PolyCollection

    borders = np.cumsum([0, *map(len, clusters.members)]) - 0.5
    spans = np.c_[borders[:-1], borders[1:]]
    squares = spans[:, [[0, 0], [0, 1], [1, 1], [1, 0]]]
    outlines = PolyCollection(squares, facecolor="none", edgecolor="red", linewidth=0.6)
    ax.add_collection(outlines, autolim=False)
    ticks: dict[float, str] = {}
    last = -np.inf
    for centre, name in zip(spans.mean(axis=1), clusters.names, strict=True):
        if centre - last >= len(clusters.codes) / _MOST_TICKS:  # or names overlap
            ticks[centre], last = name, centre
    size = 9 if len(ticks) <= 20 else 5.5
    ax.set_yticks(list(ticks), list(ticks.values()), fontsize=size, **PLAIN_TEXT)
    ax.set_xticks([])
