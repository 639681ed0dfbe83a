"""Deep Amortized Clustering."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar

import numpy as np
import torch

from sksupclust._estimators.architectures import ArchitectureClusterer
from sksupclust._neural.networks.dac import AnchoredDAC, MinLossDAC
from sksupclust._neural.networks.thesis.dac import ThesisDAC, ThesisMinLossDAC
from sksupclust._params import POSITIVE_COUNT, Allowed, one_of
from sksupclust._shared_params import check_heads
from sksupclust.assign._base import Assigner
from sksupclust.assign._choices import list_choices

_NETWORKS: dict[str, tuple[Any, Any]] = {
    "anchored": (AnchoredDAC, ThesisDAC),
    "min_loss": (MinLossDAC, ThesisMinLossDAC),
}


class DACClusterer(ArchitectureClusterer):
    """Deep Amortized Clustering: find one cluster, take it out, and look again.

    A set of n elements in k clusters takes O(kn) time and O(n) memory, so this is
    the method for very large sets. See :ref:`methods`.

    Parameters
    ----------
    strategy : {"anchored", "min_loss"}, default="anchored"
        Which cluster a pass finds: that of an anchor element, or whichever the
        network finds easiest.
    architecture : {"relational", "prenorm", "thesis"}, default="relational"
        ``"relational"`` reads how elements differ, and a table's comparisons.
        ``"prenorm"`` reads only the elements. ``"thesis"`` is the network of Monhart
        (2021). See :doc:`/networks`.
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
        As in :class:`SupervisedClusterer`, which lists the attributes too.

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

    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **ArchitectureClusterer._allowed,
        "strategy": one_of(*_NETWORKS),
        "n_heads": POSITIVE_COUNT,
        "n_inducing_points": POSITIVE_COUNT,
    }
    _elements_per_set = 64

    def __init__(
        self,
        *,
        strategy: str = "anchored",
        architecture: str = "relational",
        hidden_size: int = 32,
        n_layers: int = 4,
        n_heads: int = 2,
        n_inducing_points: int = 128,
        features: Any = None,
        column_types: Mapping[Any, str] | None = None,
        assigner: str | Assigner = "auto",
        distinct: Any = None,
        min_cluster_size: int = 1,
        max_cluster_size: int | None = None,
        encoder: torch.nn.Module | None = None,
        standardize: bool | str = "auto",
        target: str = "labels",
        optimizer: str | type[torch.optim.Optimizer] = "muon",
        learning_rate: float | str = "auto",
        batch_size: int = 8,
        max_epochs: int | None = None,
        max_time: float | None = None,
        validation_fraction: float = 0.1,
        patience: int | str | None = "auto",
        warm_start: bool = False,
        checkpoint_dir: str | PathLike[str] | None = None,
        max_set_size: int | None = 10_000_000,
        callbacks: Sequence[Any] | None = None,
        device: str | torch.device = "auto",
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | int = 0,
    ) -> None:
        super().__init__(
            hidden_size=hidden_size,
            n_layers=n_layers,
            features=features,
            column_types=column_types,
            assigner=assigner,
            distinct=distinct,
            min_cluster_size=min_cluster_size,
            max_cluster_size=max_cluster_size,
            encoder=encoder,
            standardize=standardize,
            target=target,
            optimizer=optimizer,
            learning_rate=learning_rate,
            batch_size=batch_size,
            max_epochs=max_epochs,
            max_time=max_time,
            validation_fraction=validation_fraction,
            patience=patience,
            warm_start=warm_start,
            checkpoint_dir=checkpoint_dir,
            max_set_size=max_set_size,
            callbacks=callbacks,
            device=device,
            random_state=random_state,
            verbose=verbose,
        )
        self.architecture = architecture
        self.strategy = strategy
        self.n_heads = n_heads
        self.n_inducing_points = n_inducing_points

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

    def _network_settings(self) -> dict[str, Any]:
        # The other assigners need an n x n matrix.
        return {**super()._network_settings(), "assigners": list_choices("filtering")}

    def _check_params(self) -> None:
        super()._check_params()
        if self.target != "labels" and self.strategy == "min_loss":
            raise ValueError(
                "strategy='min_loss' learns from whole clusters, which "
                f"target={self.target!r} does not give. Use strategy='anchored', or "
                "pass labels."
            )
