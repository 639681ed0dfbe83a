"""Sharpen pair logits by fitting a Gaussian to each cluster that they suggest.

Attention places a cluster roughly, and takes very long to learn to place it exactly.
A weighted least-squares fit does so at once. These layers unroll a robust mixture fit
that starts from the network's answer, in a small feature space that they learn.
"""

from math import isqrt
from operator import add
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sksupclust._neural.networks.base import symmetrize
from sksupclust._neural.networks.layers import full_precision
from sksupclust._neural.networks.losses import judge, mean_over_pairs
from sksupclust._neural.networks.sampling import spread, take

_ANCHORS = 48
_MOST_AXES = 4
_RIDGE = 1e-6  # of a cluster's variance, as a share of its set's
_NO_FLOAT64 = "mps"  # the type of Apple's GPUs
_ABSENT = -1e9  # a log-weight; finite, so that padding gives no NaN
# A few dozen numbers can move faster than the network's weights.
_RATE_MULTIPLIER = 8


class RefinementSettings(NamedTuple):
    """What one round learns. The defaults are where learning starts."""

    outlier_power: float | Tensor = 1
    log_softness: float | Tensor = 1
    log_ridge: float | Tensor = 0
    volume_weight: float | Tensor = 1
    distance_weight: float | Tensor = 2
    size_weight: float | Tensor = 1
    prior_weight: float | Tensor = 1
    sharpness: float | Tensor = 1
    margin: float | Tensor = 2
    prior_kept: float | Tensor = 0


class Lift(nn.Module):
    """Map an element to a few axes and one learned quadratic form of them.

    A cluster that is flat in this space may be curved in the user's.
    """

    def __init__(self, n_features: int) -> None:
        super().__init__()
        n_axes = min(n_features, _MOST_AXES)
        narrow = n_axes == n_features
        self.project = nn.Identity() if narrow else nn.Linear(n_features, n_axes)
        self.form = nn.Parameter(0.3 * torch.randn(n_axes, n_axes))

    def forward(self, X: Tensor, mask: Tensor) -> Tensor:
        """Return ``(B, n, k * k)`` outer products of ``[1, whitened features]``."""
        U = _exact(self.project(X))
        Z = torch.cat([U, (U @ _exact(self.form) * U).sum(dim=2, keepdim=True)], dim=2)
        real = _exact(mask[..., None])
        share = real / real.sum(dim=1, keepdim=True).clamp(min=1)
        Z = (Z - (share * Z).sum(dim=1, keepdim=True)) * real
        Z = Z / ((share * Z * Z).sum(dim=1, keepdim=True) + 1e-12).sqrt()
        root = _root((share * Z).mT @ Z, 1e-8)
        Z = torch.linalg.solve_triangular(root.mT, Z, upper=True, left=False)
        Z = torch.cat([real, Z], dim=2)
        return (Z[..., None] * Z[..., None, :]).flatten(2)


class Refinement(nn.Module):
    """Rounds of fitting one Gaussian per anchor, and of sharing out the elements."""

    def __init__(self, n_features: int, n_rounds: int) -> None:
        super().__init__()
        self.lift = Lift(n_features)
        self.changes = nn.Parameter(
            torch.zeros(n_rounds * len(RefinementSettings._fields))
        )
        # At zero the logits pass unchanged: the fit counts only where it helps.
        self.mix = nn.Parameter(torch.zeros(3))

    def is_off(self) -> bool:
        """Say whether it would pass the logits unchanged, and has nothing to learn."""
        return not (self.training or self.mix.any())

    @full_precision
    def forward(self, X: Tensor, mask: Tensor, logits: Tensor) -> Tensor:
        with torch.no_grad():
            products = self.lift(X, mask)
        mask = mask.to(products.device)
        anchors, real = spread(mask, min(_ANCHORS, mask.shape[1]))
        # In float32, rounding outweighs the gradients of the early rounds' settings,
        # and Adam scales that noise up to full steps.
        prior = F.logsigmoid(
            _exact(take(logits, anchors.to(logits.device)))
        )  # (B, A, n)
        no_element = _ABSENT * ~mask[:, None]
        no_anchor = _ABSENT * ~real[..., None]
        log_weights = 2 * prior
        for changes in _exact(self.changes).view(-1, len(RefinementSettings._fields)):
            at = RefinementSettings(
                *map(add, RefinementSettings(), _RATE_MULTIPLIER * changes)
            )
            evidence, misfit = _fit_robustly(products, log_weights + no_element, at)
            evidence = evidence + at.prior_weight * prior
            posteriors = (evidence + no_anchor).softmax(dim=1)
            lead = evidence - (posteriors * evidence).sum(dim=1, keepdim=True)
            members = (at.sharpness * lead + at.margin).sigmoid()
            # Each anchor starts the next round from the fits that explain it best.
            adopted = take(posteriors.mT, anchors)
            log_weights = 2 * (adopted @ members + 1e-6).log() + at.prior_kept * prior
            log_weights = log_weights - at.outlier_power * (adopted @ misfit)
        fitted = symmetrize(posteriors.float().mT @ members.float())  # (B, n, n)
        fitted = (0.998 * fitted + 0.001).logit().to(logits.device)
        of_logits, of_fit, shift = _RATE_MULTIPLIER * self.mix
        # A set may have more clusters than anchors. The rest keep their logits.
        covered = (prior + no_anchor).amax(dim=1).exp().float().to(logits.device)
        change = of_logits * logits + of_fit * fitted + shift
        return logits + covered[:, :, None].maximum(covered[:, None]) * change

    @full_precision
    def flatness_loss(self, X: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        """Return the mean log-volume of the true clusters, which trains the lift."""
        products = self.lift(X, mask)
        mask, labels = mask.to(products.device), labels.to(products.device)
        anchors, real = spread(mask, min(_ANCHORS, mask.shape[1]))
        everything = torch.arange(mask.shape[1], device=mask.device)
        same, known = judge(labels, anchors[..., None], everything)
        members = (same & known).double()
        counts = members.sum(dim=2)
        root = _moment_root(members / counts[..., None].clamp(min=1), products, _RIDGE)
        # Any few points are flat.
        enough = real & (counts > root.shape[-1])
        return mean_over_pairs(_log_volume(root), enough).float().to(X.device)


def _exact(tensor: Tensor) -> Tensor:
    """Convert to float64, on the CPU if the tensor's device has no such type."""
    return (tensor.cpu() if tensor.device.type == _NO_FLOAT64 else tensor).double()


def _fit_robustly(
    products: Tensor, log_weights: Tensor, at: RefinementSettings
) -> tuple[Tensor, Tensor]:
    """Fit, play down the outliers, and fit again; return the evidence and misfit."""
    ridge = _RIDGE * torch.as_tensor(3 * at.log_ridge).clamp(-7, 14).exp()
    softness = torch.as_tensor(at.log_softness).exp()

    def fit(log_weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        weights = log_weights.softmax(dim=2)
        root = _moment_root(weights, products, ridge)
        distances = torch.cholesky_inverse(root).flatten(2) @ products.mT
        # As if each element were left out of its own fit (Sherman-Morrison).
        distances = distances / (1 - weights * distances).clamp(min=1e-3)
        return weights, root, (distances.clamp(min=0) + softness).log()

    *_, misfit = fit(log_weights)
    weights, root, misfit = fit(log_weights - at.outlier_power * misfit)
    log_size = -weights.square().sum(dim=2).log()
    quality = at.size_weight * log_size - at.volume_weight * _log_volume(root)
    return quality[..., None] - at.distance_weight * misfit, misfit


def _moment_root(weights: Tensor, products: Tensor, ridge: float | Tensor) -> Tensor:
    k = isqrt(products.shape[2])
    return _root((weights @ products).unflatten(2, (k, k)), ridge)


def _root(moments: Tensor, ridge: float | Tensor) -> Tensor:
    identity = torch.eye(moments.shape[-1], dtype=moments.dtype, device=moments.device)
    # The _ex form passes NaN on to the checks that explain it.
    return torch.linalg.cholesky_ex(moments + ridge * identity).L


def _log_volume(root: Tensor) -> Tensor:
    return 2 * root.diagonal(dim1=-2, dim2=-1).log().sum(dim=-1)
