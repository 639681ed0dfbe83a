"""Cross-entropy on whether two elements share a cluster."""

from torch import Tensor
from torch.nn import functional as F


def pair_loss(logits: Tensor, left: Tensor, right: Tensor, counted: Tensor) -> Tensor:
    """Average over each set's counted and labelled pairs, then over the sets.

    ``left``, ``right`` (the two labels) and ``counted`` broadcast to ``logits``.
    With no such pair the loss is zero, and still on the graph.
    """
    weights = (counted & (left >= 0) & (right >= 0)).flatten(1)
    losses = F.binary_cross_entropy_with_logits(
        logits.float(), (left == right).float(), reduction="none"
    )
    totals = losses.flatten(1).where(weights, 0).sum(dim=1)
    return mean_over_sets(totals, weights.sum(dim=1))


def mean_over_sets(totals: Tensor, counts: Tensor) -> Tensor:
    """Average ``totals / counts`` over the sets that have anything to count."""
    return (totals / counts.clamp(min=1)).sum() / (counts > 0).sum().clamp(min=1)
