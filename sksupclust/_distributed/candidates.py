"""Find each row's candidates, by sending its signature to the shards of its blocks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices, rank_in_group
from sksupclust._columns.encoded import Encoded
from sksupclust._columns.records import Records
from sksupclust._distributed.counts import add_rare_counts, read_rows
from sksupclust._distributed.mail import Mail, join
from sksupclust._distributed.rows import ShardRows
from sksupclust._distributed.shards import (
    home_of,
    position_of,
    scatter,
    send_home,
)
from sksupclust._records.candidates import (
    N_ACROSS,
    Search,
    list_sort_columns,
    pair_in_blocks,
    pick_blocks,
    plan_passes,
    search_passes,
)
from sksupclust._records.compare import list_jointly_counted
from sksupclust._records.counts import TableCounts
from sksupclust._records.kernels import search
from sksupclust._records.kernels.values import find_patterns
from sksupclust._records.keys import Keys, name_surroundings, name_values
from sksupclust._records.number_views import pair_in_window
from sksupclust._records.signatures import sign

_LARGEST_BLOCK = 10_000  # rows; a larger one is shared among the shards
_PIECES_PER_BYTE = 16  # so that the commonest byte does not make one piece large
_PREFIX = 6  # the characters by which texts are sorted; a hash then parts the values
# A candidate is one integer, so that it can be sorted: similarity, id and pattern.
_ID_SHIFT, _SIMILARITY_SHIFT = 8, 52


class Sketches(NamedTuple):
    """All that the search reads of some rows."""

    ids: Indices
    signatures: Any
    sort_keys: Any
    #: A hash of each value that is counted jointly, or -1 for a gap.
    codes: Any
    sources: Any


class Sketched(NamedTuple):
    """The sketches of a shard's rows, and where those must go."""

    sketches: Sketches
    blocks: Keys  # with 0 for none
    near: Keys  # the keys that rows with near numbers or vectors share
    holders: Floats  # the rows of the whole table that hold each of the codes


class Found(NamedTuple):
    """Candidates of some rows, each packed by ``_pack``."""

    ids: Indices
    entries: Any


def sketch_rows(rows: ShardRows, counts: TableCounts, how: Search) -> Sketched:
    """Describe a shard's rows for the search."""
    records, entropies = read_rows(rows, counts).records, counts.whole.entropies
    table, values = records.encoded, records.encoded.values[:-1]
    counts = add_rare_counts(counts, rows)
    tokens, names = table.keys.view(np.int64), name_values(records, table)
    whole = table._replace(
        token_counts=counts.look_up(tokens), counts=counts.look_up(names)
    )
    signatures = sign(records, values, entropies)
    keys = np.r_[tokens[len(table.tokens.pooled) :], names, 0]
    blocks = keys[pick_blocks(whole, values)]
    counted = values[:, list_jointly_counted(records)]
    codes = np.append(names & 2**31 - 1, -1).astype(np.int32)[counted]
    sort_keys = _make_sort_keys(records, table, names)
    sort_keys = sort_keys[values[:, list_sort_columns(entropies)]]
    return Sketched(
        Sketches(
            rows.ids,
            signatures,
            sort_keys,
            codes,
            records.number_sources(records.distinct),
        ),
        _split_large_blocks(blocks, counts.look_up(blocks), signatures),
        name_surroundings(records, by_numbers=how.by_numbers),
        np.append(whole.counts, 0).astype(np.float32)[counted],
    )


def send_to_blocks(sketched: Sketched, n_shards: int) -> list[Mail]:
    """Send a row's sketch once to each shard that has one of its blocks."""
    keys = np.hstack([sketched.blocks, sketched.near])
    rows, slots = np.nonzero(keys)
    keys, is_near = keys[rows, slots], slots >= sketched.blocks.shape[1]
    ids = sketched.sketches.ids[rows]
    # The cell of a common number is cut by the rows' shards, and so at random.
    sizes = np.unique(keys, return_inverse=True, return_counts=True)[1:]
    is_crowded = is_near & (sizes[1][sizes[0]] * n_shards > _LARGEST_BLOCK)
    shards = np.where(is_crowded, home_of(ids), scatter(keys, n_shards))
    sketches = Mail.once_each(shards, sketched.sketches, rows)
    return [sketches, Mail(shards, (ids, keys, is_near))]


def search_blocks(
    arrived: Sequence[Any], how: Search, counts: TableCounts
) -> list[Mail]:
    """Send each row's home its best here, its best in each source, and more pairs."""
    sketches, (ids, keys, is_near) = arrived
    rows, n = sketches.ids.searchsorted(ids), len(sketches.ids)
    numbers = np.unique(keys, return_inverse=True)[1]
    slots = rank_in_group(rows[~is_near])
    blocks = np.full((n, slots.max(initial=0) + 1), -1, dtype=np.int32)
    blocks[rows[~is_near], slots] = numbers[~is_near]
    ranks = np.column_stack(
        [np.unique(one, return_inverse=True)[1] for one in sketches.sort_keys.T]
    ).astype(np.int32)
    n_sources = _count_sources(counts)
    passes = plan_passes(blocks, ranks, across_blocks=False)
    best, across = search_passes(
        sketches.signatures,
        passes if n else iter(()),
        sketches.sources,
        n_sources,
        how.per_row,
    )

    near = np.flatnonzero(is_near)
    near = near[np.lexsort((ranks[rows[near], -1], numbers[near]))]
    further = pair_in_blocks(blocks, sketches.signatures, best)
    left, right = join([*further, pair_in_window(rows[near], numbers[near], 1)])
    similarity = np.empty(len(left), dtype=np.uint8)
    left, right = left.astype(np.int32), right.astype(np.int32)
    search.count_equal_bytes(sketches.signatures, left, right, similarity)
    others = Found(sketches.ids[left], _pack(sketches, left, right, similarity))

    def pack(lines: Any, width: int) -> Found:
        row = np.arange(n, dtype=np.int32).repeat(width)
        similarity, other = np.divmod(lines.ravel(), 2**search.ROW_BITS)
        entries = _pack(sketches, row, other.astype(np.int32), similarity)
        return Found(sketches.ids, (entries * (similarity > 0)).reshape(n, width))

    found = pack(best, how.per_row), pack(across, n_sources * N_ACROSS), others
    return list(map(send_home, found))


def merge_found(arrived: Sequence[Found], sketched: Sketched) -> tuple[Found, Any]:
    """Return the candidates of a shard's rows, and the standing of each row."""
    ids, (nearest, across, further) = sketched.sketches.ids, arrived

    def merge(found: Found, line_width: int) -> Any:
        n_lines = found.entries.shape[1] // line_width
        best = np.zeros((len(ids) * n_lines, line_width), dtype=np.int64)
        lines = position_of(found.ids)[:, None] * n_lines + np.arange(n_lines)
        search.merge_best(best, lines.ravel(), found.entries.reshape(-1, line_width))
        return best.reshape(len(ids), n_lines * line_width)

    best = merge(nearest, nearest.entries.shape[1])
    listed = [
        Found(ids[b.nonzero()[0]], b[b > 0]) for b in (best, merge(across, N_ACROSS))
    ]
    standing = (best[:, [0, -1]] >> _SIMILARITY_SHIFT).astype(np.uint8)
    return join([*listed, further]), standing


def _count_sources(counts: TableCounts) -> int:
    return len(counts.whole.sources) + 1 if len(counts.whole.sources) > 1 else 0


def unpack(entries: Any) -> tuple[Any, Indices, Any]:
    """Return the similarities, the other rows, and the patterns of agreeing values."""
    similarity, rest = np.divmod(entries, 2**_SIMILARITY_SHIFT)
    return similarity.astype(np.uint8), rest >> _ID_SHIFT, rest.astype(np.uint8)


def _pack(sketches: Sketches, left: Any, right: Any, similarity: Any) -> Any:
    patterns, codes = np.empty(len(left), dtype=np.int32), sketches.codes
    find_patterns(codes, np.arange(codes.shape[1]), left, right, patterns)
    ranked = similarity.astype(np.int64) << _SIMILARITY_SHIFT
    return ranked | sketches.ids[right] << _ID_SHIFT | patterns


def _split_large_blocks(blocks: Keys, sizes: Indices, signatures: Any) -> Keys:
    """Cut the block of a common token by bytes on which similar rows tend to agree."""
    n_pieces, width = 1 + sizes // _LARGEST_BLOCK, blocks.shape[1]
    first, second = np.hsplit(signatures[:, -2 * width :].astype(np.int64), 2)
    pieces = (first + 251 * second * (n_pieces > _PIECES_PER_BYTE)) % n_pieces
    return np.where(blocks == 0, 0, blocks + pieces * 0x9E3779B1)


def _make_sort_keys(records: Records, table: Encoded, names: Keys) -> Any:
    """Give each value, and last a gap, an integer that sorts as the value does."""
    at = table.starts[:-1:2, None] + np.arange(_PREFIX)
    at[at >= table.starts[1::2, None]] = -1
    letters = np.append(table.chars, 0)[at].clip(max=255).astype(np.int64)
    keys = letters @ 256 ** np.arange(_PREFIX)[::-1] << 15 | names & 2**15 - 1
    for column, field in enumerate(records.fields.values()):
        if field.kind.is_numeric:
            own = slice(*table.offsets[column : column + 2])
            bits = table.facts[own, 2].astype(np.float64).view(np.int64)
            numbers = np.where(bits < 0, bits ^ 2**63 - 1, bits)
            keys[own] = np.where(np.isnan(table.facts[own, 2]), keys[own], numbers)
    return np.append(keys, np.iinfo(np.int64).min)
