"""Compare and score the pairs where their hosts are."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import gen_even_slices

from sksupclust._arrays import Floats, Indices
from sksupclust._distributed.counts import TableCounts
from sksupclust._distributed.pairs import Pairs
from sksupclust._distributed.rows import Rows, join_rows
from sksupclust._distributed.shards import deal, home_of, join
from sksupclust._matching.candidates import Candidates
from sksupclust._matching.compare import Name
from sksupclust._matching.evidence import Evidence
from sksupclust._matching.gate import apply_gate
from sksupclust._matching.table_model import TableModel

_MOST_GUESTS = 150_000  # that are read at once, in about 0.3 GB


class Edges(NamedTuple):
    """Scored pairs. Each stands twice, once at the home of each of its rows."""

    sources: Indices
    targets: Indices
    odds: Floats

    def send_both_ways(self, n_shards: int) -> list["Edges"]:
        """Send pairs that stand once to both of their homes."""
        both = join([self, Edges(self.targets, self.sources, self.odds)])
        return deal(both, home_of(both.sources), n_shards)


def send_guests(pairs: Pairs, rows: Rows, n_shards: int) -> list[tuple[Pairs, Rows]]:
    """Send each pair to its host, with the columns of its guest."""
    dealt = deal(pairs, home_of(pairs.hosts), n_shards)
    return [(some, rows.take(np.unique(some.guests))) for some in dealt]


def compare_pairs(
    pairs: Pairs, parts: Sequence[Rows], counts: TableCounts, names: list[Name]
) -> tuple[Evidence, Indices, Indices]:
    """Return the evidence on some pairs, and the ids of their rows in its order."""
    rows = join_rows(parts)
    left, right = np.sort([rows.ids.searchsorted(end) for end in pairs[:2]], axis=0)
    order = (left * len(rows.ids) + right).argsort()
    left, right = left[order].astype(np.int32), right[order].astype(np.int32)
    standing = np.ascontiguousarray(rows.standing.T)
    candidates = Candidates(left, right, pairs.similarity[order], *standing)
    evidence = Evidence(counts.read(rows), candidates, names, pairs.agreeing[order])
    return evidence, rows.ids[left], rows.ids[right]


def score_pairs(
    parts: Sequence[Any],
    own: Rows,
    counts: TableCounts,
    model: TableModel,
    n_shards: int,
) -> list[Edges]:
    """Score a host's pairs, as yet without their context."""
    ends, scored = np.cumsum([len(guests.ids) for _, guests in parts]), []
    for some in gen_even_slices(len(parts), 1 + int(ends[-1]) // _MOST_GUESTS):
        pairs, guests = zip(*parts[some], strict=True)
        found = compare_pairs(join(pairs), [own, *guests], counts, model.names)
        odds, is_open, evidence = apply_gate(found[0], model.networks)
        odds[is_open] = evidence.score(model.networks)
        scored.append(Edges(*found[1:], odds))
        del found, evidence  # before the next take as much memory
    return join(scored).send_both_ways(n_shards)
