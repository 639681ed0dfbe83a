"""The steps from a Dask DataFrame of records to its clusters."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from sklearn.base import clone

from sksupclust._columns import IGNORE, map_types
from sksupclust._columns.fillers import Fillers
from sksupclust._distributed import candidates, linkage, pairs, scoring
from sksupclust._distributed.counts import count_table
from sksupclust._distributed.fillers import find_table_fillers
from sksupclust._distributed.groups import place_rows
from sksupclust._distributed.rows import (
    ShardRows,
    deal_table,
    draw_rows,
    read_shard,
    sort_table,
)
from sksupclust._distributed.sample import adapt_model
from sksupclust._distributed.shards import (
    Shards,
    as_table,
    each,
    send,
    send_from_table,
)
from sksupclust._model.rules import name_rule_columns
from sksupclust._records.candidates import Search

# A shard meets up to ten times as many rows of others, which 2 GB then hold.
_ROWS_PER_SHARD = 40_000


def fit_to_sample(est: Any, table: Any) -> Any:
    """Return a copy that has learned the columns from about one shard's random rows."""
    draw = partial(draw_rows, n_shards=_count_shards(n_rows := len(table)))
    sample = table.map_partitions(draw, meta=dd.utils.make_meta(table)).compute()
    if len(sample) == n_rows:
        return clone(est).fit(sample)
    sample, stated = sort_table(sample), map_types(est.column_types)
    types = (fitted := clone(est).fit(sample)).column_types_
    sources = [name for name in types if types[name] == "source"]

    def numbers_the_rows(name: Any) -> bool:
        """Its numbers lie far apart in a sample, so ``fit`` could not tell."""
        numbers = pd.to_numeric(sample[name], errors="coerce").astype(float)
        is_dense = (numbers % 1 == 0).all() and np.ptp(numbers) < 1.5 * n_rows
        return bool(is_dense and not sample.duplicated([name, *sources]).any())

    inferred = [n for n in types if types[n] == "number" and n not in stated]
    ignored = dict.fromkeys(filter(numbers_the_rows, inferred), IGNORE)
    if not 0 < len(ignored) < len(types) - len(sources):
        return fitted
    return clone(est).set_params(column_types=stated | ignored).fit(sample)


def cluster_table(
    est: Any, table: Any, names: Sequence[Any], label: Any, meta: Any
) -> Any:
    """Return the table with its ids. Its shards depend on its content alone."""
    n = _count_shards(n_rows := len(table))
    shared, stored = Shards.of(est).persist(), est._model.scorer.model
    deal = partial(deal_table, n_shards=n, names=names)
    raw = each(sort_table, send_from_table(n, deal, table))
    if n == 1:
        return as_table(partial(_predict_whole, label=label), meta, raw, shared)
    raw = raw.persist()
    rows, members, counts = _read(raw, shared, {}, n)
    if fillers := find_table_fillers(rows, counts, n):
        rows, members, counts = _read(raw, shared, fillers, n)
    rows, paired = _find_pairs(rows, counts, stored.search, n)
    model = adapt_model(stored, paired, rows, counts, n_rows).persist()

    hosted = send(n, scoring.send_guests, paired, rows)
    edges = send(n, scoring.score_pairs, hosted, rows, counts, model).persist()
    del paired, hosted  # so that the workers may let go of them

    places = place_rows(edges, members, len(name_rule_columns(est)["must_link_on"]), n)
    met = send(n, linkage.send_components, places, members, edges, rows, model)
    clusters = send(n, linkage.link_components, met, model, counts, shared)
    return as_table(partial(_add_clusters, label=label), meta, raw, clusters)


def _count_shards(n_rows: int) -> int:
    return 1 + n_rows // _ROWS_PER_SHARD


def _read(
    raw: Shards, est: Shards, fillers: Fillers, n: int
) -> tuple[Shards, Shards, Shards]:
    """Return the distinct rows, the user's rows, and the counts of the table."""
    read = each(read_shard, Shards.of(*range(n)), raw, est, fillers)
    read = read.persist()  # or each half would read anew
    rows, members = (each(itemgetter(at), read).persist() for at in range(2))
    rows, counts = count_table(rows, fillers, n)
    return rows, members, counts


def _find_pairs(
    rows: Shards, counts: Shards, how: Search, n: int
) -> tuple[Shards, Shards]:
    """Return the rows with their standing, and the pairs at their guests' homes."""
    sketched = each(candidates.sketch_rows, rows, counts, how).persist()
    blocks = send(n, candidates.send_to_blocks, sketched, n)
    best = send(n, candidates.search_blocks, blocks, how, counts)
    found = each(candidates.merge_found, best, sketched).persist()
    asked = send(n, pairs.send_to_values, found, sketched, counts, n)
    paired = send(n, pairs.count_agreeing, asked)
    return each(_with_standing, rows, found).persist(), paired.persist()


def _with_standing(rows: ShardRows, found: Any) -> ShardRows:
    return rows._replace(standing=found[1])


def _predict_whole(table: Any, est: Any, label: Any) -> Any:
    table[label] = est.predict(table).astype("int64")
    return table


def _add_clusters(table: Any, arrived: Any, label: Any) -> Any:
    places, clusters = arrived
    table[label] = clusters[places.argsort()]
    return table
