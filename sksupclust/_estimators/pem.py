"""The Permutation Equivariant Model."""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch

from sksupclust._estimators.architectures import ArchitectureClusterer
from sksupclust._neural.networks.pem import PEMNetwork
from sksupclust._neural.networks.thesis.pem import ThesisPEM
from sksupclust._params import Allowed, one_of, with_parameters
from sksupclust.assign._choices import list_choices

# Each anchor costs a pass over the set, so filtering tries few.
_FILTERING = [(name, {**p, "n_anchors": 4}) for name, p in list_choices("filtering")]


@with_parameters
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
    architecture : {"relational", "thesis", "prenorm"}, default="relational"
        The default reads how elements differ, and a table's comparisons. ``"thesis"``
        is the network of Monhart (2021).
        ``"prenorm"`` describes stored models of release 0.1. See :doc:`/networks`.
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

    __module__ = "sksupclust"
    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **ArchitectureClusterer._allowed,
        "pooling": one_of("mean", "max"),
    }
    _filters_large_sets = True
    # At the full rate, a long fit diverges.
    _relational: ClassVar[Mapping[str, Any]] = {"rate_factor": 0.4}
    _choices = (*list_choices("agglomerative", "spectral"), *_FILTERING)

    pooling: str = "mean"
    n_layers: int = 6
    batch_size: int = 16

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
