"""What the tests and the docstring examples both need."""

from collections.abc import Iterator

import matplotlib.pyplot as plt
import pytest

import sksupclust

plt.switch_backend("agg")
# The estimators load on first use, and doctest finds only those that are loaded.
for name in sksupclust.__all__:
    getattr(sksupclust, name)


@pytest.fixture(autouse=True)
def _close_figures() -> Iterator[None]:
    yield
    plt.close("all")
