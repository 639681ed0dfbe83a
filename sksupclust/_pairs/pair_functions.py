"""Call a user's ``pair_features`` and ``candidates``, and check what they return."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Indices, unique_pairs
from sksupclust._columns.cells import shorten
from sksupclust._columns.gaps import is_missing
from sksupclust._input.frames import count_rows, take_rows
from sksupclust._input.read_set import ReadSet
from sksupclust._subjects import name_set

_PAIRS_PER_CALL = 2**17
_LARGEST = 1e30


class FeatureScaling(NamedTuple):
    """The middle and the spread of each pair feature."""

    centre: NDArray[np.float64]
    spread: NDArray[np.float64]

    def apply(self, values: NDArray[np.float64], number: int) -> NDArray[np.float32]:
        """Return compressed values, then a flag for each that is unknown."""
        if not len(values):
            return np.empty((0, 2 * len(self.centre)), dtype=np.float32)
        _check_width(values, len(self.centre), number)
        compressed = np.arcsinh((values - self.centre) / self.spread)
        unknown = np.isnan(compressed)
        return np.hstack([np.where(unknown, 0, compressed), unknown], dtype=np.float32)


def measure_scaling(
    samples: Sequence[tuple[int, NDArray[np.float64]]],
) -> FeatureScaling:
    """Measure the features of numbered sets, so that their units do not matter."""
    width = samples[0][1].shape[1]
    for number, values in samples:
        _check_width(values, width, number)
    centre, spread = np.zeros(width), np.ones(width)
    for column, values in enumerate(
        np.concatenate([values for _, values in samples]).T
    ):
        values = values[abs(values) < _LARGEST]
        if len(np.unique(values)) > 1:
            centre[column] = np.quantile(values, 0.5, method="lower")
            offsets = abs(values - centre[column])
            spread[column] = np.median(offsets[offsets > 0])
    return FeatureScaling(centre, spread)


def call_pair_features(
    function: Callable[..., Any],
    read: ReadSet,
    left: Indices,
    right: Indices,
) -> NDArray[np.float64]:
    """Return a row of numbers for each listed pair of a set's elements."""
    parts, number = [], read.number
    for start in range(0, len(left), _PAIRS_PER_CALL):
        sides = [
            take_rows(read.source.raw, read.rows[rows[start : start + _PAIRS_PER_CALL]])
            for rows in (left, right)
        ]
        values = np.asarray(_call("pair_features", function, sides, number))
        count = count_rows(sides[0])
        if values.ndim not in (1, 2) or len(values) != count or not values.size:
            raise ValueError(
                f"pair_features returned shape {values.shape} for {count} pairs of set "
                f"{number}. Return one row per pair, as np.column_stack does."
            )
        parts.append(_as_numbers(values, number).reshape(count, -1))
    return (
        np.concatenate(parts).clip(-_LARGEST, _LARGEST) if parts else np.empty((0, 0))
    )


def call_candidates(
    function: Callable[..., Any], read: ReadSet
) -> tuple[Indices, Indices]:
    """Return each candidate pair of a set's elements once, sorted."""
    n, number = len(read), read.number
    given = _call("candidates", function, [read.raw], number)
    pairs = np.asarray(
        given if hasattr(given, "shape") or given is None else list(given)
    )
    if not pairs.size:
        pairs = np.empty((0, 2), dtype=np.intp)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise ValueError(
            f"candidates returned {pairs.dtype} of shape {pairs.shape} for set "
            f"{number}. Return integer row positions of shape (n_pairs, 2)."
        )
    for i, j in pairs[((pairs < 0) | (pairs >= n)).any(axis=1)][:1]:
        raise ValueError(
            f"candidates returned the pair ({i}, {j}) for {name_set(number)}, which "
            f"has {n} rows. Return positions from 0 to {n - 1} in the table that it is "
            "given."
        )
    one, other = pairs.astype(np.intp).T
    return unique_pairs(one, other, n)


def _call(name: str, function: Callable[..., Any], args: list[Any], number: int) -> Any:
    try:
        return function(*args)
    except Exception as error:
        error.add_note(f"{name} failed on {name_set(number)}.")
        raise


def _as_numbers(values: NDArray[Any], number: int) -> NDArray[np.float64]:
    if values.dtype.kind in "biuf":
        return values.astype(np.float64)
    listed = [np.nan if is_missing(value) else value for value in values.flat]
    numbers = np.array(listed)
    if numbers.dtype.kind not in "biuf":
        raise ValueError(
            f"pair_features returned values such as {shorten(values[0])} for set "
            f"{number}. Return numbers or booleans, with NaN for unknown."
        )
    return numbers.astype(np.float64)


def _check_width(values: NDArray[np.float64], width: int, number: int) -> None:
    if values.shape[1] != width:
        raise ValueError(
            f"pair_features returned {values.shape[1]} columns for {name_set(number)}, "
            f"but {width} for others. Return the same columns for every pair."
        )
