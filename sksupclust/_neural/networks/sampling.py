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
    seen = allowed.cumsum(dim=1)
    return _position_of((fractions * seen[:, -1:]).long(), seen)


def spread(allowed: Tensor, count: int, shift: int = 0) -> tuple[Tensor, Tensor]:
    """Return ``(B, count)`` evenly spaced allowed positions, and a mask over them.

    A set with fewer gives each of its positions once. Each ``shift`` picks others.
    """
    seen = allowed.cumsum(dim=1)
    total = seen[:, -1:]
    steps = torch.arange(count, device=allowed.device)
    span = total.clamp(min=count)
    ranks = (steps * span + (span * ((0.5 + _GOLDEN * shift) % 1)).long()) // count
    return _position_of(ranks, seen), ranks < total


def take(values: Tensor, positions: Tensor) -> Tensor:
    """Index ``(B, n, ...)`` by ``(B, A)``, giving ``(B, A, ...)``."""
    trailing = values.shape[2:]
    index = positions.view(*positions.shape, *(1 for _ in trailing))
    return values.gather(1, index.expand(-1, -1, *trailing))


def _position_of(ranks: Tensor, seen: Tensor) -> Tensor:
    return torch.searchsorted(seen, (ranks + 1).minimum(seen[:, -1:]))
