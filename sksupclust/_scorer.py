"""The second step: from read sets to same-cluster probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import torch

from sksupclust._arrays import Mask
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.split import Sampling
from sksupclust._neural.training.budget import FitBudget
from sksupclust.assign._choices import Choice, list_choices
from sksupclust.assign._scores import PairScores


class PairScorer(ABC):
    """Learns how likely two elements are to share a cluster, and owns what it learns.

    Its constructor takes the settings, and does no work.
    """

    #: Whether it can go on from a fitted state, as ``partial_fit`` asks.
    incremental: ClassVar[bool] = False
    #: Whether an element may be other than a vector.
    any_shape: bool = False
    #: The functions of the user's that read raw rows.
    pair_features: Any = None
    candidates: Any = None

    @abstractmethod
    def fit(
        self, train: Sequence[Example], valid: Sequence[Example], budget: FitBudget
    ) -> None:
        """Learn from ``train``; raise ``Interrupted`` if cut short but usable."""

    @abstractmethod
    def score(self, sets: Sequence[ReadSet], device: torch.device) -> PairScores:
        """Score a batch of sets that have elements."""

    @abstractmethod
    def get_state(self) -> dict[str, Any]:
        """Return what was learned, as plain values."""

    @abstractmethod
    def set_state(self, state: Mapping[str, Any]) -> None:
        """Take over what ``get_state`` gave, from a scorer with the same settings."""

    @abstractmethod
    def attributes(self) -> dict[str, Any]:
        """Return the estimator's public attributes that describe this scorer."""

    @abstractmethod
    def find_blanks(self, read: ReadSet) -> Mask:
        """Mark the elements whose numbers tell it nothing."""

    @property
    @abstractmethod
    def depends_on_units(self) -> bool:
        """Whether new sets must be in the units of the training sets."""

    def refit(  # noqa: B027
        self, everything: Callable[[], Sequence[Example]], budget: FitBudget
    ) -> None:
        """Learn from the held-out sets too, if that is cheap."""

    def sampling(self, *, compares: bool) -> Sampling:
        """Say how to cut large training sets, which may come with comparisons."""
        return Sampling()

    def choices(self) -> Sequence[Choice]:
        """List what ``assigner="auto"`` may pick, its default first."""
        return list_choices("agglomerative", "filtering", "spectral")

    def check_sizes(self, sets: Sequence[ReadSet]) -> None:  # noqa: B027
        """Refuse sets that are too large for these settings."""

    @property
    def is_sparse(self) -> bool:
        """Whether it scores only some pairs of a set, at a near-linear cost."""
        return False
