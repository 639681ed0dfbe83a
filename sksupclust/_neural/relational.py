"""A scorer whose network reads the relations between elements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from time import monotonic
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._batches import bucket
from sksupclust._budget import FitBudget
from sksupclust._input.read_set import Example, ReadSet, first_examples
from sksupclust._input.split import Sampling
from sksupclust._neural.batches import TrainingSets
from sksupclust._neural.networks.base import PairNetwork, RowNetwork
from sksupclust._neural.networks.dac import AnchoredDAC
from sksupclust._neural.scorer import NetworkScorer
from sksupclust._neural.scores import score_pairs
from sksupclust._neural.training.budget import Budget
from sksupclust._neural.training.devices import seeded, torch_defaults
from sksupclust._neural.training.weights import set_weights
from sksupclust._pairs.comparison_scaling import (
    ComparisonScaling,
    measure_comparisons,
)
from sksupclust._pairs.judged_pairs import draw_with_matches
from sksupclust._records.compare import Name, compare, name_comparisons
from sksupclust._scorer import Needs
from sksupclust._subjects import begin_with_set
from sksupclust.assign._filtering import Filtering
from sksupclust.assign._scores import PairScores

_LARGEST_COMPARED_WHOLE = 300
_MOST_KEPT_VALUES = 2**28
_SETS_TO_MEASURE, _PAIRS_TO_MEASURE = 50, 800  # ample for a linear model
_COMPARED_ELEMENTS_PER_SET = 8
_MOST_SETS_TO_TRY, _ELEMENTS_PER_TRY, _LEAST_GAIN = 200, 500, 0.005
# From this many distinct elements, a network no longer needs relations to generalise.
_MANY_ELEMENTS, _MOST_ELEMENTS_TO_COUNT = 50_000, 500_000
_MOST_ROWS = 2**24  # a row's place travels as a float32


@dataclass
class ComparisonTable:
    """One set's standardised comparisons, indexed as an ``(n, n, m)`` tensor is."""

    read: ReadSet
    scaling: ComparisonScaling
    keeps_all: bool = True

    @cached_property
    def whole(self) -> NDArray[np.float16]:
        """The comparisons of all pairs, each made once."""
        n = len(self.read)
        table = np.empty((n, n, len(self.scaling.names)), dtype=np.float16)
        left, right = np.triu_indices(n)
        table[left, right] = table[right, left] = self._compare(left, right)
        return table

    def __getitem__(self, pairs: tuple[Tensor, Tensor]) -> Tensor:
        left, right = np.broadcast_arrays(*(side.numpy(force=True) for side in pairs))
        if self.keeps_all:
            return torch.from_numpy(self.whole[left, right])
        found = self._compare(*np.sort([left.ravel(), right.ravel()], axis=0))
        return torch.from_numpy(found).unflatten(0, left.shape)

    def _compare(self, left: Indices, right: Indices) -> NDArray[np.float16]:
        return self.scaling.compare(self.read, left, right)


@dataclass(kw_only=True, eq=False)
class RelationalScorer(NetworkScorer):
    """Hands a table's comparisons to the network, and guards it from overfitting."""

    loss_noise: ClassVar[float] = 0.7

    #: A larger set counts as several in a batch.
    elements_per_set: int = 128
    rate_factor: float = 1  # by which the automatic learning rate is multiplied
    rate_factor_with_much_data: float = 1  # a further one

    has_much_data: bool = field(init=False, default=False)
    scaling: ComparisonScaling | None = field(init=False, default=None, repr=False)
    screen: Any = field(init=False, default=None, repr=False)  # to start the network's

    @torch_defaults()
    def score(self, sets: Sequence[ReadSet], device: torch.device) -> PairScores:
        tables = None if self.scaling is None else list(map(self._table, sets))
        prepared = list(map(self._prepare, sets))
        return score_pairs(self.network, prepared, device, tables, self.min_size)

    @property
    def needs(self) -> Needs:
        cut = Sampling(_LARGEST_COMPARED_WHOLE) if self.encoder is None else Sampling()
        return super().needs._replace(of_tables=cut)

    def get_state(self) -> dict[str, Any]:
        scaling = None if self.scaling is None else self.scaling._asdict()
        own = {"comparison_scaling": scaling, "has_much_data": self.has_much_data}
        return super().get_state() | own

    def set_state(self, state: Mapping[str, Any]) -> None:
        scaling = state["comparison_scaling"]
        self.scaling = None if scaling is None else ComparisonScaling(**scaling)
        self.has_much_data = state["has_much_data"]
        super().set_state(state)

    def _fit_input(
        self, train: Sequence[Example], held_out: Sequence[Example], budget: FitBudget
    ) -> None:
        super()._fit_input(train, held_out, budget)
        with seeded(0):
            relations = self._build().relations
        if relations is None:  # with an encoder, or a subclass's own network
            return
        if not train[0].read.is_table:
            # Among many columns, a network would learn the training classes by heart.
            self.has_much_data = not relations.is_wide and _has_many_elements(train)
            return
        names = name_comparisons(train[0].read.records)
        values, is_match, weights = _sample_comparisons(train, names, budget.seed)
        if len(np.unique(is_match)) < 2:
            return
        scaling = measure_comparisons(values, names, is_match)
        if len(scaling.names):
            features = scaling.apply(values[:, list(map(names.index, scaling.names))])
            self.screen = LogisticRegression(solver="newton-cholesky")
            self.screen.fit(features.astype(np.float64), is_match, weights)
            self.scaling = scaling

    def _try_without(
        self,
        part: torch.nn.Module,
        held_out: Sequence[Example],
        device: torch.device,
        seconds: float,
    ) -> None:
        super()._try_without(part, held_out, device, seconds)
        if not isinstance(part, AnchoredDAC) or part.relations is None:
            return
        # Curves show better once others are gone, but a layout needs its context.
        deadline, aris = monotonic() + seconds, []
        sizes = np.array([len(read) for read, _ in held_out[:_MOST_SETS_TO_TRY]])
        rng = np.random.default_rng(0)  # a cut by the clock then favours no size
        batches = bucket(sizes, max_elements=_ELEMENTS_PER_TRY, rng=rng)
        for batch, anew in product(batches, (False, True)):
            reads, targets = zip(*(held_out[at] for at in batch), strict=True)
            part.encodes_anew.fill_(anew)
            found = Filtering()._partition(
                self.score(reads, device), [None] * len(reads)
            )
            aris.append(
                [t.agreement(ids) for t, ids in zip(targets, found, strict=True)]
            )
            if monotonic() > deadline:
                break
        gains = list(map(np.subtract, aris[1::2], aris[::2]))
        part.encodes_anew.fill_(bool(gains and np.hstack(gains).mean() > _LEAST_GAIN))

    def _rate_factor(self) -> float:
        further = self.rate_factor_with_much_data if self.has_much_data else 1
        return self.rate_factor * further

    def _prepare(self, read: ReadSet) -> NDArray[np.float32]:
        table = super()._prepare(read)
        if self.scaling is None:
            return table
        if len(read) > _MOST_ROWS:
            raise ValueError(
                f"{begin_with_set(read.number)} has {len(read)} rows, but this network "
                f"compares at most {_MOST_ROWS}. Split the set."
            )
        return np.column_stack([table, np.arange(len(read), dtype=np.float32)])

    def _table(self, read: ReadSet) -> ComparisonTable:
        assert self.scaling is not None
        if isinstance(self.network, RowNetwork):  # which asks for few of the pairs
            keeps_all = len(read) <= _LARGEST_COMPARED_WHOLE
        else:
            keeps_all = len(read) ** 2 * len(self.scaling.names) <= _MOST_KEPT_VALUES
        return ComparisonTable(read, self.scaling, keeps_all)

    def _batches(
        self, examples: Sequence[Example], budget: Budget | None
    ) -> TrainingSets:
        sets = partial(TrainingSets, examples, self._prepare, budget)
        if self.scaling is None:
            return sets(None, self.elements_per_set * (1 + self.has_much_data))
        # Comparing costs more than a step does, so each step takes few sets.
        return sets(lambda read: self._table(read).whole, _COMPARED_ELEMENTS_PER_SET)

    def _start_network(self, train: Any) -> PairNetwork:
        network = self._build()
        if self.screen is not None and network.relations is not None:
            fitted = {"weight": self.screen.coef_, "bias": self.screen.intercept_}
            set_weights(network.relations.screen, fitted)
        return network

    def _build(self) -> PairNetwork:
        network = super()._build()
        if self.scaling is not None and network.relations is not None:
            network.relations.read_comparisons(len(self.scaling.names))
        return network.for_much_data() if self.has_much_data else network


def _has_many_elements(train: Sequence[Example]) -> bool:
    """Count distinct elements, since sets that are drawn from one collection repeat."""
    some = first_examples(train, _MOST_ELEMENTS_TO_COUNT)
    hashes = np.concatenate([example.read.hash_rows() for example in some])
    return len(np.unique(hashes)) >= _MANY_ELEMENTS


def _sample_comparisons(
    train: Sequence[Example], names: list[Name], seed: int
) -> tuple[NDArray[np.float16], Mask, Floats]:
    """Compare judged pairs; return also which match, and how many each stands for."""
    rng, found = np.random.default_rng(seed), []
    for read, target in train[:_SETS_TO_MEASURE]:
        left, right = draw_with_matches(target, _PAIRS_TO_MEASURE, rng)
        same, (n_pairs, n_matches) = target.judge(left, right), target.count_pairs()
        totals = np.array([n_pairs - n_matches, n_matches])
        is_match, weights = same == 1, totals[same] / np.bincount(same)[same]
        found.append((compare(read, names, left, right), is_match, weights))
    values, is_match, weights = map(np.concatenate, zip(*found, strict=True))
    return values, is_match, weights * len(weights) / max(weights.sum(), 1)
