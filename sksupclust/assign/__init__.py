"""Assigners turn same-cluster probabilities into cluster labels."""

from sksupclust.assign._agglomerative import Agglomerative
from sksupclust.assign._filtering import Filtering
from sksupclust.assign._spectral import Spectral

__all__ = ["Agglomerative", "Filtering", "Spectral"]

# Pickles then name the public module, and survive a move of the private ones.
for _assigner in (Agglomerative, Filtering, Spectral):
    _assigner.__module__ = __name__
