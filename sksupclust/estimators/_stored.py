"""The stored form of an estimator: its parameters, plain arrays and a version."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

# Raise this with any change to the stored keys or to a network's weights, and
# migrate the earlier versions as they load. tests/store_models.py stores new fixtures.
FORMAT_VERSION = 1


def check_version(version: Any, owner: str) -> None:
    """Refuse a form that this release cannot read."""
    if version != FORMAT_VERSION:
        raise ValueError(
            f"This {owner} is stored in format version {version}, and this release of "
            f"sksupclust reads version {FORMAT_VERSION}. Upgrade sksupclust to load it."
        )


def export_weights(network: nn.Module) -> dict[str, NDArray[Any]]:
    """Copy a network's weights and buffers into NumPy arrays."""
    return {
        name: np.array(tensor.numpy(force=True))
        for name, tensor in network.state_dict().items()
    }


def import_weights(network: nn.Module, weights: dict[str, NDArray[Any]]) -> None:
    """Load every exported array, and fail if one is missing or left over."""
    network.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
