"""The steps from a Dask DataFrame of records to its clusters."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import Any

from sksupclust._columns.fillers import Fillers
from sksupclust._distributed import candidates, linkage, pairs, scoring
from sksupclust._distributed.counts import count_table
from sksupclust._distributed.fillers import find_table_fillers
from sksupclust._distributed.groups import place_rows
from sksupclust._distributed.rows import ShardRows, deal_table, join_table, read_shard
from sksupclust._distributed.sample import adapt_model
from sksupclust._distributed.shards import (
    Shards,
    as_table,
    each,
    join,
    send,
    send_from_table,
)
from sksupclust._model.rules import name_rule_columns
from sksupclust._records.candidates import Search

# A shard meets up to ten times as many rows of others, which 2 GB then hold.
_ROWS_PER_SHARD = 40_000


def cluster_table(
    est: Any, table: Any, names: Sequence[Any], label: Any, meta: Any
) -> Any:
    """Return the table with its ids. Its shards depend on its content alone."""
    n = 1 + len(table) // _ROWS_PER_SHARD
    shared, stored = Shards.of(est).persist(), est._model.scorer.model
    raw = each(join_table, send_from_table(partial(deal_table, names=names), n, table))
    if n == 1:
        return as_table(partial(_predict_whole, label=label), meta, raw, shared)
    raw = raw.persist()
    rows, members, counts = _read(raw, shared, {}, n)
    if fillers := find_table_fillers(rows, counts, n):
        rows, members, counts = _read(raw, shared, fillers, n)
    rows, paired = _find_pairs(rows, counts, stored.search, n)
    model = adapt_model(Shards.of(stored), paired, rows, counts, n).persist()

    hosted = send(scoring.send_guests, paired, rows, n)
    edges = each(join, send(scoring.score_pairs, hosted, rows, counts, model, n))
    edges = edges.persist()
    del paired, hosted  # so that the workers may let go of them

    places = place_rows(edges, members, len(name_rule_columns(est)["must_link_on"]), n)
    met = send(linkage.send_components, places, members, edges, rows, model, n)
    clusters = send(linkage.link_components, met, model, counts, shared, n)
    return as_table(partial(_add_clusters, label=label), meta, raw, clusters)


def _read(
    raw: Shards, est: Shards, fillers: Fillers, n: int
) -> tuple[Shards, Shards, Shards]:
    """Return the distinct rows, the user's rows, and the counts of the table."""
    read = each(read_shard, raw, est, fillers).persist()  # or each half would read anew
    rows, members = (each(itemgetter(at), read).persist() for at in range(2))
    return rows, members, count_table(rows, fillers, n).persist()


def _find_pairs(
    rows: Shards, counts: Shards, how: Search, n: int
) -> tuple[Shards, Shards]:
    """Return the rows with their standing, and the pairs at their guests' homes."""
    sketched = each(candidates.sketch_rows, rows, counts, how).persist()
    blocks = send(candidates.send_to_blocks, sketched, n)
    best = send(candidates.search_blocks, blocks, how, counts, n)
    found = each(candidates.merge_found, best, sketched).persist()
    asked = send(pairs.send_to_values, found, sketched, counts, n)
    paired = each(join, send(pairs.count_agreeing, asked, n))
    return each(_with_standing, rows, found).persist(), paired.persist()


def _with_standing(rows: ShardRows, found: Any) -> ShardRows:
    return rows._replace(standing=found[1])


def _predict_whole(shard: tuple[int, Any], est: Any, label: Any) -> Any:
    table = shard[1].copy(deep=False)
    table[label] = est.predict(table).astype("int64")
    return table


def _add_clusters(shard: tuple[int, Any], parts: Sequence[Any], label: Any) -> Any:
    (places, clusters), table = join(parts), shard[1].copy(deep=False)
    table[label] = clusters[places.argsort()]
    return table
