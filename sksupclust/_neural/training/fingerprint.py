"""Name a fit by what decides its result, so that only the same fit resumes it."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch
from scipy import sparse

from sksupclust._neural.training.checkpoints import Checkpoint

_WITHOUT_EFFECT = {
    "assigner",
    "callbacks",
    "checkpoint_dir",
    "device",
    "distinct",
    "max_cluster_size",
    "max_set_size",
    "min_cluster_size",
    "verbose",
    "warm_start",
}
# Code from these changes only with their versions, so its name describes it.
_LIBRARIES = {"builtins", "numpy", "scipy", "sklearn", "sksupclust", "torch"}
_DEEPEST = 12


def fingerprint(est: Any, data: Iterable[Any]) -> str:
    """Hash an estimator's settings and some data, alike in every process."""
    params = est.get_params(deep=False).items()
    settings = {name: value for name, value in params if name not in _WITHOUT_EFFECT}
    return hash_values([settings, type(est)], data)


def hash_values(*groups: Iterable[Any]) -> str:
    """Hash values by their content: a function by its code, a module by its weights."""
    digest = hashlib.sha256()
    for group in groups:
        for value in group:
            for part in _describe(value, ()):
                digest.update(
                    part if isinstance(part, bytes) else part.encode(errors="replace")
                )
    return digest.hexdigest()[:16]


def open_checkpoint(est: Any, name: str, seed: int, start: float) -> Checkpoint:
    """Return the checkpoint of this name, in the estimator's ``checkpoint_dir``."""
    path = Path(est.checkpoint_dir, f"{type(est).__name__}-{name}.pt")
    return Checkpoint(path, seed=seed, start=start)


def _describe(value: Any, path: tuple[int, ...]) -> Iterator[bytes | str]:
    if id(value) in path or len(path) > _DEEPEST:
        return
    if isinstance(value, torch.Tensor):
        yield str(value.requires_grad)
        value = value.detach().cpu().double().numpy()
    if isinstance(value, np.ndarray) and value.dtype != object:
        yield from (f"{value.dtype}{value.shape}", value.tobytes())
    elif isinstance(value, bytes):
        yield value
    elif (parts := _parts(value)) is None:
        yield re.sub(r" at 0x\w+", "", repr(value))
    else:
        for part in parts:
            yield from _describe(part, (*path, id(value)))


def _parts(value: Any) -> Iterable[Any] | None:
    """Return what a value consists of, or ``None`` if its ``repr`` says all."""
    if isinstance(value, list | tuple | np.ndarray):
        return value
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, Mapping):
        return list(value.items())
    if sparse.issparse(value):
        table = value.tocsr()
        return table.shape, table.data, table.indices, table.indptr
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, torch.nn.Module):
        kinds = [type(part) for part in value.modules()]
        return repr(value), kinds, dict(value.state_dict(keep_vars=True))
    if hasattr(value, "get_params") and not isinstance(value, type):
        return type(value), value.get_params(deep=False)
    if isinstance(value, ModuleType) or _is_from_a_library(value):
        return None
    if isinstance(value, FunctionType):
        used = [value.__globals__.get(name) for name in _global_names(value.__code__)]
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return value.__code__, value.__defaults__, value.__kwdefaults__, cells, used
    if isinstance(value, type):
        own = [kind for kind in value.__mro__ if not _is_from_a_library(kind)]
        members = (member for kind in own for member in vars(kind).values())
        return [value.__name__, *(m for m in members if isinstance(m, FunctionType))]
    return (
        (type(value), vars(value))
        if callable(value) and hasattr(value, "__dict__")
        else None
    )


def _is_from_a_library(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).partition(".")[0] in _LIBRARIES


def _global_names(code: CodeType) -> list[str]:
    inner = (const for const in code.co_consts if isinstance(const, CodeType))
    return [*code.co_names, *(name for one in inner for name in _global_names(one))]
