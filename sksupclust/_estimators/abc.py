"""Attention Based Clustering."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar

import numpy as np
import torch

from sksupclust._estimators.architectures import ArchitectureClusterer
from sksupclust._neural.networks.abc import ABCNetwork
from sksupclust._neural.networks.compat import COMPATS
from sksupclust._neural.networks.thesis.abc import ThesisABC
from sksupclust._params import COUNT, POSITIVE_COUNT, Allowed, one_of
from sksupclust._shared_params import check_heads
from sksupclust.assign._base import Assigner


class ABCClusterer(ArchitectureClusterer):
    """Attention Based Clustering: self-attention over a set, then a score a pair.

    Every element attends to every other, so a set of n elements takes O(n^2) time
    and memory. See :ref:`methods`.

    Parameters
    ----------
    compat : {"multiplicative", "additive"}, default="multiplicative"
        How attention compares a query with a key: by a scaled dot product, or by
        ``w . tanh(query + key)``, which is several times slower.
    architecture : {"relational", "prenorm", "thesis"}, default="relational"
        In ``"relational"``, how two elements differ, and a table's comparisons, steer
        the attention and enter the pair's score. ``"prenorm"`` reads only the
        elements. ``"thesis"`` is the network of Monhart (2021), which also scores
        pairs with ``compat``. See :doc:`/networks`.
    hidden_size : int, default=32
        The width of the network; a multiple of ``n_heads``.
    n_layers : int, default=4
        The number of self-attention blocks.
    n_heads : int, default=2
        The attention heads in a block.
    n_refinements : int, default=4
        The rounds that sharpen the scores by fitting a model to each cluster. ``fit``
        switches them off unless they help on the held-out sets, and ``"thesis"`` has
        none. They compute in float64, so use 0 on a device that lacks it, such as
        Apple's MPS.
    batch_size : int, default=16
        The most sets in a step. With relations, a set counts once for each 32 elements.
    features, column_types, distinct, min_cluster_size, max_cluster_size, assigner, \
encoder, standardize, target, optimizer, learning_rate, max_epochs, max_time, \
validation_fraction, patience, warm_start, checkpoint_dir, max_set_size, callbacks, \
device, random_state, verbose
        As in :class:`SupervisedClusterer`, which lists the attributes too.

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

    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **ArchitectureClusterer._allowed,
        "compat": one_of(*COMPATS),
        "n_heads": POSITIVE_COUNT,
        "n_refinements": COUNT,
    }
    _elements_per_set = 32

    def __init__(
        self,
        *,
        compat: str = "multiplicative",
        architecture: str = "relational",
        hidden_size: int = 32,
        n_layers: int = 4,
        n_heads: int = 2,
        n_refinements: int = 4,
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
        self.compat = compat
        self.architecture = architecture
        self.n_heads = n_heads
        self.n_refinements = n_refinements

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
