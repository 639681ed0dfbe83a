"""Find the pairs of a table's rows that are worth comparing, in near-linear time.

Several views of a row each propose its nearest others. None needs labels.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize

from sksupclust._arrays import Indices, Mask, Table, rank_in_group, unique_pairs
from sksupclust._columns.category import CategoryColumn
from sksupclust._columns.records import Records
from sksupclust._columns.text import TextColumn
from sksupclust._columns.vector import VectorColumn
from sksupclust._input.read_set import ReadSet
from sksupclust._input.targets import Pairs
from sksupclust._matching.neighbours import connect, nearest
from sksupclust._progress import progress

_MOST_FULLY_COMPARED = 80
_PER_VIEW = 12
_LARGEST_SHARED = 5000  # the subsets of a set up to this size share its comparisons
# A sparse product drops its commonest tokens until it takes no more multiplications.
_PRODUCTS_PER_ROW, _LEAST_PRODUCTS, _PRODUCTS_PER_CHUNK = 200, 4e7, 2**22
_TOKENS_TO_PAIR = 7
_ORDER_WINDOW, _BLOCK_WINDOW, _MOST_SORTED_COLUMNS = 8, 3, 4


class ComparedPairs(NamedTuple):
    """Pairs of elements, with ``left < right``, and their raw comparisons."""

    left: Indices
    right: Indices
    values: NDArray[np.float16]


def compare_candidates(read: ReadSet, *, keep: bool = False) -> ComparedPairs:
    """Return a set's candidates with their comparisons; ``keep`` caches them."""
    if read.compared is not None:
        return read.compared
    if read.origin is not None and len(read.origin[0]) <= _LARGEST_SHARED:
        whole, elements = read.origin
        left, right, values = compare_candidates(whole, keep=True)
        position = np.full(len(whole), -1)
        position[elements] = np.arange(len(elements))
        kept = (position[left] >= 0) & (position[right] >= 0)
        return ComparedPairs(position[left[kept]], position[right[kept]], values[kept])
    left, right = find_candidates(read.records, read.rows)
    compared = ComparedPairs(left, right, read.compare(left, right))
    if keep:
        read.compared = compared
    return compared


def compare_adjacent(read: ReadSet, width: int) -> ComparedPairs:
    """Take each element's next few as its candidates, with no search."""
    order = np.arange(len(read))
    left, right = unique_pairs(*_window(order, 0 * order, width), len(read))
    return ComparedPairs(left, right, read.compare(left, right))


def find_candidates(
    records: Records, rows: Indices, among: Mask | None = None
) -> Pairs:
    """Return the candidates of ``rows``, which are in canonical order.

    With ``among``, only those of the marked rows are looked for.
    """
    n = len(rows)
    asked = np.ones(n, dtype=bool) if among is None else among
    if n <= _MOST_FULLY_COMPARED:
        one, other = np.triu_indices(n, 1)
    else:
        views = progress(_propose(records, rows, asked), "Finding candidates")
        one, other = map(np.concatenate, zip(*views, strict=True))
    kept = asked[one] | asked[other]
    return unique_pairs(one[kept], other[kept], n)


def nearest_pairs(points: Table, k: int, among: Mask | None = None) -> Pairs:
    """Pair each point, or each marked one, with its k nearest."""
    n = points.shape[0]
    asked = np.arange(n) if among is None else np.flatnonzero(among)
    if n < 2 or not len(asked):
        return asked[:0], asked[:0]
    found = nearest(points, min(k, n - 1), None if among is None else asked)
    return asked.repeat(found.shape[1]), found.ravel().astype(np.intp)


def neighbour_pairs(points: Table, n_near: int) -> Pairs:
    """Return the edges that ``connect`` makes, each once."""
    neighbours = connect(points, n_near)
    left, slot = np.nonzero(neighbours >= 0)
    return unique_pairs(left, neighbours[left, slot], len(neighbours))


def _propose(records: Records, rows: Indices, asked: Mask) -> Iterator[Pairs]:
    everything = np.arange(len(rows))
    # Rows that are nearly the same stay connected, however many there are.
    yield _window(everything, 0 * everything, 2)
    # A subset drops the same common tokens as its whole set.
    share = min(len(rows) / len(records.distinct), 1)
    products = max(_PRODUCTS_PER_ROW * len(rows), _LEAST_PRODUCTS * share**2)
    if records.strings:
        yield _most_similar(records.words.weighted[rows], asked, products)
    if records.texts:
        yield _most_similar(records.trigrams.weighted[rows], asked, products)
    values = _whole_values(records, rows)
    if len(records.columns) > 1:
        yield _most_similar(_equal_weights(records, rows, values), asked, products)
    if records.strings:
        values = [records.words.present[rows], *values]
    yield _most_similar(
        _token_pairs(sparse.hstack(values, format="csr")), asked, products
    )

    for column in records.columns.values():
        if isinstance(column, VectorColumn):
            filled = np.flatnonzero(column.codes[rows] >= 0)
            directions = column.directions[rows[filled]]
            left, right = nearest_pairs(directions, _PER_VIEW, asked[filled])
            yield filled[left], filled[right]
    yield from _propose_by_numbers(records, rows, asked)


def _propose_by_numbers(
    records: Records, rows: Indices, asked: Mask
) -> Iterator[Pairs]:
    if records.order is None:
        return
    ranks = [c.codes[rows] for c in records.columns.values() if c.is_numeric]
    ranks.sort(key=lambda codes: -codes.max())
    for number, codes in enumerate(ranks[:_MOST_SORTED_COLUMNS]):
        order = codes.argsort(kind="stable")[(codes < 0).sum() :]
        yield _window(order, 0 * order, 1 if number else _ORDER_WINDOW)
    if len(ranks) > 1:
        points = [np.where(c < 0, 0.5, c / max(c.max(), 1)) for c in ranks]
        yield nearest_pairs(np.column_stack(points), _PER_VIEW, asked)
    if records.strings:
        # Those that follow one another among the rows that hold, or mention, a value.
        position, words = records.order.codes[rows], records.words
        names = np.concatenate([_single_words(c) for c in records.strings.values()])
        found = words.present[rows][:, np.isin(words.hashes, names)].tocoo()
        order = np.lexsort((found.row, position[found.row], found.col))
        yield _window(found.row[order], found.col[order], _BLOCK_WINDOW)


def _single_words(column: CategoryColumn) -> NDArray[np.uint32]:
    """Return the words of a column whose values are names rather than sentences."""
    words = column.words
    return (
        words.hashes if words.present.nnz <= 2 * len(column.texts) else words.hashes[:0]
    )


def _window(order: Indices, block: Indices, width: int) -> Pairs:
    """Pair each row with the next few in its block: the sorted neighbourhood."""
    left, right = [], []
    for step in range(1, width + 1):
        same = block[:-step] == block[step:]
        left.append(order[:-step][same])
        right.append(order[step:][same])
    return np.concatenate(left), np.concatenate(right)


def _whole_values(records: Records, rows: Indices) -> list[sparse.csr_array]:
    """Encode each column's values one-hot."""
    encoded = []
    for column in records.columns.values():
        codes = column.codes[rows]
        filled = np.flatnonzero(codes >= 0)
        entries = np.ones(len(filled), np.float32), (filled, codes[filled])
        encoded.append(sparse.csr_array(entries, (len(rows), codes.max() + 2)))
    return encoded


def _equal_weights(
    records: Records, rows: Indices, values: list[sparse.csr_array]
) -> sparse.csr_array:
    """Describe rows so that a short column counts as much as a long one."""
    parts = list(values)
    for at, column in enumerate(records.columns.values()):
        if isinstance(column, TextColumn) and column.texts:
            trigrams = column.trigrams
            present = trigrams.of_rows(column.codes[rows], trigrams.hashes)
            present.data = trigrams.rarity[present.indices]
            parts[at] = normalize(present)
    return sparse.hstack(parts, format="csr")


def _token_pairs(tokens: sparse.csr_array) -> sparse.csr_array:
    """Describe rows by pairs of their rarest tokens, which are rare in any table."""
    n, width = tokens.shape
    counts = np.bincount(tokens.indices, minlength=width)
    row = np.arange(n).repeat(np.diff(tokens.indptr))
    # A one-word value comes twice, as a word and as a value; equal rows show that.
    weights = np.sin(1 + np.arange(n))
    first = np.unique(
        np.bincount(tokens.indices, weights[row], width), return_index=True
    )[1]
    useful = np.zeros(width, dtype=bool)
    useful[first] = counts[first] > 1
    row, token = row[useful[tokens.indices]], tokens.indices[useful[tokens.indices]]
    order = np.lexsort((token, counts[token], row))
    rank = rank_in_group(row[order])
    kept = rank < _TOKENS_TO_PAIR
    rarest = np.full((_TOKENS_TO_PAIR, n), -1)
    rarest[rank[kept], row[order][kept]] = token[order][kept]
    rows, keys = [], []
    for one, other in combinations(rarest, 2):
        rows.append(np.flatnonzero(other >= 0))
        keys.append((one * width + other)[rows[-1]])
    _, key, counts = np.unique(
        np.concatenate(keys), return_inverse=True, return_counts=True
    )
    entries = (
        np.log(2 * n / counts[key]).astype(np.float32),
        (np.concatenate(rows), key),
    )
    return sparse.csr_array(entries, (n, len(counts) + 1))


def _most_similar(vectors: sparse.csr_array, asked: Mask, products: float) -> Pairs:
    """Pair each marked row with those of the highest cosine, by an inverted index."""
    if not vectors.nnz:  # as in a column that is blank throughout
        return np.empty(0, np.intp), np.empty(0, np.intp)
    n, vectors = vectors.shape[0], sparse.csr_array(normalize(vectors))
    counts = np.bincount(vectors.indices, minlength=vectors.shape[1])
    ordered = np.sort(counts)
    too_many = (ordered**2).cumsum() > products
    useful = (counts > 1) & (counts < ordered[too_many].min(initial=n + 1))
    vectors = vectors[:, useful]
    index, queries = vectors.T.tocsr(), np.flatnonzero(asked)
    vectors = vectors[queries]
    work = (vectors.sign() @ counts[useful] + 1).cumsum() // _PRODUCTS_PER_CHUNK
    starts = np.flatnonzero(
        np.diff(work + np.arange(len(queries)) // 2**14, prepend=-1)
    )
    left, right = [], []
    for start, stop in zip(starts, [*starts[1:], len(queries)], strict=True):
        cosines = vectors[start:stop] @ index
        sizes = np.diff(cosines.indptr)
        # One sort of packed integers orders every row's entries by falling cosine.
        row = np.arange(stop - start, dtype=np.int64).repeat(sizes)
        level = ((1 - cosines.data.clip(0, 1)) * (2**16 - 1)).astype(np.int64)
        # A tie goes to the rows that follow, so that no row is everyone's choice.
        ahead = (cosines.indices - queries[start + row]) % n
        packed = np.sort(row << 48 | level << 32 | ahead)
        best = packed[
            np.arange(len(row)) - cosines.indptr[:-1].repeat(sizes) <= _PER_VIEW
        ]
        left.append(queries[start + (best >> 48)])
        right.append((left[-1] + (best & (2**32 - 1))) % n)
    return np.concatenate(left), np.concatenate(right)
