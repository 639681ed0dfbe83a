"""Deep Amortized Clustering."""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

import torch

from sksupclust._estimators.architectures import ArchitectureClusterer
from sksupclust._neural.networks.base import RowNetwork
from sksupclust._neural.networks.dac import AnchoredDAC, MinLossDAC
from sksupclust._neural.networks.thesis.dac import ThesisDAC, ThesisMinLossDAC
from sksupclust._params import POSITIVE_COUNT, Allowed, one_of, with_parameters
from sksupclust._shared_params import check_heads
from sksupclust.assign._choices import list_choices

_NETWORKS: dict[str, tuple[Any, Any]] = {
    "anchored": (AnchoredDAC, ThesisDAC),
    "min_loss": (MinLossDAC, ThesisMinLossDAC),
}


@with_parameters
class DACClusterer(ArchitectureClusterer):
    """Deep Amortized Clustering: find one cluster, take it out, and look again.

    A set of n elements in k clusters takes O(kn) time and O(n) memory, so this is
    the method for very large sets. See :ref:`methods`.

    Parameters
    ----------
    strategy : {"anchored", "min_loss"}, default="anchored"
        Which cluster a pass finds: that of an anchor element, or whichever the
        network finds easiest.
    architecture : {"relational", "thesis", "prenorm"}, default="relational"
        The default reads how elements differ, and a table's comparisons. Given very
        many points, it trades those for twice the layers. ``"thesis"`` is the network
        of Monhart (2021).
        ``"prenorm"`` describes stored models of release 0.1. See :doc:`/networks`.
    hidden_size : int, default=32
        The width of the network; a multiple of ``n_heads``.
    n_layers : int, default=4
        The number of ISAB blocks in the encoder; for ``"thesis"``, in the decoder too.
    n_heads : int, default=2
        The attention heads in a block.
    n_inducing_points : int, default=128
        The most elements through which the others exchange information in an encoder
        block. In a set no larger, every element attends to every other.
    assigner : {"auto", "agglomerative", "filtering", "spectral"} or assigner, \
default="auto"
        What turns pair probabilities into clusters; see :mod:`sksupclust.assign`.
        ``"auto"`` is ``Filtering``, the one that needs no n x n matrix, at a threshold
        picked on the held-out sets; with fewer than five of those it is 0.5. An
        instance is cloned and never tuned. Changing this needs no refit.
    max_set_size : int or None, default=10000000
        The most elements in a set. A larger one is refused at once.
    features, column_types, distinct, min_cluster_size, max_cluster_size, encoder, \
standardize, target, optimizer, learning_rate, batch_size, max_epochs, max_time, \
validation_fraction, patience, warm_start, checkpoint_dir, callbacks, device, \
random_state, verbose
        As in :class:`SupervisedClusterer`, which lists more attributes.

    Attributes
    ----------
    has_much_data_ : bool
        Whether there were so many points that ``fit``
        traded the relations for twice the layers.
    encodes_anew_ : bool
        Whether a pass encodes anew the elements that are left.

    See Also
    --------
    ABCClusterer : Scores all pairs at once.
    sksupclust.assign.Filtering : The assigner that runs the passes.

    References
    ----------
    .. [1] J. Lee, Y. Lee and Y. W. Teh, "Deep Amortized Clustering", 2019.
           https://arxiv.org/abs/1909.13433
    .. [2] J. Monhart, "Input-Output Representations for Supervised Clustering
           Methods", bachelor's thesis, Czech Technical University, 2021.

    Examples
    --------
    >>> from sksupclust import DACClusterer
    >>> from sksupclust.datasets import make_mog_sets
    >>> sets, labels = make_mog_sets(200, n_elements=20, random_state=0)
    >>> est = DACClusterer(n_layers=1, max_epochs=8, random_state=0).fit(sets, labels)
    >>> est.score(*make_mog_sets(50, n_elements=20, random_state=1)) > 0.7
    True
    """

    __module__ = "sksupclust"
    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **ArchitectureClusterer._allowed,
        "strategy": one_of(*_NETWORKS),
        "n_heads": POSITIVE_COUNT,
        "n_inducing_points": POSITIVE_COUNT,
    }
    _relational: ClassVar[Mapping[str, Any]] = {"elements_per_set": 64}
    _choices = list_choices("filtering")  # the others need an n x n matrix

    strategy: str = "anchored"
    hidden_size: int = 32
    n_heads: int = 2
    n_inducing_points: int = 128
    max_set_size: int | None = 10_000_000

    @property
    def encodes_anew_(self) -> bool:
        """Whether a pass encodes anew what is left, at least once that is little."""
        return cast(RowNetwork, self.module_).most_encoded_anew() > 0

    def build_module(self, element_shape: tuple[int, ...]) -> torch.nn.Module:
        """Return a new DAC network for elements of this shape."""
        check_heads(self.hidden_size, self.n_heads)
        sizes = {
            "width": self.hidden_size,
            "n_layers": self.n_layers,
            "n_heads": self.n_heads,
            "n_points": self.n_inducing_points,
        }
        ours, of_thesis = _NETWORKS[self.strategy]
        if self.architecture == "thesis":
            return of_thesis(element_shape[0], **sizes)
        return ours(
            element_shape[0], **sizes, relational=self.architecture == "relational"
        )

    def _check_params(self) -> None:
        super()._check_params()
        if self.target != "labels" and self.strategy == "min_loss":
            raise ValueError(
                "strategy='min_loss' learns from whole clusters, which "
                f"target={self.target!r} does not give. Use strategy='anchored', or "
                "pass labels."
            )
