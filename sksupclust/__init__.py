"""Supervised clustering: learn from grouped sets to group new ones the same way."""

from sksupclust.estimators.abc import ABCClusterer
from sksupclust.estimators.adcc import ADCCClusterer
from sksupclust.estimators.base import SupervisedClusterer
from sksupclust.estimators.dac import DACClusterer
from sksupclust.estimators.graph import GraphClusterer
from sksupclust.estimators.mil import MILClusterer
from sksupclust.estimators.pair import PairClusterer
from sksupclust.estimators.pem import PEMClusterer

__version__ = "0.1.0"
__all__ = [
    "ABCClusterer",
    "ADCCClusterer",
    "DACClusterer",
    "GraphClusterer",
    "MILClusterer",
    "PEMClusterer",
    "PairClusterer",
    "SupervisedClusterer",
]

# Pickles then name the public module, and survive a move of the private ones.
for _name in __all__:
    globals()[_name].__module__ = __name__
