"""Put a user's encoder of elements in front of a network."""

import copy
from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn

from sksupclust._neural.networks.base import PairNetwork
from sksupclust._neural.networks.chunks import in_chunks

# An encoder's temporaries are unknown; this many times its input is a fair guess.
_GROWTH = 8


class EncodedNetwork(PairNetwork):
    """Train a copy of ``encoder`` jointly with the network that reads its output."""

    def __init__(
        self,
        encoder: nn.Module,
        element_shape: tuple[int, ...],
        build: Callable[[tuple[int, ...]], PairNetwork],
        *,
        is_padded: bool = False,
    ) -> None:
        super().__init__()
        self.is_padded = is_padded
        self.encoder = copy.deepcopy(encoder).cpu().float().eval()
        with torch.no_grad():
            width = self._call_encoder(torch.zeros(2, *element_shape)).shape[1]
        self.network = build((width,))

    def train(self, mode: bool = True) -> Self:
        """Switch modes, but keep the statistics of the encoder's frozen parts."""
        super().train(mode)
        for part in self.encoder.modules():
            trained = [weight.requires_grad for weight in part.parameters()]
            if trained and not any(trained):
                part.eval()
        return self

    def encode(self, elements: Tensor) -> Tensor:
        """Encode ``(n, ...)`` elements for prediction, in bounded memory."""
        values_each = _GROWTH * elements[0].numel()
        return in_chunks(self._encode, elements, values_each=values_each, dim=0)

    def loss(self, X: Tensor, mask: Tensor, labels: Tensor, **more: Tensor) -> Tensor:
        # Padding would spoil the statistics of a batch normalisation.
        encoded = self._encode(X[mask])
        H = encoded.new_zeros(*mask.shape, encoded.shape[1])
        H[mask] = encoded
        return self.network.loss(H, mask, labels, **more)

    def _encode(self, elements: Tensor) -> Tensor:
        """Encode those of one shape together, so that the encoder sees no padding."""
        if not self.is_padded:
            return self._call_encoder(elements)
        values, real = elements.unbind(dim=-1)
        lengths = [
            real.movedim(axis, 1)
            .reshape(*real.shape[:1], size, -1)
            .any(dim=2)
            .sum(dim=1)
            for axis, size in enumerate(real.shape[1:], start=1)
        ]
        shapes, kind = torch.stack(lengths, dim=1).unique(dim=0, return_inverse=True)
        encoded = [
            self._call_encoder(values[(kind == at, *map(slice, shape))])
            for at, shape in enumerate(shapes.tolist())
        ]
        return torch.cat(encoded)[kind.argsort(stable=True).argsort()]

    def _call_encoder(self, elements: Tensor) -> Tensor:
        try:
            return self.encoder(elements).float().reshape(len(elements), -1)
        except Exception as error:
            error.add_note(
                f"The encoder got a float32 tensor of shape {tuple(elements.shape)}. "
                "It must map such a batch of elements to one tensor, with a row for "
                "each."
            )
            raise
