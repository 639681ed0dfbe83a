"""Choose the torch device, and seed its generators without disturbing the user's."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext

import torch


def resolve_device(device: str | torch.device) -> torch.device:
    """Turn the ``device`` parameter into a device that this machine has."""
    parsed = _parse(device)
    if _try_to_start(parsed):
        raise ValueError(
            f"device={device!r}, but torch sees no such device. "
            "Use set_params(device='auto')."
        )
    return parsed


def resolve_prediction_device(device: str | torch.device) -> torch.device:
    """Resolve ``device``, but let a model trained on another serve without it."""
    parsed = _parse(device)
    if not _try_to_start(parsed):
        return parsed
    warnings.warn(
        f"device={device!r}, but torch sees no such device: predicting on the CPU. "
        "set_params(device='auto') silences this.",
        stacklevel=2,
    )
    return torch.device("cpu")


def ready_to_predict(network: torch.nn.Module, device: torch.device) -> None:
    """Move a network and end its training mode, which is slow, only if need be."""
    weight = next(network.parameters(), None)
    if device.type == "cuda" and device.index is None:  # as a weight names it
        device = torch.device("cuda", torch.cuda.current_device())
    if network.training or weight is None or weight.device != device:
        network.to(device).eval()


def has_bfloat16(device: torch.device) -> bool:
    """Say whether this GPU, which need not be the current one, has native bfloat16."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8


@contextmanager
def torch_defaults() -> Iterator[None]:
    """Make new tensors float32 and on the CPU, whatever defaults the user has set.

    A caller's autocast does not reach inside either.
    """
    dtype, is_cpu = torch.get_default_dtype(), torch.empty(0).is_cpu
    torch.set_default_dtype(torch.float32)
    try:
        with ExitStack() as stack:  # only where needed, since each slows every call
            if not is_cpu:
                stack.enter_context(torch.device("cpu"))
            for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
                stack.enter_context(torch.autocast(kind, enabled=False))
            yield
    finally:
        torch.set_default_dtype(dtype)


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch on the CPU and on ``device``, and restore its generators after."""
    if device is None or device.type in ("cpu", "meta"):
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
        return
    module = torch.get_device_module(device)
    with torch.random.fork_rng(devices=[device], device_type=device.type):
        torch.default_generator.manual_seed(seed)
        with module.device(device) if hasattr(module, "device") else nullcontext():
            module.manual_seed(seed)
        yield


def _parse(device: str | torch.device) -> torch.device:
    if device == "auto":
        if not torch.cuda.is_available():
            return torch.device("cpu")
        if failure := _try_to_start(torch.device("cuda")):
            warnings.warn(
                f"The GPU cannot start ({failure}), so this runs on the CPU. "
                "device='cpu' silences this.",
                stacklevel=2,
            )
        return torch.device("cpu" if failure else "cuda")
    try:
        return torch.device(device)
    except RuntimeError as error:
        raise ValueError(
            f"device={device!r} is not a torch device. Use 'auto', 'cpu' or 'cuda'."
        ) from error


def _try_to_start(device: torch.device) -> str:
    """Run one operation on a device; return why that failed, or nothing."""
    try:
        torch.ones(1, device=device).add(1)
    except (AssertionError, ImportError, RuntimeError) as error:  # it varies by device
        return repr(error).partition("\\n")[0]
    return ""
