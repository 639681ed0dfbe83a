"""The Muon optimiser, and the choice of optimiser by name."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

_SMALLEST_MATRIX = 8
_LARGEST_PADDED = 48  # a rank; past it, padding costs more than a further stack does
_ADAMW_RATE_SHARE = 0.3


class Muon(torch.optim.Optimizer):
    """Orthogonalised momentum for weight matrices, and AdamW for all else.

    ``torch.optim.Muon`` works in bfloat16, one matrix at a time, which is slow on a
    CPU. Here matrices of one rank are stacked, in float32; padding with zeros changes
    no singular value.
    """

    def __init__(
        self,
        params: Iterable[dict[str, Any]],
        lr: float,
        momentum: float = 0.95,
        weight_decay: float = 0.01,
    ) -> None:
        by_rank: dict[tuple[int, int], list[Tensor]] = defaultdict(list)
        others: list[Tensor] = []
        for param in (param for group in params for param in group["params"]):
            # A convolution is a matrix from its patches to its channels.
            rank, length = sorted(param.flatten(1).shape) if param.ndim >= 2 else (0, 0)
            key = rank, length * (rank > _LARGEST_PADDED)
            (by_rank[key] if rank >= _SMALLEST_MATRIX else others).append(param)
        self._stacks: dict[int, tuple[Tensor, list[Tensor], Tensor]] = {}
        self._adamw = torch.optim.AdamW(
            [{"params": others}],
            lr=lr * _ADAMW_RATE_SHARE,
            betas=(0.9, 0.99),
            weight_decay=0,
            fused=True,
        )
        # Shared groups and state: schedules, zero_grad and state_dict reach AdamW too.
        groups = [{"params": matrices} for matrices in by_rank.values()]
        defaults = {"lr": lr, "momentum": momentum, "weight_decay": weight_decay}
        super().__init__(groups + self._adamw.param_groups, defaults)

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the weights once."""
        with torch.enable_grad():
            loss = None if closure is None else closure()
        *matrix_groups, adamw_group = self.param_groups
        self._adamw.param_groups, self._adamw.state = [adamw_group], self.state
        self._adamw.step()
        for group in matrix_groups:
            self._step_matrices(group)
        return loss

    def _step_matrices(self, group: dict[str, Any]) -> None:
        params = group["params"]
        state = self.state[params[0]]
        if id(params[0]) not in self._stacks:
            self._stacks[id(params[0])] = _make_stack(params)
        grads, views, scales = self._stacks[id(params[0])]
        if not state:
            state["momentum"] = torch.zeros_like(grads)
        trained = [at for at, param in enumerate(params) if param.grad is not None]
        if not trained:
            return
        weights = [params[at] for at in trained]
        views = [views[at] for at in trained]
        grads.zero_()
        torch._foreach_copy_(views, [weight.grad for weight in weights])
        momentum = state["momentum"].lerp_(grads, 1 - group["momentum"])
        updates = orthogonalize(grads.lerp_(momentum, group["momentum"]))
        torch.mul(updates, scales, out=grads)
        torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
        torch._foreach_add_(weights, views, alpha=-group["lr"])


def _make_stack(params: list[Tensor]) -> tuple[Tensor, list[Tensor], Tensor]:
    """Return a stack of wide matrices, a view of it for each weight, and scales."""
    shapes = [param.flatten(1).shape for param in params]
    stack = params[0].new_zeros(len(params), min(shapes[0]), max(map(max, shapes)))
    views = [
        (matrix[:, :n_in] if n_out <= n_in else matrix[:, :n_out].T).view_as(param)
        for matrix, param, (n_out, n_in) in zip(stack, params, shapes, strict=True)
    ]
    scales = stack.new_tensor([max(1, n_out / n_in) ** 0.5 for n_out, n_in in shapes])
    return stack, views, scales[:, None, None]


def orthogonalize(matrices: Tensor) -> Tensor:
    """Push the singular values of stacked matrices towards 1 (Newton-Schulz)."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize(matrices.mT).mT
    X = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    for _ in range(5):
        gram = X @ X.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        X = torch.baddbmm(X, polynomial, X, beta=3.4445)
    return X


_OPTIMIZERS: dict[str, type[torch.optim.Optimizer]] = {
    "muon": Muon,
    "adamw": torch.optim.AdamW,
    "adam": torch.optim.Adam,
}


def resolve_optimizer(
    optimizer: str | type[torch.optim.Optimizer], learning_rate: float | str
) -> tuple[type[torch.optim.Optimizer], float]:
    """Return the optimiser's class and its peak learning rate."""
    kind = _OPTIMIZERS[optimizer] if isinstance(optimizer, str) else optimizer
    if learning_rate == "auto":
        return kind, 1e-2 if kind is Muon else 1e-3
    return kind, float(learning_rate)
