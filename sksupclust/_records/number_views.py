"""Pairs of rows that lie near each other by their numbers or vectors."""

from collections.abc import Iterator

import numpy as np
from sklearn.preprocessing import normalize

from sksupclust._arrays import Indices
from sksupclust._columns.records import Records
from sksupclust._input.targets import Pairs
from sksupclust._nearest import nearest_pairs

_NEAREST = 12
_ORDER_WINDOW, _BLOCK_WINDOW, _MOST_SORTED_COLUMNS = 8, 3, 4


def pair_by_vectors(records: Records, rows: Indices) -> Iterator[Pairs]:
    """Pair each row with those of the nearest direction, in each column of vectors."""
    for field in records.fields.values():
        filled = (
            np.flatnonzero(field.values.codes[rows] >= 0) if field.is_vector else ()
        )
        if len(filled) > 1:
            left, right = nearest_pairs(
                normalize(field.vectors(rows[filled])), _NEAREST
            )
            yield filled[left], filled[right]


def pair_by_numbers(records: Records, rows: Indices) -> Iterator[Pairs]:
    """Pair rows that follow one another in a numeric column, or lie near in all."""
    if records.order is None:
        return
    fields = records.fields.values()
    ranks = [field.values.codes[rows] for field in fields if field.kind.is_numeric]
    ranks.sort(key=lambda codes: -codes.max())
    for number, codes in enumerate(ranks[:_MOST_SORTED_COLUMNS]):
        order = codes.argsort(kind="stable")[(codes < 0).sum() :]
        yield pair_in_window(order, 0 * order, 1 if number else _ORDER_WINDOW)
    if len(ranks) > 1:
        points = [np.where(c < 0, 0.5, c / max(c.max(), 1)) for c in ranks]
        yield nearest_pairs(np.column_stack(points), _NEAREST)
    if any(field.kind.is_string for field in fields):
        yield _pair_by_mentions(records, rows)


def pair_in_window(order: Indices, block: Indices, width: int) -> Pairs:
    """Pair each row with the next few in its block: the sorted neighbourhood."""
    left, right = [], []
    for step in range(1, width + 1):
        same = block[:-step] == block[step:]
        left.append(order[:-step][same])
        right.append(order[step:][same])
    return np.concatenate(left), np.concatenate(right)


def _pair_by_mentions(records: Records, rows: Indices) -> Pairs:
    """Pair those that follow one another among the rows that hold or mention a name."""
    table = records.encoded
    words, pooled = table.token_matrix("words"), table.tokens.pooled
    values, is_name = table.values[records.positions(rows)], np.zeros(len(pooled), bool)
    mentions = []
    for at, field in enumerate(records.fields.values()):
        of_column = words[table.offsets[at] : table.offsets[at + 1]]
        if field.kind.is_string:
            if (
                of_column.nnz <= 2 * of_column.shape[0]
            ):  # its values are names, and not sentences
                is_name[pooled[of_column.indices]] = True
            filled = np.flatnonzero(values[:, at] >= 0)
            held = words[values[filled, at]].tocoo()
            mentions.append(
                pooled[held.col].astype(np.int64) * len(rows) + filled[held.row]
            )
    word, row = np.divmod(np.unique(np.concatenate(mentions)), len(rows))
    word, row = word[is_name[word]], row[is_name[word]]
    order = np.lexsort((records.fields[records.order].values.codes[rows[row]], word))
    return pair_in_window(row[order], word[order], _BLOCK_WINDOW)
