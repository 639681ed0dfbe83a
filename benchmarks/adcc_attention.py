"""Other readings of the attention in ADCC's equations (2) to (4).

The paper does not say what the source states h_s are, nor where a_t goes.
"""

from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn

from sksupclust import ADCCClusterer
from sksupclust._neural.adcc.autoencoder import Autoencoder, _run


class OverFeatures(Autoencoder):
    """The code attends to the row's own words, as a translator's decoder does."""

    def __init__(self, n_features: int, width: int, **params: Any) -> None:
        super().__init__(n_features, width=width, **{**params, "attention": False})
        self.words = nn.Parameter(torch.randn(n_features, width) / width**0.5)
        self.score = nn.Linear(width, width, bias=False)
        self.combine = nn.Linear(2 * width, width, bias=False)

    def forward(self, X: Tensor) -> tuple[Tensor, Tensor]:
        code = self.encode(X)
        scores = (self.score(code) @ self.words.T).masked_fill(X == 0, -1e4)
        context = (scores.softmax(dim=1) * X) @ self.words
        summary = self.combine(torch.cat([context, code], dim=1)).tanh()
        return code, _run(self.decoder, summary)[0]


class AsCode(Autoencoder):
    """The hidden layer is cut into states, and a_t is the code that is clustered."""

    def __init__(self, width: int, **params: Any) -> None:
        super().__init__(width=width, **{**params, "attention": False})
        self.score = nn.Linear(width, width, bias=False)
        self.combine = nn.Linear(2 * width, width, bias=False)

    def forward(self, X: Tensor) -> tuple[Tensor, Tensor]:
        code = self.encode(X)
        return code, _run(self.decoder, code)[0]

    def encode(self, X: Tensor) -> Tensor:
        query, hidden = _run(self.encoder, X)
        states = hidden[-1].view(len(X), -1, query.shape[1])
        weights = (states @ self.score(query)[:, :, None]).softmax(dim=1)
        context = (weights * states).sum(dim=1)
        return self.combine(torch.cat([context, query], dim=1)).tanh()


def fit_predict_with(network: type[Autoencoder], X: Any, **params: Any) -> Any:
    """Cluster with another autoencoder in the place of ADCC's."""
    with mock.patch("sksupclust._estimators.adcc.Autoencoder", network):
        return ADCCClusterer(**params).fit_predict(X)
