"""The assigners that ``assigner="auto"`` tries, as plain values that can be stored."""

from typing import Any

from sklearn.base import clone

from sksupclust.assign._agglomerative import Agglomerative
from sksupclust.assign._base import Assigner
from sksupclust.assign._filtering import Filtering
from sksupclust.assign._spectral import Spectral

#: An assigner's name and parameters.
Choice = tuple[str, dict[str, Any]]

ASSIGNERS: dict[str, type[Assigner]] = {
    "agglomerative": Agglomerative,
    "filtering": Filtering,
    "spectral": Spectral,
}

_THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)


def make_assigner(choice: Choice) -> Assigner:
    """Build the assigner that a choice describes."""
    name, params = choice
    return ASSIGNERS[name](**params)


def given_assigner(assigner: Any) -> Any:
    """Return a new assigner for the parameter of that name; ``None`` for "auto"."""
    if not isinstance(assigner, str):
        return clone(assigner, safe=False)
    return None if assigner == "auto" else make_assigner((assigner, {}))


def list_choices(*names: str, default: float = 0.5) -> list[Choice]:
    """List the settings to try for the named assigners; the first is the default."""
    thresholds = sorted(_THRESHOLDS, key=lambda value: abs(value - default))
    choices: list[Choice] = []
    for name in names:
        if name == "spectral":
            choices.append((name, {}))
        else:
            choices += [(name, {"threshold": value}) for value in thresholds]
    return choices


def list_edge_choices(*, tables: bool) -> list[Choice]:
    """List the settings for sparse scores, on which only linkage stays near-linear."""
    supports = (8.0, 4.0, 2.0) if tables else (2.0, 0.5, 4.0)
    return [
        (name, {**params, "support": support})
        for support in supports
        for name, params in list_choices("agglomerative", default=0.4)
    ]
