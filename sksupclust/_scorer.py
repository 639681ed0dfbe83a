"""The second step: from read sets to same-cluster probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from sksupclust._arrays import Floats
from sksupclust._budget import FitBudget
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.split import Sampling
from sksupclust.assign._choices import Choice, list_choices
from sksupclust.assign._scores import PairScores


class Needs(NamedTuple):
    """What a scorer asks of its input and of its fit. The settings alone decide it."""

    #: Whether an element may be other than a vector.
    any_shape: bool = False
    #: Whether plain numbers are to be compared column by column too.
    always_table: bool = False
    #: The functions of the user's that read raw rows.
    pair_features: Callable[..., Any] | None = None
    candidates: Callable[..., Any] | None = None
    #: How to cut large training sets.
    of_numbers: Sampling = Sampling()
    of_tables: Sampling = Sampling()
    #: Whether it is quick enough to learn anew, with the held-out sets too.
    refits: bool = False
    #: Whether it needs no labels at all.
    is_pretrained: bool = False

    def sampling(self, read: ReadSet) -> Sampling:
        """Say how to cut training sets of this kind."""
        return self.of_tables if read.is_table else self.of_numbers


class Traits(NamedTuple):
    """What a fitted scorer is like."""

    #: The estimator's public attributes that describe it.
    attributes: dict[str, Any]
    #: Whether new sets must be in the units of the training sets.
    uses_units: bool
    #: The array types in which a row of zeros tells it nothing.
    zero_is_blank_in: tuple[type, ...] = ()
    #: Whether it scores only some pairs of a set, at a near-linear cost.
    is_sparse: bool = False
    #: What ``assigner="auto"`` may pick, its default first.
    choices: Sequence[Choice] = list_choices("agglomerative", "filtering", "spectral")
    #: The size below which a cluster is background, if it has chosen that itself.
    min_size: int | None = None


class PairScorer(ABC):
    """Learns how likely two elements are to share a cluster, and owns what it learns.

    Its constructor takes the settings, and does no work.
    """

    @property
    @abstractmethod
    def needs(self) -> Needs:
        """What it asks of its input."""

    @property
    @abstractmethod
    def traits(self) -> Traits:
        """What it is like, once fitted."""

    @abstractmethod
    def fit(
        self, train: Sequence[Example], held_out: Sequence[Example], budget: FitBudget
    ) -> None:
        """Learn from ``train``; raise ``Interrupted`` if cut short but usable."""

    @abstractmethod
    def score(self, sets: Sequence[ReadSet], device: Any) -> PairScores:
        """Score a batch of sets that have elements; refuse one that is too large."""

    def judge_copies(self, read: ReadSet, together: Floats) -> Floats:
        """Revise the probability that each element's copies are one, given its set."""
        return together

    @abstractmethod
    def get_state(self) -> dict[str, Any]:
        """Return what was learned, as plain values."""

    @abstractmethod
    def set_state(self, state: Mapping[str, Any]) -> None:
        """Take over what ``get_state`` gave, from a scorer with the same settings."""
