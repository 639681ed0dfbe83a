"""Pick a model's comparisons by name, and bring them to standard units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Mask
from sksupclust._batches import pair_chunks
from sksupclust._columns.records import ComparisonName

# A comparison that is seldom other than 0 must not dwarf the others when it is.
_MOST_DEVIATIONS = 8
# Nearly all pairs are apart, so at the plain mean a gap would read as a difference.
_MATCH_SHARE = 0.25


class ComparisonScaling(NamedTuple):
    """Standardises comparisons within their training range; unknown becomes 0."""

    names: list[ComparisonName]  # of those that varied in training
    low: Floats
    high: Floats
    mean: Floats
    scale: Floats

    def apply(
        self, values: NDArray[np.float16], names: Sequence[ComparisonName]
    ) -> NDArray[np.float16]:
        """Standardise the model's comparisons, among ``values`` of these names."""
        position = {name: at for at, name in enumerate(names)}
        if unknown := [name for name in self.names if name not in position]:
            raise ValueError(
                f"This model reads the comparison {unknown[0]!r}, which this release "
                "of sksupclust does not make. Upgrade sksupclust, or refit the model."
            )
        kept = [position[name] for name in self.names]
        scaled = np.empty((len(values), len(kept)), dtype=np.float16)
        for some in pair_chunks(len(values)):
            part = values[some][:, kept].astype(np.float32).clip(self.low, self.high)
            part = (part - self.mean) / self.scale
            scaled[some] = np.where(np.isnan(part), np.float32(0), part)
        return scaled


def measure_comparisons(
    values: NDArray[np.float16], names: Sequence[ComparisonName], is_match: Mask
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
