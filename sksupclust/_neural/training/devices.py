"""Choose the torch device, and seed its generators without disturbing the user's."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch


def resolve_device(device: str | torch.device) -> torch.device:
    """Turn the ``device`` parameter into a device that this machine has."""
    parsed = _parse(device)
    if not _is_present(parsed):
        raise ValueError(
            f"device={device!r}, but torch sees no such device. "
            "Use set_params(device='auto')."
        )
    return parsed


def resolve_prediction_device(device: str | torch.device) -> torch.device:
    """Resolve ``device``, but let a model trained on another serve without it."""
    parsed = _parse(device)
    if _is_present(parsed):
        return parsed
    warnings.warn(
        f"device={device!r}, but torch sees no such device: predicting on the CPU. "
        "set_params(device='auto') silences this.",
        stacklevel=2,
    )
    return torch.device("cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Say whether this GPU, which need not be the current one, has native bfloat16."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8


@contextmanager
def float32_by_default() -> Iterator[None]:
    """Make new tensors float32, whatever default the user has set."""
    default = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        torch.set_default_dtype(default)


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch on the CPU and on ``device``, and restore its generators after."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


def _parse(device: str | torch.device) -> torch.device:
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.device(device)
    except RuntimeError as error:
        raise ValueError(
            f"device={device!r} is not a torch device. Use 'auto', 'cpu' or 'cuda'."
        ) from error


def _is_present(device: torch.device) -> bool:
    try:
        torch.zeros(1, device=device)
    except (AssertionError, ImportError, RuntimeError):  # it varies with the device
        return False
    return True
