"""A scorer that trains a torch network on whole sets."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from math import ceil
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from torch import nn

from sksupclust._arrays import Table, dense
from sksupclust._budget import FitBudget, Interrupted
from sksupclust._input.background import list_min_sizes
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._neural.batches import TrainingSets
from sksupclust._neural.networks.base import PairNetwork, UserNetwork
from sksupclust._neural.networks.encoded import EncodedNetwork
from sksupclust._neural.networks.refine import Refinement
from sksupclust._neural.scores import score_pairs
from sksupclust._neural.training.batching import TrainingData, ValidationBatches
from sksupclust._neural.training.budget import DEFAULT_STEPS, Budget, fall_with_steps
from sksupclust._neural.training.devices import (
    resolve_device,
    seeded,
    torch_defaults,
)
from sksupclust._neural.training.optimizers import resolve_optimizer
from sksupclust._neural.training.pruning import zero_unless_useful
from sksupclust._neural.training.trainer import History, Trainer
from sksupclust._neural.training.weights import get_weights, set_weights
from sksupclust._pairs.units import Units, measure_units, standardize
from sksupclust._scorer import Needs, PairScorer, Traits
from sksupclust.assign._choices import Choice
from sksupclust.assign._scores import PairScores

# partial_fit cannot know how many calls will follow, so its rate falls early.
_FULL_RATE_STEPS_OF_PARTIAL_FIT = 100
_FEWEST_USEFUL_STEPS = 20


@dataclass(kw_only=True, eq=False)
class NetworkScorer(PairScorer):
    """Standardises each set, and trains a network on it."""

    #: The relative noise in one held-out set's loss. Within it, later weights win.
    loss_noise: ClassVar[float] = 0

    encoder: nn.Module | None
    standardize: bool | str
    optimizer: str | type[torch.optim.Optimizer]
    learning_rate: float | str
    batch_size: int
    max_epochs: int | None
    patience: int | str | None
    callbacks: Sequence[Any] | None
    device: str | torch.device
    #: Makes the network from an element's shape, unless ``make_network`` is replaced.
    build: Any = None
    choices: Sequence[Choice] = ()  # for assigner="auto", in place of the usual ones

    network: PairNetwork = field(init=False, repr=False)
    shape: tuple[int, ...] = field(init=False, default=())  # of one element
    is_padded: bool = field(init=False, default=False)  # whether those differ in length
    min_size: int = field(init=False, default=1)  # of a cluster, by the labels alone
    units: Units | None = field(init=False, default=None)
    history: History = field(init=False, default_factory=list)

    @classmethod
    def with_parameters_of(cls, est: Any, **others: Any) -> Self:
        """Return a scorer whose required settings are the estimator's of that name."""
        names = [f.name for f in fields(cls) if f.init and f.default is MISSING]
        return cls(**{name: getattr(est, name) for name in names}, **others)

    @property
    def needs(self) -> Needs:
        return Needs(any_shape=self.encoder is not None)

    @property
    def traits(self) -> Traits:
        attributes = {"history_": self.history, "element_shape_": self.shape}
        by_direction = self.units is None and self.encoder is None
        blank_in = (sparse.csr_array,) if by_direction else ()
        traits = Traits(attributes, self.units is not None, blank_in)
        return traits._replace(choices=self.choices or traits.choices)

    @property
    def module(self) -> nn.Module:
        """The network as ``make_network`` gave it, without our wrappers."""
        network = self.network
        network = network.network if isinstance(network, EncodedNetwork) else network
        return network.module if isinstance(network, UserNetwork) else network

    @torch_defaults()
    def fit(
        self, train: Sequence[Example], held_out: Sequence[Example], budget: FitBudget
    ) -> None:
        device = resolve_device(self.device)
        if budget.from_scratch:
            self._fit_input(train, held_out, budget)
            self.min_size = list_min_sizes(train)[0]
        steps_taken = sum(epoch["train_batch_count"] for epoch in self.history)
        optimizer, rate = resolve_optimizer(self.optimizer, self.learning_rate)
        if budget.one_epoch:
            rate *= fall_with_steps(steps_taken, _FULL_RATE_STEPS_OF_PARTIAL_FIT)
        elif self.learning_rate == "auto":
            rate *= budget.share_of_data
        if self.learning_rate == "auto":
            rate *= self._rate_factor()
        times = budget.plan(validates=bool(held_out))
        trainer = Trainer(
            optimizer=optimizer,
            learning_rate=rate,
            batch_size=self.batch_size,
            budget=self._limit_training(budget, times.training_ends),
            validation_time=times.validation_time,
            patience=self.patience,
            tolerance=self.loss_noise / max(len(held_out), 1) ** 0.5,
            callbacks=self.callbacks or (),
            checkpoint=budget.checkpoint,
            device=device,
            seed=budget.seed + steps_taken,
            verbose=budget.verbose,
        )
        with seeded(trainer.seed, device):
            data = self._batches(train, trainer.budget), self._batches(held_out, None)
            if budget.from_scratch:
                self.network = self._start_network(data[0])
            epochs, interrupted = trainer.run(self.network, *data)
        self.history = self.history + [
            {**epoch, "epoch": len(self.history) + epoch["epoch"]} for epoch in epochs
        ]
        if interrupted:
            raise Interrupted if trainer.budget.has_learned() else KeyboardInterrupt
        if held_out and not budget.adds_little:
            try:
                for part in self.network.modules():
                    self._try_without(part, held_out, device, times.validation_time)
            except KeyboardInterrupt:
                raise Interrupted from None
        steps = trainer.budget.position.n_steps
        if steps < _FEWEST_USEFUL_STEPS and trainer.budget.ran_out_of_time():
            warnings.warn(
                f"max_time={budget.max_time} ran out after {steps} training steps, so "
                "the model has learned next to nothing. Raise max_time.",
                ConvergenceWarning,
                stacklevel=2,
            )

    @torch_defaults()
    def score(self, sets: Sequence[ReadSet], device: torch.device) -> PairScores:
        prepared = list(map(self._prepare, sets))
        return score_pairs(self.network, prepared, device, None, self.min_size)

    def get_state(self) -> dict[str, Any]:
        return {
            "shape": self.shape,
            "is_padded": self.is_padded,
            "min_size": self.min_size,
            "units": None if self.units is None else self.units._asdict(),
            "history": self.history,
            "weights": get_weights(self.network),
        }

    @torch_defaults()
    def set_state(self, state: Mapping[str, Any]) -> None:
        self.shape, self.history = state["shape"], state["history"]
        self.is_padded, self.min_size = state["is_padded"], state["min_size"]
        self.units = None if state["units"] is None else Units(**state["units"])
        with seeded(0):
            self.network = set_weights(self._build(), state["weights"])

    def make_network(self, shape: tuple[int, ...]) -> nn.Module:
        """Return a new network for elements of this shape."""
        return self.build(shape)

    def _try_without(
        self,
        part: nn.Module,
        held_out: Sequence[Example],
        device: torch.device,
        seconds: float,
    ) -> None:
        """Keep a costly part of the trained network only if it proves to help."""
        if isinstance(part, Refinement):
            batches = ValidationBatches(
                self._batches(held_out, None),
                batch_size=self.batch_size,
                max_time=seconds,
            )
            zero_unless_useful(part.mix, self.network, batches)

    def _note_shape(self, read: ReadSet, table: Table) -> None:
        self.is_padded = read.source.is_padded
        self.shape = table.shape[1 : table.ndim - self.is_padded]
        if self.is_padded and (self.encoder is None or self.standardize is True):
            raise ValueError(
                "The elements differ in length, so they have no columns to read or to "
                "standardise. Give an encoder, and leave standardize='auto'."
            )

    def _fit_input(
        self, train: Sequence[Example], held_out: Sequence[Example], budget: FitBudget
    ) -> None:
        """Learn, once, how sets are to be prepared."""
        sets = [example.read for example in (*train, *held_out)]
        self._note_shape(sets[0], sets[0].table)
        if self._should_standardize(sets):
            self.units = measure_units(sets, lambda read: read.table)

    def _should_standardize(self, sets: Sequence[ReadSet]) -> bool:
        if self.standardize != "auto":
            return bool(self.standardize)
        is_sparse = any(sparse.issparse(read.source.numbers) for read in sets)
        return not is_sparse and self.encoder is None

    def _prepare(self, read: ReadSet) -> NDArray[np.float32]:
        table = dense(standardize(read.table, self.units, read.number)[0])
        table = table if self.units is None else self.units.limit(table)
        return table.astype(np.float32, copy=False)

    def _rate_factor(self) -> float:
        """Return what the automatic learning rate is multiplied by."""
        return 1

    def _limit_training(self, budget: FitBudget, deadline: float) -> Budget:
        # Even at a low rate, a full run on a few new sets would learn them by heart.
        shorten = budget.adds_little and self.learning_rate == "auto"
        share = budget.share_of_data if shorten else 1
        epochs, fewest, most = self._default_steps()
        return Budget(
            max_epochs=1 if budget.one_epoch else self.max_epochs,
            deadline=deadline,
            default=(ceil(epochs * share), ceil(fewest * share), most),
            may_end_early=budget.may_end_early or shorten,
        )

    def _default_steps(self) -> tuple[int, int, int]:
        """Return the default epochs, then the fewest and the most steps."""
        return DEFAULT_STEPS

    def _batches(
        self, examples: Sequence[Example], budget: Budget | None
    ) -> TrainingData:
        """Return the trainer's data; only that to train on comes with a budget."""
        return TrainingSets(examples, self._prepare)

    def _start_network(self, train: Any) -> PairNetwork:
        return self._build()

    def _build(self) -> PairNetwork:
        def build(shape: tuple[int, ...]) -> PairNetwork:
            module = self.make_network(shape)
            return module if isinstance(module, PairNetwork) else UserNetwork(module)

        if self.encoder is None:
            return build(self.shape)
        return EncodedNetwork(self.encoder, self.shape, build, is_padded=self.is_padded)
