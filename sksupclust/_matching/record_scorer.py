"""A scorer that is the record model alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from scipy import sparse
from scipy.special import expit

from sksupclust._budget import FitBudget
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.split import Sampling
from sksupclust._matching.adaptation import LINKAGE
from sksupclust._matching.candidates import Search, find_candidates
from sksupclust._matching.fit_matcher import fit_matcher
from sksupclust._matching.matcher import Matcher
from sksupclust._scorer import Needs, PairScorer, Traits
from sksupclust.assign._edge_scores import EdgeScores, mirror

#: Not tuned, since held-out rows have too few lookalikes to tune it on.
AUTO_CHOICE = "agglomerative", {"threshold": LINKAGE[0], "support": LINKAGE[1]}


@dataclass(eq=False)
class RecordScorer(PairScorer):
    """Scores each row's few candidates, with a model that it fits to the table."""

    matcher: Matcher = field(init=False, repr=False)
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
        return Traits(
            attributes, uses_units=True, is_sparse=True, choices=[AUTO_CHOICE]
        )

    def fit(
        self, train: Sequence[Example], held_out: Sequence[Example], budget: FitBudget
    ) -> None:
        self.matcher = fit_matcher(train, budget.seed, Search())
        self.shape = train[0].read.numbers.shape[1:]

    def score(self, sets: Sequence[ReadSet], device: Any) -> EdgeScores:
        return EdgeScores(list(map(self._score, sets)))

    def get_state(self) -> dict[str, Any]:
        return {"matcher": self.matcher.get_state(), "shape": self.shape}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.matcher, self.shape = Matcher.from_state(state["matcher"]), state["shape"]

    def _score(self, read: ReadSet) -> sparse.csr_array:
        pairs = find_candidates(read, Search(by_numbers=self.matcher.by_numbers))
        odds = self.matcher.score(read, pairs, adapts=True)
        return mirror(pairs.left, pairs.right, expit(odds, out=odds), len(read))
