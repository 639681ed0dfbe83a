"""Multiple Instance Learning with the pair representation."""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch

from sksupclust._estimators.architectures import ArchitectureClusterer
from sksupclust._neural.networks.mil import MILNetwork
from sksupclust._neural.networks.thesis.mil import ThesisMIL
from sksupclust._params import POSITIVE_COUNT, Allowed, one_of, with_parameters
from sksupclust._shared_params import check_heads


@with_parameters
class MILClusterer(ArchitectureClusterer):
    """Multiple Instance Learning: judge each pair by pooling over the rest of its set.

    Training samples pairs and takes O(n) time for a set of n elements. Prediction
    scores every pair, in O(n^3) time. See :ref:`methods`.

    Parameters
    ----------
    pooling : {"mean", "pma"}, default="mean"
        Pool by the mean, or by multi-head attention from a learned seed.
    architecture : {"relational", "thesis", "prenorm"}, default="relational"
        The default reads how elements differ, and a table's comparisons. ``"thesis"``
        is the network of Monhart (2021).
        ``"prenorm"`` describes stored models of release 0.1. See :doc:`/networks`.
    hidden_size : int, default=48
        The width of a pair's state.
    n_layers : int, default=3
        How many times the network pools over the set for a pair; for ``"thesis"``, the
        layers before its one pooling, and those after it.
    n_heads : int, default=2
        The attention heads of ``pooling="pma"``.
    batch_size : int, default=16
        The most sets in a step. A batch of very large sets holds fewer.
    max_set_size : int or None, default=3000
        The most elements in a set. A larger one is refused at once.
    features, column_types, distinct, min_cluster_size, max_cluster_size, assigner, \
encoder, standardize, target, optimizer, learning_rate, max_epochs, max_time, \
validation_fraction, patience, warm_start, checkpoint_dir, callbacks, device, \
random_state, verbose
        As in :class:`SupervisedClusterer`, which lists more attributes.

    Attributes
    ----------
    has_much_data_ : bool
        Whether there were so many points that ``fit``
        left the relations to each pair's own state.

    See Also
    --------
    PEMClusterer : Pools once per anchor, not once per pair.

    References
    ----------
    .. [1] J. Monhart, "Input-Output Representations for Supervised Clustering
           Methods", bachelor's thesis, Czech Technical University, 2021.

    Examples
    --------
    >>> from sksupclust import MILClusterer
    >>> from sksupclust.datasets import make_mog_sets
    >>> sets, labels = make_mog_sets(200, n_elements=20, random_state=0)
    >>> est = MILClusterer(n_layers=1, max_epochs=8, random_state=0).fit(sets, labels)
    >>> est.score(*make_mog_sets(50, n_elements=20, random_state=1)) > 0.7
    True
    """

    __module__ = "sksupclust"
    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **ArchitectureClusterer._allowed,
        "pooling": one_of("mean", "pma"),
        "n_heads": POSITIVE_COUNT,
    }
    # At the full rate, the probes never settle on a cluster exactly.
    _relational: ClassVar[Mapping[str, Any]] = {"rate_factor_with_much_data": 0.5}

    pooling: str = "mean"
    hidden_size: int = 48
    n_layers: int = 3
    n_heads: int = 2
    batch_size: int = 16
    max_set_size: int | None = 3000

    def build_module(self, element_shape: tuple[int, ...]) -> torch.nn.Module:
        """Return a new MIL network for elements of this shape."""
        n_heads = self.n_heads if self.pooling == "pma" else None
        sizes = {"width": self.hidden_size, "n_layers": self.n_layers}
        if self.architecture == "thesis":
            check_heads(self.hidden_size, n_heads or 1)
            return ThesisMIL(element_shape[0], **sizes, n_heads=n_heads)
        return MILNetwork(
            element_shape[0],
            **sizes,
            n_heads=n_heads,
            relational=self.architecture == "relational",
        )
