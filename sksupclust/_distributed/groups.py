"""Bring the rows that likely pairs connect into one shard.

In rounds, rows join a neighbour, until the graph of what they have become fits one
worker.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._distributed.components import FORCED, LARGEST_GROUP, place_components
from sksupclust._distributed.mail import Mail, join, take
from sksupclust._distributed.rows import Members
from sksupclust._distributed.scoring import ScoredPairs
from sksupclust._distributed.shards import (
    Shards,
    each,
    home_of,
    position_of,
    scatter,
    send,
    send_home,
)

_LIKELY = -3  # log-odds, from which the context may still make a match
_ALIKE = 90  # a likeness of names, out of 127, from which the second stage may
_MOST_EDGES = 2_500_000  # that one worker is given
_MOST_ROUNDS = 40  # each about halves the graph
# A row may join a neighbour that is this sure, or this near to its best, in log-odds.
_SURE, _NEARLY_BEST = 4, 2


class HomedEdges(NamedTuple):
    """Edges between rows or groups. Each stands once at the home of each end."""

    sources: Indices
    targets: Indices
    log_odds: Floats


class GroupGraph(NamedTuple):
    """Groups, each named by one of its rows and held at that row's home."""

    edges: HomedEdges  # between groups, with the log-odds of the best pair
    groups: Indices
    rows: Indices  # aligned with the groups


def place_rows(edges: Shards, members: Shards, n_linking: int, n_shards: int) -> Shards:
    """Tell each row's home the shard in which the row is to be clustered."""
    links = [send(n_shards, _tell_best, edges)]
    if n_linking:
        meeting = send(n_shards, _send_to_values, members, n_linking, n_shards)
        links.append(send(n_shards, _link_equal_values, meeting))
    graph = each(_start, edges, members, *links).persist()
    for number in range(_MOST_ROUNDS):
        if sum(each(_count_edges, graph).compute()) <= _MOST_EDGES:
            break
        moves = each(_choose_moves, graph, number)
        halves = send(n_shards, _rename_sources, graph, moves)
        graph = each(_merge, send(n_shards, _rename_targets, halves, moves)).persist()
    places = each(place_components, each(_summarize, graph).gather(), n_shards)
    return send(n_shards, _announce, graph, places)


def _send_to_values(members: Members, n_linking: int, n_shards: int) -> Mail:
    values = members.rule_values[:, -n_linking:]
    rows, columns = np.nonzero(values >= 0)
    keys = values[rows, columns] ^ columns
    return Mail(scatter(keys, n_shards), (keys, members.ids[rows]))


def _link_equal_values(arrived: tuple[Indices, Indices]) -> Mail:
    keys, ids = take(arrived, arrived[0].argsort(kind="stable"))
    at = np.flatnonzero(keys[1:] == keys[:-1])
    log_odds = np.full(2 * len(at), FORCED, dtype=np.float32)
    one, other = ids[at], ids[at + 1]
    return send_home(HomedEdges(np.r_[one, other], np.r_[other, one], log_odds))


def _mark_likely(pairs: ScoredPairs) -> tuple[Mask, Mask]:
    """Mark the likely pairs, and the best that the second stage may yet find likely."""
    is_likely = is_best = pairs.log_odds > _LIKELY
    if pairs.codes.shape[1]:
        likeness, rows = pairs.codes[:, -1], position_of(pairs.rows)
        is_across = np.not_equal(*pairs.sources.T) & (likeness > 0)
        best = np.zeros(rows.max(initial=0) + 1, dtype=np.int8)
        np.maximum.at(best, rows[is_across], likeness[is_across])
        is_likely = is_likely | (likeness > _ALIKE)
        is_best = is_across & (likeness >= best[rows])
    return is_likely, is_best & ~is_likely


def _tell_best(pairs: ScoredPairs) -> Mail:
    """Tell the other row's home that a pair is the best of this one."""
    back = HomedEdges(pairs.others, pairs.rows, pairs.log_odds)
    return send_home(take(back, _mark_likely(pairs)[1]))


def _start(pairs: ScoredPairs, members: Members, *more: HomedEdges) -> GroupGraph:
    ids, links = np.unique(members.ids), HomedEdges(*pairs[:3])
    links = take(links, np.logical_or(*_mark_likely(pairs)))
    return _merge([join([links, *more]), (ids, ids)])


def _merge(arrived: Sequence[Any]) -> GroupGraph:
    """Keep the best edge between any two groups, sorted by source."""
    return GroupGraph(_keep_best(arrived[0]), *arrived[1])


def _keep_best(edges: HomedEdges) -> HomedEdges:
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


def _rename_sources(graph: GroupGraph, moves: Any) -> list[Mail]:
    """Send each edge to its other end, and the rows of each group to its new home."""
    sources, targets, log_odds = graph.edges
    edges = _keep_best(HomedEdges(targets, _look_up(sources, moves, sources), log_odds))
    groups = _look_up(graph.groups, moves, graph.groups)
    return [send_home(edges), send_home((groups, graph.rows))]


def _rename_targets(arrived: Sequence[Any], moves: Any) -> list[Mail]:
    (sources, targets, log_odds), members = arrived
    edges = _keep_best(HomedEdges(_look_up(sources, moves, sources), targets, log_odds))
    return [send_home(edges), send_home(members)]


def _summarize(graph: GroupGraph) -> tuple[HomedEdges, Any]:
    """Return each edge once, and the size of each group that has one."""
    groups, sizes = np.unique(graph.groups, return_counts=True)
    edges = take(graph.edges, graph.edges.sources < graph.edges.targets)
    return edges, take((groups, sizes), np.isin(groups, graph.edges.sources))


def _announce(graph: GroupGraph, places: Any) -> Mail:
    """Send each row's home its shard, and the number of rows that meet it there."""
    groups, shards, totals = places
    _, index, sizes = np.unique(graph.groups, return_inverse=True, return_counts=True)
    shards = _look_up(graph.groups, (groups, shards), home_of(graph.groups))
    totals = _look_up(graph.groups, (groups, totals), sizes[index])
    return send_home((graph.rows, shards, totals))
