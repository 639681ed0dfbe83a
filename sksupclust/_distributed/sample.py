"""Adapt the record model to the table, on samples that one worker holds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._distributed.counts import TableCounts
from sksupclust._distributed.pairs import Pairs
from sksupclust._distributed.rows import Rows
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
from sksupclust._matching.adaptation import N_HOPS, PLAUSIBLE, count_seeds
from sksupclust._matching.context import Sample
from sksupclust._matching.matcher import Matcher
from sksupclust._matching.network import Inputs, predict
from sksupclust._matching.pretrained import write_pair_networks
from sksupclust._matching.table_model import TableModel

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
    matcher: Shards, pairs: Shards, rows: Shards, counts: Shards, n_shards: int
) -> Shards:
    """Return one ``TableModel`` for all shards."""
    n_pairs = each(sum, each(_count_pairs, pairs).gather())
    drawn = each(join, each(_draw_pairs, pairs, n_pairs).gather())
    ends = each(_take_ends, rows, drawn).gather()
    networks = each(_start, drawn, ends, counts, matcher, n_pairs).persist()

    n_pieces = min(1 + n_shards // _SHARDS_PER_PIECE, _MOST_PIECES)
    reached = each(_list_seeds, each(_draw_seeds, rows, counts, matcher).gather())
    hops: list[Shards] = []
    for _ in range(N_HOPS):
        if hops:
            reached = each(_reach, reached, hops[-1], networks).persist()
        new = each(join, each(_take_new, pairs, reached).gather())
        pieces = each(_compare, send(_send_ends, rows, new, n_pieces), counts, matcher)
        hops.append(each(join, pieces.gather()).persist())
    return each(_adapt, matcher, networks, counts, n_pairs, *hops)


def _count_pairs(pairs: Pairs) -> int:
    return len(pairs.hosts)


def _draw_pairs(pairs: Pairs, n_pairs: int) -> Pairs:
    draws = scatter(pairs.hosts * 31 + pairs.guests, 1 + n_pairs // _PAIRS_TO_READ)
    return take(pairs, draws == 0)


def _take_ends(rows: Rows, pairs: Pairs) -> Rows:
    ends = np.concatenate(pairs[:2])
    return rows.take(np.unique(ends[_is_here(ends, rows)]))


def _is_here(ids: Indices, rows: Rows) -> Mask:
    return np.isin(home_of(ids), home_of(rows.ids[:1]))


def _send_ends(rows: Rows, pairs: Pairs, n_pieces: int) -> list[tuple[Pairs, Rows]]:
    """Send each piece of the pairs its rows of this shard, and the pairs they host."""
    pairs = take(pairs, _is_here(pairs.hosts, rows) | _is_here(pairs.guests, rows))
    return [
        (take(piece, _is_here(piece.hosts, rows)), _take_ends(rows, piece))
        for piece in deal(pairs, scatter(pairs.hosts, n_pieces), n_pieces)
    ]


def _start(
    pairs: Pairs,
    parts: Sequence[Rows],
    counts: TableCounts,
    matcher: Matcher,
    n_pairs: int,
) -> Floats:
    """Have the pretrained model write the networks, and add what labels taught."""
    start = matcher.start
    if n_pairs:
        evidence = compare_pairs(pairs, parts, counts, matcher.names)[0]
        evidence.n_rows, weight = counts.whole.n_rows, n_pairs / len(evidence)
        start = write_pair_networks(matcher.pretrained, evidence, weight)
    return matcher.combine(start, counts.whole.n_rows)


def _draw_seeds(rows: Rows, counts: TableCounts, matcher: Matcher) -> Indices:
    n_rows = counts.whole.n_rows
    return rows.ids[
        scatter(rows.ids, n_rows // count_seeds(n_rows, matcher.names)) == 0
    ]


def _list_seeds(parts: Sequence[Indices]) -> tuple[Indices, Indices]:
    """Return the rows whose pairs have been taken, and those whose pairs are next."""
    return parts[0][:0], np.concatenate(parts)


def _take_new(pairs: Pairs, reached: tuple[Indices, Indices]) -> Pairs:
    is_old, is_new = (
        np.isin(pairs.hosts, r) | np.isin(pairs.guests, r) for r in reached
    )
    return take(pairs, is_new & ~is_old)


def _compare(parts: Sequence[Any], counts: TableCounts, matcher: Matcher) -> Hop:
    hosted, rows = zip(*parts, strict=True)
    if not len((pairs := join(hosted)).hosts):
        no_inputs = np.empty((0, len(matcher.names)), np.int8)
        return Hop(pairs.hosts, pairs.guests, no_inputs)
    evidence, left, right = compare_pairs(pairs, rows, counts, matcher.names)
    return Hop(left, right, evidence.take())


def _reach(reached: Any, hop: Hop, networks: Floats) -> tuple[Indices, Indices]:
    """Go on to the rows of the likely pairs; if too many, of the likeliest."""
    old, odds = np.union1d(*reached), predict(networks, hop.inputs)
    likely = np.argsort(-odds, kind="stable")[: (odds > PLAUSIBLE).sum()]
    ends = pd.unique(np.column_stack(hop[:2])[likely].ravel())
    return old, ends[~np.isin(ends, old)][:_MOST_ROWS_PER_HOP]


def _adapt(
    matcher: Matcher, networks: Floats, counts: TableCounts, n_pairs: int, *hops: Hop
) -> TableModel:
    left, right, inputs = join(hops)
    n_rows, n_inner = counts.whole.n_rows, len(hops[0].left)
    if not n_inner:
        return TableModel(matcher.names, networks, [], 0)
    order = np.lexsort((right, left))
    ends = np.unique(np.r_[left[order], right[order]], return_inverse=True)[1]
    left, right = ends.astype(np.int32).reshape(2, -1)
    sample = Sample(left, right, order < n_inner, n_rows * n_inner / n_pairs, n_rows)
    return matcher.apply_to_sample(sample, inputs[order], networks)
