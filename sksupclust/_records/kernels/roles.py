"""Pool the comparisons of a table's columns by their roles.

Shapes: ``inputs`` is (pairs, comparisons), ``slots`` is (columns, READ), ``roles`` and
``weights`` are (columns,), and ``out`` is (pairs, features).
"""

import numpy as np

from sksupclust._kernels import Float32s, Int8s, Int64s, vectorized_kernel

#: The comparisons of a column that are read. A slot of -1 marks one that it lacks.
READ = (
    "missing",
    "equal",
    "count if equal",
    "trigrams",
    "typos",
    "words, containment",
    "relative gap",
    "gap",
    "cosine",
)
POOLED = (
    "filled",
    "equal",
    "likeness",
    "least likeness",
    "most likeness",
    "rarity",
    "gap",
)
WIDTH = len(POOLED)


@vectorized_kernel
def pool_by_role(
    inputs: Int8s,
    slots: Int64s,
    roles: Int64s,
    weights: Float32s,
    n_roles: int,
    out: Int8s,
) -> None:
    """Make the ``POOLED`` features of each role, in zeros, with 64 for 1."""
    sums = np.empty((n_roles, WIDTH), np.float32)
    for pair in range(len(inputs)):
        for role in roles:
            for at in range(WIDTH):
                sums[role, at] = 2 * (at == 3)
        for column in range(len(roles)):
            if inputs[pair, slots[column, 0]]:
                continue
            role, weight = roles[column], weights[column]
            equal = np.float32(
                slots[column, 1] >= 0 and inputs[pair, slots[column, 1]] > 0
            )
            total, count = np.float32(0), np.float32(0)
            for at in (3, 4, 5, 6, 8):
                if slots[column, at] >= 0:
                    share = np.float32(inputs[pair, slots[column, at]]) / 100
                    total, count = total + (1 - share if at == 6 else share), count + 1
            likeness = max(equal, total / max(count, np.float32(1)))
            sums[role, 0] += weight
            sums[role, 1] += weight * equal
            sums[role, 2] += weight * likeness
            sums[role, 3] = min(sums[role, 3], likeness)
            sums[role, 4] = max(sums[role, 4], likeness)
            if (
                equal and slots[column, 2] >= 0
            ):  # 1 for two holders, and 0 for a thousand
                rarity = 1.1 - np.float32(inputs[pair, slots[column, 2]]) / 75
                sums[role, 5] = max(sums[role, 5], rarity)
            if slots[column, 7] >= 0:
                sums[role, 6] += (
                    weight * np.float32(inputs[pair, slots[column, 7]]) / 48
                )
        for role in roles:
            filled, first = sums[role, 0], role * WIDTH
            if filled > 0:
                out[pair, first] = 32 + 95 * filled / (filled + 8)
                for at in range(1, WIDTH):
                    divisor = np.float32(1) if at in (3, 4, 5) else filled
                    out[pair, first + at] = min(
                        64 * sums[role, at] / divisor + 0.5, 127
                    )
