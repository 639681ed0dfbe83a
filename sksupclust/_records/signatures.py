"""Sum up each row in a few bytes, which are equal about as often as rows are alike."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.encoded import KINDS
from sksupclust._columns.records import Records
from sksupclust._columns.roles import AMOUNT, DESCRIPTION, SOURCE
from sksupclust._records.kernels import search
from sksupclust._threads import cut, run_all

# These come from all columns together, and find values that stand in another column.
_POOLED_BYTES = 48
_LEAST_WEIGHT, _MOST_WEIGHT = 0.25, 3
ROLE_WEIGHTS: dict[str | None, float] = {SOURCE: 0, DESCRIPTION: 0.2, AMOUNT: 0.3}
_ITEMS_PER_TASK = 2**14
_MIX = np.uint64(0x9E3779B97F4A7C15)


def measure_entropies(records: Records) -> Floats:
    """Return the entropy of each column's values, times its share of filled cells."""
    if records.whole is not None:
        return records.whole.entropies
    table = records.encoded
    n_columns = table.values.shape[1]
    column = np.arange(n_columns).repeat(np.diff(table.offsets))
    filled = np.bincount(column, table.counts, n_columns)
    entropies = np.bincount(
        column, entr(table.counts / filled[column].clip(min=1)), n_columns
    )
    return entropies * filled / len(table.values)


def count_in_whole(records: Records, column: int) -> tuple[Floats, Floats, float]:
    """Describe a column of a table, or of a random sample of a larger one.

    Return each value's share of the cells, and in the whole table, its holders and the
    filled cells.
    """
    table = records.encoded
    span = slice(*table.offsets[column : column + 2])
    counts = table.counts[span].astype(np.float64)
    filled = max(counts.sum(), 1)
    if records.whole is None:
        return counts / filled, counts, filled
    growth = records.whole.n_rows / max(len(records.distinct), 1)
    return counts / filled, np.exp(table.facts[span, 1]).round(), filled * growth


def estimate_entropies(sample: Records) -> Floats:
    """Estimate ``measure_entropies`` of a whole table from a random sample."""
    assert sample.whole is not None
    columns = (count_in_whole(sample, at) for at in range(len(sample.fields)))
    entropies = [shares @ np.log(n / holders) * n for shares, holders, n in columns]
    return np.maximum(entropies, 0) / sample.whole.n_rows


def sign(
    records: Records, values: NDArray[np.int32], entropies: Floats
) -> NDArray[np.uint8]:
    """Return the signatures of some rows of ``records.encoded.values``."""
    table, fields = records.encoded, list(records.fields.values())
    n_pooled = _POOLED_BYTES if any(field.tokens for field in fields) else 0
    # The root, so that a column of few values is heard too.
    by_role = [ROLE_WEIGHTS.get(field.role, 1) for field in fields]
    shares = np.sqrt(entropies * by_role + 1e-9).cumsum()
    n_own = search.WIDTH - n_pooled
    columns = shares.searchsorted((np.arange(n_own) + 0.5) * shares[-1] / n_own)
    ways = n_pooled + np.arange(n_own) - columns.searchsorted(columns)

    ends, ids, pooled, _, rarity, n_kinds = table.tokens
    mixed = (table.keys[len(pooled) :] * _MIX) >> np.uint64(32)
    hashes = mixed.astype(np.uint32)[pooled]
    # Rare trigrams count for more, but not so much that typos decide. Words count
    # little, since one wrong letter loses them.
    is_word = table.keys[len(pooled) :] >> np.uint64(56) == KINDS["words"]
    weights = np.where(is_word, _LEAST_WEIGHT, rarity.clip(_LEAST_WEIGHT, _MOST_WEIGHT))
    handicaps = (255 * _LEAST_WEIGHT / weights).astype(np.uint32)[pooled]
    least = np.empty((len(table.counts), ways.max() + 1), dtype=np.uint16)
    wanted = (
        np.unique(values)[int(values.min() < 0) :]
        if values.size < len(least)
        else np.arange(len(least))
    )
    run_all(
        lambda chunk: search.min_hash(
            wanted[chunk].astype(np.intp), ends, n_kinds, ids, hashes, handicaps, least
        ),
        cut(len(wanted), _ITEMS_PER_TASK),
    )
    for at, field in enumerate(fields):
        if field.role == DESCRIPTION:  # whose many words would drown a name's few
            least[table.offsets[at] : table.offsets[at + 1], :n_pooled] = 2**16 - 1
        if not field.tokens:
            bins = least[table.offsets[at] : table.offsets[at + 1], n_pooled:]
            bins[:] = _bin_ranks(*_rank_values(records, at), bins.shape[1])
    signatures = np.empty((len(values), search.WIDTH), dtype=np.uint8)
    run_all(
        lambda chunk: search.sign_rows(
            values[chunk], least, columns, ways, signatures[chunk]
        ),
        cut(len(values), _ITEMS_PER_TASK),
    )
    return signatures


def _rank_values(records: Records, column: int) -> tuple[Indices, int]:
    """Rank a column's values; return too the number of ranks, or 0 if unordered."""
    field, whole = list(records.fields.values())[column], records.whole
    numbers, count = field.values.numbers, np.diff(records.encoded.offsets)[column]
    if whole is None or not whole.numbers or numbers is None:
        return np.arange(count), count * field.kind.is_numeric
    if (among := whole.numbers[column]) is None:
        return (abs(numbers.sum(axis=1)) * 1e9 % 2**31).astype(np.intp), 0
    return among.searchsorted(numbers), len(among)


def _bin_ranks(ranks: Indices, n_ranks: int, n_ways: int) -> NDArray[np.uint16]:
    """Put sorted numbers into bins of many widths, so that near ones share more."""
    widths = np.maximum(n_ranks / 4, 1) ** (np.arange(n_ways) * 0.618 % 1)
    bins = ranks[:, None] / widths + np.arange(n_ways) * 0.414 % 1
    return (bins.astype(np.int64) % 251).astype(np.uint16)
