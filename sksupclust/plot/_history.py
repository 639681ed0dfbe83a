"""The training curve."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from sksupclust.plot._canvas import get_axes
from sksupclust.plot._inputs import unwrap

_LOSSES = {"train_loss": "training", "valid_loss": "held-out"}


class HistoryDisplay:
    """Draw the training and held-out losses, epoch by epoch.

    Make one with :meth:`from_estimator` or :meth:`from_predictions`. Each phase of
    :class:`~sksupclust.ADCCClusterer` gets a curve of its own.

    Parameters
    ----------
    history : list of dict
        An estimator's ``history_``.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        The curves.
    ax_ : matplotlib Axes
        The axes that hold them.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from sksupclust.plot import HistoryDisplay
    >>> history = [{"train_loss": 0.6}, {"train_loss": 0.2}]
    >>> [line.get_label() for line in HistoryDisplay.from_predictions(history).lines_]
    ['training']
    """

    def __init__(self, history: Sequence[Mapping[str, Any]]) -> None:
        self.history = history

    @classmethod
    def from_estimator(cls, estimator: Any, **options: Any) -> Self:
        """Draw a fitted estimator's training curve.

        Parameters
        ----------
        estimator : estimator
            One with a network, or a pipeline or search that ends in one.
        **options
            Passed to :meth:`plot`.

        Returns
        -------
        HistoryDisplay
            The drawn display.
        """
        check_is_fitted(estimator)
        clusterer, _ = unwrap(estimator)
        if not hasattr(clusterer, "history_"):
            raise TypeError(
                f"{type(clusterer).__name__} has no history_. Pass an estimator that "
                "trains a network."
            )
        return cls.from_predictions(clusterer.history_, **options)

    @classmethod
    def from_predictions(
        cls, history: Sequence[Mapping[str, Any]], **options: Any
    ) -> Self:
        """Draw the history given.

        Parameters
        ----------
        history : list of dict
            One entry per epoch, with ``train_loss`` and optionally ``valid_loss``.
        **options
            Passed to :meth:`plot`.

        Returns
        -------
        HistoryDisplay
            The drawn display.
        """
        return cls(history).plot(**options)

    def plot(self, ax: Any = None) -> Self:
        """Draw the curves, on a logarithmic scale if every loss is positive.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default a figure is made.

        Returns
        -------
        self
            The display.
        """
        curves = _list_curves(self.history)
        if not curves:
            raise ValueError(
                "The history holds no train_loss or valid_loss. Pass the history_ of "
                "an estimator that has trained for an epoch."
            )
        (self.ax_,) = get_axes(ax, 1, (6, 4))
        self.figure_ = self.ax_.figure
        self.lines_ = [
            self.ax_.plot(list(losses), list(losses.values()), ".-", label=name)[0]
            for name, losses in curves
        ]
        positive = all(min(losses.values()) > 0 for _, losses in curves)
        self.ax_.set(
            xlabel="epoch", ylabel="loss", yscale="log" if positive else "linear"
        )
        self.ax_.locator_params(axis="x", integer=True, min_n_ticks=1)
        self.ax_.legend()
        return self


def _list_curves(
    history: Sequence[Mapping[str, Any]],
) -> list[tuple[str, dict[int, float]]]:
    curves = []
    for phase, group in groupby(enumerate(history, 1), lambda e: e[1].get("phase")):
        epochs = list(group)
        for key, name in _LOSSES.items():
            if losses := {
                number: epoch[key] for number, epoch in epochs if key in epoch
            }:
                curves.append((phase or name, losses))
    return curves
