"""Pick elements of each set, in ways that padding cannot change."""

import torch
from torch import Tensor

_GOLDEN = (5**0.5 - 1) / 2


def draw(allowed: Tensor, count: int, *, random: bool) -> Tensor:
    """Return ``(B, count)`` allowed positions, with replacement.

    Unless ``random``, they are well scattered but always the same, so that held-out
    losses compare between epochs.
    """
    if random:
        fractions = torch.rand(len(allowed), count, device=allowed.device)
    else:
        fractions = (0.5 + _GOLDEN * torch.arange(count, device=allowed.device)) % 1
    return _at_fractions(allowed, fractions)


def spread(allowed: Tensor, count: int, turn: int = 0) -> Tensor:
    """Return ``(B, count)`` evenly spaced allowed positions; each turn shifts them."""
    offset = (0.5 + _GOLDEN * turn) % 1
    steps = torch.arange(count, device=allowed.device)
    return _at_fractions(allowed, (steps + offset) / count)


def take(values: Tensor, positions: Tensor) -> Tensor:
    """Index ``(B, n, ...)`` by ``(B, A)``, giving ``(B, A, ...)``."""
    trailing = values.shape[2:]
    index = positions.view(*positions.shape, *(1 for _ in trailing))
    return values.gather(1, index.expand(-1, -1, *trailing))


def _at_fractions(allowed: Tensor, fractions: Tensor) -> Tensor:
    seen = allowed.cumsum(dim=1)
    total = seen[:, -1:]
    ranks = ((fractions * total).long() + 1).minimum(total)
    return torch.searchsorted(seen, ranks)
