"""Weigh the context and link the clusters, in the shard where a component has met."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sksupclust._arrays import Indices
from sksupclust._columns.base import rank_values
from sksupclust._distributed.counts import read_rows
from sksupclust._distributed.mail import Mail, take
from sksupclust._distributed.rows import Members, ShardRows
from sksupclust._distributed.scoring import ScoredPairs
from sksupclust._distributed.shards import (
    position_of,
    send_home,
)
from sksupclust._model.rules import make_rules, name_rule_columns
from sksupclust._records.context import PairGraph
from sksupclust._records.counts import TableCounts
from sksupclust._records.evidence import Evidence, compare_further
from sksupclust._records.table_model import TableModel
from sksupclust.assign._base import assign_labels
from sksupclust.assign._choices import given_assigner, make_assigner
from sksupclust.assign._constraints import Wording, read_constraints
from sksupclust.assign._copies import Copies
from sksupclust.assign._edge_scores import EdgeScores


def send_components(
    places: Any,
    members: Members,
    edges: ScoredPairs,
    rows: ShardRows,
    model: TableModel,
) -> list[Mail]:
    """Send each row, with all of its edges, to the shard of its component.

    The rows of a large component bring their cells, for the pairs from across it.
    """
    _, shards, sizes = take(places, places[0].argsort())
    is_large = (sizes >= model.settings.large_cluster) & (model.settings.far_rounds > 0)
    large = np.flatnonzero(is_large[: len(rows.ids)])
    mails = [Mail(shards[position_of(one[0])], one) for one in (members, edges)]
    return [*mails, Mail(shards[large], rows, large)]


def link_components(
    arrived: Sequence[Any], model: TableModel, counts: TableCounts, est: Any
) -> Mail:
    """Send each row's cluster to its home. A cluster is named by its first row."""
    members, edges, cells = arrived
    members = take(members, members.ids.argsort(kind="stable"))
    clusters = members.places
    if len(clusters):
        graph = _score(np.unique(members.ids), edges, model, cells, counts)
        labels = _link(members, graph, model, est)
        clusters = clusters[np.unique(labels, return_index=True)[1]][labels]
    return send_home((members.places, clusters))


def _link(members: Members, graph: PairGraph, model: TableModel, est: Any) -> Indices:
    _, first, element = np.unique(members.ids, return_index=True, return_inverse=True)
    scores = EdgeScores([graph.as_edges()])
    columns, codes = iter(members.rule_values.T), {}
    for rule, names in name_rule_columns(est).items():
        hashes = [next(columns) for _ in names]
        codes[rule] = [rank_values(values, values >= 0)[1] for values in hashes]
    constraints = read_constraints(
        len(element),
        "the table",
        rules=make_rules(est, codes, len(element)),
        wording=Wording(members.labels.__getitem__),
    )
    assigner = given_assigner(est.assigner) or make_assigner(est._model.auto_choice)
    assert graph.sources is not None
    copies = Copies(element, model.judge_copies(members.together[first], graph.sources))
    (labels,) = assign_labels(assigner, scores, [constraints], [copies])
    return np.unique(labels, return_inverse=True)[1]


def _score(
    ids: Indices,
    edges: ScoredPairs,
    model: TableModel,
    cells: ShardRows,
    counts: TableCounts,
) -> PairGraph:
    """Return the graph among some rows. Their edges to others serve as context."""
    n, left = len(ids), ids.searchsorted(edges.rows)
    right = ids.searchsorted(edges.others)
    is_outside = ids[right.clip(max=n - 1)] != edges.others
    others, index = np.unique(edges.others[is_outside], return_inverse=True)
    right[is_outside] = n + index
    kept = np.flatnonzero(left < right)
    kept = kept[(left[kept] * (n + len(others)) + right[kept]).argsort()]
    graph = take(edges, kept).as_graph(left[kept], right[kept], n + len(others))
    graph = model.settle(graph, wanted=graph.right < n)[1].take(graph.right < n)
    assert graph.sources is not None
    graph = graph._replace(n_rows=n, sources=graph.sources[:n])
    if len(cells.ids):
        read = read_rows(cells, counts)
        standing = np.ascontiguousarray(cells.standing.T)

        def compare(*ends: Indices) -> Evidence:
            one, other = (cells.ids.searchsorted(ids[end]) for end in ends)
            return compare_further(read, tuple(standing), model.names, one, other)

        graph = model.add_far_pairs(graph, compare, np.isin(ids, cells.ids))
    return model.conclude(graph)
