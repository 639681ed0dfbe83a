"""Compare short strings letter by letter, with rapidfuzz."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.cells import as_objects

_LONGEST = 64  # edit distances are quadratic, so they read no more characters


def shortened(texts: Iterable[str]) -> NDArray[Any]:
    """Prepare texts for ``similarity``. The last entry stands for a gap."""
    return as_objects([*(text[:_LONGEST] for text in texts), ""])


def similarity(
    texts: NDArray[Any],
    left: Indices,
    right: Indices,
    scorer: Any = OSA.normalized_similarity,
) -> Floats:
    """Score pairs of texts; by default by their typos, a swap of letters being one."""
    # In one order, since not every scorer is exactly symmetric.
    one, other = texts[np.minimum(left, right)], texts[np.maximum(left, right)]
    return cpdist(one, other, scorer=scorer, dtype=np.float32)
