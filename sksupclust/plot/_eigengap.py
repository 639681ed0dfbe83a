"""The eigenvalues from which the spectral assigner counts clusters."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sksupclust.assign import Spectral
from sksupclust.plot._canvas import get_axes
from sksupclust.plot._inputs import predict_affinity, read_affinity, unwrap


class EigengapDisplay:
    """Draw the eigenvalues of a set's pair probabilities, and the gap that is chosen.

    Make one with :meth:`from_estimator` or :meth:`from_predictions`. It shows how
    :class:`~sksupclust.assign.Spectral` counts the clusters, and how clear the count
    is. The set may have up to 5,000 elements.

    Parameters
    ----------
    eigenvalues : array-like of shape (n_elements,)
        Those of ``D^-1/2 P D^-1/2``, in descending order.
    n_clusters : int
        The number of eigenvalues above the chosen gap.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The leading eigenvalues.
    ax_ : matplotlib Axes
        The axes that hold them.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from sksupclust.plot import EigengapDisplay
    >>> P = [[1.0, 0.0, 0.9], [0.0, 1.0, 0.1], [0.9, 0.1, 1.0]]
    >>> EigengapDisplay.from_predictions(P).n_clusters
    2
    """

    def __init__(self, eigenvalues: ArrayLike, *, n_clusters: int) -> None:
        self.eigenvalues = eigenvalues
        self.n_clusters = n_clusters

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, **options: Any) -> Self:
        """Score a set's pairs, and draw their eigenvalues.

        Parameters
        ----------
        estimator : estimator
            A fitted supervised clusterer, or a pipeline or search that ends in one.
            If its assigner is a ``Spectral``, that one chooses the gap.
        X : set
            One set.
        **options
            Passed to :meth:`plot`.

        Returns
        -------
        EigengapDisplay
            The drawn display.
        """
        affinity = predict_affinity(estimator, X)
        assigner = unwrap(estimator)[0].assigner_
        spectral = assigner if isinstance(assigner, Spectral) else None
        return cls.from_predictions(affinity, assigner=spectral, **options)

    @classmethod
    def from_predictions(
        cls, affinity: Any, *, assigner: Spectral | None = None, **options: Any
    ) -> Self:
        """Draw the eigenvalues of the probabilities given.

        Parameters
        ----------
        affinity : array-like or sparse matrix of shape (n_elements, n_elements)
            As ``predict_affinity`` returns it.
        assigner : Spectral, default=None
            What chooses the gap. By default, ``Spectral()``.
        **options
            Passed to :meth:`plot`.

        Returns
        -------
        EigengapDisplay
            The drawn display.
        """
        (matrix,) = read_affinity(affinity).matrices()
        eigenvalues, n_clusters = (assigner or Spectral())._spectrum(matrix)
        return cls(eigenvalues, n_clusters=n_clusters).plot(**options)

    def plot(self, ax: Any = None) -> Self:
        """Draw the eigenvalues, up to well past the gap.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default a figure is made.

        Returns
        -------
        self
            The display.
        """
        k = self.n_clusters
        values = np.asarray(self.eigenvalues)[: 12 + k + k // 2]
        (self.ax_,) = get_axes(ax, 1, (6, 4))
        self.figure_ = self.ax_.figure
        ranks = 1 + np.arange(len(values))
        (self.line_,) = self.ax_.plot(ranks, values, "o", markersize=4)
        above, below = np.append(values, 0)[k - 1 : k + 1]
        label = f"chosen gap: {k} cluster{'s' * (k != 1)}"
        self.ax_.vlines(k + 0.5, below, above, color="C3", linewidth=2, label=label)
        self.ax_.set(xlabel="rank", ylabel="eigenvalue")
        self.ax_.locator_params(axis="x", integer=True)
        self.ax_.legend()
        return self
