"""Find the candidates of some rows among others, by the TF-IDF of their tokens."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize

from sksupclust._arrays import Indices
from sksupclust._columns.encoded import KINDS
from sksupclust._columns.records import Records
from sksupclust._columns.roles import DESCRIPTION
from sksupclust._records.kernels.lookup import find_nearest
from sksupclust._records.keys import name_surroundings
from sksupclust._records.signatures import ROLE_WEIGHTS, measure_entropies
from sksupclust._threads import cut, run_all

N_CANDIDATES = 12

_MOST_READ, _N_SHORTLISTED = 3000, 48  # entries of postings, and rows, for one query
_ROWS_PER_TASK = 2**12
_WHOLE_WEIGHT = 0.5  # of a text as one token, beside each of its words


def look_up(records: Records, queries: Indices, stored: Indices) -> NDArray[np.int32]:
    """Return each query's nearest, as places in ``stored``, and then -1.

    Both are positions in ``records.encoded``.
    """
    of_values, of_rows = _weigh_tokens(records), _weigh_values(records)
    near = _weigh_surroundings(records)
    asked, kept = (
        sparse.hstack([of_rows[rows] @ of_values, near[rows]], "csr")
        if near.nnz
        else of_rows[rows] @ of_values
        for rows in (queries, stored)
    )
    kept = normalize(kept, copy=False)
    index = _unpack(kept), _unpack(kept.T.tocsr()), _MOST_READ, _N_SHORTLISTED
    starts, *entries = _unpack(asked)
    nearest = np.full((len(queries), N_CANDIDATES), -1, dtype=np.int32)
    run_all(
        lambda chunk: find_nearest(
            (starts[chunk.start :], *entries), *index, nearest[chunk]
        ),
        cut(len(queries), _ROWS_PER_TASK),
        "Finding candidates",
    )
    return nearest


def _weigh_tokens(records: Records) -> Any:
    """Return a unit vector for each value, over the tokens and the whole values."""
    table, fields = records.encoded, records.fields.values()
    ends, ids, pooled, _, rarity, n_kinds = table.tokens
    # The trigrams of a description would be most of the index, and add little.
    is_long = np.repeat([f.role == DESCRIPTION for f in fields], np.diff(table.offsets))
    is_used = np.zeros((len(is_long), n_kinds), dtype=bool)
    is_used[:, KINDS["words"]], is_used[:, KINDS["trigrams"]] = True, ~is_long
    sizes = np.diff(ends).reshape(is_used.shape)
    tokens = pooled[ids[is_used.ravel().repeat(sizes.ravel())]]
    starts = np.append(0, (sizes * is_used).sum(axis=1).cumsum())
    parts = sparse.csr_array(
        (rarity[tokens] + np.float32(0.01), tokens, starts), (len(sizes), len(rarity))
    )
    wholes = sparse.diags_array(_WHOLE_WEIGHT * (table.facts[:, 0] + 0.01))
    return normalize(sparse.hstack([parts, wholes], "csr", np.float32), copy=False)


def _weigh_values(records: Records) -> Any:
    """Say which values each row holds, each weighted by what its column tells."""
    table, fields = records.encoded, records.fields.values()
    by_role = [ROLE_WEIGHTS.get(field.role, 1) for field in fields]
    weights = np.sqrt((measure_entropies(records) + 0.01) * by_role, dtype=np.float32)
    is_held = (table.values >= 0) & (weights > 0)
    starts = np.append(0, is_held.sum(axis=1).cumsum())
    entries = np.broadcast_to(weights, is_held.shape)[is_held], table.values[is_held]
    return sparse.csr_array((*entries, starts), (len(is_held), len(table.counts)))


def _weigh_surroundings(records: Records) -> Any:
    """Give shared tokens to rows with near vectors, or with no text near numbers."""
    has_words = any(field.tokens for field in records.fields.values())
    keys = name_surroundings(records, by_numbers=not has_words)
    rows, at = np.nonzero(keys)
    distinct, tokens = np.unique(keys[rows, at], return_inverse=True)
    weights = np.full(len(rows), 0.5, dtype=np.float32)
    return sparse.csr_array((weights, (rows, tokens)), (len(keys) + 1, len(distinct)))


def _unpack(matrix: Any) -> tuple[Any, ...]:
    """Give a matrix's arrays the dtypes for which the kernel is compiled."""
    parts = matrix.indptr, matrix.indices, matrix.data
    dtypes = np.int64, np.int32, np.float32
    return tuple(map(np.asarray, parts, dtypes))
