"""Choose the torch device, and seed its generators without disturbing the user's."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def resolve_device(device: str | torch.device) -> torch.device:
    """Turn the ``device`` parameter into a device that this machine has."""
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        resolved = torch.device(device)
    except RuntimeError as error:
        raise ValueError(
            f"device={device!r} is not a torch device. Use 'auto', 'cpu' or 'cuda'."
        ) from error
    if resolved.type == "cuda" and (resolved.index or 0) >= torch.cuda.device_count():
        raise ValueError(
            f"device={device!r}, but torch sees {torch.cuda.device_count()} CUDA "
            "devices. Use set_params(device='auto')."
        )
    return resolved


def resolve_prediction_device(device: str | torch.device) -> torch.device:
    """Resolve ``device``, but let a model trained on a GPU serve without one."""
    if str(device).startswith("cuda") and not torch.cuda.is_available():
        warnings.warn(
            f"device={device!r}, but torch sees no CUDA device: predicting on the "
            "CPU. set_params(device='auto') silences this.",
            stacklevel=2,
        )
        device = "cpu"
    return resolve_device(device)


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


def draw_seed(random_state: int | np.random.RandomState | None) -> int:
    """Reduce ``random_state`` to an integer, leaving NumPy's global generator alone."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return int(np.random.default_rng(random_state).integers(2**31 - 1))
