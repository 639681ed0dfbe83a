"""A network on the edges of a neighbour graph."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, cast

import torch
from sklearn.utils.validation import check_is_fitted

from sksupclust._base import SupervisedClusterer
from sksupclust._neural.graph.scorer import GraphScorer
from sksupclust._params import POSITIVE_COUNT, Allowed, one_of, with_parameters
from sksupclust._shared_params import FUNCTION, SHARED_PARAMS


@with_parameters
class GraphClusterer(SupervisedClusterer):
    """Score the edges of a neighbour graph by how their ends relate, and link them.

    This is the best single estimator on most real data. It takes tables of text, dates
    and gaps as they are, and compares their rows as a record linker does. It reads
    differences between elements rather than their positions, so it learns from a
    hundred sets and carries over to new groups. Its time and memory are near-linear in
    the elements, whatever the number of clusters. See :ref:`methods` and :ref:`tables`.

    Parameters
    ----------
    n_neighbors : int, default=12
        The nearest elements that each is joined to. It is also joined to a third as
        many farther ones, which hold large clusters together.
    metric : {"auto", "euclidean", "cosine"}, default="auto"
        What near means. ``"euclidean"`` has a learned weight for each column.
        ``"auto"`` is the cosine for sparse rows, for an encoder's output, and for rows
        of over 16 columns if they have unit length or it is clearly better.
    pair_features : callable, default=None
        ``pair_features(left, right)`` gets two aligned tables of one set's raw rows,
        and returns numbers or booleans for each pair, with NaN for unknown. It adds
        to the automatic comparisons. In a set of over 3,000 points, it gets each
        point's neighbours in place of all pairs.
    candidates : callable, default=None
        ``candidates(set)`` returns row positions of shape ``(n_pairs, 2)``: the only
        pairs that may become edges, in place of the automatic ones.
    hidden_size : int, default=24
        The width of an edge's state; a node's is twice that.
    n_layers : int, default=4
        The rounds in which edges and nodes read one another.
    assigner : {"auto", "agglomerative", "filtering", "spectral"} or assigner, \
default="auto"
        What turns pair probabilities into clusters; see :mod:`sksupclust.assign`.
        ``"auto"`` is ``Agglomerative``, the one that stays near-linear, with its
        ``threshold`` and ``support`` picked on the held-out data. An
        instance is cloned and never tuned. Changing this needs no refit.
    standardize : "auto" or bool, default="auto"
        Whether to give each column zero mean and unit variance over the training
        rows. ``"auto"`` does so unless rows are compared by their cosine.
    batch_size : int, default=16
        The most sets in a step. A set counts once for every 64 elements.
    max_set_size : int or None, default=2000000
        The most elements in a set. A larger one is refused at once.
    features, column_types, distinct, min_cluster_size, max_cluster_size, encoder, \
target, optimizer, learning_rate, max_epochs, max_time, validation_fraction, \
patience, warm_start, checkpoint_dir, callbacks, device, random_state, verbose
        As in :class:`SupervisedClusterer`, which lists more attributes.

    Attributes
    ----------
    metric_ : str
        What near means: ``"euclidean"`` or ``"cosine"``.
    uses_topics_ : bool
        Whether a model of :doc:`topics </texts>` takes the network's place on large
        sets of embeddings.

    See Also
    --------
    AutoClusterer : Mixes several fits of this and of others.
    PairClusterer : Judges each pair on its own, and trains in seconds.

    References
    ----------
    .. [1] J. Goldberger, S. Roweis, G. Hinton and R. Salakhutdinov, "Neighbourhood
           Components Analysis", 2004.
    .. [2] I. Fellegi and A. Sunter, "A Theory for Record Linkage", Journal of the
           American Statistical Association, 1969.

    Examples
    --------
    >>> from sksupclust import GraphClusterer
    >>> from sksupclust.datasets import make_mog_sets
    >>> sets, labels = make_mog_sets(50, n_elements=20, random_state=0)
    >>> est = GraphClusterer(max_epochs=8, random_state=0).fit(sets, labels)
    >>> est.score(*make_mog_sets(50, n_elements=20, random_state=1)) > 0.8
    True
    """

    __module__ = "sksupclust"
    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **SHARED_PARAMS,
        "pair_features": FUNCTION,
        "n_neighbors": POSITIVE_COUNT,
        "metric": one_of("auto", "euclidean", "cosine"),
        "candidates": FUNCTION,
    }

    n_neighbors: int = 12
    metric: str = "auto"
    pair_features: Callable[[Any, Any], Any] | None = None
    candidates: Callable[[Any], Any] | None = None
    hidden_size: int = 24
    batch_size: int = 16
    max_set_size: int | None = 2_000_000

    @property
    def metric_(self) -> str:
        """What near means: ``"euclidean"`` or ``"cosine"``."""
        return "cosine" if self._scorer.describer.by_cosine else "euclidean"

    @property
    def uses_topics_(self) -> bool:
        """Whether a model of topics takes the network's place on large sets."""
        return self._scorer.topics is not None

    @property
    def _scorer(self) -> GraphScorer:
        check_is_fitted(self)
        return cast(GraphScorer, self._model.scorer)

    def build_module(self, element_shape: tuple[int, ...]) -> torch.nn.Module:
        """Return a new edge network. It needs the metric that :meth:`fit` learns."""
        return self._scorer.make_network(element_shape)

    def _make_scorer(self) -> GraphScorer:
        return GraphScorer.with_parameters_of(self)
