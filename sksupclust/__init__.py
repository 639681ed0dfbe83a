"""Supervised clustering: learn from grouped sets to group new ones the same way."""

from sksupclust._base import SupervisedClusterer
from sksupclust._estimators.abc import ABCClusterer
from sksupclust._estimators.adcc import ADCCClusterer
from sksupclust._estimators.auto import AutoClusterer
from sksupclust._estimators.dac import DACClusterer
from sksupclust._estimators.graph import GraphClusterer
from sksupclust._estimators.mil import MILClusterer
from sksupclust._estimators.pair import PairClusterer
from sksupclust._estimators.pem import PEMClusterer

__version__ = "0.2.0"
__all__ = [
    "ABCClusterer",
    "ADCCClusterer",
    "AutoClusterer",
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
