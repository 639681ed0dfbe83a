"""Let an unsupervised clusterer compete, by reading its labels as pair scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sksupclust._arrays import Table, part_noise, unique_pairs
from sksupclust._auto.mixing import as_scores
from sksupclust._base import SupervisedClusterer
from sksupclust._budget import FitBudget
from sksupclust._estimators.setwise import SetwiseClusterer, cluster_set
from sksupclust._input.features import seeded_clone
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._params import with_parameters
from sksupclust._scorer import Needs, PairScorer, Traits
from sksupclust.assign._edge_scores import mirror
from sksupclust.assign._scores import PairScores

_DOUBT = 0.02  # the mix calibrates it
_LARGEST_DENSE = 5000


@dataclass(kw_only=True, eq=False)
class SetwiseScorer(PairScorer):
    """Gives the pairs that a clusterer joins a probability near 1."""

    clusterer: Any
    shape: tuple[int, ...] = field(init=False, default=())

    @property
    def needs(self) -> Needs:
        return Needs()

    @property
    def traits(self) -> Traits:
        return Traits({"element_shape_": self.shape}, uses_units=False)

    def fit(
        self, train: Sequence[Example], held_out: Sequence[Example], budget: FitBudget
    ) -> None:
        self.clusterer = seeded_clone(self.clusterer, budget.seed)
        self.shape = train[0].read.table.shape[1:]

    def score(self, sets: Sequence[ReadSet], device: Any) -> PairScores:
        is_dense = all(r.required is None and len(r) <= _LARGEST_DENSE for r in sets)
        return as_scores([self._score_set(read, is_dense) for read in sets])

    def get_state(self) -> dict[str, Any]:
        return {"clusterer": self.clusterer, "shape": self.shape}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.clusterer, self.shape = state["clusterer"], state["shape"]

    def _score_set(self, read: ReadSet, is_dense: bool) -> Table:
        ids = part_noise(cluster_set(self.clusterer, read.table, read.number))
        if is_dense:
            matrix = np.where(
                ids[:, None] == ids, np.float32(1 - _DOUBT), np.float32(_DOUBT)
            )
            np.fill_diagonal(matrix, 1)
            return matrix
        order = ids.argsort()  # a chain holds each cluster together
        left, right = read.required or unique_pairs(order[:-1], order[1:], len(ids))
        chances = np.where(ids[left] == ids[right], 1 - _DOUBT, _DOUBT)
        return mirror(left, right, chances, len(ids))


@with_parameters
class SetwiseMember(SupervisedClusterer):
    """Stands for a ``SetwiseClusterer`` among the members of a mix."""

    _has_network = False

    clusterer: Any = None
    max_set_size: int | None = None

    def _make_scorer(self) -> SetwiseScorer:
        return SetwiseScorer(clusterer=self.clusterer)


def as_member(est: SupervisedClusterer | SetwiseClusterer) -> SupervisedClusterer:
    """Return a candidate in the form in which a mix fits it."""
    return (
        SetwiseMember(clusterer=est.clusterer)
        if isinstance(est, SetwiseClusterer)
        else est
    )
