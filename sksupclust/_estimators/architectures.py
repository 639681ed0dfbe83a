"""What ABC, DAC, MIL and PEM share: a choice of three architectures."""

from collections.abc import Mapping
from typing import Any, ClassVar

from sksupclust._base import SupervisedClusterer
from sksupclust._neural.relational import RelationalScorer
from sksupclust._neural.scorer import NetworkScorer
from sksupclust._params import Allowed, one_of
from sksupclust._shared_params import SHARED_PARAMS


class ArchitectureClusterer(SupervisedClusterer):
    """Base of the estimators that have an ``architecture``."""

    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **SHARED_PARAMS,
        "architecture": one_of("relational", "prenorm", "thesis"),
    }
    _in_version_1: ClassVar[Mapping[str, Any]] = {"architecture": "prenorm"}
    #: With relations, a larger set counts as several in a batch.
    _elements_per_set: ClassVar[int] = 128
    #: With relations, what the automatic learning rate is multiplied by.
    _rate_factor: ClassVar[float] = 1

    architecture: str

    def _make_scorer(self) -> NetworkScorer:
        settings = self._network_settings()
        if self.architecture != "relational":
            return NetworkScorer(**settings)
        return RelationalScorer(
            **settings,
            elements_per_set=self._elements_per_set,
            rate_factor=self._rate_factor,
        )
