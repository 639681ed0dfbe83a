"""Adapt the record model to the table, on samples that one worker holds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sksupclust._arrays import Indices, Mask
from sksupclust._distributed.pairs import Pairs
from sksupclust._distributed.rows import ShardRows
from sksupclust._distributed.scoring import compare_pairs
from sksupclust._distributed.shards import (
    Shards,
    deal,
    each,
    home_of,
    join,
    scatter,
    send,
    take,
)
from sksupclust._records.adaptation import (
    HOP_FLOOR,
    N_HOPS,
    ComparedSample,
    count_seeds,
)
from sksupclust._records.context import Sample
from sksupclust._records.counts import TableCounts
from sksupclust._records.model import RecordModel
from sksupclust._records.networks import Inputs, Networks
from sksupclust._records.table_model import TableModel

_PAIRS_TO_READ = 100_000  # so that even rare matches are among them
# A lower limit on a hop cuts clusters apart, and the model then learns to miss matches.
_MOST_ROWS_PER_HOP = 100_000
_SHARDS_PER_PIECE, _MOST_PIECES = 3, 16  # so that one task reads few rows


class Hop(NamedTuple):
    """The pairs that one step from the rows reached so far has added."""

    left: Indices
    right: Indices
    inputs: Inputs


def adapt_model(
    model: Shards, pairs: Shards, rows: Shards, counts: Shards, n_shards: int
) -> Shards:
    """Return one ``TableModel`` for all shards."""
    n_pairs = each(sum, each(_count_pairs, pairs).gather())
    drawn = each(join, each(_draw_pairs, pairs, n_pairs).gather())
    ends = each(_take_ends, rows, drawn).gather()
    start = each(_start, drawn, ends, counts, model, n_pairs).persist()

    n_pieces = min(1 + n_shards // _SHARDS_PER_PIECE, _MOST_PIECES)
    reached = each(_list_seeds, each(_draw_seeds, rows, counts, model).gather())
    hops: list[Shards] = []
    for _ in range(N_HOPS):
        if hops:
            reached = each(_reach, reached, hops[-1], model, start).persist()
        new = each(join, each(_take_new, pairs, reached).gather())
        pieces = each(_compare, send(_send_ends, rows, new, n_pieces), counts, model)
        hops.append(each(join, pieces.gather()).persist())
    return each(_adapt, model, start, counts, n_pairs, *hops)


def _count_pairs(pairs: Pairs) -> int:
    return len(pairs.hosts)


def _draw_pairs(pairs: Pairs, n_pairs: int) -> Pairs:
    draws = scatter(pairs.hosts * 31 + pairs.guests, 1 + n_pairs // _PAIRS_TO_READ)
    return take(pairs, draws == 0)


def _take_ends(rows: ShardRows, pairs: Pairs) -> ShardRows:
    ends = np.concatenate(pairs[:2])
    return rows.take(np.unique(ends[_is_here(ends, rows)]))


def _is_here(ids: Indices, rows: ShardRows) -> Mask:
    return np.isin(home_of(ids), home_of(rows.ids[:1]))


def _send_ends(
    rows: ShardRows, pairs: Pairs, n_pieces: int
) -> list[tuple[Pairs, ShardRows]]:
    """Send each piece of the pairs its rows of this shard, and the pairs they host."""
    pairs = take(pairs, _is_here(pairs.hosts, rows) | _is_here(pairs.guests, rows))
    return [
        (take(piece, _is_here(piece.hosts, rows)), _take_ends(rows, piece))
        for piece in deal(pairs, scatter(pairs.hosts, n_pieces), n_pieces)
    ]


def _start(
    pairs: Pairs,
    parts: Sequence[ShardRows],
    counts: TableCounts,
    model: RecordModel,
    n_pairs: int,
) -> Networks:
    """Have the pretrained model write the networks for the table."""
    if not n_pairs:
        return model.start
    evidence = compare_pairs(pairs, parts, counts, model.names)[0]
    evidence.n_rows, n_read = counts.whole.n_rows, model.settings.pairs_to_read
    return model.pretrained.write_networks(evidence, n_read, n_pairs / len(evidence))


def _draw_seeds(rows: ShardRows, counts: TableCounts, model: RecordModel) -> Indices:
    n_rows = counts.whole.n_rows
    return rows.ids[scatter(rows.ids, n_rows // count_seeds(n_rows, model.names)) == 0]


def _list_seeds(parts: Sequence[Indices]) -> tuple[Indices, Indices]:
    """Return the rows whose pairs have been taken, and those whose pairs are next."""
    return parts[0][:0], np.concatenate(parts)


def _take_new(pairs: Pairs, reached: tuple[Indices, Indices]) -> Pairs:
    is_old, is_new = (
        np.isin(pairs.hosts, r) | np.isin(pairs.guests, r) for r in reached
    )
    return take(pairs, is_new & ~is_old)


def _compare(parts: Sequence[Any], counts: TableCounts, model: RecordModel) -> Hop:
    hosted, rows = zip(*parts, strict=True)
    if not len((pairs := join(hosted)).hosts):
        no_inputs = np.empty((0, len(model.names)), np.int8)
        return Hop(pairs.hosts, pairs.guests, no_inputs)
    evidence, left, right = compare_pairs(pairs, rows, counts, model.names)
    return Hop(left, right, evidence.take())


def _reach(
    reached: Any, hop: Hop, model: RecordModel, start: Networks
) -> tuple[Indices, Indices]:
    """Go on to the rows of the likely pairs; if too many, of the likeliest."""
    old, log_odds = (
        np.union1d(*reached),
        model.begin(start).score_inputs(hop.inputs),
    )
    likely = np.argsort(-log_odds, kind="stable")[: (log_odds > HOP_FLOOR).sum()]
    ends = pd.unique(np.column_stack(hop[:2])[likely].ravel())
    return old, ends[~np.isin(ends, old)][:_MOST_ROWS_PER_HOP]


def _adapt(
    model: RecordModel, start: Networks, counts: TableCounts, n_pairs: int, *hops: Hop
) -> TableModel:
    left, right, inputs = join(hops)
    n_rows, n_inner = counts.whole.n_rows, len(hops[0].left)
    order = np.lexsort((right, left))
    ends = np.unique(np.r_[left[order], right[order]], return_inverse=True)[1]
    left, right = ends.astype(np.int32).reshape(2, -1)
    sample = Sample(order < n_inner, n_rows * max(n_inner, 1) / max(n_pairs, 1), n_rows)
    return model.for_sample(start, ComparedSample(left, right, inputs[order], sample))
