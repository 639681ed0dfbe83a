"""The stored record model: the pretrained one, and what labels and answers taught.

Given a table or a sample of one, it returns the ``TableModel`` that scores its pairs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sksupclust._input.read_set import ReadSet
from sksupclust._records.adaptation import Adapter, ComparedSample, draw_sample
from sksupclust._records.candidates import LARGEST_CACHED, Candidates, Search
from sksupclust._records.compare import Name
from sksupclust._records.context import PairGraph
from sksupclust._records.evidence import Evidence
from sksupclust._records.gate import GatedPairs
from sksupclust._records.networks import Networks
from sksupclust._records.pretrained import Pretrained
from sksupclust._records.settings import PredictionSettings
from sksupclust._records.table_model import TableModel

_SMALLEST_CACHED = 200  # rows; a smaller set is scored again at little cost


class Lesson(NamedTuple):
    """What some labels add to the log-odds: by the comparisons, and by the context."""

    networks: Networks
    context: Networks | None
    n_rows: int  # of the largest set that had those labels

    def get_state(self) -> dict[str, Any]:
        """Return it as plain values."""
        context = self.context and self.context.weights
        return self._asdict() | {"networks": self.networks.weights, "context": context}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Lesson":
        """Undo ``get_state``."""
        context = state["context"]
        context = None if context is None else Networks.from_state(context)
        return cls(Networks.from_state(state["networks"]), context, state["n_rows"])


@dataclass(frozen=True)
class RecordModel:
    """Small networks over named comparisons. It holds no cell of any table."""

    names: list[Name]
    by_numbers: bool  # whether rows that are near in numeric columns are candidates
    pretrained: Pretrained
    settings: PredictionSettings
    n_rows: int  # of the largest training set
    start: Networks  # what the pretrained model wrote for that set
    #: What many labels taught, and what their table was like.
    trained: Lesson | None = None
    adapter: Adapter | None = None
    corrections: Sequence[Lesson] = ()  # what a few labels or answers taught

    def get_state(self) -> dict[str, Any]:
        """Return the model as plain values."""
        return vars(self) | {
            "pretrained": self.pretrained._asdict(),
            "settings": self.settings._asdict(),
            "start": self.start.weights,
            "trained": self.trained and self.trained.get_state(),
            "adapter": self.adapter and self.adapter._asdict(),
            "corrections": [lesson.get_state() for lesson in self.corrections],
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "RecordModel":
        """Undo ``get_state``."""
        parts = {
            "pretrained": Pretrained.from_state(**state["pretrained"]),
            "settings": PredictionSettings(**state["settings"]),
            "start": Networks.from_state(state["start"]),
            "trained": state["trained"] and Lesson.from_state(state["trained"]),
            "adapter": state["adapter"] and Adapter(**state["adapter"]),
            "corrections": list(map(Lesson.from_state, state["corrections"])),
        }
        return cls(**{**state, **parts})

    @property
    def search(self) -> Search:
        """How its candidates are found."""
        counts = self.settings.n_candidates, self.settings.n_candidates_if_small
        return Search(*counts, self.by_numbers)

    def for_table(
        self, read: ReadSet, pairs: Candidates, *, adapts: bool = True
    ) -> tuple[TableModel, PairGraph]:
        """Return the model of a table that is in memory, and its scored candidates."""
        start = self.write_start(read, pairs)
        model = self.begin(start)
        if read.candidates is not None:  # a few pairs, which have no context
            model = replace(self._correct(model, len(read)), passes=[])
            return model, model.score(read, pairs)

        def gate() -> GatedPairs:
            gated = model.gate(self.compare(read, pairs))
            if _is_cached(read):
                gated.evidence.keep()
            return gated

        gated = gate() if self.trained else self._recall("gate", read, pairs, gate)
        if self.adapter and adapts:
            rng = np.random.default_rng(self.adapter.seed)
            compared = draw_sample(gated.evidence, model.networks, rng)
            model = self.adapter.adapt(model, compared, rng)
            del compared
        model = self._correct(model, len(read))
        graph = PairGraph(pairs.left, pairs.right, model.score_pairs(gated), len(read))
        del gated
        return model.settle(graph)

    def for_sample(self, start: Networks, compared: ComparedSample) -> TableModel:
        """Return the model of a table of which only a sample is at hand."""
        model = self.begin(start)
        if self.adapter:
            rng = np.random.default_rng(self.adapter.seed)
            model = self.adapter.adapt(model, compared, rng)
        model = self._correct(model, compared.sample.n_rows)
        return model.settle(compared.score(model.networks), compared.sample)[0]

    def begin(self, start: Networks) -> TableModel:
        """Add what many labels taught to the pretrained networks for a table."""
        passes: list[Any] = self.pretrained.list_passes()
        if self.trained is not None:
            start = start * self.settings.trust + self.trained.networks
            passes += filter(None, [self.trained.context])
        return TableModel(self.names, self.settings, start, passes)

    def write_start(self, read: ReadSet, pairs: Candidates) -> Networks:
        """Return the pretrained model's networks for a set."""
        is_small = len(read) < min(self.n_rows, self.settings.fewest_rows)
        is_part = read.records.whole is not None or read.candidates is not None
        if is_small or is_part or not len(pairs.left):
            return self.start

        def write() -> Networks:
            evidence = self.compare(read, pairs)
            return self.pretrained.write_networks(evidence, self.settings.pairs_to_read)

        return self._recall("start", read, pairs, write)

    def score_training_set(self, read: ReadSet, pairs: Candidates) -> PairGraph:
        """Score a set whose labels are to correct this model."""
        if self.trained or self.corrections:
            return self.for_table(read, pairs)[1]
        return self._recall(
            "graph", read, pairs, lambda: self.for_table(read, pairs)[1]
        )

    def compare(self, read: ReadSet, pairs: Candidates) -> Evidence:
        """Return the comparisons of a set's candidates."""
        return self._recall(
            "evidence", read, pairs, lambda: Evidence(read, pairs, self.names)
        )

    def _correct(self, model: TableModel, n_rows: int) -> TableModel:
        for networks, context, n_taught in self.corrections:
            share = min(n_taught / min(n_rows, self.settings.ample_rows), 1)
            passes = [*model.passes, *([context * share] if context else [])]
            networks = model.networks + networks * share
            model = replace(model, networks=networks, passes=passes)
        return model

    def _recall(
        self, what: str, read: ReadSet, pairs: Candidates, make: Callable[[], Any]
    ) -> Any:
        """Keep with a set what no label changes, for the labeler's next round."""
        if not _is_cached(read):
            return make()
        key = what, id(self.pretrained.weights), len(self.names), self.settings
        if read.cache.get(key, [None])[0] is not pairs:
            read.cache[key] = pairs, make()
        return read.cache[key][1]


def _is_cached(read: ReadSet) -> bool:
    return _SMALLEST_CACHED <= len(read) <= LARGEST_CACHED
