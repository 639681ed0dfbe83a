"""Scorers that are the record model alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from scipy import sparse

from sksupclust._budget import FitBudget
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.split import Sampling
from sksupclust._records.candidates import Search, find_candidates
from sksupclust._records.fit_model import fit_record_model
from sksupclust._records.model import RecordModel
from sksupclust._records.settings import PredictionSettings
from sksupclust._records.table_model import TableModel
from sksupclust._scorer import Needs, PairScorer, Traits
from sksupclust.assign._edge_scores import EdgeScores


@dataclass(eq=False)
class RecordScorer(PairScorer):
    """Scores each row's few candidates, with a model that it fits to the table."""

    model: RecordModel = field(init=False, repr=False)
    shape: tuple[int, ...] = field(init=False, default=())

    @property
    def needs(self) -> Needs:
        whole = Sampling(by_cluster=True, cuts_pair_lists=False)
        return Needs(
            always_table=True,
            of_numbers=whole,
            of_tables=whole,
            refits=True,
            is_pretrained=True,
        )

    @property
    def traits(self) -> Traits:
        attributes = {"element_shape_": self.shape}
        # Not tuned, since held-out rows have too few lookalikes to tune it on.
        choices = [self._settings.linkage]
        return Traits(attributes, uses_units=True, is_sparse=True, choices=choices)

    def fit(
        self, train: Sequence[Example], held_out: Sequence[Example], budget: FitBudget
    ) -> None:
        self.model = fit_record_model(train, budget.seed, Search())
        self.shape = train[0].read.numbers.shape[1:]

    def score(self, sets: Sequence[ReadSet], device: Any) -> EdgeScores:
        return EdgeScores(list(map(self._score, sets)))

    def get_state(self) -> dict[str, Any]:
        return {"model": self.model.get_state(), "shape": self.shape}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.model, self.shape = RecordModel.from_state(state["model"]), state["shape"]

    @property
    def _settings(self) -> PredictionSettings:
        return self.model.settings

    def _score(self, read: ReadSet) -> sparse.csr_array:
        pairs = find_candidates(read, self.model.search)
        return self.model.for_table(read, pairs)[1].as_edges()


class TableScorer(RecordScorer):
    """Scores parts of the one table that a model has been adapted to."""

    def __init__(self, table_model: TableModel, search: Search) -> None:
        self.table_model, self.search = table_model, search

    @property
    def _settings(self) -> PredictionSettings:
        return self.table_model.settings

    def _score(self, read: ReadSet) -> sparse.csr_array:
        return self.table_model.score(
            read, find_candidates(read, self.search)
        ).as_edges()
