"""Bring the rows that likely pairs connect into one shard.

In rounds, rows join a neighbour, until the graph of what they have become fits one
worker.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices
from sksupclust._distributed.components import FORCED, LARGEST_GROUP, place_components
from sksupclust._distributed.rows import Members
from sksupclust._distributed.scoring import ScoredPairs
from sksupclust._distributed.shards import (
    Shards,
    deal,
    each,
    home_of,
    join,
    position_of,
    scatter,
    send,
    take,
)

_LIKELY = -3  # log-odds, from which the context may still make a match
_ALIKE = 90  # a likeness of names, out of 127, from which the second stage may
_MOST_EDGES = 1_000_000  # that one worker is given
_MOST_ROUNDS = 40  # each about halves the graph
# A row may join a neighbour that is this sure, or this near to its best, in log-odds.
_SURE, _NEARLY_BEST = 4, 2


class Links(NamedTuple):
    """Edges between rows or groups. Each stands once at the home of each end."""

    sources: Indices
    targets: Indices
    log_odds: Floats


class GroupGraph(NamedTuple):
    """Groups, each named by one of its rows and held at that row's home."""

    edges: Links  # between groups, with the log-odds of the best pair
    groups: Indices
    rows: Indices  # aligned with the groups


def place_rows(edges: Shards, members: Shards, n_linking: int, n_shards: int) -> Shards:
    """Tell each row's home the shard in which the row is to be clustered."""
    meeting = send(_send_to_values, members, n_linking, n_shards)
    links = send(_link_equal_values, meeting, n_shards)
    likely = send(_list_likely, edges, n_shards)
    graph = each(_start, likely, links, members).persist()
    for number in range(_MOST_ROUNDS):
        if sum(each(_count_edges, graph).compute()) <= _MOST_EDGES:
            break
        moves = each(_choose_moves, graph, number)
        halves = send(_rename_sources, graph, moves, n_shards)
        graph = each(_merge, send(_rename_targets, halves, moves, n_shards))
        graph = graph.persist()
    places = each(place_components, each(_summarize, graph).gather(), n_shards)
    return send(_announce, graph, places, n_shards)


def _send_to_values(members: Members, n_linking: int, n_shards: int) -> list[Any]:
    values = members.rule_values[:, members.rule_values.shape[1] - n_linking :]
    rows, columns = np.nonzero(values >= 0)
    keys = values[rows, columns] ^ columns
    return deal((keys, members.ids[rows]), scatter(keys, n_shards), n_shards)


def _link_equal_values(parts: Sequence[Any], n_shards: int) -> list[Links]:
    keys, ids = join(parts)
    keys, ids = take((keys, ids), keys.argsort(kind="stable"))
    at = np.flatnonzero(keys[1:] == keys[:-1])
    log_odds = np.full(len(at), FORCED, dtype=np.float32)
    one, other = ids[at], ids[at + 1]
    links = Links(np.r_[one, other], np.r_[other, one], np.tile(log_odds, 2))
    return deal(links, home_of(links.sources), n_shards)


def _list_likely(pairs: ScoredPairs, n_shards: int) -> list[Links]:
    """Keep the likely pairs, and those that the second stage may yet find likely."""
    is_likely = is_best = pairs.log_odds > _LIKELY
    if pairs.codes.shape[1]:
        likeness, rows = pairs.codes[:, -1], position_of(pairs.rows)
        is_across = np.not_equal(*pairs.sources.T) & (likeness > 0)
        best = np.zeros(rows.max(initial=0) + 1, dtype=np.int8)
        np.maximum.at(best, rows[is_across], likeness[is_across])
        is_likely = is_likely | (likeness > _ALIKE)
        is_best = is_across & (likeness >= best[rows])
    # The other row's home does not know that a pair is the best of this one.
    told = take((pairs.others, pairs.rows, pairs.log_odds), is_best & ~is_likely)
    links = Links(*join([take(pairs[:3], is_likely | is_best), told]))
    return deal(links, home_of(links.sources), n_shards)


def _start(
    likely: Sequence[Links], links: Sequence[Links], members: Members
) -> GroupGraph:
    ids = np.unique(members.ids)
    return _merge([(join(likely), (ids, ids))], *links)


def _merge(parts: Sequence[Any], *more: Links) -> GroupGraph:
    """Keep the best edge between any two groups, sorted by source."""
    edges, members = zip(*parts, strict=True)
    return GroupGraph(_keep_best(join([*edges, *more])), *join(members))


def _keep_best(edges: Links) -> Links:
    edges = take(edges, edges.sources != edges.targets)
    edges = take(edges, np.lexsort((edges.targets, edges.sources)))
    steps = np.diff(edges.sources, prepend=-1) | np.diff(edges.targets, prepend=-1)
    first = np.flatnonzero(steps)
    return take(edges, first)._replace(
        log_odds=np.maximum.reduceat(edges.log_odds, first)
    )


def _count_edges(graph: GroupGraph) -> int:
    return int((graph.edges.sources < graph.edges.targets).sum())


def _choose_moves(graph: GroupGraph, number: int) -> tuple[Indices, Indices]:
    """Toss a coin for each group: heads join a neighbour that has tails, if any."""
    sources, targets, log_odds = graph.edges
    own, first, index = np.unique(sources, return_index=True, return_inverse=True)
    bar = (np.maximum.reduceat(log_odds, first) - _NEARLY_BEST).clip(max=_SURE)[index]
    heads = [scatter(end * _MOST_ROUNDS + number, 2) > 0 for end in (sources, targets)]
    groups, sizes = np.unique(graph.groups, return_counts=True)
    # A large group stays put, so that no two large ones are joined.
    is_small = sizes[groups.searchsorted(own)][index] <= LARGEST_GROUP // 16
    may = (
        heads[0] & ~heads[1] & (log_odds >= bar) & (is_small | (log_odds == FORCED))
    ) > 0
    chosen = np.flatnonzero(may)[np.argsort(-log_odds[may], kind="stable")]
    movers, best = np.unique(sources[chosen], return_index=True)
    return movers, targets[chosen[best]]


def _look_up(ids: Indices, table: tuple[Indices, Indices], default: Indices) -> Indices:
    keys, values = (np.append(part, -1) for part in table)
    at = keys[:-1].searchsorted(ids)
    return np.where(keys[at] == ids, values[at], default)


def _rename_sources(graph: GroupGraph, moves: Any, n_shards: int) -> list[Any]:
    """Send each edge to its other end, and the rows of each group to its new home."""
    sources, targets, log_odds = graph.edges
    edges = _keep_best(Links(targets, _look_up(sources, moves, sources), log_odds))
    groups = _look_up(graph.groups, moves, graph.groups)
    members = deal((groups, graph.rows), home_of(groups), n_shards)
    return list(
        zip(deal(edges, home_of(edges.sources), n_shards), members, strict=True)
    )


def _rename_targets(parts: Sequence[Any], moves: Any, n_shards: int) -> list[Any]:
    (sources, targets, log_odds), members = map(join, zip(*parts, strict=True))
    edges = _keep_best(Links(_look_up(sources, moves, sources), targets, log_odds))
    dealt = deal(edges, home_of(edges.sources), n_shards)
    return list(zip(dealt, deal(members, home_of(members[0]), n_shards), strict=True))


def _summarize(graph: GroupGraph) -> tuple[Links, Any]:
    """Return each edge once, and the size of each group that has one."""
    groups, sizes = np.unique(graph.groups, return_counts=True)
    edges = take(graph.edges, graph.edges.sources < graph.edges.targets)
    return edges, take((groups, sizes), np.isin(groups, graph.edges.sources))


def _announce(graph: GroupGraph, places: Any, n_shards: int) -> list[Any]:
    """Send each row's home its shard, and the number of rows that meet it there."""
    groups, shards, totals = places
    _, index, sizes = np.unique(graph.groups, return_inverse=True, return_counts=True)
    shards = _look_up(graph.groups, (groups, shards), home_of(graph.groups))
    totals = _look_up(graph.groups, (groups, totals), sizes[index])
    return deal((graph.rows, shards, totals), home_of(graph.rows), n_shards)
