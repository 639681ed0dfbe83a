"""The mean response of probes to a set's rows, which MIL takes for every triple.

``probes`` is ``(B, K, r)``, ``rows`` is ``(B, r, n)``, and ``real`` is ``(B, n)``. The
``(B, K, n)`` responses never exist: they would not fit in the cache.
"""

from typing import Any

import numpy as np

from sksupclust._kernels import vectorized_kernel

#: The row size is fixed, so that the loops over elements are vectorised.
ROW_SIZE = 4


@vectorized_kernel
def sum_responses(probes: Any, rows: Any, real: Any, sums: Any) -> None:
    """Fill the ``(B, K)`` sums of ``real / (1 + (probe . row)^2)``."""
    for b in range(len(probes)):
        r0, r1, r2, r3 = rows[b, 0], rows[b, 1], rows[b, 2], rows[b, 3]
        weights = real[b]
        for k in range(probes.shape[1]):
            p0, p1 = probes[b, k, 0], probes[b, k, 1]
            p2, p3 = probes[b, k, 2], probes[b, k, 3]
            total = np.float32(0)
            for i in range(len(weights)):
                x = p0 * r0[i] + p1 * r1[i] + p2 * r2[i] + p3 * r3[i]
                total += weights[i] / (np.float32(1) + x * x)
            sums[b, k] = total


@vectorized_kernel
def differentiate_sums(
    probes: Any, rows: Any, real: Any, of_sums: Any, of_probes: Any, of_rows: Any
) -> None:
    """From the gradient of the sums, fill that of the probes and add to the rows'."""
    slopes = np.empty(rows.shape[2], np.float32)
    for b in range(len(probes)):
        r0, r1, r2, r3 = rows[b, 0], rows[b, 1], rows[b, 2], rows[b, 3]
        weights = real[b]
        for k in range(probes.shape[1]):
            p0, p1 = probes[b, k, 0], probes[b, k, 1]
            p2, p3 = probes[b, k, 2], probes[b, k, 3]
            scale = np.float32(-2) * of_sums[b, k]
            g0 = g1 = g2 = g3 = np.float32(0)
            for i in range(len(weights)):
                x = p0 * r0[i] + p1 * r1[i] + p2 * r2[i] + p3 * r3[i]
                under = np.float32(1) + x * x
                slope = slopes[i] = scale * weights[i] * x / (under * under)
                g0 += slope * r0[i]
                g1 += slope * r1[i]
                g2 += slope * r2[i]
                g3 += slope * r3[i]
            of_probes[b, k, 0], of_probes[b, k, 1] = g0, g1
            of_probes[b, k, 2], of_probes[b, k, 3] = g2, g3
            for c in range(ROW_SIZE):
                factor, out = probes[b, k, c], of_rows[b, c]
                for i in range(len(slopes)):
                    out[i] += factor * slopes[i]
