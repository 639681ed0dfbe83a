"""Work through a long axis in pieces, to bound memory and stay in the cache."""

from collections.abc import Callable

import torch
from torch import Tensor

from sksupclust._batches import chunk_size


def in_slices(
    function: Callable[[slice], Tensor], length: int, size: int, *, dim: int
) -> Tensor:
    """Apply ``function`` to slices of ``range(length)``, and join them on ``dim``."""
    if size >= length:
        return function(slice(None))
    first = function(slice(0, size))
    # Filled in place: small results kept amid large temporaries fragment the heap.
    shape = list(first.shape)
    shape[dim] = length
    joined = first.new_empty(shape)
    for start in range(0, length, size):
        result = function(slice(start, start + size)) if start else first
        joined.narrow(dim, start, result.shape[dim]).copy_(result)
    return joined


def in_chunks(
    function: Callable[[Tensor], Tensor], X: Tensor, *, values_each: int, dim: int = 1
) -> Tensor:
    """Apply ``function`` to pieces of ``X`` along ``dim``, and join the results there.

    ``values_each`` is the size of its largest temporary, for one index of ``dim``.
    """
    size = chunk_size(values_each, on_gpu=X.is_cuda)
    if size >= X.shape[dim]:
        return function(X)
    pieces = X.split(size, dim)
    return in_slices(
        lambda some: function(pieces[some.start // size]), X.shape[dim], size, dim=dim
    )


def by_row_slices(function: Callable[[slice], Tensor], H: Tensor) -> Tensor:
    """Apply a function of some rows of ``(B, n, d)``; in pieces, when not training."""
    B, n, d = H.shape
    size = n if torch.is_grad_enabled() else chunk_size(4 * B * d, on_gpu=H.is_cuda)
    return in_slices(function, n, size, dim=1)


def by_rows(function: Callable[[Tensor], Tensor], H: Tensor) -> Tensor:
    """Apply a row-wise function to ``(B, n, d)``; in pieces, when not training."""
    if torch.is_grad_enabled():
        return function(H)
    return by_row_slices(lambda some: function(H[:, some]), H)
