"""Compare and score the pairs where their hosts are."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import gen_even_slices

from sksupclust._arrays import Floats, Indices
from sksupclust._distributed.counts import read_rows
from sksupclust._distributed.pairs import Pairs
from sksupclust._distributed.rows import ShardRows, join_rows
from sksupclust._distributed.shards import deal, home_of, join
from sksupclust._records.candidates import Candidates
from sksupclust._records.compare import Name
from sksupclust._records.counts import TableCounts
from sksupclust._records.evidence import Evidence
from sksupclust._records.table_model import TableModel

_MOST_GUESTS = 150_000  # that are read at once, in about 0.3 GB


class ScoredPairs(NamedTuple):
    """Scored pairs. Each stands twice, once at the home of each of its rows."""

    sources: Indices
    targets: Indices
    log_odds: Floats

    def send_both_ways(self, n_shards: int) -> list["ScoredPairs"]:
        """Send pairs that stand once to both of their homes."""
        both = join([self, ScoredPairs(self.targets, self.sources, self.log_odds)])
        return deal(both, home_of(both.sources), n_shards)


def send_guests(
    pairs: Pairs, rows: ShardRows, n_shards: int
) -> list[tuple[Pairs, ShardRows]]:
    """Send each pair to its host, with the columns of its guest."""
    dealt = deal(pairs, home_of(pairs.hosts), n_shards)
    return [(some, rows.take(np.unique(some.guests))) for some in dealt]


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
    parts: Sequence[Any],
    own: ShardRows,
    counts: TableCounts,
    model: TableModel,
    n_shards: int,
) -> list[ScoredPairs]:
    """Score a host's pairs, as yet without their context."""
    ends, scored = np.cumsum([len(guests.ids) for _, guests in parts]), []
    for some in gen_even_slices(len(parts), 1 + int(ends[-1]) // _MOST_GUESTS):
        pairs, guests = zip(*parts[some], strict=True)
        evidence, left, right = compare_pairs(
            join(pairs), [own, *guests], counts, model.names
        )
        scored.append(ScoredPairs(left, right, model.score_pairs(model.gate(evidence))))
        del evidence  # before the next takes as much memory
    return join(scored).send_both_ways(n_shards)
