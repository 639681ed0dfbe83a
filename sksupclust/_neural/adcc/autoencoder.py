"""ADCC's autoencoder, and the losses of its two phases of training."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sksupclust._neural.networks.layers import full_precision

# The codes' root mean square, which weighs the clustering terms against rebuilding.
_SPREAD = 0.3


class LayerAttention(nn.Module):
    """The code attends to the encoder's hidden layers (ADCC, equations 2 to 4).

    Each layer is first projected to the code's width: a wider path would let the
    decoder bypass the code.
    """

    def __init__(self, hidden_sizes: Sequence[int], width: int) -> None:
        super().__init__()
        self.project = nn.ModuleList(nn.Linear(size, width) for size in hidden_sizes)
        self.score = nn.Linear(width, width, bias=False)
        self.combine = nn.Linear(2 * width, width, bias=False)

    def forward(self, code: Tensor, hidden: Sequence[Tensor]) -> Tensor:
        pairs = zip(self.project, hidden, strict=True)
        states = torch.stack([project(H) for project, H in pairs], dim=1)
        weights = (
            (self.score(states) * code[:, None]).sum(dim=2, keepdim=True).softmax(dim=1)
        )
        context = (weights * states).sum(dim=1)
        return self.combine(torch.cat([context, code], dim=1)).tanh()


class Autoencoder(nn.Module):
    """A mirrored stack of ReLU layers around a linear code, trained to denoise."""

    def __init__(
        self,
        n_features: int,
        hidden_sizes: Sequence[int],
        width: int,
        *,
        attention: bool,
        dropout: float,
    ) -> None:
        super().__init__()
        self.dropout = dropout
        sizes = [n_features, *hidden_sizes, width]
        self.encoder = nn.ModuleList(nn.Linear(*ends) for ends in pairwise(sizes))
        self.attention = LayerAttention(hidden_sizes, width) if attention else None
        self.decoder = nn.ModuleList(nn.Linear(*ends) for ends in pairwise(sizes[::-1]))

    def forward(self, X: Tensor) -> tuple[Tensor, Tensor]:
        """Return the codes, and each row's reconstruction."""
        code, hidden = _run(self.encoder, X)
        summary = code if self.attention is None else self.attention(code, hidden)
        return code, _run(self.decoder, summary)[0]

    def encode(self, X: Tensor) -> Tensor:
        """Return the codes."""
        return _run(self.encoder, X)[0]

    def loss(self, X: Tensor) -> Tensor:
        """Return the error in rebuilding rows from a part of their features."""
        return F.mse_loss(self(F.dropout(X, self.dropout, self.training))[1].float(), X)


def _run(layers: nn.ModuleList, H: Tensor) -> tuple[Tensor, list[Tensor]]:
    hidden = []
    for layer in layers[:-1]:
        H = layer(H).relu()
        hidden.append(H)
    return layers[-1](H), hidden


def fix_spread(codes: Tensor) -> Tensor:
    """Centre codes and fix their scale, or the network would shrink them to a point."""
    centred = codes - codes.mean(dim=0)
    return centred * (_SPREAD * (centred.square().mean() + 1e-12).rsqrt())


class JointNetwork(nn.Module):
    """The autoencoder with a representative a row, under ADCC's objective (5)."""

    mu: Tensor  # of the data term and of the pairwise term; the schedule sets it

    def __init__(self, autoencoder: Autoencoder, codes: Tensor, balance: float) -> None:
        super().__init__()
        self.autoencoder = autoencoder
        # Flat, so that Muon does not take it for a layer's weights.
        self.flat = nn.Parameter(codes.flatten().clone())
        self.width = codes.shape[1]
        self.balance = balance
        self.register_buffer("mu", torch.ones(2))
        self.register_buffer("first_codes", codes)  # from which a resumed run sets mu

    @property
    def representatives(self) -> Tensor:
        """One point for each row."""
        return self.flat.view(-1, self.width)

    @full_precision
    def loss(self, X: Tensor, **batch: Tensor) -> Tensor:
        """Sum the terms of some ``rows``, each at its ``share``, and of their edges.

        An edge leads to one of the ``partners``. Without those, the representatives
        stay put.
        """
        codes, rebuilt = self.autoencoder(X)
        codes = fix_spread(codes)
        Z = self.representatives[batch["rows"]]
        Z = Z if "partners" in batch else Z.detach()
        own = (X - rebuilt).square().mean(dim=1) + _robust(
            Z - codes, self.mu[0]
        ) / self.width
        total = batch["share"] @ own
        if "partners" in batch:
            differences = Z - self.representatives[batch["partners"]]
            pairwise_terms = batch["weights"] @ _robust(differences, self.mu[1])
            total = total + self.balance * pairwise_terms / self.width
        return total / batch["share"].sum()


def _robust(differences: Tensor, mu: Tensor) -> Tensor:
    """Apply the Geman-McClure estimator to the length of each row."""
    squares = differences.square().sum(dim=1)
    return mu * squares / (mu + squares)
