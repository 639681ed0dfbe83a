"""Scorers that are the record model alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from scipy import sparse

from sksupclust._arrays import Floats
from sksupclust._budget import FitBudget
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.split import Sampling
from sksupclust._records.candidates import (
    LARGEST_CACHED,
    Candidates,
    Search,
    find_candidates,
)
from sksupclust._records.context import PairGraph
from sksupclust._records.doubts import Doubts
from sksupclust._records.evidence import compare_further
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

    def judge_copies(self, read: ReadSet, together: Floats) -> Floats:
        if (model := self._recall_table_model(read)) is None:  # on Dask, not yet known
            return together
        return model.judge_copies(together, read.records.number_sources(read.rows))

    def find_doubts(self, read: ReadSet) -> Doubts:
        """Return what is in doubt in a set, which need not be scored again."""
        posterior, doubts = read.cache.get("doubts", (None, None))
        if posterior is None or posterior is not self.model.posterior:
            model = self.model.open_to_answers(read.records)
            doubts = Doubts.of_table(
                *model.for_table(read, find_candidates(read, model.search))
            )
        return doubts

    def get_state(self) -> dict[str, Any]:
        return {"model": self.model.get_state(), "shape": self.shape}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.model, self.shape = RecordModel.from_state(state["model"]), state["shape"]

    @property
    def _settings(self) -> PredictionSettings:
        return self.model.settings

    def _recall_table_model(self, read: ReadSet) -> TableModel | None:
        return read.cache.get("table model")

    def _score(self, read: ReadSet) -> sparse.csr_array:
        pairs = find_candidates(read, self.model.search)
        if read.candidates is not None:
            return _score_listed(self.model.begin(self.model.start), read, pairs)
        model, graph = self.model.for_table(read, pairs)
        if len(read) > LARGEST_CACHED:  # since the linkage needs the memory
            read.cache.clear()
        read.cache["table model"] = model
        if model.posterior is not None:
            read.cache["doubts"] = model.posterior, Doubts.of_table(model, graph)
        graph = model.add_far_pairs(
            graph, partial(compare_further, read, pairs[3:], model.names)
        )
        return model.conclude(graph).as_edges()


class TableScorer(RecordScorer):
    """Judges the copies in the one table that a model has been adapted to."""

    def __init__(self, table_model: TableModel, search: Search) -> None:
        self.table_model, self.search = table_model, search

    @property
    def _settings(self) -> PredictionSettings:
        return self.table_model.settings

    def _recall_table_model(self, read: ReadSet) -> TableModel:
        return self.table_model

    def _score(self, read: ReadSet) -> sparse.csr_array:
        return _score_listed(self.table_model, read, find_candidates(read, self.search))


def _score_listed(
    model: TableModel, read: ReadSet, pairs: Candidates
) -> sparse.csr_array:
    log_odds = model.score_alone(read, pairs)
    return PairGraph(pairs.left, pairs.right, log_odds, len(read)).as_edges()
