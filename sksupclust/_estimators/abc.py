"""Attention Based Clustering."""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch

from sksupclust._estimators.architectures import ArchitectureClusterer
from sksupclust._neural.networks.abc import ABCNetwork
from sksupclust._neural.networks.compat import COMPATS
from sksupclust._neural.networks.thesis.abc import ThesisABC
from sksupclust._params import COUNT, POSITIVE_COUNT, Allowed, one_of, with_parameters
from sksupclust._shared_params import check_heads


@with_parameters
class ABCClusterer(ArchitectureClusterer):
    """Attention Based Clustering: self-attention over a set, then a score a pair.

    Every element attends to every other, so a set of n elements takes O(n^2) time
    and memory. See :ref:`methods`.

    Parameters
    ----------
    compat : {"multiplicative", "additive"}, default="multiplicative"
        How attention compares a query with a key: by a scaled dot product, or by
        ``w . tanh(query + key)``, which is several times slower.
    architecture : {"relational", "thesis", "prenorm"}, default="relational"
        The default reads how elements differ, and a table's comparisons. Given very
        many points, it trades those for twice the layers. ``"thesis"`` is the network
        of Monhart (2021), which also scores pairs with ``compat``.
        ``"prenorm"`` describes stored models of release 0.1. See :doc:`/networks`.
    hidden_size : int, default=32
        The width of the network; a multiple of ``n_heads``.
    n_layers : int, default=4
        The number of self-attention blocks.
    n_heads : int, default=2
        The attention heads in a block.
    n_refinements : int, default=4
        The rounds that sharpen the scores by fitting a model to each cluster. ``fit``
        switches them off unless they help on the held-out sets, and ``"thesis"`` has
        none. They compute in float64, and so on the CPU beside Apple's MPS.
    batch_size : int, default=16
        The most sets in a step. With relations, a set counts once for each 32 elements.
    features, column_types, distinct, min_cluster_size, max_cluster_size, assigner, \
encoder, standardize, target, optimizer, learning_rate, max_epochs, max_time, \
validation_fraction, patience, warm_start, checkpoint_dir, max_set_size, callbacks, \
device, random_state, verbose
        As in :class:`SupervisedClusterer`, which lists more attributes.

    Attributes
    ----------
    has_much_data_ : bool
        Whether there were so many points that ``fit``
        traded the relations for twice the layers.
    n_refinements_ : int
        The rounds of refinement, which are 0 if ``fit`` has switched them off.

    See Also
    --------
    DACClusterer : Attention at a cost linear in the elements.
    GraphClusterer : Needs far fewer training sets.

    References
    ----------
    .. [1] S. Coward, E. Visse-Martindale and C. Ramesh, "Attention-Based Clustering:
           Learning a Kernel from Context", 2020. https://arxiv.org/abs/2010.01040
    .. [2] J. Monhart, "Input-Output Representations for Supervised Clustering
           Methods", bachelor's thesis, Czech Technical University, 2021.

    Examples
    --------
    >>> from sksupclust import ABCClusterer
    >>> from sksupclust.datasets import make_mog_sets
    >>> sets, labels = make_mog_sets(200, n_elements=20, random_state=0)
    >>> est = ABCClusterer(n_layers=2, max_epochs=9, random_state=0).fit(sets, labels)
    >>> est.predict([[-3, 0], [-3, 0.2], [4, 4], [4.1, 3.9]])
    array([0, 0, 1, 1])
    """

    __module__ = "sksupclust"
    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **ArchitectureClusterer._allowed,
        "compat": one_of(*COMPATS),
        "n_heads": POSITIVE_COUNT,
        "n_refinements": COUNT,
    }
    _relational: ClassVar[Mapping[str, Any]] = {"elements_per_set": 32}

    compat: str = "multiplicative"
    hidden_size: int = 32
    n_heads: int = 2
    n_refinements: int = 4
    batch_size: int = 16

    @property
    def n_refinements_(self) -> int:
        """The rounds of refinement; 0 if they did not help on the held-out sets."""
        refine = getattr(self.module_, "refine", None)
        is_used = refine is not None and refine.mix.any()
        return int(self._model.params["n_refinements"]) if is_used else 0

    def build_module(self, element_shape: tuple[int, ...]) -> torch.nn.Module:
        """Return a new ABC network for elements of this shape."""
        check_heads(self.hidden_size, self.n_heads)
        sizes: dict[str, Any] = {
            "width": self.hidden_size,
            "n_layers": self.n_layers,
            "n_heads": self.n_heads,
            "compat": self.compat,
        }
        if self.architecture == "thesis":
            return ThesisABC(element_shape[0], **sizes)
        return ABCNetwork(
            element_shape[0],
            **sizes,
            relational=self.architecture == "relational",
            n_refinements=self.n_refinements,
        )
