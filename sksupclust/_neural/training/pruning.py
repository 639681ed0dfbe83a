"""Switch off a part of a trained network where held-out sets show no gain."""

from collections.abc import Iterable
from typing import Any

import torch
from skorch.utils import to_device
from torch import nn

from sksupclust._neural.training.batching import Batch

# A part costs time at every prediction, so a small gain is not enough.
_MOST_SHARE_OF_LOSS = 0.9


@torch.no_grad()
def zero_unless_useful(
    weights: nn.Parameter, network: Any, batches: Iterable[Batch]
) -> None:
    """Zero some weights of a network, unless that clearly raises its loss."""
    network.eval()
    trained, with_them, without = weights.clone(), 0.0, 0.0
    try:
        for inputs, labels in batches:
            inputs = to_device(inputs, weights.device)
            with_them += len(labels) * network.loss(**inputs).item()
            weights.zero_()
            without += len(labels) * network.loss(**inputs).item()
            weights.copy_(trained)
    finally:
        weights.copy_(trained)
    if with_them >= _MOST_SHARE_OF_LOSS * without:
        weights.zero_()
