"""A network with one hidden layer, over comparisons that are stored as int8.

Its weights are one matrix with a column for each hidden unit: a row for each input,
then the hidden biases, the output weights, and the output's bias in the first column.
"""

from typing import Any

import numpy as np

from sksupclust._kernels import kernel, vectorized_kernel

#: So few rows make a product that BLAS leaves on one thread, and that stays in cache.
BATCH_SIZE = 64
INPUT_SCALE = np.float32(1 / 64)

_FLOOR = np.float32(1e-15)  # keeps the moments from becoming denormal, and slow
_MOMENTUM, _MEMORY, _EPSILON = np.float32(0.9), np.float32(0.99), np.float32(1e-8)
_ZERO, _ONE = np.float32(0), np.float32(1)
_WIDE_BATCH = 16  # or BLAS would start threads of its own, which slow ours down


@kernel
def quantize(values: Any, factors: Any, out: Any) -> None:
    """Scale each column, and round it into int8."""
    for row in range(len(out)):
        for at in range(len(factors)):
            scaled = min(
                max(values[row, at] * factors[at], np.float32(-127)), np.float32(127)
            )
            out[row, at] = np.rint(scaled)


@vectorized_kernel
def _activate(hidden: Any, row: int, weights: Any) -> float:
    """Finish one row's hidden units in place, and return its log-odds."""
    odds = weights[-1, 0]
    for unit in range(hidden.shape[1]):
        hidden[row, unit] = max(hidden[row, unit] + weights[-3, unit], _ZERO)
        odds += hidden[row, unit] * weights[-2, unit]
    return odds


@vectorized_kernel
def predict(inputs: Any, networks: Any, out: Any) -> None:
    """Give each row the sum of some networks' outputs."""
    n_inputs = inputs.shape[1]
    batch = np.zeros((BATCH_SIZE, n_inputs), np.float32)
    hidden = np.empty((BATCH_SIZE, networks.shape[2]), np.float32)
    for first in range(0, len(inputs), BATCH_SIZE):
        count = min(BATCH_SIZE, len(inputs) - first)
        for row in range(count):
            out[first + row] = 0
            for at in range(n_inputs):
                batch[row, at] = inputs[first + row, at] * INPUT_SCALE
        for number in range(len(networks)):
            weights = networks[number]
            np.dot(batch, weights[:n_inputs], hidden)
            for row in range(count):
                out[first + row] += _activate(hidden, row, weights)


@vectorized_kernel
def train(
    inputs: Any,
    centre: Any,
    offsets: Any,
    targets: Any,
    batches: Any,
    rates: Any,
    decay: float,
    weights: Any,
) -> None:
    """Lower the cross-entropy of the outputs plus ``offsets`` by AdamW.

    The network reads the inputs less their ``centre``.
    """
    n_inputs, n_units = inputs.shape[1], weights.shape[1]
    batch = np.zeros((BATCH_SIZE, n_inputs), np.float32)
    hidden = np.empty((BATCH_SIZE, n_units), np.float32)
    gradient = np.zeros(weights.shape, np.float32)
    mean = np.zeros(weights.shape, np.float32)
    square = np.zeros(weights.shape, np.float32)
    for step in range(len(batches)):
        for row in range(BATCH_SIZE):
            drawn = batches[step, row]
            for at in range(n_inputs):
                batch[row, at] = inputs[drawn, at] * INPUT_SCALE - centre[at]
        np.dot(batch, weights[:n_inputs], hidden)
        for unit in range(n_units):
            gradient[-3, unit] = gradient[-2, unit] = gradient[-1, unit] = 0
        for row in range(BATCH_SIZE):
            odds = _activate(hidden, row, weights) + offsets[batches[step, row]]
            odds = min(max(odds, -20), 20)
            error = np.float32(
                (1 / (1 + np.exp(-odds)) - targets[batches[step, row]]) / BATCH_SIZE
            )
            gradient[-1, 0] += error
            for unit in range(n_units):
                gradient[-2, unit] += error * hidden[row, unit]
                hidden[row, unit] = error * weights[-2, unit] * (hidden[row, unit] > 0)
                gradient[-3, unit] += hidden[row, unit]
        np.dot(batch.T, hidden, gradient[:n_inputs])
        _take_step(
            weights.ravel(),
            gradient.ravel(),
            mean.ravel(),
            square.ravel(),
            rates[step],
            decay,
        )


@vectorized_kernel
def _take_step(
    weights: Any, gradient: Any, mean: Any, square: Any, rate: float, decay: float
) -> None:
    for at in range(len(weights)):
        slope = gradient[at] + _FLOOR
        mean[at] += (_ONE - _MOMENTUM) * (slope - mean[at])
        square[at] += (_ONE - _MEMORY) * (slope * slope - square[at])
        change = mean[at] / (np.sqrt(square[at]) + _EPSILON)
        weights[at] -= rate * (change + decay * weights[at])


@vectorized_kernel
def apply_layers(inputs: Any, first: Any, second: Any, last: Any, out: Any) -> None:
    """Run a network of two hidden layers.

    ``inputs`` is int8 (pairs, inputs), and ``out`` float32 (pairs, outputs). Each layer
    is float32 (its inputs + 1, its outputs), with the biases in the last row.
    """
    batch = np.zeros((_WIDE_BATCH, inputs.shape[1]), np.float32)
    hidden = np.empty((_WIDE_BATCH, first.shape[1]), np.float32)
    deeper = np.empty((_WIDE_BATCH, second.shape[1]), np.float32)
    outputs = np.empty((_WIDE_BATCH, last.shape[1]), np.float32)
    for start in range(0, len(inputs), _WIDE_BATCH):
        count = min(_WIDE_BATCH, len(inputs) - start)
        for row in range(count):
            for at in range(inputs.shape[1]):
                batch[row, at] = inputs[start + row, at] * INPUT_SCALE
        np.dot(batch, first[:-1], hidden)
        _rectify(hidden, first)
        np.dot(hidden, second[:-1], deeper)
        _rectify(deeper, second)
        np.dot(deeper, last[:-1], outputs)
        for row in range(count):
            for at in range(out.shape[1]):
                out[start + row, at] = outputs[row, at] + last[-1, at]


@vectorized_kernel
def _rectify(hidden: Any, layer: Any) -> None:
    for row in range(len(hidden)):
        for unit in range(hidden.shape[1]):
            hidden[row, unit] = max(hidden[row, unit] + layer[-1, unit], _ZERO)
