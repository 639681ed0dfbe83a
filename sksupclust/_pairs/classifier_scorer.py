"""A scorer that asks a scikit-learn classifier about each pair."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit

from sksupclust._arrays import log_odds
from sksupclust._batches import chunk_size, pair_chunks
from sksupclust._budget import FitBudget
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.split import Sampling
from sksupclust._pairs.classifier import fit_classifier, predict_together
from sksupclust._pairs.classifier_features import (
    MOST_TRAINING_PAIRS,
    candidates_to_train_on,
    describe_some_pairs,
    make_features,
    pairs_to_train_on,
    rank_context,
)
from sksupclust._pairs.describer import PairDescriber
from sksupclust._pairs.fit_describer import fit_describer
from sksupclust._pairs.judged_pairs import draw_pairs
from sksupclust._progress import progress
from sksupclust._scorer import Needs, PairScorer, Traits
from sksupclust.assign._choices import list_edge_choices
from sksupclust.assign._edge_scores import EdgeScores, average_directions
from sksupclust.assign._scores import MatrixScores, PairScores

_VALUES_PER_PAIR = 8  # in one temporary; few, since a classifier is slow on small calls
_LARGEST_DENSE = 10_000  # rows, whose matrix and its linkage take about a gigabyte
_LARGEST_TABLE_PART, _LARGEST_DRAWN = 5000, 500
# Trees are arbitrary between the values that they met; the record model steadies them.
_START_SHARE = 0.4


@dataclass(kw_only=True, eq=False)
class ClassifierScorer(PairScorer):
    """Scores all pairs of a numeric set, and the candidates of a table."""

    classifier: Any
    pair_features: Callable[..., Any] | None
    candidates: Callable[..., Any] | None

    describer: PairDescriber = field(init=False, repr=False)
    fitted: Any = field(init=False, default=None)
    shape: tuple[int, ...] = field(init=False, default=())
    #: In a larger set of numbers, only neighbours are scored.
    largest_dense: float = field(init=False, default=_LARGEST_DENSE)

    @property
    def needs(self) -> Needs:
        return Needs(
            pair_features=self.pair_features,
            candidates=self.candidates,
            of_numbers=Sampling(_LARGEST_DENSE, _LARGEST_DRAWN, cuts_pair_lists=False),
            of_tables=Sampling(
                _LARGEST_TABLE_PART, by_cluster=True, cuts_pair_lists=False
            ),
            refits=True,
        )

    @property
    def traits(self) -> Traits:
        traits = Traits(
            {"classifier_": self.fitted, "element_shape_": self.shape},
            uses_units=not self.describer.by_cosine,
            zero_is_blank_in=self.describer.zero_is_blank_in,
        )
        if not self.describer.compares and self.candidates is None:
            return traits
        return traits._replace(is_sparse=True, choices=list_edge_choices(tables=True))

    def fit(
        self, train: Sequence[Example], held_out: Sequence[Example], budget: FitBudget
    ) -> None:
        unfitted = PairDescriber(self.pair_features, self.candidates)
        describer = fit_describer(unfitted, train, budget.seed)
        rng = np.random.default_rng(budget.seed)
        deadline = budget.plan(validates=bool(held_out)).training_ends
        if describer.compares or self.candidates is not None:
            batches, rare = candidates_to_train_on(describer, train, rng), False
        else:
            targets = [target for _, target in train[:MOST_TRAINING_PAIRS]]
            drawn = draw_pairs(targets, MOST_TRAINING_PAIRS, rng)
            batches, rare = pairs_to_train_on(describer, train, drawn, rng), drawn.rare
        parts, halfway = [], (monotonic() + deadline) / 2
        for part in progress(batches, "Describing pairs"):
            parts.append(part)
            if monotonic() > halfway:
                break
        features, judgements = map(np.concatenate, zip(*parts, strict=True))
        self.fitted = fit_classifier(
            self.classifier,
            features,
            judgements,
            rare=rare,
            tables=describer.compares,
            listed=train[0].target.listed_pairs() is not None,
            seed=budget.seed,
            deadline=deadline,
        )
        self.describer, self.shape = describer, train[0].read.numbers.shape[1:]

    def score(self, sets: Sequence[ReadSet], device: Any) -> PairScores:
        self.describer.check_sizes(sets, self.largest_dense)
        if (
            self.traits.is_sparse
            or max(map(len, sets)) > self.largest_dense
            or any(read.required is not None for read in sets)
        ):
            return EdgeScores([self._score_edges(read) for read in sets])
        return MatrixScores(self._score_all_pairs(sets))

    def get_state(self) -> dict[str, Any]:
        return {
            "describer": self.describer.get_state(),
            "classifier": self.fitted,
            "shape": self.shape,
            "largest_dense": self.largest_dense,
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        unfitted = PairDescriber(self.pair_features, self.candidates)
        self.describer = unfitted.with_state(state["describer"])
        self.fitted, self.shape = state["classifier"], state["shape"]
        self.largest_dense = state["largest_dense"]

    def _score_edges(self, read: ReadSet) -> sparse.csr_array:
        describer = self.describer
        scaled, n = describer.scale(read), len(read)
        pairs = describe_some_pairs(describer, scaled)
        costs = describer.costs(pairs)
        context = rank_context(describer, pairs, costs)
        chances = np.zeros(len(costs), dtype=np.float32)
        undecided = np.flatnonzero(~read.judge_known(pairs.left, pairs.right)[0])
        for chunk in progress(pair_chunks(len(undecided)), "Scoring pairs"):
            pair_index = chunk if len(undecided) == len(chances) else undecided[chunk]
            features = make_features(
                describer, scaled, pairs.take(pair_index), context[pair_index]
            )
            chances[pair_index] = predict_together(self.fitted, features)
        if self.classifier is None and describer.gives_odds:
            # The trees have met no lookalikes, and are not adapted to a larger table.
            growth = (
                max(n / describer.record_model.n_rows, 1)
                if describer.record_model
                else 1
            )
            share = 1 - (1 - _START_SHARE) / growth
            chances = expit((1 - share) * log_odds(chances) - share * costs)
        rate = describer.lookalike_rate(read, pairs, costs)
        if describer.lookalikes is not None and rate:
            odds = describer.lookalikes.correct(logit(chances), pairs.compared, rate)
            chances = expit(odds)
        return average_directions(sparse.csr_array((chances, pairs[:2]), (n, n)))

    def _score_all_pairs(self, sets: Sequence[ReadSet]) -> list[NDArray[np.float32]]:
        matrices = [np.eye(len(read), dtype=np.float32) for read in sets]
        describer, capacity = self.describer, chunk_size(_VALUES_PER_PAIR)
        waiting: list[tuple[NDArray[Any], ...]] = []

        def classify() -> None:
            stacked = np.concatenate([part[0] for part in waiting])
            chances = predict_together(self.fitted, stacked)
            for features, matrix, left, right in waiting:
                matrix[left, right] = matrix[right, left] = chances[: len(features)]
                chances = chances[len(features) :]
            waiting.clear()

        for read, matrix in zip(sets, matrices, strict=True):
            n, scaled = len(read), describer.scale(read)
            points, step = describer.metric.place(scaled.table), max(1, capacity // n)
            for first in range(0, n - 1, step):
                left, right = np.triu_indices(min(step, n - first), first + 1, n)
                left += first
                if read.known is not None:
                    decided, same = read.judge_known(left, right)
                    matrix[left, right] = matrix[right, left] = same
                    left, right = left[~decided], right[~decided]
                if len(left):
                    pairs = describer.describe(read, points, left, right)
                    features = make_features(describer, scaled, pairs)
                    waiting.append((features, matrix, left, right))
                if sum(len(part[0]) for part in waiting) >= max(capacity // 2, 1):
                    classify()
        if waiting:
            classify()
        return matrices
