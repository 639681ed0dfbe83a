"""Compare and score the pairs where their hosts are."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices
from sksupclust._distributed.counts import read_rows
from sksupclust._distributed.mail import Mail, join, take
from sksupclust._distributed.pairs import Pairs
from sksupclust._distributed.rows import ShardRows, join_rows
from sksupclust._distributed.shards import (
    home_of,
    position_of,
    send_home,
)
from sksupclust._records.candidates import Candidates
from sksupclust._records.compare import Name
from sksupclust._records.context import PairGraph
from sksupclust._records.counts import TableCounts
from sksupclust._records.evidence import Evidence
from sksupclust._records.networks import Inputs
from sksupclust._records.table_model import TableModel

_MOST_GUESTS = 150_000  # that are read at once, in about 0.3 GB


class ScoredPairs(NamedTuple):
    """Scored pairs. Each stands twice, once at the home of each of its rows."""

    rows: Indices
    others: Indices
    log_odds: Floats
    codes: Inputs  # as in ``PairGraph``
    sources: Any  # (pairs, 2), of the row and of the other

    @classmethod
    def of(cls, graph: PairGraph, left: Indices, right: Indices) -> "ScoredPairs":
        """Give a graph's pairs the ids of their rows. Each then stands once."""
        assert graph.codes is not None
        assert graph.sources is not None
        sources = graph.sources.astype(np.int8)[np.c_[graph.left, graph.right]]
        return cls(left, right, graph.log_odds, graph.codes, sources)

    def send_both_ways(self) -> Mail:
        """Send pairs that stand once to both of their homes."""
        back = self._replace(
            rows=self.others, others=self.rows, sources=self.sources[:, ::-1]
        )
        return send_home(join([self, back]))

    def as_graph(self, left: Indices, right: Indices, n_rows: int) -> PairGraph:
        """Return the pairs as a graph, given new numbers for their rows."""
        sources = np.zeros(n_rows, dtype=np.int32)
        sources[left], sources[right] = self.sources.T
        return PairGraph(left, right, self.log_odds, n_rows, self.codes, sources)


def send_guests(pairs: Pairs, rows: ShardRows) -> list[Mail]:
    """Send each pair to its host, with the columns of its guest."""
    hosts, guests = home_of(pairs.hosts), position_of(pairs.guests)
    return [Mail(hosts, pairs), Mail.once_each(hosts, rows, guests)]


def compare_pairs(
    pairs: Pairs, parts: Sequence[ShardRows], counts: TableCounts, names: list[Name]
) -> tuple[Evidence, Indices, Indices]:
    """Return the evidence on some pairs, and the ids of their rows in its order."""
    rows = join_rows(parts)
    left, right = np.sort([rows.ids.searchsorted(end) for end in pairs[:2]], axis=0)
    order = (left * len(rows.ids) + right).argsort()
    left, right = left[order].astype(np.int32), right[order].astype(np.int32)
    standing = np.ascontiguousarray(rows.standing.T)
    candidates = Candidates(left, right, pairs.similarity[order], *standing)
    evidence = Evidence(
        read_rows(rows, counts), candidates, names, pairs.agreeing[order]
    )
    return evidence, rows.ids[left], rows.ids[right]


def score_pairs(
    arrived: Sequence[Any], hosts: ShardRows, counts: TableCounts, model: TableModel
) -> Mail:
    """Score a shard's pairs, as yet without their context."""
    (pairs, guests), scored = arrived, []
    place, n_guests = guests.ids.searchsorted(pairs.guests), len(guests.ids)
    for some in np.array_split(np.arange(n_guests), 1 + n_guests // _MOST_GUESTS):
        evidence, left, right = compare_pairs(
            take(pairs, np.isin(place, some)),
            [hosts, take(guests, some)],
            counts,
            model.names,
        )
        graph = model.score_pairs(model.gate(evidence, is_final=True))
        scored.append(ScoredPairs.of(graph, left, right))
        del evidence  # before the next takes as much memory
    return join(scored).send_both_ways()
