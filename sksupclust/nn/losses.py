"""Cross-entropy on whether two elements share a cluster."""

import torch
from torch import Tensor
from torch.nn import functional as F

from sksupclust.nn.sampling import take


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


def row_loss(logits: Tensor, labels: Tensor, anchors: Tensor) -> Tensor:
    """Return the pair loss of ``(B, A, n)`` rows, without the anchors' own entries."""
    others = anchors[:, :, None] != torch.arange(labels.shape[1], device=labels.device)
    return pair_loss(logits, take(labels, anchors)[:, :, None], labels[:, None], others)


def easiest_cluster_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Score ``(B, n)`` logits against the cluster that they fit best (thesis, 3.4)."""
    labelled, codes = labels >= 0, labels.clamp(min=0)
    logits = logits.float()
    # Against a cluster, the cross-entropy is all softplus terms less its own logits.
    zeros = torch.zeros_like(logits)
    inside = zeros.scatter_add(1, codes, logits * labelled)
    exists = zeros.scatter_add(1, codes, labelled.float()) > 0
    best = inside.where(exists, -torch.inf).amax(dim=1).where(exists.any(dim=1), 0)
    totals = (F.softplus(logits) * labelled).sum(dim=1) - best
    return mean_over_sets(totals, labelled.sum(dim=1))


def mean_over_sets(totals: Tensor, counts: Tensor) -> Tensor:
    """Average ``totals / counts`` over the sets that have anything to count."""
    return (totals / counts.clamp(min=1)).sum() / (counts > 0).sum().clamp(min=1)
