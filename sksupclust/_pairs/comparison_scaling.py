"""Pick a model's comparisons by name, and bring them to standard units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._input.read_set import ReadSet
from sksupclust._records.compare import Name, compare
from sksupclust._threads import cut, run_all

# A comparison that is seldom other than 0 must not dwarf the others when it is.
_MOST_DEVIATIONS = 8
# Nearly all pairs are apart, so at the plain mean a gap would read as a difference.
_MATCH_SHARE = 0.25
_PAIRS_PER_TASK = 2**11  # whose comparisons stay in the cache


class ComparisonScaling(NamedTuple):
    """Standardises comparisons within their training range; unknown becomes 0."""

    names: list[Name]  # of those that varied in training
    low: Floats
    high: Floats
    mean: Floats
    scale: Floats

    def compare(
        self, read: ReadSet, left: Indices, right: Indices
    ) -> NDArray[np.float16]:
        """Make the model's comparisons for pairs of a set's elements."""
        return self.apply(compare(read, self.names, left, right))

    def apply(self, values: NDArray[np.float16]) -> NDArray[np.float16]:
        """Standardise the model's comparisons in place."""

        def work(chunk: slice) -> None:
            part = values[chunk].astype(np.float32).clip(self.low, self.high)
            part = (part - self.mean) / self.scale
            values[chunk] = np.where(np.isnan(part), np.float32(0), part)

        run_all(work, cut(len(values), _PAIRS_PER_TASK))
        return values


def measure_comparisons(
    values: NDArray[np.float16], names: Sequence[Name], is_match: Mask
) -> ComparisonScaling:
    """Measure the comparisons of some training pairs."""
    low, high = (
        f.reduce(values.astype(np.float32), initial=np.nan) for f in (np.fmin, np.fmax)
    )
    kept = np.flatnonzero(low < high)
    sample = values[:, kept].astype(np.float32)
    share = is_match.mean()
    weights = np.where(is_match, _MATCH_SHARE * (1 - share), (1 - _MATCH_SHARE) * share)
    weights = weights if 0 < share < _MATCH_SHARE else np.ones(len(sample))
    mean = (weights @ np.nan_to_num(sample) / (weights @ ~np.isnan(sample))).astype(
        np.float32
    )
    low, high = low[kept], high[kept]
    scale = np.maximum(np.nanstd(sample, axis=0), (high - low) / _MOST_DEVIATIONS)
    return ComparisonScaling(
        [names[at] for at in kept.tolist()], low, high, mean, scale
    )
