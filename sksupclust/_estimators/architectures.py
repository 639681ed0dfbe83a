"""What ABC, DAC, MIL and PEM share: a choice of three architectures."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from sklearn.utils.validation import check_is_fitted

from sksupclust._base import SupervisedClusterer
from sksupclust._neural.relational import RelationalScorer
from sksupclust._neural.scorer import NetworkScorer
from sksupclust._params import Allowed, one_of, with_parameters
from sksupclust._shared_params import SHARED_PARAMS
from sksupclust.assign._choices import Choice


@with_parameters
class ArchitectureClusterer(SupervisedClusterer):
    """Base of the estimators that have an ``architecture``."""

    _allowed: ClassVar[Mapping[str, Allowed]] = {
        **SHARED_PARAMS,
        "architecture": one_of("relational", "prenorm", "thesis"),
    }
    #: The settings of a ``RelationalScorer`` that suit this network.
    _relational: ClassVar[Mapping[str, Any]] = {}
    #: What ``assigner="auto"`` may pick, if not every assigner.
    _choices: ClassVar[Sequence[Choice]] = ()

    architecture: str = "relational"

    @property
    def has_much_data_(self) -> bool:
        """Whether ``fit`` chose the form of the network that suits very many points."""
        check_is_fitted(self)
        return getattr(self._model.scorer, "has_much_data", False)

    def _make_scorer(self) -> NetworkScorer:
        settings = {"build": self.build_module, "choices": self._choices}
        if self.architecture != "relational":
            return NetworkScorer.with_parameters_of(self, **settings)
        return RelationalScorer.with_parameters_of(self, **settings, **self._relational)
