"""Supervised clustering: learn from grouped sets to group new ones the same way."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sksupclust._base import SupervisedClusterer
    from sksupclust._estimators.abc import ABCClusterer
    from sksupclust._estimators.adcc import ADCCClusterer
    from sksupclust._estimators.auto import AutoClusterer
    from sksupclust._estimators.dac import DACClusterer
    from sksupclust._estimators.graph import GraphClusterer
    from sksupclust._estimators.mil import MILClusterer
    from sksupclust._estimators.pair import PairClusterer
    from sksupclust._estimators.pem import PEMClusterer
    from sksupclust._estimators.record import RecordClusterer
    from sksupclust._estimators.setwise import SetwiseClusterer
    from sksupclust._linking.link import link

__version__ = "0.4.0"
__all__ = [
    "ABCClusterer",
    "ADCCClusterer",
    "AutoClusterer",
    "DACClusterer",
    "GraphClusterer",
    "MILClusterer",
    "PEMClusterer",
    "PairClusterer",
    "RecordClusterer",
    "SetwiseClusterer",
    "SupervisedClusterer",
    "link",
]


def __getattr__(name: str) -> Any:
    """Import an estimator when it is first asked for, since each loads much else."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    kind = name.removesuffix("Clusterer").lower()
    others = {"supervised": "_base", "link": "_linking.link"}
    module = others.get(kind, f"_estimators.{kind}")
    globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
