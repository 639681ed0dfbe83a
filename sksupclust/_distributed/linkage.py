"""Weigh the context and link the clusters, in the shard where a component has met."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sksupclust._arrays import Indices
from sksupclust._columns.base import rank_values
from sksupclust._distributed.rows import Members
from sksupclust._distributed.scoring import ScoredPairs
from sksupclust._distributed.shards import deal, home_of, join, position_of, take
from sksupclust._model.rules import make_rules, name_rule_columns
from sksupclust._records.context import PairGraph
from sksupclust._records.table_model import TableModel
from sksupclust.assign._base import assign_labels
from sksupclust.assign._choices import given_assigner, make_assigner
from sksupclust.assign._constraints import Wording, read_constraints
from sksupclust.assign._copies import Copies
from sksupclust.assign._edge_scores import EdgeScores


def send_components(
    places: Sequence[Any], members: Members, edges: ScoredPairs, n_shards: int
) -> list[tuple[Members, ScoredPairs]]:
    """Send each row, with all of its edges, to the shard of its component."""
    ids, shards = join(places)
    shards = shards[ids.argsort()]
    dealt = (
        deal(one, shards[position_of(one[0])], n_shards) for one in (members, edges)
    )
    return list(zip(*dealt, strict=True))


def link_components(
    parts: Sequence[Any], model: TableModel, est: Any, n_shards: int
) -> list[Any]:
    """Send each row's cluster to its home. A cluster is named by its first row."""
    members, edges = map(join, zip(*parts, strict=True))
    members = take(members, members.ids.argsort(kind="stable"))
    clusters = members.places
    if len(clusters):
        labels = _link(members, edges, model, est)
        clusters = clusters[np.unique(labels, return_index=True)[1]][labels]
    return deal((members.places, clusters), home_of(members.places), n_shards)


def _link(members: Members, edges: ScoredPairs, model: TableModel, est: Any) -> Indices:
    ids, first, element = np.unique(members.ids, return_index=True, return_inverse=True)
    scores = EdgeScores([_weigh_context(ids, edges, model)])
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
    copies = Copies(element, members.together[first])
    (labels,) = assign_labels(assigner, scores, [constraints], [copies])
    return np.unique(labels, return_inverse=True)[1]


def _weigh_context(ids: Indices, edges: ScoredPairs, model: TableModel) -> Any:
    """Return the graph among some rows. Their edges to others serve as context."""
    n, left = len(ids), ids.searchsorted(edges.sources)
    right = ids.searchsorted(edges.targets)
    is_outside = ids[right.clip(max=n - 1)] != edges.targets
    others, index = np.unique(edges.targets[is_outside], return_inverse=True)
    right[is_outside] = n + index
    kept = np.flatnonzero(left < right)
    kept = kept[(left[kept] * (n + len(others)) + right[kept]).argsort()]
    left, right, log_odds = left[kept], right[kept], edges.log_odds[kept]
    is_inside = right < n
    graph = model.weigh_context(
        PairGraph(left, right, log_odds, n + len(others)), is_inside
    )
    return PairGraph(
        left[is_inside], right[is_inside], graph.log_odds[is_inside], n
    ).as_edges()
