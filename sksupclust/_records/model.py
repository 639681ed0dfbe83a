"""The stored record model: the pretrained one, and what labels and answers taught.

Given a table or a sample of one, it returns the ``TableModel`` that scores its pairs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sksupclust._columns.records import Records
from sksupclust._input.read_set import ReadSet
from sksupclust._records.adaptation import (
    Adapter,
    ComparedSample,
    adapt_unlabelled,
    draw_sample,
)
from sksupclust._records.candidates import (
    LARGEST_CACHED,
    Candidates,
    Search,
    find_candidates,
)
from sksupclust._records.compare import Name
from sksupclust._records.context import PairGraph
from sksupclust._records.evidence import Evidence, name_evidence
from sksupclust._records.link_model import LinkModel
from sksupclust._records.networks import Networks
from sksupclust._records.posterior import MOST_COLUMNS, Posterior, make_prior
from sksupclust._records.pretrained import Pretrained
from sksupclust._records.settings import PredictionSettings
from sksupclust._records.table_model import TableModel

_SMALLEST_CACHED = 200  # rows; a smaller set is scored again at little cost
_NETWORKS = "start", "learned", "context"


@dataclass(frozen=True)
class RecordModel:
    """Small networks over named comparisons. It holds no cell of any table."""

    names: list[Name]
    by_numbers: bool  # whether rows that are near in numeric columns are candidates
    pretrained: Pretrained
    settings: PredictionSettings
    n_rows: int  # of the largest training set
    start: Networks  # what the pretrained model wrote for that set
    #: What many labels taught: by the comparisons, by the context, and of their table.
    learned: Networks | None = None
    context: Networks | None = None
    adapter: Adapter | None = None
    #: What answers or a few labels taught, and the columns that it has a term for.
    posterior: Posterior | None = None
    columns: Sequence[Any] = ()
    #: What answers on links to a reference taught.
    links: LinkModel | None = None

    def get_state(self) -> dict[str, Any]:
        """Return the model as plain values."""
        state = dict(vars(self))
        for name in ("pretrained", "settings", "adapter", "posterior"):
            state[name] = state[name] and state[name]._asdict()
        state["links"] = self.links and self.links.get_state()
        return state | {name: state[name] and state[name].weights for name in _NETWORKS}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "RecordModel":
        """Undo ``get_state``."""
        parts = {
            n: Networks.from_state(state[n]) for n in _NETWORKS if state[n] is not None
        }
        return cls(
            **{
                **state,
                **parts,
                "pretrained": Pretrained.from_state(**state["pretrained"]),
                "settings": PredictionSettings(**state["settings"]),
                "adapter": state["adapter"] and Adapter(**state["adapter"]),
                "posterior": state["posterior"] and Posterior(**state["posterior"]),
                "links": state["links"] and LinkModel.from_state(state["links"]),
            }
        )

    @property
    def search(self) -> Search:
        """How its candidates are found."""
        counts = self.settings.n_candidates, self.settings.n_candidates_if_small
        return Search(*counts, self.by_numbers)

    def open_to_answers(self, records: Records) -> "RecordModel":
        """Return the model with a posterior. If it has none, that is the prior."""
        if self.posterior is not None:
            return self
        columns = records.varied[:MOST_COLUMNS]
        prior = make_prior(self.pretrained.prior, len(columns))
        return replace(self, posterior=prior, columns=columns)

    def widen(self, read: ReadSet) -> "RecordModel":
        """Return a model that reads a set's further columns too, as pretrained."""
        known = {*self.names}
        wanted = name_evidence(read.records, by_numbers=self.by_numbers)
        added = [name for name in wanted if name not in known]

        def pad(networks: Networks) -> Networks:
            return Networks(np.insert(networks.weights, [-3] * len(added), 0, axis=1))

        names, start = [*self.names, *added], pad(self.start)
        model = replace(self, names=names, n_rows=len(read), start=start)
        if self.learned is not None:
            # Keep what labels changed in the pretrained log-odds, which now count.
            learned = pad(self.learned) + start * (self.settings.trust - 1)
            settings = self.settings._replace(trust=1.0)
            model = replace(model, learned=learned, settings=settings, adapter=None)
        return replace(
            model, start=model.write_start(read, find_candidates(read, self.search))
        )

    def price_differences(self) -> dict[Any, float]:
        """Say how much more than usual each column must agree, by the posterior."""
        if self.posterior is None or not self.columns:
            return {}
        terms = self.posterior.mean[-len(self.columns) :].clip(min=0)
        return dict(zip(self.columns, terms.tolist(), strict=True))

    def for_table(
        self, read: ReadSet, pairs: Candidates, *, adapts: bool = True
    ) -> tuple[TableModel, PairGraph]:
        """Return the model of a table in memory, and its pairs before ``conclude``."""

        def settle() -> tuple[TableModel, PairGraph]:
            model = self.begin(
                self.write_start(read, pairs), len(read.records.source_hashes)
            )
            evidence, will_adapt = self.compare(read, pairs), self.adapts_to(len(read))
            if not (adapts and will_adapt):
                gated = model.gate(evidence)
            elif len(evidence) <= self.settings.most_gated_first:
                gated = model.gate(evidence)
                model = self.adapt(model, partial(draw_sample, gated.evidence, model))
            else:
                model = self.adapt(model, partial(draw_sample, evidence, model))
                gated = model.gate(evidence, is_final=True)
            graph = model.score_pairs(gated)
            del gated
            return model.settle(graph)

        if self.posterior is None or len(read) > LARGEST_CACHED:
            return settle()
        # Answers change only the posterior, so a labeler's next round starts here.
        model, graph = self._recall(
            ("graph", id(self.learned), adapts), read, pairs, settle
        )
        return replace(model, posterior=self.posterior), graph

    def adapts_to(self, n_rows: int) -> bool:
        """Say whether ``adapt`` may change the model of a table of so many rows."""
        is_large = n_rows >= self.settings.fewest_self_trained
        return self.adapter is not None or (is_large and self.learned is None)

    def adapt(
        self, model: TableModel, draw: Callable[[np.random.Generator], ComparedSample]
    ) -> TableModel:
        """Train what ``begin`` gave on the clusters in a sample of its table."""
        rng = np.random.default_rng(self.adapter.seed if self.adapter else 0)
        adapt = self.adapter.adapt if self.adapter else adapt_unlabelled
        return adapt(model, draw(rng), rng)

    def for_sample(self, model: TableModel, compared: ComparedSample) -> TableModel:
        """Finish what ``begin`` gave, for a table of which only a sample is at hand."""
        graph, inputs, sample = compared
        if self.adapts_to(sample.n_rows):
            model = self.adapt(model, lambda _: compared)
            graph = graph._replace(log_odds=model.networks.predict(inputs))
        return model.settle(graph, sample)[0]

    def begin(self, start: Networks, n_sources: int = 0) -> TableModel:
        """Add what labels taught to the pretrained networks for a table."""
        passes: list[Any] = [
            *self.pretrained.list_passes(),
            *filter(None, [self.context]),
        ]
        if self.learned is not None:
            start = start * self.settings.trust + self.learned
        refinement = self.pretrained.make_refinement(n_sources)
        taught = self.posterior, self.columns
        return TableModel(
            self.names, self.settings, start, passes, 0, refinement, *taught
        )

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

    def compare(self, read: ReadSet, pairs: Candidates) -> Evidence:
        """Return the comparisons of a set's candidates."""
        return self._recall(
            "evidence", read, pairs, lambda: Evidence(read, pairs, self.names)
        )

    def _recall(
        self, what: Any, read: ReadSet, pairs: Candidates, make: Callable[[], Any]
    ) -> Any:
        """Keep with a set what no answer changes."""
        if len(read) < _SMALLEST_CACHED:
            return make()
        key = what, id(self.pretrained.weights), len(self.names), self.settings
        if read.cache.get(key, [None])[0] is not pairs:
            read.cache[key] = pairs, make()
        return read.cache[key][1]
