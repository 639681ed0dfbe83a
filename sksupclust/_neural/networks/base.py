"""What the rest of the package asks of a network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from math import inf
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sksupclust._batches import chunk_size
from sksupclust._neural.networks.chunks import in_chunks, in_slices
from sksupclust._neural.networks.losses import matrix_loss
from sksupclust._neural.networks.relations import Compared, PairRelations, Relations
from sksupclust._neural.networks.sampling import take


class PairNetwork(nn.Module):
    """Maps ``(X, mask)`` to symmetric same-cluster logits of shape ``(B, n, n)``.

    One that has ``relations`` takes the sets' comparisons too, as ``compared``.
    """

    def __init__(self, relations: Relations | None = None) -> None:
        super().__init__()
        self.relations = relations

    @property
    def n_relations(self) -> int:
        """How many numbers describe a pair."""
        return 0 if self.relations is None else self.relations.size

    @property
    def reports_error(self) -> bool:
        """Whether its loss is now the absolute error, and not the cross-entropy."""
        return self.relations is not None and not self.training

    def loss(self, X: Tensor, mask: Tensor, labels: Tensor, **more: Any) -> Tensor:
        """Return the loss of a batch; by default, over all pairs of two elements."""
        return matrix_loss(self(X, mask), labels)

    def for_much_data(self) -> "PairNetwork":
        """Return a network that learns more from many sets, if there is one.

        Relations teach much from few sets. But they are coarse, and where they are
        mixed into the channels that carry positions, they blur those for good.
        """
        return self

    def count_inputs(self, n_features: int) -> int:
        """Return the width of the inputs that ``locate`` gives."""
        return n_features if self.relations is None else self.relations.n_axes

    def locate(self, X: Tensor) -> tuple[Tensor, Tensor]:
        """Return the inputs of each element, and the points that ``relate`` reads."""
        if self.relations is None:
            return X, X
        points = self.relations.locate(X)
        return self.relations.axes(points), points

    def relate(
        self, left: Tensor, right: Tensor, compared: Compared
    ) -> PairRelations | None:
        """Return the relations between two lots of points, if it reads any."""
        if self.relations is None:
            return None
        return PairRelations(self.relations, left, right, compared)

    def by_sets(
        self,
        function: Callable[[Tensor, Tensor, Tensor, Compared], Tensor],
        inputs: Tensor,
        points: Tensor,
        mask: Tensor,
        compared: Compared,
    ) -> Tensor:
        """Apply a function to as many sets at a time as have relations in cache."""
        if self.relations is None or torch.is_grad_enabled():
            return function(inputs, points, mask, compared)

        def work(some: slice) -> Tensor:
            tables = None if compared is None else compared[some]
            return function(inputs[some], points[some], mask[some], tables)

        B, n = mask.shape
        size = chunk_size(n * n * self.relations.size, on_gpu=mask.is_cuda)
        return in_slices(work, B, size, dim=0)


class EncodedSets(NamedTuple):
    """A batch of sets, ready for any anchor."""

    H: Tensor  # (B, n, d)
    mask: Tensor
    points: Tensor
    compared: Compared = None

    def of_sets(self, sets: Sequence[int]) -> "EncodedSets":
        """Keep some of the sets."""
        if list(sets) == list(range(len(self.H))):
            return self
        compared = self.compared and [self.compared[index] for index in sets]
        return EncodedSets(self.H[sets], self.mask[sets], self.points[sets], compared)

    def of_elements(self, positions: Tensor, real: Tensor) -> "EncodedSets":
        """Keep the ``(B, m)`` positions, of which some may be padding."""
        H, points = take(self.H, positions), take(self.points, positions)
        return EncodedSets(H, real, points, self.compared)


class RowNetwork(PairNetwork, ABC):
    """A network that encodes a set once, then answers with one row per anchor."""

    #: Whether filtering shows its decoder only the elements still left, not all.
    decodes_what_is_left = False

    def most_encoded_anew(self) -> float:
        """Say up to how many of those are also encoded anew in each pass."""
        return inf

    @abstractmethod
    def encode(self, X: Tensor, mask: Tensor, compared: Compared = None) -> EncodedSets:
        """Do the work that all anchors share."""

    @abstractmethod
    def decode(self, sets: EncodedSets, anchors: Tensor) -> Tensor:
        """Return ``(B, A, n)`` logits of sharing a cluster with each anchor."""

    def guess(self, sets: EncodedSets, anchors: Tensor) -> Tensor:
        """Return the same logits more roughly, if that is cheaper."""
        return self.decode(sets, anchors)

    def rows(self, sets: EncodedSets, anchors: Tensor) -> tuple[Tensor, Tensor]:
        """Answer a pass of filtering: return the anchors used, and their rows."""
        return anchors, self.decode_in_chunks(sets, anchors)

    def decode_in_chunks(self, sets: EncodedSets, anchors: Tensor) -> Tensor:
        """Decode a few anchors at a time."""
        return in_chunks(
            lambda some: self.decode(sets, some), anchors, values_each=sets.H.numel()
        )

    def forward(self, X: Tensor, mask: Tensor, compared: Compared = None) -> Tensor:
        everything = torch.arange(X.shape[1], device=X.device).expand_as(mask)
        sets = self.encode(X, mask, compared)
        return symmetrize(self.decode_in_chunks(sets, everything))


class UserNetwork(PairNetwork):
    """Check and symmetrise the logits of a user's module."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        if not isinstance(module, nn.Module):
            raise TypeError(
                f"build_module returned {module!r}. Return a torch.nn.Module instance."
            )
        self.module = module

    def forward(self, X: Tensor, mask: Tensor) -> Tensor:
        logits = self.module(X, mask)
        B, n = mask.shape
        if logits.shape != (B, n, n):
            raise ValueError(
                f"{type(self.module).__name__} returned shape {tuple(logits.shape)} "
                f"for {B} sets of {n} elements. Return one logit per pair: {(B, n, n)}."
            )
        return symmetrize(logits)


def symmetrize(logits: Tensor) -> Tensor:
    """Average the logits of ``(i, j)`` and ``(j, i)``."""
    return (logits + logits.mT).mul_(0.5)
