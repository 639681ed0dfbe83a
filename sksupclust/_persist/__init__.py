"""The stored form of an estimator: its parameters, plain values and a version.

A stored state is migrated one version at a time as it loads. Nothing outside this
package knows an earlier format.
"""

from collections.abc import Mapping
from typing import Any

from sksupclust._persist import version_1, version_2, version_3

# Raise this with any change to the stored keys or to a network's weights, and add the
# migration. tests/store_models.py stores new fixtures.
FORMAT_VERSION = 4


def migrate_supervised(cls: type, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return a supervised estimator's state in the current format, less the version."""
    version, state = _take_version(cls, stored)
    if version < 2:
        state = version_1.migrate_supervised(cls, state)
    if version < 3:
        state = version_2.migrate_supervised(state)
    if version < 4:
        state = version_3.migrate_supervised(state)
    return state


def migrate_adcc(cls: type, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return an ``ADCCClusterer``'s state in the current format, less the version."""
    version, state = _take_version(cls, stored)
    if version < 2:
        state = version_1.migrate_adcc(state)
    return {"column_types": None, "_texts": None, **state} if version < 3 else state


def _take_version(cls: type, stored: Mapping[str, Any]) -> tuple[int, dict[str, Any]]:
    state = dict(stored)
    version = state.pop("format_version", None)
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"This {cls.__name__} is stored in format version {version}, and this "
            f"release of sksupclust reads versions up to {FORMAT_VERSION}. Upgrade "
            "sksupclust to load it."
        )
    return version, state
