"""Attention Based Clustering."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar

import numpy as np
import torch

from sksupclust._base import SupervisedClusterer
from sksupclust._estimators.parameters import SHARED_PARAMS, check_heads
from sksupclust._nn.abc import ABCNetwork
from sksupclust._nn.compat import COMPATS
from sksupclust._params import COUNT, POSITIVE_COUNT, Allowed, one_of
from sksupclust.assign._base import Assigner


class ABCClusterer(SupervisedClusterer):
    """Attention Based Clustering: self-attention over a set, then a score a pair.

    Every element attends to every other, so a set of n elements takes O(n^2) time
    and memory. See :ref:`methods`.

    Parameters
    ----------
    compat : {"multiplicative", "additive"}, default="multiplicative"
        How attention compares a query with a key: by a scaled dot product, or by
        ``w . tanh(query + key)``, which is several times slower.
    architecture : {"prenorm", "thesis"}, default="prenorm"
        ``"prenorm"`` has normalised residual blocks and scores a pair by the distance
        of its embeddings. ``"thesis"`` is the network of Monhart (2021), which also
        scores pairs with ``compat``.
    hidden_size : int, default=32
        The width of the network; a multiple of ``n_heads``.
    n_layers : int, default=4
        The number of self-attention blocks.
    n_heads : int, default=2
        The attention heads in a block.
    n_refinements : int, default=4
        The rounds that sharpen the scores by fitting a model to each cluster; the
        ``"thesis"`` architecture has none. They compute in float64, so use 0 on a
        device that lacks it, such as Apple's MPS.
    assigner : {"auto", "agglomerative", "filtering", "spectral"} or assigner, \
default="auto"
        What turns pair probabilities into clusters; see :mod:`sksupclust.assign`.
        ``"auto"`` picks the back end and its threshold on the held-out sets. With
        fewer than five of those, or no clear winner, it is ``Agglomerative()``. An
        instance is cloned and never tuned. Changing this needs no refit.
    encoder : torch.nn.Module, default=None
        Maps a float32 batch of elements, of any shape, to a vector each. A copy is
        trained with the network.
    standardize : "auto" or bool, default="auto"
        Whether to give each column zero mean and unit variance over the training
        rows. ``"auto"`` does so unless the sets are sparse or go to an encoder.
    target : {"labels", "pairs"}, default="labels"
        With ``"pairs"``, a set's label is an n x n matrix of 1, 0 and NaN.
    optimizer : {"muon", "adamw", "adam"} or torch optimiser class, default="muon"
        ``"muon"`` is Muon for the weight matrices, with AdamW for the rest.
    learning_rate : float or "auto", default="auto"
        The peak rate, which is reached after a short warm-up and falls to zero as
        training ends. ``"auto"`` is 0.01 for Muon and 0.001 otherwise.
    batch_size : int, default=16
        The most sets in a step. A batch of very large sets holds fewer.
    max_epochs : int, default=None
        The most passes over the sets. With neither this nor ``max_time``, training
        takes 100 epochs, but at least 600 steps and at most 4,000.
    max_time : float, default=None
        The most seconds for the whole of :meth:`fit`. The result then depends on
        the speed of the machine.
    validation_fraction : float, default=0.1
        The share of the sets, rounded down and at most 500 sets, that is held out to
        stop early, keep the best weights and choose the back end.
    patience : int, "auto" or None, default="auto"
        Stop after this many epochs without a lower held-out loss. ``"auto"`` waits
        for 10 epochs, 500 steps, or as long as the best loss took to reach,
        whichever is longest. ``None`` never stops early.
    warm_start : bool, default=False
        Whether :meth:`fit` continues from the fitted weights and standardisation.
    checkpoint_dir : path, default=None
        Where :meth:`fit` saves its progress. The same fit, run again after a crash,
        carries on from there.
    max_set_size : int or None, default=10000
        The most elements in a set. A larger one is refused at once.
    callbacks : list of skorch callbacks, default=None
        Run during training. As in skorch, they are not copied.
    device : str or torch.device, default="auto"
        ``"auto"`` is CUDA where present, else the CPU.
    random_state : int, RandomState or None, default=None
        Seeds the weights, the held-out sets and the batches.
    verbose : bool or int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    assigner_ : assigner
        The back end that :meth:`predict` uses.
    encoder_ : torch.nn.Module
        The trained copy of ``encoder``, if one was given.
    element_shape_ : tuple of int
        The shape of one element.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        The column names, if the sets had any.
    history_ : list of dict
        One entry an epoch, with ``epoch``, ``train_loss``, ``valid_loss`` if sets
        were held out, ``train_batch_count`` and ``dur`` in seconds.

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
        **SHARED_PARAMS,
        "compat": one_of(*COMPATS),
        "architecture": one_of("prenorm", "thesis"),
        "n_heads": POSITIVE_COUNT,
        "n_refinements": COUNT,
    }

    def __init__(
        self,
        *,
        compat: str = "multiplicative",
        architecture: str = "prenorm",
        hidden_size: int = 32,
        n_layers: int = 4,
        n_heads: int = 2,
        n_refinements: int = 4,
        assigner: str | Assigner = "auto",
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
            assigner=assigner,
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

    def build_module(self, element_shape: tuple[int, ...]) -> ABCNetwork:
        """Return a new ABC network for elements of this shape."""
        check_heads(self.hidden_size, self.n_heads)
        return ABCNetwork(
            element_shape[0],
            width=self.hidden_size,
            n_layers=self.n_layers,
            n_heads=self.n_heads,
            compat=self.compat,
            as_in_thesis=self.architecture == "thesis",
            n_refinements=self.n_refinements * (self.architecture != "thesis"),
        )
