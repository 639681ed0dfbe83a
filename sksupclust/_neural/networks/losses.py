"""Cross-entropy on whether two elements share a cluster."""

import torch
from torch import Tensor
from torch.nn import functional as F


def names_clusters(labels: Tensor) -> bool:
    """Tell ``(B, n)`` cluster codes from ``(B, n, n)`` judgements."""
    return labels.ndim == 2


def labelled(labels: Tensor) -> Tensor:
    """Mark the ``(B, n)`` elements that have a label or a judgement."""
    return labels >= 0 if names_clusters(labels) else (labels >= 0).any(dim=2)


def judge(labels: Tensor, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    """Say whether pairs share a cluster, and whether that is known.

    ``labels`` holds ``(B, n)`` cluster codes or ``(B, n, n)`` judgements of 1 and 0,
    with -1 for unknown. Positions ``left`` and ``right`` broadcast to ``(B, A, J)``.
    """
    sets = torch.arange(len(labels), device=labels.device)[:, None, None]
    if not names_clusters(labels):
        judgements = labels[sets, left, right]
        return judgements == 1, judgements >= 0
    one, other = labels[sets, left], labels[sets, right]
    return one == other, (one >= 0) & (other >= 0) & (left != right)


def pair_loss(
    logits: Tensor, same: Tensor, known: Tensor, *, absolute: bool = False
) -> Tensor:
    """Average over each set's known pairs, then over the sets.

    With no such pair the loss is zero, and still on the graph. On few held-out sets,
    cross-entropy soars from a few sure errors long before the partitions stop
    improving; the ``absolute`` error follows them.
    """
    if absolute:
        return mean_over_pairs((logits.float().sigmoid() - same.float()).abs(), known)
    losses = F.binary_cross_entropy_with_logits(
        logits.float(), same.float(), reduction="none"
    )
    return mean_over_pairs(losses, known)


def row_loss(
    logits: Tensor, labels: Tensor, anchors: Tensor, *, absolute: bool = False
) -> Tensor:
    """Return the pair loss of ``(B, A, n)`` rows, without the anchors' own entries."""
    everything = torch.arange(labels.shape[1], device=labels.device)
    judged = judge(labels, anchors[..., None], everything)
    return pair_loss(logits, *judged, absolute=absolute)


def matrix_loss(logits: Tensor, labels: Tensor, *, absolute: bool = False) -> Tensor:
    """Return the pair loss of ``(B, n, n)`` logits, without their diagonals."""
    everything = torch.arange(labels.shape[1], device=labels.device)
    return row_loss(logits, labels, everything, absolute=absolute)


def easiest_cluster_loss(
    logits: Tensor, labels: Tensor, *, per_member: bool = False
) -> Tensor:
    """Score ``(B, n)`` logits against the cluster that they fit best (thesis, 3.4).

    That is the smallest one for as long as a network knows little, so it learns to
    answer "nothing". Choosing by the loss ``per_member`` takes that advantage away.
    """
    known, codes = labels >= 0, labels.clamp(min=0)
    logits = logits.float()
    # Against a cluster, the cross-entropy is all softplus terms less its own logits.
    zeros = torch.zeros_like(logits)
    inside = zeros.scatter_add(1, codes, logits * known)
    losses = (F.softplus(logits) * known).sum(dim=1, keepdim=True) - inside
    sizes = zeros.scatter_add(1, codes, known.float())
    costs = (losses / sizes if per_member else losses).where(sizes > 0, torch.inf)
    totals = losses.gather(1, costs.argmin(dim=1, keepdim=True))[:, 0]
    return mean_over_sets(totals, known.sum(dim=1))


def also_training(loss: Tensor, other: Tensor) -> Tensor:
    """Add the gradient of another loss, but keep the value that the history shows."""
    return loss + (other - other.detach())


def mean_over_pairs(losses: Tensor, known: Tensor) -> Tensor:
    """Average ``(B, ...)`` losses over each set's known pairs, then over the sets."""
    totals = losses.where(known, 0).flatten(1).sum(dim=1)
    return mean_over_sets(totals, known.flatten(1).sum(dim=1))


def mean_over_sets(totals: Tensor, counts: Tensor) -> Tensor:
    """Average ``totals / counts`` over the sets that have anything to count."""
    return (totals / counts.clamp(min=1)).sum() / (counts > 0).sum().clamp(min=1)
