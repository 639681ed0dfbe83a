"""One typed column of one set, and the frequencies that training lends to it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.base import Column, Settings, Values
from sksupclust._columns.roles import DESCRIPTION
from sksupclust._columns.vector import VectorColumn


class Field(NamedTuple):
    """One column of one set."""

    kind: type[Column]
    settings: Settings
    values: Values

    @property
    def tokens(self) -> list[str]:
        """The kinds of token into which its values are cut."""
        return self.kind.tokens(self.settings)

    @property
    def role(self) -> str | None:
        """What it tells of a thing. Models of format versions up to 3 know no roles."""
        return self.settings.get("role")

    def split(self, name: Any) -> dict[Any, "Field"]:
        """Name this field. A text's vectors become a second, with the same codes."""
        if not self.kind.is_string or self.values.numbers is None:
            return {name: self}
        settings = {**self.settings, "column": name, "role": self.role and DESCRIPTION}
        return {
            name: self._replace(values=self.values._replace(numbers=None)),
            f"{name} (meaning)": Field(
                VectorColumn, settings, self.values._replace(texts=())
            ),
        }

    @property
    def is_vector(self) -> bool:
        """Whether each value is several numbers."""
        return not (self.kind.is_numeric or self.kind.is_string)

    def vectors(self, rows: Indices) -> Floats:
        """Return the vector of each of some rows, with zeros for a gap."""
        assert self.values.numbers is not None
        codes, vectors = self.values.codes[rows], self.values.numbers
        if not len(vectors):
            return np.zeros((len(codes), vectors.shape[1]), vectors.dtype)
        return vectors[codes] * (codes >= 0)[:, None]


class Prior(NamedTuple):
    """The training frequencies of some tokens, worth ``weight`` further rows."""

    weight: float = 0
    keys: NDArray[np.uint64] = np.empty(0, np.uint64)  # sorted
    shares: Floats = np.empty(0, np.float32)

    def add_to(self, counts: NDArray[Any], keys: NDArray[np.uint64]) -> Floats:
        """Return the counts of some tokens, with those of the further rows."""
        if not (self.weight and len(self.keys)):
            return counts.astype(np.float64)
        at = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return counts + self.weight * self.shares[at] * (self.keys[at] == keys)
