"""A set's true and predicted clusters, side by side."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from sksupclust._arrays import match_clusters
from sksupclust._input.labels import UNLABELLED
from sksupclust.plot._canvas import PLAIN_TEXT, get_axes, shorten
from sksupclust.plot._coordinates import locate
from sksupclust.plot._inputs import Clusters, read_clusters, require_one_set
from sksupclust.plot._text import find_text, read_text, write_text

# Positions in matplotlib's tab20, strong colours first. Grey is for no cluster.
_COLOURS = (0, 2, 4, 6, 8, 10, 12, 16, 18, 1, 3, 5, 7, 9, 11, 13, 17, 19)
_MARKERS = ("o", "^", "s", "D", "v")
_HATCHES = (None, "///", "...", "\\\\\\", "xxx")
_N_STYLES = len(_COLOURS) * len(_MARKERS)
_NO_CLUSTER, _SURPLUS = -1, -2
_MOST_NAMES = 60


class ClusterDisplay:
    """Draw one set's true and predicted clusters side by side, as points or boxes.

    Make one with :meth:`from_estimator` or :meth:`from_predictions`. A predicted
    cluster takes the style of the true one that it is matched to, one to one. The
    others get styles that no true cluster has, and black once those run out. There are
    90 styles, and up to 60 clusters are named. Background and unlabelled elements are
    grey.

    Parameters
    ----------
    coordinates : ndarray of shape (n_elements, 2) or (n_elements, 4)
        Points, or boxes as ``x0, y0, x1, y1``.
    y_true, y_pred : array-like of shape (n_elements,), default=None
        The labels. Each that is given gets a panel.
    axis_names : pair of str, default=("", "")
        What to write on the two axes.
    text : array-like of shape (n_elements,), default=None
        A string to draw at each element, in place of the clusters' names. It is cut to
        24 characters, and there may be up to 5,000.

    Attributes
    ----------
    ax_ : list of matplotlib Axes
        One for each panel, the true clusters first.
    figure_ : matplotlib Figure
        The figure that holds them.

    Examples
    --------
    >>> from sksupclust.plot import ClusterDisplay
    >>> X = [[0, 0], [0, 1], [5, 5], [5, 6]]
    >>> display = ClusterDisplay.from_predictions(X, list("aabb"), [1, 1, 0, 0])
    >>> display.ax_[1].get_title()
    'Predicted: 2 clusters, ARI 1.00'
    """

    def __init__(
        self,
        coordinates: ArrayLike,
        *,
        y_true: Any = None,
        y_pred: Any = None,
        axis_names: Sequence[Any] = ("", ""),
        text: Any = None,
    ) -> None:
        self.coordinates = coordinates
        self.y_true = y_true
        self.y_pred = y_pred
        self.axis_names = axis_names
        self.text = text

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        columns: Sequence[Any] | None = None,
        boxes: Sequence[Any] | None = None,
        text: Any = None,
        **options: Any,
    ) -> Self:
        """Cluster a set, and draw it.

        Parameters
        ----------
        estimator : estimator
            A fitted clusterer, or a pipeline or search that ends in one.
        X : set
            One set.
        y : array-like of shape (n_elements,), default=None
            Its true labels.
        columns, boxes, text : default=None
            As for :meth:`from_predictions`.
        **options
            Passed to :meth:`plot`.

        Returns
        -------
        ClusterDisplay
            The drawn display.
        """
        y_pred = require_one_set(estimator.predict(X))
        return cls.from_predictions(
            X, y, y_pred, columns=columns, boxes=boxes, text=text, **options
        )

    @classmethod
    def from_predictions(
        cls,
        X: Any,
        y_true: Any = None,
        y_pred: Any = None,
        *,
        columns: Sequence[Any] | None = None,
        boxes: Sequence[Any] | None = None,
        text: Any = None,
        **options: Any,
    ) -> Self:
        """Draw a set with the labels given.

        Parameters
        ----------
        X : set
            One set.
        y_true, y_pred : array-like of shape (n_elements,), default=None
            The labels; at least one of the two.
        columns : list of 2 names or positions, default=None
            Where to draw the points. By default, more than two numeric columns are
            reduced to their principal components, standardised if they are dense.
        boxes : list of 4 names or positions, default=None
            The columns ``x0, y0, x1, y1``, to draw boxes in place of points.
        text : array-like of shape (n_elements,) or a column's name, default=None
            A string to draw at each element, such as the word in each box.
        **options
            Passed to :meth:`plot`.

        Returns
        -------
        ClusterDisplay
            The drawn display.
        """
        coordinates, names = locate(X, columns, boxes)
        text = find_text(X, text)
        display = cls(
            coordinates, y_true=y_true, y_pred=y_pred, axis_names=names, text=text
        )
        return display.plot(**options)

    def plot(
        self, ax: Any = None, *, show_labels: bool = True, invert_y: bool = False
    ) -> Self:
        """Draw the panels.

        Parameters
        ----------
        ax : matplotlib Axes or sequence of them, default=None
            One for each panel. By default a figure is made.
        show_labels : bool, default=True
            Whether to write each cluster's label on its most central element.
        invert_y : bool, default=False
            Whether y grows downwards, as on most scanned pages.

        Returns
        -------
        self
            The display.
        """
        places = np.asarray(self.coordinates, dtype=float)
        panels = _list_panels(self.y_true, self.y_pred, len(places))
        lines = None if self.text is None else read_text(self.text, len(places))
        self.ax_ = get_axes(ax, len(panels), (5, 5))
        self.figure_ = self.ax_[0].figure
        for axes, (title, clusters, styles) in zip(self.ax_, panels, strict=True):
            _draw(axes, places, clusters, styles, pale=lines is not None)
            if lines is not None:
                write_text(axes, places, lines)
            elif show_labels and len(clusters.names) <= _MOST_NAMES:
                _write_names(axes, places, clusters)
            axes.set_title(title)
            axes.set_xlabel(shorten(self.axis_names[0]), **PLAIN_TEXT)
            axes.set_ylabel(shorten(self.axis_names[1]), **PLAIN_TEXT)
            if invert_y:
                axes.yaxis.set_inverted(True)
        return self


def _list_panels(
    y_true: Any, y_pred: Any, n: int
) -> list[tuple[str, Clusters, NDArray[np.intp]]]:
    """Return the title, the clusters and their styles for each panel."""
    panels = []
    for kind, labels, name in (
        ("True", y_true, "y_true"),
        ("Predicted", y_pred, "y_pred"),
    ):
        if labels is not None:
            clusters = read_clusters(labels, n, name)
            count = len(clusters.members)
            title = f"{kind}: {count} cluster{'s' * (count != 1)}"
            panels.append((title, clusters, np.arange(count) % _N_STYLES))
    if not panels:
        raise ValueError("There are no labels to draw. Pass y_true, y_pred or both.")
    if len(panels) == 2:
        (_, true, _), (title, found, _) = panels
        scored = (true.codes != UNLABELLED) & (found.codes != UNLABELLED)
        if scored.any():
            ari = adjusted_rand_score(true.codes[scored], found.codes[scored])
            title += f", ARI {ari:.2f}"
        panels[1] = title, found, _match_styles(true, found)
    return panels


def _spread_to_rows(clusters: Clusters, values: NDArray[np.intp]) -> NDArray[np.intp]:
    """Give each row its cluster's value."""
    of_rows = np.full(len(clusters.codes), _NO_CLUSTER)
    for rows, value in zip(clusters.members, values, strict=True):
        of_rows[rows] = value
    return of_rows


def _match_styles(true: Clusters, found: Clusters) -> NDArray[np.intp]:
    """Give each found cluster its match's style, or one that no true cluster has."""
    n_true, n_found = len(true.members), len(found.members)
    rows, columns = (
        _spread_to_rows(one, np.arange(len(one.members))) for one in (found, true)
    )
    both = (rows >= 0) & (columns >= 0)
    shared = sparse.coo_array(
        (np.ones(both.sum()), (rows[both], columns[both])), (n_found, n_true)
    )
    matches = match_clusters(shared.tocsr())
    styles = np.where(matches < 0, _SURPLUS, matches % _N_STYLES)
    surplus = np.flatnonzero(matches < 0)
    sizes = np.array([len(found.members[at]) for at in surplus])
    largest = surplus[np.argsort(-sizes, kind="stable")][: max(_N_STYLES - n_true, 0)]
    styles[largest] = n_true + np.arange(len(largest))
    return styles


def _draw(
    ax: Any,
    places: NDArray[np.float64],
    clusters: Clusters,
    styles: NDArray[np.intp],
    *,
    pale: bool,
) -> None:
    from matplotlib import colormaps
    from matplotlib.collections import PolyCollection

    style_of_row = _spread_to_rows(clusters, styles)
    for style in np.unique(style_of_row):
        some = places[style_of_row == style]
        shape, shade = divmod(max(style, 0), len(_COLOURS))
        plain = {_NO_CLUSTER: "0.8", _SURPLUS: "0"}
        colour = plain.get(style, colormaps["tab20"](_COLOURS[shade]))
        if places.shape[1] == 2:
            size = np.clip(8000 / len(places), 3, 28)
            marker = "X" if style < 0 else _MARKERS[shape]
            ax.scatter(*some.T, color=colour, marker=marker, s=size, linewidths=0)
        else:
            corners = some[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
            look: Any = {"facecolor": colour, "edgecolor": "0.25", "linewidth": 0.4}
            look["alpha"] = 0.5 if pale else None  # so that text stays readable
            ax.add_collection(PolyCollection(corners, hatch=_HATCHES[shape], **look))
    ax.autoscale_view()


def _write_names(ax: Any, places: NDArray[np.float64], clusters: Clusters) -> None:
    centres = (places[:, :2] + places[:, -2:]) / 2
    scaled = centres / np.maximum(np.ptp(centres, axis=0), 1e-300)
    is_point = places.shape[1] == 2
    for rows, name in zip(clusters.members, clusters.names, strict=True):
        offsets = scaled[rows] - scaled[rows].mean(axis=0)
        ax.annotate(
            name,
            centres[rows[np.square(offsets).sum(axis=1).argmin()]],
            xytext=(0, 9 * is_point),  # clear of the point
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=8 if len(clusters.names) <= 20 else 6,
            bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1},
            in_layout=False,
            **PLAIN_TEXT,
        )
