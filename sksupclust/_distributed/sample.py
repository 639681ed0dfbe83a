"""Adapt the record model to the table, on samples that one worker holds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sksupclust._arrays import Indices, Mask
from sksupclust._distributed.mail import Mail, join, take
from sksupclust._distributed.pairs import Pairs
from sksupclust._distributed.rows import ShardRows
from sksupclust._distributed.scoring import ScoredPairs, compare_pairs
from sksupclust._distributed.shards import (
    Shards,
    each,
    home_of,
    position_of,
    scatter,
    send,
)
from sksupclust._records.adaptation import (
    HOP_FLOOR,
    ComparedSample,
    count_hops,
    count_seeds,
)
from sksupclust._records.context import Sample
from sksupclust._records.counts import TableCounts
from sksupclust._records.gate import leave_open
from sksupclust._records.model import RecordModel
from sksupclust._records.networks import Inputs
from sksupclust._records.table_model import TableModel

_PAIRS_TO_READ = 100_000  # so that even rare matches are among them
# A lower limit on a hop cuts clusters apart, and the model then learns to miss matches.
_MOST_ROWS_PER_HOP = 100_000
_SHARDS_PER_PIECE, _MOST_PIECES = 3, 16  # so that one task reads few rows


class Hop(NamedTuple):
    """The pairs that one step from the rows reached so far has added, each once."""

    pairs: ScoredPairs
    inputs: Inputs


def adapt_model(
    stored: RecordModel, pairs: Shards, rows: Shards, counts: Shards, n_rows: int
) -> Shards:
    """Return one ``TableModel`` for all shards."""
    model, n_shards = Shards.of(stored), rows.frame.npartitions
    n_pairs = each(sum, each(_count_pairs, pairs).gather())
    drawn = each(join, each(_draw_pairs, pairs, n_pairs).gather())
    ends = each(_take_ends, rows, drawn).gather()
    start = each(_start, drawn, ends, counts, model, n_pairs).persist()

    n_pieces = min(1 + n_shards // _SHARDS_PER_PIECE, _MOST_PIECES)
    reached = each(_list_seeds, each(_draw_seeds, rows, counts, model).gather())
    hops: list[Shards] = []
    seeds = reached = reached.persist()
    for _ in range(count_hops(n_rows, stored.settings)):
        if hops:
            reached = each(_reach, reached, hops[-1]).persist()
        new = each(join, each(_take_new, pairs, reached).gather())
        cut = send(n_pieces, _send_ends, rows, new, n_pieces)
        pieces = each(_compare, cut, counts, start)
        hops.append(each(join, pieces.gather()).persist())
    return each(_adapt, model, start, counts, n_pairs, seeds, *hops)


def _count_pairs(pairs: Pairs) -> int:
    return len(pairs.hosts)


def _draw_pairs(pairs: Pairs, n_pairs: int) -> Pairs:
    draws = scatter(pairs.hosts * 31 + pairs.guests, 1 + n_pairs // _PAIRS_TO_READ)
    return take(pairs, draws == 0)


def _take_ends(rows: ShardRows, pairs: Pairs) -> ShardRows:
    ends = np.concatenate(pairs[:2])
    return take(rows, position_of(np.unique(ends[_is_here(ends, rows)])))


def _is_here(ids: Indices, rows: ShardRows) -> Mask:
    return np.isin(home_of(ids), home_of(rows.ids[:1]))


def _send_ends(rows: ShardRows, pairs: Pairs, n_pieces: int) -> list[Mail]:
    """Send each piece of the pairs its rows of this shard, and the pairs they host."""
    pieces, ends = scatter(pairs.hosts, n_pieces), np.concatenate(pairs[:2])
    is_here = _is_here(ends, rows)
    hosted = np.flatnonzero(is_here[: len(pieces)])
    needed = np.tile(pieces, 2)[is_here], rows, position_of(ends[is_here])
    return [Mail(pieces[hosted], pairs, hosted), Mail.once_each(*needed)]


def _start(
    pairs: Pairs,
    parts: Sequence[ShardRows],
    counts: TableCounts,
    model: RecordModel,
    n_pairs: int,
) -> TableModel:
    """Have the pretrained model write the networks for the table."""
    start = model.start
    if n_pairs:
        evidence = compare_pairs(pairs, parts, counts, model.names)[0]
        evidence.n_rows, n_read = counts.whole.n_rows, model.settings.pairs_to_read
        start = model.pretrained.write_networks(
            evidence, n_read, n_pairs / len(evidence)
        )
    return model.begin(start, len(counts.whole.sources))


def _draw_seeds(rows: ShardRows, counts: TableCounts, model: RecordModel) -> Indices:
    n_rows = counts.whole.n_rows
    return rows.ids[scatter(rows.ids, n_rows // count_seeds(n_rows, model.names)) == 0]


def _list_seeds(parts: Sequence[Indices]) -> tuple[Indices, Indices]:
    """Return the rows whose pairs have been taken, and those whose pairs are next."""
    return parts[0][:0], np.concatenate(parts)


def _take_new(pairs: Pairs, reached: tuple[Indices, Indices]) -> Pairs:
    hosts, guests = map(pd.Index, pairs[:2])  # whose isin hashes, where NumPy's sorts
    is_old, is_new = (hosts.isin(rows) | guests.isin(rows) for rows in reached)
    return take(pairs, is_new & ~is_old)


def _compare(arrived: Sequence[Any], counts: TableCounts, model: TableModel) -> Hop:
    pairs, rows = arrived
    if not len(pairs.hosts):
        codes, inputs = (
            np.empty((0, n), np.int8) for n in (model.n_codes, len(model.names))
        )
        none = pairs.hosts, pairs.guests, np.empty(0, np.float32), codes
        return Hop(ScoredPairs(*none, np.empty((0, 2), np.int8)), inputs)
    evidence, left, right = compare_pairs(pairs, [rows], counts, model.names)
    evidence.keep()
    graph = model.score_pairs(leave_open(evidence))
    return Hop(ScoredPairs.of(graph, left, right), evidence.take())


def _reach(reached: Any, hop: Hop) -> tuple[Indices, Indices]:
    """Go on to the rows of the likely pairs; if too many, of the likeliest."""
    old, log_odds = np.union1d(*reached), hop.pairs.log_odds
    likely = np.argsort(-log_odds, kind="stable")[: (log_odds > HOP_FLOOR).sum()]
    ends = pd.unique(np.column_stack(hop.pairs[:2])[likely].ravel())
    return old, ends[~np.isin(ends, old)][:_MOST_ROWS_PER_HOP]


def _adapt(
    stored: RecordModel,
    model: TableModel,
    counts: TableCounts,
    n_pairs: int,
    seeds: Any,
    *hops: Hop,
) -> TableModel:
    (pairs, inputs), n_rows = join(hops), counts.whole.n_rows
    order, n_inner = np.lexsort((pairs.others, pairs.rows)), len(hops[0].inputs)
    pairs = take(pairs, order)
    ids, ends = np.unique(np.r_[pairs.rows, pairs.others], return_inverse=True)
    left, right = ends.astype(np.int32).reshape(2, -1)
    graph = pairs.as_graph(left, right, len(ids))
    n_seen = n_rows * max(n_inner, 1) / max(n_pairs, 1)
    sample = Sample(order < n_inner, n_seen, n_rows, np.isin(ids, seeds[1]))
    return stored.for_sample(model, ComparedSample(graph, inputs[order], sample))
