"""The steps from a Dask DataFrame of records to its clusters."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import Any

from sksupclust._distributed import candidates, linkage, pairs, scoring
from sksupclust._distributed.counts import count_table
from sksupclust._distributed.groups import place_rows
from sksupclust._distributed.rows import Rows, deal_table, join_table, read_shard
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

# A shard meets up to ten times as many rows of others, which 2 GB then hold.
_ROWS_PER_SHARD = 40_000


def cluster_table(
    est: Any, table: Any, names: Sequence[Any], label: Any, meta: Any
) -> Any:
    """Return the table with its ids. Its shards depend on its content alone."""
    n = 1 + len(table) // _ROWS_PER_SHARD
    shared, matcher = Shards.of(est).persist(), est._model.scorer.matcher
    raw = each(join_table, send_from_table(partial(deal_table, names=names), n, table))
    if n == 1:
        return as_table(partial(_predict_whole, label=label), meta, raw, shared)
    raw = raw.persist()
    read = each(read_shard, raw, shared).persist()  # or each half would read anew
    rows, members = (each(itemgetter(at), read).persist() for at in range(2))
    del read
    counts = count_table(rows, n).persist()
    rows, paired = _find_pairs(rows, counts, matcher.by_numbers, n)
    model = adapt_model(Shards.of(matcher), paired, rows, counts, n).persist()

    hosted = send(scoring.send_guests, paired, rows, n)
    edges = each(join, send(scoring.score_pairs, hosted, rows, counts, model, n))
    edges = edges.persist()
    del rows, paired, hosted  # so that the workers may let go of them

    places = place_rows(edges, members, len(name_rule_columns(est)["must_link_on"]), n)
    met = send(linkage.send_components, places, members, edges, n)
    clusters = send(linkage.link_components, met, model, shared, n)
    return as_table(partial(_add_clusters, label=label), meta, raw, clusters)


def _find_pairs(
    rows: Shards, counts: Shards, by_numbers: bool, n: int
) -> tuple[Shards, Shards]:
    """Return the rows with their standing, and the pairs at their guests' homes."""
    sketched = each(candidates.sketch_rows, rows, counts, by_numbers).persist()
    blocks = send(candidates.send_to_blocks, sketched, n)
    best = send(candidates.search_blocks, blocks, n)
    found = each(candidates.merge_found, best, sketched).persist()
    asked = send(pairs.send_to_values, found, sketched, counts, n)
    paired = each(join, send(pairs.count_agreeing, asked, n))
    return each(_with_standing, rows, found).persist(), paired.persist()


def _with_standing(rows: Rows, found: Any) -> Rows:
    return rows._replace(standing=found[1])


def _predict_whole(shard: tuple[int, Any], est: Any, label: Any) -> Any:
    table = shard[1].copy(deep=False)
    table[label] = est.predict(table).astype("int64")
    return table


def _add_clusters(shard: tuple[int, Any], parts: Sequence[Any], label: Any) -> Any:
    (places, clusters), table = join(parts), shard[1].copy(deep=False)
    table[label] = clusters[places.argsort()]
    return table
