"""Find the pairs of a table's rows that are worth comparing, in near-linear time.

A block is the rows that share a rare word or value. Inside it, each row looks for the
rows whose signatures are most like its own. None of this needs labels.
"""

from collections.abc import Callable, Iterator
from functools import partial
from operator import call
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices, rank_in_group, unique_pairs
from sksupclust._columns.encoded import KINDS, Encoded
from sksupclust._input.read_set import ReadSet
from sksupclust._input.targets import Pairs
from sksupclust._records.kernels import search
from sksupclust._records.number_views import (
    pair_by_numbers,
    pair_by_vectors,
    pair_in_window,
)
from sksupclust._records.settings import PredictionSettings
from sksupclust._records.signatures import measure_entropies, sign
from sksupclust._subjects import begin_with_set
from sksupclust._threads import count_threads, cut, run_all

MOST_ROWS = 2**search.ROW_BITS
N_ACROSS = 4  # further candidates of a row, in each other source

_LARGEST_SEARCHED_WHOLE = 4000  # rows; about there, blocks become the faster way
_LARGEST_SEARCHED_ACROSS = 12_000  # rows; sources often share no rare word
_BLOCKS_PER_ROW, _LARGEST_RARE_BLOCK, _LARGEST_SMALL_BLOCK = 8, 6, 64
_WINDOW, _N_ORDERS = 10, 4  # in a larger block, the rows that each meets, and how often
_ROWS_PER_TASK, _PAIRS_PER_TASK = 2**15, 2**18
_ROWS_PER_PIECE = 1024  # of a block, whose signatures then stay in the cache
_NEAR_COPY = 0.7  # the share of a signature that such a row has too
_MOST_SEARCHERS = 4  # threads, since each keeps its own best for every row
LARGEST_CACHED = 500_000  # rows, whose signatures and scores are kept for another call


class Search(NamedTuple):
    """How a model wants its candidates to be found."""

    per_row: int = PredictionSettings().n_candidates
    per_row_if_small: int = PredictionSettings().n_candidates_if_small
    by_numbers: bool = False  # whether rows that are near in numeric columns count too
    all_pairs_up_to: int = 0  # rows


class Candidates(NamedTuple):
    """Sorted pairs of a set's elements, with ``left < right``, and their likeness."""

    left: NDArray[np.int32]
    right: NDArray[np.int32]
    similarity: NDArray[np.uint8]
    #: For each element, the similarity of its best candidate, and of its usual last.
    best: NDArray[np.uint8]
    last: NDArray[np.uint8]


def find_candidates(
    read: ReadSet, how: Search, given: Pairs | None = None
) -> Candidates:
    """Return the ``given`` pairs or else the automatic ones, and the required ones."""
    given = read.candidates if given is None else given
    if given is None and how in read.cache and _has_required(read, read.cache[how]):
        return read.cache[how]
    signatures, best, further = _search(read, count_candidates(len(read), how))
    left, right = _list_automatic(read, best, further, how) if given is None else given
    if read.required is not None:
        one, other = read.required
        left, right = unique_pairs(np.r_[left, one], np.r_[right, other], len(read))
    left, right = (end.astype(np.int32, copy=False) for end in (left, right))
    similarity = np.empty(len(left), dtype=np.uint8)
    run_all(
        lambda chunk: search.count_equal_bytes(
            signatures, left[chunk], right[chunk], similarity[chunk]
        ),
        cut(len(left), _PAIRS_PER_TASK),
    )
    scores = (best[:, at] >> search.ROW_BITS for at in (0, how.per_row - 1))
    pairs = Candidates(left, right, similarity, *(s.astype(np.uint8) for s in scores))
    if given is None and read.required is None:
        read.cache[how] = pairs
    return pairs


def count_candidates(n_rows: int, how: Search) -> int:
    """Return the number of its most similar rows that each row is paired with."""
    return how.per_row_if_small if n_rows <= _LARGEST_SEARCHED_WHOLE else how.per_row


def _has_required(read: ReadSet, pairs: Candidates) -> bool:
    if read.required is None:
        return True
    left, right = read.required
    near = np.flatnonzero(np.isin(pairs.left, left))
    keys = pairs.left[near].astype(np.int64) * len(read) + pairs.right[near]
    return bool(np.isin(left.astype(np.int64) * len(read) + right, keys).all())


def _list_automatic(
    read: ReadSet, best: NDArray[np.uint32], further: list[Pairs], how: Search
) -> Any:
    if len(read) <= how.all_pairs_up_to:
        return np.triu_indices(len(read), 1)
    views = [*further, *pair_by_vectors(read.records, read.rows)]
    views += pair_by_numbers(read.records, read.rows) if how.by_numbers else ()
    ends = np.cumsum([0, *(len(one) for one, _ in views)])
    packed = np.empty(ends[-1] + best.size, dtype=np.int64)
    for (one, other), start, stop in zip(views, ends, ends[1:], strict=False):
        np.left_shift(np.minimum(one, other), 32, packed[start:stop], dtype=np.int64)
        packed[start:stop] |= np.maximum(one, other)
    packed = packed[: ends[-1] + search.list_pairs(best, packed[ends[-1] :])]
    packed.sort()
    left, right = np.empty((2, len(packed)), dtype=np.int32)
    count = search.unpack_pairs(packed, left, right)
    return left[:count], right[:count]


def _search(
    read: ReadSet, count: int
) -> tuple[NDArray[np.uint8], NDArray[np.uint32], list[Pairs]]:
    """Return each element's signature, its best others, and further pairs."""
    if ("search", count) in read.cache:
        return read.cache["search", count]
    records, n = read.records, len(read)
    if n > MOST_ROWS:
        raise ValueError(
            f"{begin_with_set(read.number)} has {n} distinct rows, but at most "
            f"{MOST_ROWS} can be searched for candidates. Split the set."
        )
    values = records.encoded.values[records.positions(read.rows)]
    entropies, sources = measure_entropies(records), records.number_sources(read.rows)
    signatures = sign(records, values, entropies)
    needs_blocks = read.candidates is None or n > _LARGEST_SEARCHED_WHOLE
    blocks = pick_blocks(records.encoded, values) if needs_blocks else values[:, :0]
    whole = np.arange(n, dtype=np.int32), *np.array([[0], [n], [n]])
    passes: Iterator[list[Any]] = iter([[whole]])
    if n > _LARGEST_SEARCHED_WHOLE:
        passes = plan_passes(blocks, values[:, list_sort_columns(entropies)])
    del values
    best, across = search_passes(
        signatures, passes, sources, count_sources(sources), count
    )
    if len(across) and _LARGEST_SEARCHED_WHOLE < n <= _LARGEST_SEARCHED_ACROSS:
        unbeatable = np.full((n, 1), 2**32 - 1, dtype=np.uint32)
        search.search_blocks(signatures, *whole, sources, unbeatable, across)
    further = pair_in_blocks(blocks, signatures, best) if needs_blocks else []
    further.append(list_pairs_across(across, n))
    if n <= LARGEST_CACHED:
        read.cache["search", count] = signatures, best, further
    return signatures, best, further


def search_passes(
    signatures: NDArray[np.uint8],
    passes: Iterator[list[Any]],
    sources: NDArray[np.int32],
    n_sources: int,
    count: int,
) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """Return each row's best in the blocks, and its best in each other source."""
    n = len(signatures)
    shapes = (n, count), (n * n_sources, N_ACROSS)
    most = min(count_threads(), _MOST_SEARCHERS, 1 + n // _LARGEST_SEARCHED_WHOLE)
    searchers = [[np.zeros(shape, np.uint32) for shape in shapes] for _ in range(most)]
    idle: SimpleQueue[Any] = SimpleQueue()
    for searcher in searchers:
        idle.put(searcher)

    def work(task: tuple[Any, ...] | None) -> Any:
        if task is None:  # the next pass is sorted beside the search of this one
            return next(passes, None)
        searcher = idle.get()
        search.search_blocks(signatures, *task, sources, *searcher)
        return idle.put(searcher)

    tasks = work(None)
    while tasks is not None:
        tasks = run_all(work, [None, *tasks], "Finding candidates")[0]
    (best, across), *others = searchers
    for other in others:
        for lines, more in zip((best, across), other, strict=True):
            run_all(partial(_merge, lines, more), cut(len(lines), _ROWS_PER_TASK))
    return best, across


def count_sources(sources: NDArray[np.int32]) -> int:
    """Return the number of sources in which each row seeks candidates; 0 for one."""
    return int(sources.max()) + 1 if len(sources) and np.ptp(sources) else 0


def list_pairs_across(across: NDArray[np.uint32], n_rows: int) -> Pairs:
    """Pair each row with its best in the other sources."""
    line, at = np.nonzero(across >> search.ROW_BITS)
    return line * n_rows // max(len(across), 1), (across[line, at] % MOST_ROWS).astype(
        np.intp
    )


def _merge(best: NDArray[np.uint32], more: NDArray[np.uint32], chunk: slice) -> None:
    search.merge_best(best, np.arange(chunk.start, chunk.stop), more[chunk])


def list_sort_columns(entropies: Floats) -> Indices:
    """Return the columns by which large blocks are sorted; the most varied is last."""
    return np.argsort(-entropies, kind="stable")[:_N_ORDERS][::-1]


def pair_in_blocks(
    blocks: NDArray[np.int32], signatures: NDArray[np.uint8], best: NDArray[np.uint32]
) -> list[Pairs]:
    """Return the pairs that are worth comparing, beside each row's ``best``."""
    ways: list[Callable[[], Pairs]] = [
        partial(_pair_in_rare_blocks, blocks),
        partial(_pair_crowded, blocks, signatures, best),
    ]
    return run_all(call, ways)


def plan_passes(
    blocks: NDArray[np.int32], values: NDArray[np.int32], *, across_blocks: bool = True
) -> Iterator[list[Any]]:
    """Sort by each column in turn, and yield the tasks of that pass."""
    sizes = np.bincount(blocks[blocks >= 0])
    starts, columns = sizes.cumsum() - sizes, range(values.shape[1])
    order = np.arange(len(values), dtype=np.int32)
    for column in columns:
        order = _sort_by(values[:, column], order)
    for number, column in enumerate(columns):
        order = _sort_by(values[:, column], order)
        rows = np.empty(sizes.sum(), np.int32)
        search.group_rows(blocks, order, starts.copy(), rows)
        used = sizes > (_LARGEST_SMALL_BLOCK if number else 1)
        # All rows are one more block, for those that share no rare token.
        everything = _cut_blocks(order, np.array([0]), np.array([len(order)]))
        yield everything * across_blocks + _cut_blocks(rows, starts[used], sizes[used])


def pick_blocks(table: Encoded, values: NDArray[np.int32]) -> NDArray[np.int32]:
    """Give each row its rarest words and phrases that recur, or else trigrams."""
    ends, ids, pooled, _, _, n_kinds = table.tokens
    counts = np.concatenate([table.token_counts[len(pooled) :], table.counts])
    is_trigram = np.zeros(len(counts), dtype=bool)
    kinds = table.keys[len(pooled) :] >> np.uint64(56)
    is_trigram[: len(kinds)] = kinds == KINDS["trigrams"]
    merit = (2 - is_trigram) * MOST_ROWS - counts.clip(max=MOST_ROWS) + 1
    offers = (merit << 32 | np.arange(len(counts))) * (counts > 1)
    # A value with no space is its own word, if it has words at all.
    is_phrase = np.diff(ends)[KINDS["words"] :: n_kinds] == 0
    is_phrase[
        (
            table.starts.searchsorted(np.flatnonzero(table.chars == ord(" ")), "right")
            - 1
        )
        // 2
    ] = True
    of_tokens, of_values = offers[pooled], offers[len(kinds) :] * is_phrase
    blocks = np.empty((len(values), _BLOCKS_PER_ROW), dtype=np.int32)
    run_all(
        lambda chunk: search.pick_blocks(
            values[chunk], ends, n_kinds, ids, of_tokens, of_values, blocks[chunk]
        ),
        cut(len(values), _ROWS_PER_TASK // 4),
    )
    return blocks


def _pair_in_rare_blocks(blocks: NDArray[np.int32]) -> Pairs:
    """Pair all rows that share a very rare token, however unlike they otherwise are."""
    sizes = np.zeros(blocks.max(initial=0) + 2, dtype=np.intp)  # the last is for none
    for column in blocks.T:
        sizes[:-1] += np.bincount(column + 1, minlength=len(sizes))[1:]
    rows, at = np.nonzero(((sizes > 1) & (sizes <= _LARGEST_RARE_BLOCK))[blocks])
    order = blocks[rows, at].argsort(kind="stable")
    return pair_in_window(rows[order], blocks[rows, at][order], _LARGEST_RARE_BLOCK - 1)


def _pair_crowded(
    blocks: NDArray[np.int32], signatures: NDArray[np.uint8], best: NDArray[np.uint32]
) -> Pairs:
    """Pair rows at random inside their blocks, if all of their best are near copies.

    The spellings of a very large entity would otherwise each keep to themselves.
    """
    last = best[:, -1] >> search.ROW_BITS
    rows = np.flatnonzero(last >= _NEAR_COPY * search.WIDTH / 2)
    n_filled = np.empty(len(rows), dtype=np.uint8)
    search.count_equal_bytes(signatures, *[rows.astype(np.int32)] * 2, n_filled)
    rows = rows[last[rows] >= _NEAR_COPY * n_filled]
    row, at = np.nonzero(blocks[rows] >= 0)
    rows, shared = rows[row], blocks[rows[row], at]
    order = (shared + np.random.default_rng(0).random(len(rows))).argsort()
    return pair_in_window(rows[order], shared[order], 1)


def _sort_by(values: NDArray[np.int32], order: NDArray[np.int32]) -> NDArray[np.int32]:
    """Sort rows by one column, and keep the given order among equal ones."""
    sizes, ordered = np.bincount(keys := values + 1), np.empty_like(order)
    search.group_rows(keys.reshape(-1, 1), order, sizes.cumsum() - sizes, ordered)
    return ordered


def _cut_blocks(rows: NDArray[np.int32], starts: Indices, sizes: Indices) -> list[Any]:
    """Cut long blocks into overlapping pieces, and share those out among tasks."""
    n_pieces = -(-sizes // _ROWS_PER_PIECE)
    block = np.arange(len(sizes)).repeat(n_pieces)
    first = starts[block] + rank_in_group(block) * _ROWS_PER_PIECE
    last = np.minimum(first + _ROWS_PER_PIECE + _WINDOW, (starts + sizes)[block])
    windows = np.where(sizes[block] > _LARGEST_SMALL_BLOCK, _WINDOW, sizes[block])
    breaks = np.flatnonzero(np.diff((last - first).cumsum() // _ROWS_PER_TASK)) + 1
    parts = (np.split(part, breaks) for part in (first, last, windows))
    return [(rows, *task) for task in zip(*parts, strict=True)]
