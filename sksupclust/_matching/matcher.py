"""The record model: the log-odds that two rows stand for the same thing.

They are those of the pretrained model, plus what labels have taught, if there were any.
"""

from collections.abc import Callable, Mapping
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats
from sksupclust._input.read_set import ReadSet
from sksupclust._input.targets import Pairs
from sksupclust._matching.adaptation import MOST_KEPT_BYTES, Adapted, Adapter
from sksupclust._matching.candidates import LARGEST_CACHED, Candidates
from sksupclust._matching.compare import Name
from sksupclust._matching.context import Contexts, Sample, weigh_context
from sksupclust._matching.evidence import Evidence
from sksupclust._matching.gate import apply_gate
from sksupclust._matching.network import Inputs, predict, scale
from sksupclust._matching.pretrained import Weights, write_pair_networks
from sksupclust._matching.table_model import TableModel

#: The factor for the pretrained log-odds, beside networks that many labels trained.
TRUST = 0.5

_FEWEST_ROWS = 200  # a smaller table says less of its columns than the training one did
_AMPLE_ROWS = 500


class Matcher(NamedTuple):
    """Small networks over named comparisons. It holds no cell of any table."""

    names: list[Name]
    by_numbers: bool  # whether rows that are near in numeric columns are candidates
    pretrained: Weights
    n_rows: int  # of the largest training set
    start: Floats  # the networks that the pretrained model wrote for that set
    learned: Floats | None = None  # the networks that add to the pretrained log-odds
    context: Floats | None = None  # the networks that add to them after the context
    adapter: Adapter | None = None  # if there were many labels

    def get_state(self) -> dict[str, Any]:
        """Return the model as plain values."""
        return {**self._asdict(), "adapter": self.adapter and self.adapter._asdict()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Matcher":
        """Undo ``get_state``."""
        adapter = state["adapter"] and Adapter(**state["adapter"])
        # Copies, since joblib may map these read-only, for which kernels compile anew.
        copies = {name: copy(state[name]) for name in ("start", "context")}
        return cls(**{**state, **copies, "adapter": adapter})

    def write_start(self, read: ReadSet, pairs: Candidates) -> Floats:
        """Return the pretrained model's networks for a set."""
        is_small = len(read) < min(self.n_rows, _FEWEST_ROWS)
        is_part = read.records.whole is not None or read.candidates is not None
        if is_small or is_part or not len(pairs.left):
            return self.start
        return self._recall(
            "start",
            read,
            pairs,
            lambda: write_pair_networks(self.pretrained, self.compare(read, pairs)),
        )

    def score(self, read: ReadSet, pairs: Candidates, *, adapts: bool) -> Floats:
        """Return the log-odds of a set's candidates, perhaps adapted to that set."""
        return self.apply(read, pairs, adapts=adapts)[0]

    def apply(
        self, read: ReadSet, pairs: Candidates, *, adapts: bool
    ) -> tuple[Floats, TableModel]:
        """Return those log-odds, and the networks that gave them."""
        start = self.write_start(read, pairs)
        networks = self.combine(start, len(read))
        if read.candidates is not None:  # a few pairs, which have no context
            model = TableModel(self.names, networks, [], 0)
            return model.score(read, pairs), model
        if self.adapter is None:
            found = Adapted(self._score_near_start(read, pairs, start, networks))
        else:
            odds, is_open, evidence = apply_gate(self.compare(read, pairs), networks)
            if adapts:
                found = self.adapter.score(evidence, networks, self.pretrained)
            else:
                found = Adapted(evidence.score(networks))
            odds[is_open], found = found.odds, found._replace(odds=odds)
            del evidence
        return self._add_context(found, networks, pairs[:2], len(read))

    def apply_to_sample(
        self, sample: Sample, inputs: Inputs, networks: Floats
    ) -> TableModel:
        """Return the networks for a table of which only a sample is at hand."""
        if self.adapter is None:
            found = Adapted(predict(networks, inputs))
        else:
            rng = np.random.default_rng(self.adapter.seed)
            found = self.adapter.learn(sample, inputs, networks, self.pretrained, rng)
        n_rows = int(sample.right.max()) + 1
        return self._add_context(found, networks, sample[:2], n_rows, sample)[1]

    def combine(self, start: Floats, n_rows: int) -> Floats:
        """Add what labels taught to the pretrained networks for a table."""
        if self.learned is None:
            return start
        trust, share = TRUST if self.adapter else 1, self._measure_transfer(n_rows)
        return np.concatenate([scale(start, trust), scale(self.learned, share)])

    def _add_context(
        self,
        found: Adapted,
        networks: Floats,
        ends: Pairs,
        n_rows: int,
        sample: Sample | None = None,
    ) -> tuple[Floats, TableModel]:
        odds, passes = weigh_context(self.pretrained, *ends, found.odds, n_rows, sample)
        if found.retrained is not None:
            networks = found.retrained
        elif self.context is not None:
            passes.append(scale(self.context, self._measure_transfer(n_rows)))
            Contexts(*ends, odds, n_rows).correct(odds, passes[-1])
        model = TableModel(self.names, networks, passes, found.shift)
        return odds + np.float32(found.shift), model

    def score_once(self, read: ReadSet, pairs: Candidates) -> Floats:
        """Score a training set with no labels, which each new answer needs again."""
        return self._recall(
            "odds", read, pairs, lambda: self.score(read, pairs, adapts=False)
        )

    def _measure_transfer(self, n_rows: int) -> float:
        """Say how much of what labels taught holds for a table of this size.

        A few labels on a small table mostly mend errors that a larger one prevents.
        """
        return 1 if self.adapter else min(self.n_rows / min(n_rows, _AMPLE_ROWS), 1)

    def _score_near_start(
        self, read: ReadSet, pairs: Candidates, start: Floats, networks: Floats
    ) -> Floats:
        """Score by networks that few labels have moved, so that one gate serves all."""

        def open_gate() -> tuple[Any, ...]:
            odds, is_open, evidence = apply_gate(self.compare(read, pairs), start)
            fits = len(evidence) * len(self.names) <= MOST_KEPT_BYTES
            return odds, is_open, evidence.take() if fits else evidence

        odds, is_open, open_ = self._recall("open pairs", read, pairs, open_gate)
        odds, is_kept = odds.copy(), isinstance(open_, np.ndarray)
        odds[is_open] = predict(networks, open_) if is_kept else open_.score(networks)
        return odds

    def compare(self, read: ReadSet, pairs: Candidates) -> Evidence:
        """Return the comparisons of a set's candidates."""
        return self._recall(
            "evidence", read, pairs, lambda: Evidence(read, pairs, self.names)
        )

    def _recall(
        self, what: str, read: ReadSet, pairs: Candidates, make: Callable[[], Any]
    ) -> Any:
        """Keep with a set what no label changes, for the labeler's next round."""
        if not _FEWEST_ROWS <= len(read) <= LARGEST_CACHED:
            return make()
        key = what, id(self.pretrained), len(self.names)
        if read.cache.get(key, [None])[0] is not pairs:
            read.cache[key] = pairs, make()
        return read.cache[key][1]
