"""The record model's small networks, which read a byte for each comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices
from sksupclust._kernels import network as kernels
from sksupclust._threads import cut, run_all

#: A row of comparisons for each pair, in which 64 stands for 1.
Inputs = NDArray[np.int8]

N_UNITS = 32
_RATE, _WARM_UP_STEPS, _DECAY = 0.015, 30, 0.05
_MOST_EPOCHS, _FEWEST_STEPS = 40, 150  # more epochs only learn the pairs by heart
_MOST_WORK = 1_000_000  # steps times inputs, so that a wide table takes no longer
_PAIRS_PER_TASK = 2**15


@dataclass(frozen=True, eq=False)
class Networks:
    """Networks of one hidden layer, whose outputs add up to a pair's log-odds."""

    #: float32 (networks, inputs + 3, N_UNITS), as ``_kernels.network`` lays them out.
    weights: Floats

    @classmethod
    def of_layer(
        cls, weights: Floats, biases: Floats, outputs: Floats, bias: float
    ) -> "Networks":
        """Cut a network of any width into those that the kernels read."""
        matrix = np.vstack([weights, biases, outputs, 0 * outputs], dtype=np.float32)
        matrix[-1, 0] = bias
        matrix = np.pad(matrix, ((0, 0), (0, -len(outputs) % N_UNITS)))
        return cls(np.stack(np.hsplit(matrix, matrix.shape[1] // N_UNITS)))

    @classmethod
    def from_state(cls, weights: Floats) -> "Networks":
        """Copy the weights: joblib may map them read-only, which compiles anew."""
        return cls(np.array(weights))

    def __add__(self, other: "Networks") -> "Networks":
        return Networks(np.concatenate([self.weights, other.weights]))

    def __mul__(self, factor: float) -> "Networks":
        weights = self.weights.copy()
        weights[:, -2:] *= factor
        return Networks(weights)

    def __getitem__(self, number: int) -> "Networks":
        return Networks(self.weights[number : number + 1])

    def predict(self, inputs: Inputs, rows: Indices | None = None) -> Floats:
        """Return the log-odds of all pairs, or of those in some rows."""
        log_odds = np.empty(len(inputs if rows is None else rows), dtype=np.float32)

        def work(chunk: slice) -> None:
            chosen = inputs[chunk if rows is None else rows[chunk]]
            kernels.predict(chosen, self.weights, log_odds[chunk])

        run_all(work, cut(len(log_odds), _PAIRS_PER_TASK))
        return log_odds


def train_networks(
    inputs: Inputs,
    offsets: Any,
    targets: Any,
    weights: Sequence[Floats],
    n_steps: int,
    seed: int,
) -> Networks:
    """Train one network for each of the ``weights``, by which it draws the pairs.

    Each learns what to add to the log-odds in ``offsets``.
    """
    n_pairs, n_inputs = inputs.shape
    n_steps = min(
        n_steps, _MOST_EPOCHS * n_pairs // kernels.BATCH_SIZE, _MOST_WORK // n_inputs
    )
    steps = np.arange(max(n_steps, _FEWEST_STEPS))
    # Adam's steps add up over the inputs, so a wide table needs shorter ones.
    peak = _RATE * min(1, 200 / n_inputs) ** 0.5
    rates = peak * np.minimum((steps + 1) / _WARM_UP_STEPS, 1 - steps / len(steps))
    sample = inputs[:: 1 + n_pairs // 10_000]
    centre = (sample.mean(axis=0) * kernels.INPUT_SCALE).astype(np.float32)
    is_constant = (sample == sample[0]).all(axis=0)

    def train(number: int) -> Floats:
        rng = np.random.default_rng([seed, number])
        matrix = np.zeros((n_inputs + 3, N_UNITS), dtype=np.float32)
        matrix[:-3] = rng.normal(0, n_inputs**-0.5, (n_inputs, N_UNITS))
        matrix[-2] = rng.normal(0, N_UNITS**-0.5, N_UNITS)
        totals = np.cumsum(weights[number], dtype=np.float64)
        count = len(steps) * kernels.BATCH_SIZE
        drawn = totals.searchsorted(
            (np.arange(count) + rng.random()) * totals[-1] / count
        )
        batches = rng.permutation(drawn).reshape(-1, kernels.BATCH_SIZE)
        kernels.train(
            inputs,
            centre,
            np.full(n_pairs, offsets, dtype=np.float32),
            targets.astype(np.float32),
            batches,
            rates.astype(np.float32),
            np.float32(_DECAY),
            matrix,
        )
        matrix[:-3][is_constant] = 0  # since training could not correct those
        matrix[-3] -= centre @ matrix[:-3].astype(np.float64)
        return matrix

    return Networks(np.stack(run_all(train, range(len(weights)), "Training")))
