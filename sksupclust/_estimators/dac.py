"""Deep Amortized Clustering."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar

import numpy as np
import torch

from sksupclust._base import SupervisedClusterer
from sksupclust._estimators.parameters import SHARED_PARAMS, check_heads
from sksupclust._nn.dac import AnchoredDAC, DACNetwork, MinLossDAC
from sksupclust._params import POSITIVE_COUNT, Allowed, one_of
from sksupclust._selection import Choice, list_choices
from sksupclust.assign._base import Assigner

_NETWORKS: dict[str, type[DACNetwork]] = {
    "anchored": AnchoredDAC,
    "min_loss": MinLossDAC,
}


class DACClusterer(SupervisedClusterer):
    """Deep Amortized Clustering: find one cluster, take it out, and look again.

    A set of n elements in k clusters takes O(kn) time and O(n) memory, so this is
    the method for very large sets. See :ref:`methods`.

    Parameters
    ----------
    strategy : {"anchored", "min_loss"}, default="anchored"
        Which cluster a pass finds: that of an anchor element, or whichever the
        network finds easiest.
    hidden_size : int, default=32
        The width of the network; a multiple of ``n_heads``.
    n_layers : int, default=7
        The number of ISAB blocks in the encoder.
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
    batch_size : int, default=8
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
    max_set_size : int or None, default=10000000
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
    >>> from sksupclust import DACClusterer
    >>> from sksupclust.datasets import make_mog_sets
    >>> sets, labels = make_mog_sets(200, n_elements=20, random_state=0)
    >>> est = DACClusterer(n_layers=1, max_epochs=8, random_state=0).fit(sets, labels)
    >>> est.score(*make_mog_sets(50, n_elements=20, random_state=1)) > 0.7
    True
    """

    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **SHARED_PARAMS,
        "strategy": one_of(*_NETWORKS),
        "n_heads": POSITIVE_COUNT,
        "n_inducing_points": POSITIVE_COUNT,
    }
    # The other back ends need an n x n matrix.
    _choices: ClassVar[Sequence[Choice]] = list_choices("filtering")

    def __init__(
        self,
        *,
        strategy: str = "anchored",
        hidden_size: int = 32,
        n_layers: int = 7,
        n_heads: int = 2,
        n_inducing_points: int = 128,
        assigner: str | Assigner = "auto",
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
        self.strategy = strategy
        self.n_heads = n_heads
        self.n_inducing_points = n_inducing_points

    def build_module(self, element_shape: tuple[int, ...]) -> DACNetwork:
        """Return a new DAC network for elements of this shape."""
        check_heads(self.hidden_size, self.n_heads)
        return _NETWORKS[self.strategy](
            element_shape[0],
            width=self.hidden_size,
            n_layers=self.n_layers,
            n_heads=self.n_heads,
            n_points=self.n_inducing_points,
        )

    def _check_target(self) -> None:
        if self.target == "pairs" and self.strategy == "min_loss":
            raise ValueError(
                "strategy='min_loss' learns from whole clusters, which target='pairs' "
                "does not give. Use strategy='anchored', or pass labels."
            )
