"""A network's weights as plain arrays."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

Network = TypeVar("Network", bound=nn.Module)


def get_weights(network: nn.Module) -> dict[str, NDArray[Any]]:
    """Copy the weights and the buffers to the CPU."""
    tensors = network.state_dict().items()
    return {name: np.array(tensor.numpy(force=True)) for name, tensor in tensors}


def set_weights(network: Network, weights: Mapping[str, NDArray[Any]]) -> Network:
    """Fill a new network with what ``get_weights`` gave."""
    network.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
    return network.eval()
