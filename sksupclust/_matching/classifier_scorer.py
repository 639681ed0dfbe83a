"""A scorer that asks a scikit-learn classifier about each pair."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit

from sksupclust._arrays import Mask
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.split import Sampling
from sksupclust._matching.classifier import fit_classifier, predict_together
from sksupclust._matching.classifier_features import MOST_TRAINING_PAIRS, PairDescriber
from sksupclust._matching.describer import chunks
from sksupclust._matching.fit_describer import Relator, fit_relator
from sksupclust._matching.known_rows import cut_to_context, judge_known, restore_edges
from sksupclust._neural.networks.chunks import chunk_size
from sksupclust._neural.training.budget import FitBudget
from sksupclust._progress import progress
from sksupclust._scorer import PairScorer
from sksupclust.assign._choices import Choice, list_edge_choices
from sksupclust.assign._edge_scores import EdgeScores, average_directions
from sksupclust.assign._scores import MatrixScores, PairScores

_VALUES_PER_PAIR = 8  # in one temporary; few, since a classifier is slow on small calls
_LARGEST_TABLE_PART, _LARGEST_DRAWN = 5000, 500
_LARGEST_SMALL_SET = 10_000
_SCREEN_SHARE, _SUREST = 0.4, 1e-6


@dataclass(kw_only=True, eq=False)
class ClassifierScorer(PairScorer):
    """Scores all pairs of a numeric set, and the candidates of a table."""

    classifier: Any
    pair_features: Callable[..., Any] | None
    candidates: Callable[..., Any] | None
    #: In a larger numeric set, only neighbours are scored.
    largest_dense: float

    relator: Relator = field(init=False, repr=False)
    fitted: Any = field(init=False, default=None)
    shape: tuple[int, ...] = field(init=False, default=())
    seconds: float = field(init=False, default=0)  # that the last fit took

    def fit(
        self, train: Sequence[Example], valid: Sequence[Example], budget: FitBudget
    ) -> None:
        start = monotonic()
        relator = fit_relator(
            train,
            pair_features=self.pair_features,
            candidates=self.candidates,
            seed=budget.seed,
        )
        describer = PairDescriber(relator, self.candidates)
        rng = np.random.default_rng(budget.seed)
        deadline = budget.plan(validates=bool(valid)).training_ends
        if describer.is_sparse:
            batches, rare = describer.candidates_to_train_on(train, rng), False
        else:
            batches, rare = describer.pairs_to_train_on(
                train[:MOST_TRAINING_PAIRS], rng
            )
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
            tables=relator.compares,
            listed=train[0].target.listed_pairs() is not None,
            seed=budget.seed,
            deadline=deadline,
        )
        self.relator, self.shape = relator, train[0].read.numbers.shape[1:]
        self.seconds = monotonic() - start

    def refit(
        self, everything: Callable[[], Sequence[Example]], budget: FitBudget
    ) -> None:
        if monotonic() + 1.5 * self.seconds < budget.end:
            self.fit(everything(), [], budget)

    def score(self, sets: Sequence[ReadSet], device: torch.device) -> PairScores:
        describer = PairDescriber(self.relator, self.candidates)
        if (
            describer.is_sparse
            or max(map(len, sets)) > self.largest_dense
            or any(read.required is not None for read in sets)
        ):
            return EdgeScores([self._score_edges(describer, read) for read in sets])
        return MatrixScores(self._score_all_pairs(describer, sets))

    def find_blanks(self, read: ReadSet) -> Mask:
        return self.relator.find_blanks(read)

    @property
    def depends_on_units(self) -> bool:
        return not self.relator.by_cosine

    @property
    def is_sparse(self) -> bool:
        return self.relator.compares or self.candidates is not None

    def sampling(self, *, compares: bool) -> Sampling:
        if compares:
            return Sampling(_LARGEST_TABLE_PART, by_cluster=True, cuts_pair_lists=False)
        return Sampling(
            max(self.largest_dense, _LARGEST_SMALL_SET),
            _LARGEST_DRAWN,
            cuts_pair_lists=False,
        )

    def choices(self) -> Sequence[Choice]:
        return list_edge_choices(tables=True) if self.is_sparse else super().choices()

    def check_sizes(self, sets: Sequence[ReadSet]) -> None:
        if self.pair_features is None or self.candidates is not None:
            return
        for read in sets:
            if len(read) > self.largest_dense and read.source.records is None:
                raise ValueError(
                    f"Set {read.number} has {len(read)} rows, but pair_features runs "
                    f"on all pairs only up to {self.largest_dense}. Name a text column "
                    "in column_types, fit with candidates=, or set max_set_size."
                )

    def attributes(self) -> dict[str, Any]:
        return {"classifier_": self.fitted, "element_shape_": self.shape}

    def get_state(self) -> dict[str, Any]:
        relator = self.relator.get_state()
        return {"relator": relator, "classifier": self.fitted, "shape": self.shape}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.relator = Relator.from_state(state["relator"], self.pair_features)
        self.fitted, self.shape = state["classifier"], state["shape"]

    def _score_edges(
        self, describer: PairDescriber, whole: ReadSet
    ) -> sparse.csr_array:
        read, elements = cut_to_context(whole, self.relator, self.candidates)
        scaled, relations = self.relator.scale(read), self.relator.relations
        pairs, n = describer.describe(scaled), len(read)
        costs = relations.costs(pairs)
        context = describer.context(pairs, costs, n)
        found = np.zeros(len(costs), dtype=np.float32)
        undecided = np.flatnonzero(~judge_known(read, pairs.left, pairs.right)[0])
        for chunk in progress(chunks(len(undecided)), "Scoring pairs"):
            some = chunk if len(undecided) == len(found) else undecided[chunk]
            features = describer.features(scaled, pairs.take(some), context[some])
            found[some] = predict_together(self.fitted, features)
        if (
            self.classifier is None
            and self.relator.compares
            and relations.screen is not None
        ):
            # Trees are arbitrary between the values that they met, such as for a gap.
            odds = logit(found.clip(_SUREST, 1 - _SUREST))
            found = expit((1 - _SCREEN_SHARE) * odds - _SCREEN_SHARE * costs)
        rate = relations.lookalike_rate(read, pairs, costs)
        if relations.lookalikes is not None and rate:
            odds = relations.lookalikes.correct(logit(found), pairs.compared, rate)
            found = expit(odds)
        edges = average_directions(sparse.csr_array((found, pairs[:2]), (n, n)))
        return restore_edges(edges, elements, whole)

    def _score_all_pairs(
        self, describer: PairDescriber, sets: Sequence[ReadSet]
    ) -> list[NDArray[np.float32]]:
        matrices = [np.eye(len(read), dtype=np.float32) for read in sets]
        capacity = chunk_size(_VALUES_PER_PAIR)
        waiting: list[tuple[NDArray[Any], ...]] = []

        def classify() -> None:
            stacked = np.concatenate([part[0] for part in waiting])
            found = predict_together(self.fitted, stacked)
            for features, matrix, left, right in waiting:
                matrix[left, right] = matrix[right, left] = found[: len(features)]
                found = found[len(features) :]
            waiting.clear()

        for read, matrix in zip(sets, matrices, strict=True):
            n, scaled = len(read), self.relator.scale(read)
            points, step = describer.place(scaled), max(1, capacity // n)
            for first in range(0, n - 1, step):
                left, right = np.triu_indices(min(step, n - first), first + 1, n)
                left += first
                if read.known is not None:
                    decided, same = judge_known(read, left, right)
                    matrix[left, right] = matrix[right, left] = same
                    left, right = left[~decided], right[~decided]
                if len(left):
                    features = describer.features_of(scaled, points, left, right)
                    waiting.append((features, matrix, left, right))
                if sum(len(part[0]) for part in waiting) >= max(capacity // 2, 1):
                    classify()
        if waiting:
            classify()
        return matrices
