"""The Permutation Equivariant Model."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar

import numpy as np
import torch

from sksupclust._estimators.architectures import ArchitectureClusterer
from sksupclust._neural.networks.pem import PEMNetwork
from sksupclust._neural.networks.thesis.pem import ThesisPEM
from sksupclust._params import Allowed, one_of
from sksupclust.assign._base import Assigner
from sksupclust.assign._choices import list_choices

_ANCHORS_PER_PASS = 4


class PEMClusterer(ArchitectureClusterer):
    """The Permutation Equivariant Model: each anchor's cluster, without attention.

    Elements exchange information only through pooling. Training takes O(n) time for
    a set of n elements, and scoring all pairs O(n^2). On a set of more than 2,000,
    ``assigner="auto"`` therefore filters, in O(kn) time for k clusters, if that did
    about as well on the held-out sets. See :ref:`methods`.

    Parameters
    ----------
    pooling : {"mean", "max"}, default="mean"
        How a layer sums up the set.
    architecture : {"relational", "prenorm", "thesis"}, default="relational"
        ``"relational"`` reads how elements differ, and a table's comparisons.
        ``"prenorm"`` reads only the elements. ``"thesis"`` is the network of Monhart
        (2021). See :doc:`/networks`.
    hidden_size : int, default=64
        The width of the encoded elements and of an anchor's state.
    n_layers : int, default=6
        The number of equivariant layers that run for each anchor; for ``"thesis"``,
        also those of the two encoders.
    batch_size : int, default=16
        The most sets in a step. A batch of very large sets holds fewer.
    features, column_types, distinct, min_cluster_size, max_cluster_size, assigner, \
encoder, standardize, target, optimizer, learning_rate, max_epochs, max_time, \
validation_fraction, patience, warm_start, checkpoint_dir, max_set_size, callbacks, \
device, random_state, verbose
        As in :class:`SupervisedClusterer`, which lists the attributes too.

    See Also
    --------
    MILClusterer : Pools once per pair.
    DACClusterer : Finds an anchor's cluster by attention.

    References
    ----------
    .. [1] J. Monhart, "Input-Output Representations for Supervised Clustering
           Methods", bachelor's thesis, Czech Technical University, 2021.

    Examples
    --------
    >>> from sksupclust import PEMClusterer
    >>> from sksupclust.datasets import make_mog_sets
    >>> sets, labels = make_mog_sets(200, n_elements=20, random_state=0)
    >>> est = PEMClusterer(n_layers=1, max_epochs=8, random_state=0).fit(sets, labels)
    >>> est.score(*make_mog_sets(50, n_elements=20, random_state=1)) > 0.7
    True
    """

    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **ArchitectureClusterer._allowed,
        "pooling": one_of("mean", "max"),
    }
    _filters_large_sets = True
    _rate_factor = 0.4  # at the full rate, a long fit diverges

    def __init__(
        self,
        *,
        pooling: str = "mean",
        architecture: str = "relational",
        hidden_size: int = 64,
        n_layers: int = 6,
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
        batch_size: int = 16,
        max_epochs: int | None = None,
        max_time: float | None = None,
        validation_fraction: float = 0.1,
        patience: int | str | None = "auto",
        warm_start: bool = False,
        checkpoint_dir: str | PathLike[str] | None = None,
        max_set_size: int | None = 10_000,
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
        self.pooling = pooling

    def build_module(self, element_shape: tuple[int, ...]) -> torch.nn.Module:
        """Return a new PEM network for elements of this shape."""
        sizes = {"width": self.hidden_size, "n_layers": self.n_layers}
        if self.architecture == "thesis":
            return ThesisPEM(element_shape[0], **sizes, pooling=self.pooling)
        return PEMNetwork(
            element_shape[0],
            **sizes,
            pooling=self.pooling,
            relational=self.architecture == "relational",
        )

    def _network_settings(self) -> dict[str, Any]:
        # Each anchor costs a pass over the set, so filtering tries few.
        filtering = [
            (name, {**params, "n_anchors": _ANCHORS_PER_PASS})
            for name, params in list_choices("filtering")
        ]
        choices = [*list_choices("agglomerative", "spectral"), *filtering]
        return {**super()._network_settings(), "assigners": choices}
