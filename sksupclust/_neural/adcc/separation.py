"""Find groups of rows that lie so far apart that no neighbourhood should span them."""

from dataclasses import dataclass, field

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from sksupclust._arrays import Floats, Indices, components

# A gap parts two groups if it is this many times their spacing. Few points leave wide
# gaps by chance, so the second term, over the smaller group's size, is added.
_GAP, _GAP_OF_FEW = 2.5, 10
_FEWEST_DISTINCT, _MOST_OUTLYING_SHARE = 3, 0.1


@dataclass
class _Part:
    """A component of single linkage."""

    n_rows: int
    n_distinct: int = 1
    n_outliers: int = 0
    spacing: float = 0  # its longest edge, but for gaps and those to outliers
    gaps: list[int] = field(default_factory=list)


def find_separated_groups(
    left: Indices, right: Indices, lengths: Floats, counts: Indices, fewest_rows: int
) -> Indices:
    """Label the rows by the parts of a spanning forest that wide gaps separate.

    A gap counts only if every longer edge above it is a gap too, or leads to an
    outlier. So near copies inside a cluster are no group.
    """

    def is_small(part: _Part) -> bool:
        return part.n_distinct < _FEWEST_DISTINCT or part.n_rows < fewest_rows

    sets, parts = DisjointSet(range(len(counts))), list(map(_Part, counts.tolist()))
    for edge in lengths.argsort(kind="stable").tolist():
        ends, length = (int(left[edge]), int(right[edge])), float(lengths[edge])
        small, large = sorted(
            (parts[sets[e]] for e in ends), key=lambda p: p.n_distinct
        )
        both = _Part(small.n_rows + large.n_rows, small.n_distinct + large.n_distinct)
        spacing, outliers = max(small.spacing, large.spacing), large.n_outliers
        if not (is_small(small) or is_small(large)) and (
            length > (_GAP + _GAP_OF_FEW / small.n_distinct) * spacing
        ):
            large.gaps += [*small.gaps, edge]
            both.spacing, both.gaps = spacing, large.gaps
            both.n_outliers = outliers + small.n_outliers
        elif (
            length > _GAP * large.spacing
            and outliers + small.n_distinct <= _MOST_OUTLYING_SHARE * large.n_distinct
            and not small.gaps
        ):
            both.spacing, both.gaps = large.spacing, large.gaps
            both.n_outliers = outliers + small.n_distinct
        else:
            both.spacing = length
        sets.merge(*ends)
        parts[sets[ends[0]]] = both
    kept = np.ones(len(lengths), dtype=bool)
    for root in {sets[row] for row in range(len(counts))}:
        kept[parts[root].gaps] = False
    return components(len(counts), left[kept], right[kept])
