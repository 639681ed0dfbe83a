"""Find the nearest of some sparse vectors, by an inverted index.

A matrix is the start of each row, then the column and the weight of each entry.
``postings`` is the transpose of ``stored``, and ``out`` is (queries, nearest).
"""

import numpy as np

from sksupclust._kernels import Float32s, Int32s, Int64s, kernel

Csr = tuple[Int64s, Int32s, Float32s]


@kernel
def _keep_best(scores: Float32s, rows: Int32s, score: np.float32, row: int) -> None:
    """Put a row among the best so far, which are in order."""
    at = len(scores) - 1
    while at and scores[at - 1] < score:
        scores[at], rows[at] = scores[at - 1], rows[at - 1]
        at -= 1
    scores[at], rows[at] = score, row


@kernel
def find_nearest(
    queries: Csr,
    stored: Csr,
    postings: Csr,
    most_read: int,
    n_shortlisted: int,
    out: Int32s,
) -> None:
    """List the stored rows with the greatest dot products, in an array of -1.

    Only the postings of a query's rarest tokens are read, to make a shortlist.
    """
    starts, holders, weights = postings
    sums, touched = np.zeros(len(stored[0]), np.float32), np.empty(most_read, np.int32)
    query = np.zeros(len(starts), np.float32)
    rough = np.empty(n_shortlisted, np.float32)
    shortlist = np.empty(n_shortlisted, np.int32)
    exact = np.empty(out.shape[1], np.float32)
    for line in range(len(out)):
        span = slice(queries[0][line], queries[0][line + 1])
        tokens, own = queries[1][span], queries[2][span]
        sizes = np.empty(len(tokens), np.int64)
        for at, token in enumerate(tokens):
            query[token], sizes[at] = own[at], starts[token + 1] - starts[token]
        n_touched, n_left = 0, most_read
        for at in np.argsort(sizes, kind="mergesort"):
            if sizes[at] > n_left and n_touched:
                break
            first, count = starts[tokens[at]], min(sizes[at], n_left)
            n_left -= count
            for entry in range(first, first + count):
                touched[n_touched] = row = holders[entry]
                n_touched += sums[row] == 0
                sums[row] += own[at] * weights[entry]
        rough[:], exact[:] = 0, 0
        for row in touched[:n_touched]:
            if sums[row] > rough[-1]:
                _keep_best(rough, shortlist, sums[row], row)
            sums[row] = 0
        for row in shortlist[: np.count_nonzero(rough)]:
            product = np.float32(0)
            for entry in range(stored[0][row], stored[0][row + 1]):
                product += query[stored[1][entry]] * stored[2][entry]
            if product > exact[-1]:
                _keep_best(exact, out[line], product, row)
        for token in tokens:
            query[token] = 0
